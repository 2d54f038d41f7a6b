"""Hadoop's own MapReduce programs. There is no history server, yet each must print its counters."""

import re
from collections import Counter
from pathlib import Path

from workplace import QUICK_JVM, Word, Workplace, expect, expect_equal, expect_in, kit

TEXTS = ["the cat sat on the mat\n" * 3, "the dog ate the cat\nand sat\n"]
WORDS = Counter(" ".join(TEXTS).split())
QUICK = [
    f"-Dyarn.app.mapreduce.am.command-opts={QUICK_JVM}",
    f"-Dmapreduce.map.java.opts={QUICK_JVM}",
    f"-Dmapreduce.reduce.java.opts={QUICK_JVM}",
    # On a busy machine a slow task would get a twin, and the counts would differ.
    "-Dmapreduce.map.speculative=false",
    "-Dmapreduce.reduce.speculative=false",
]
UBER = "-Dmapreduce.job.ubertask.enable=true"


def example(name: str, *arguments: Word) -> list[Word]:
    jar = next(kit("hadoop").glob("lib/hadoop-mapreduce-examples-*.jar"))
    return ["hadoop", "jar", jar, name, *QUICK, *arguments]


def expect_counters(log: str, wanted: dict[str, int]) -> None:
    expect_in(log, "Submitted application application_", "completed successfully")
    printed = {name: int(value) for name, value in re.findall(r"^\t\t(.+?) ?=(\d+)$", log, re.M)}
    expect_equal("counters", {name: printed.get(name) for name in wanted}, wanted)


def write_input(place: Workplace) -> None:
    folder = place.subfolder("in")
    for number, text in enumerate(TEXTS):
        (folder / str(number)).write_text(text)


def rows(folder: Path) -> list[list[str]]:
    expect((folder / "_SUCCESS").exists(), f"{folder} is not marked as complete")
    parts = sorted(folder.glob("part-*"))
    return [line.split() for part in parts for line in part.read_text().splitlines()]


def count_words(place: Workplace, option: str, counters: dict[str, int]) -> None:
    write_input(place)
    log = place.yarn([], *example("wordcount", option, "in", "out")).err
    expect_counters(log, counters | {"Map output records": WORDS.total(), "Failed Shuffles": 0})
    counts = sorted((word, int(count)) for word, count in rows(place.folder / "out"))
    expect_equal("counts", counts, sorted(WORDS.items()))


def wordcount(place: Workplace) -> None:
    counters = {"Launched map tasks": 2, "Launched reduce tasks": 2, "Shuffled Maps": 4}
    count_words(place, "-Dmapreduce.job.reduces=2", counters)


def uber(place: Workplace) -> None:
    count_words(place, UBER, {"NUM_UBER_SUBMAPS": 2, "NUM_UBER_SUBREDUCES": 1})


def streaming(place: Workplace) -> None:
    """The maps wait for each other and no node has room for both, so a fetch must cross nodes."""
    write_input(place)
    met = place.subfolder("met")
    (place.folder / "map.sh").write_text(f"""
        touch {met}/$CONTAINER_ID
        until [ $(ls {met} | wc -l) -ge 2 ]; do sleep 0.1; done
        tr ' ' '\\n' | sed "s/$/\\t$NM_HOST/"
    """)
    log = place.yarn(
        ["--nodes", "3", "--node-memory", "3G"],
        *["mapred", "streaming", *QUICK, "-Dmapreduce.map.memory.mb=2048"],
        *["-Dmapreduce.job.maps=1", "-files", "map.sh", "-input", "in", "-output", "out"],
        *["-mapper", "sh map.sh", "-reducer", "cat"],
    ).err
    expect_counters(log, {"Launched map tasks": 2, "Shuffled Maps": 2, "Failed Shuffles": 0})
    reduced = rows(place.folder / "out")
    expect_equal("words", [word for word, _ in reduced], sorted(WORDS.elements()))
    expect_equal("nodes that ran maps", len({host for _, host in reduced}), 2)


def terasort(place: Workplace) -> None:
    """Only the sort gains from containers of its own. Its partition file goes by the cache."""
    count = 100_000
    out = place.folder / "sorted"  # absolute, as the AM looks for that file in it
    with place.cluster():
        made = place.run(*example("teragen", UBER, "-Dmapreduce.job.maps=1", str(count), "in")).err
        ordered = place.run(*example("terasort", "-Dmapreduce.job.reduces=2", "in", out)).err
        checked = place.run(*example("teravalidate", UBER, out, "report")).err
    expect_counters(made, {"Map output records": count})
    expect_counters(ordered, {"Reduce output records": count, "Shuffled Maps": 2})
    expect_counters(checked, {"Map input records": count})
    checksum = int(re.findall(r"CHECKSUM=(\d+)", made)[0])
    # Rows out of order would add lines.
    expect_equal("report", rows(place.folder / "report"), [["checksum", f"{checksum:x}"]])
