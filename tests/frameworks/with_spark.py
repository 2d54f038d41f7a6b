"""Spark, running jobs/spark_job.py."""

import json
from typing import Any

from workplace import HERE, QUICK_JVM, Word, Workplace, expect, expect_equal, kit

JOB = HERE / "jobs/spark_job.py"
# An executor needs 1408 MB and an AM 896, so no two of them share a node.
NODES = ["--nodes", "4", "--node-memory", "2G"]
SUMS = {str(key): sum(range(key, 1000, 10)) for key in range(10)}
TWO_EXECUTORS = {
    "spark.executor.instances": "2",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
}


def submit(place: Workplace, part: str, mode: str, settings: dict[str, str]) -> list[Word]:
    home = kit(part) / "pyspark"
    place.env["SPARK_HOME"] = str(home)
    options = [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]
    return [home / "bin/spark-submit", "--master", "yarn", "--deploy-mode", mode, *options, JOB]


def quick(part: str) -> dict[str, str]:
    return {
        "spark.yarn.jars": f"local:{kit(part)}/pyspark/jars/*",
        "spark.yarn.report.interval": "200ms",
        "spark.driver.memory": "512m",
        "spark.driver.extraJavaOptions": QUICK_JVM,
        "spark.executor.extraJavaOptions": QUICK_JVM,
        "spark.yarn.am.extraJavaOptions": QUICK_JVM,
        # A second attempt would hide the failure of the first.
        "spark.yarn.maxAppAttempts": "1",
        "spark.task.maxFailures": "1",
    }


def result(place: Workplace, name: str = "result") -> Any:
    file = place.folder / f"{name}.json"
    return json.loads(file.read_text()) if file.exists() else None


def check_shuffle(place: Workplace, mode: str) -> None:
    got = result(place)
    expect_equal("sums", got["sums"], SUMS)
    expect_equal("nodes that ran maps", len(got["hosts"]), 2)
    expect(got["remote_bytes"] > 0, "no shuffle block came from another node")
    expect_equal("the driver is in a container", got["driver_in_container"], mode == "cluster")
    expect("Spark Jobs" in got["title"], f"the tracking URL led to {got['title']!r}")


def client_mode(place: Workplace, part: str) -> None:
    command = submit(place, part, "client", quick(part) | TWO_EXECUTORS)
    place.yarn(NODES, *command, "shuffle", place.folder)
    check_shuffle(place, "client")


def cluster_mode(place: Workplace, part: str) -> None:
    """The server is killed on the way."""
    command = submit(place, part, "cluster", quick(part) | TWO_EXECUTORS)
    with place.cluster(*NODES):
        with place.running(*command, "outlive", place.folder) as spark:
            spark.wait_for("the executors", lambda: result(place, "started"))
            place.kill_server()
            (place.folder / "go").touch()
        job = json.loads(place.run(place.bobbin, "status", "1", "--json").out)
    check_shuffle(place, "cluster")
    expect_equal("the job", (job["state"], job["tasks"]["total"]), ("succeeded", 3))


def defaults(place: Workplace, part: str) -> None:
    """With no option on either side, Spark ships all its jars as one zip."""
    place.yarn([], *submit(place, part, "cluster", {}), "shuffle", place.folder)
    expect_equal("sums", result(place)["sums"], SUMS)


def dynamic_allocation(place: Workplace, part: str) -> None:
    settings = quick(part) | {
        "spark.dynamicAllocation.enabled": "true",
        "spark.dynamicAllocation.shuffleTracking.enabled": "true",
        "spark.dynamicAllocation.executorIdleTimeout": "1s",
    }
    place.yarn(NODES, *submit(place, part, "client", settings), "breathe", place.folder)
    first, second = result(place)
    expect_equal("containers for two tasks at once", len(set(first)), 2)
    expect(second not in first, "the job after the pause ran in an old container")


def mishaps(place: Workplace, part: str) -> None:
    settings = quick(part) | TWO_EXECUTORS
    settings |= {"spark.yarn.maxAppAttempts": "2", "spark.task.maxFailures": "4"}
    command = submit(place, part, "cluster", settings)
    with place.cluster(*NODES), place.running(*command, "survive", place.folder) as spark:
        spark.wait_for("the first attempt's maps", lambda: result(place, "mapped-1"))
        place.run(place.bobbin, "admin", "kill-am")
        hosts = spark.wait_for("the second attempt's maps", lambda: result(place, "mapped-2"))
        place.run(place.bobbin, "admin", "lose", hosts[0])
        (place.folder / "go-2").touch()
    got = result(place)
    expect_equal("sums", got["sums"], SUMS)
    expect(hosts[0] not in got["hosts"], f"the lost node's maps did not run again: {got['hosts']}")
