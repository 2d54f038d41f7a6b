"""Spark jobs that write what they saw into FOLDER. Arguments: JOB FOLDER"""

import json
import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.request import urlopen
from xml.etree import ElementTree

from pyspark import SparkContext

FOLDER = Path(sys.argv[2])


def report(name: str, value: object) -> None:
    (FOLDER / "new").write_text(json.dumps(value))
    (FOLDER / "new").rename(FOLDER / f"{name}.json")


def wait_until(holds: Callable[[], object]) -> None:
    while not holds():
        time.sleep(0.1)


def get(url: str) -> str:
    with urlopen(url) as reply:
        return str(reply.read().decode())


def yarns_view(spark: Any) -> Any:
    site = ElementTree.parse(Path(os.environ["HADOOP_CONF_DIR"], "yarn-site.xml"))
    address = site.findtext("property[name='yarn.resourcemanager.webapp.address']/value")
    return json.loads(get(f"http://{address}/ws/v1/cluster/apps/{spark.applicationId}"))["app"]


def summed(spark: Any) -> Any:
    """By last digit: the sum of the numbers, and the nodes whose maps gave them."""
    numbers = spark.parallelize(range(1000), 4)
    pairs = numbers.map(lambda number: (number % 10, (number, {os.environ["NM_HOST"]})))
    return pairs.reduceByKey(lambda a, b: (a[0] + b[0], a[1] | b[1]))


def collect(sums: Any) -> dict[str, Any]:
    rows = sums.collect()
    return {
        "sums": {key: total for key, (total, _) in rows},
        "hosts": sorted({host for _, (_, hosts) in rows for host in hosts}),
    }


def shuffle(spark: Any) -> None:
    result = collect(summed(spark))
    page = yarns_view(spark)["trackingUrl"]
    api = f"{page}api/v1/applications"
    attempt = json.loads(get(api))[0]["attempts"][0].get("attemptId")
    stages = "/".join(filter(None, [api, spark.applicationId, attempt, "stages?status=complete"]))
    wait_until(lambda: len(json.loads(get(stages))) == 2)
    result["remote_bytes"] = sum(
        stage["shuffleRemoteBytesRead"] for stage in json.loads(get(stages))
    )
    result["title"] = re.findall("<title>(.*?)</title>", get(page), re.S)[0]
    result["driver_in_container"] = "CONTAINER_ID" in os.environ
    report("result", result)


def outlive(spark: Any) -> None:
    """Waits, with its executors running, for the server to be killed and to come back."""
    report("started", True)
    wait_until((FOLDER / "go").exists)
    shuffle(spark)


def breathe(spark: Any) -> None:
    """Needs two executors, then none, then one."""

    def meet(task: int) -> str:
        (FOLDER / f"met-{task}").touch()
        wait_until((FOLDER / f"met-{1 - task}").exists)
        return os.environ["CONTAINER_ID"]

    first = spark.parallelize([0, 1], 2).map(meet).collect()
    wait_until(lambda: yarns_view(spark)["runningContainers"] == 1)
    report("result", [first, spark.parallelize([0], 1).map(meet).collect()[0]])


def survive(spark: Any) -> None:
    """Pauses between writing its shuffle files and reading them a second time."""
    attempt = int(os.environ["CONTAINER_ID"].split("_")[-2])
    sums = summed(spark)
    report(f"mapped-{attempt}", collect(sums)["hosts"])
    wait_until((FOLDER / f"go-{attempt}").exists)
    report("result", collect(sums))


if __name__ == "__main__":
    with SparkContext() as context:
        jobs = {"shuffle": shuffle, "outlive": outlive, "breathe": breathe, "survive": survive}
        jobs[sys.argv[1]](context)
