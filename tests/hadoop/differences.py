"""Plays each example in differences.toml on both programs, and checks what each of them does."""

from __future__ import annotations

import shutil
import tomllib
from typing import Any

from cases import Element, prop, write
from capacity_setups import CAPACITY
from programs import HERE, Answer
from rules import Court

MANUAL = HERE.parents[1] / "docs/yarn-differences.md"


def properties(prefix: str, text: str) -> str:
    pairs = (each.strip().split("=", 1) for each in text.replace("\n", ";").split(";") if each)
    return Element("configuration", [prop(prefix + key, value) for key, value in pairs]).text()


def texts(example: dict[str, Any]) -> dict[str, str]:
    """`capacity` and `fair` go into conf/, and with `then`'s text added, into next/."""
    files = {"scenario": example.get("scenario", "").replace("; ", "\n") + "\n"}
    for folder, more in (("conf", ""), ("next", example.get("then", ""))):
        files[f"{folder}/yarn-site.xml"] = properties("yarn.", example.get("site", ""))
        if "resources" in example:
            types = properties("yarn.", f"resource-types={example['resources']}")
            files[f"{folder}/resource-types.xml"] = types
        if "capacity" in example:
            text = properties(CAPACITY, f"{example['capacity']};{more}")
            files[f"{folder}/capacity-scheduler.xml"] = text
        elif "fair" in example:
            text = f"<allocations>{more or example['fair']}</allocations>"
            files[f"{folder}/fair-scheduler.xml"] = text
    return files


def only_in(answer: Answer, other: Answer) -> list[str]:
    return [" ".join(row) for row in answer.rows if row not in other.rows]


def check_differences(court: Court) -> bool:
    examples = tomllib.loads((HERE / "differences.toml").read_text(encoding="utf-8"))
    manual = MANUAL.read_text(encoding="utf-8")
    for name, example in examples.items():
        write(court.scratch / name, texts(example))
    questions = [
        (court.scratch / name, "scenario" if "scenario" in example else "")
        for name, example in examples.items()
    ]
    failed = 0
    for (folder, scenario), theirs in zip(questions, court.hadoop.answers(questions)):
        name, example = folder.name, examples[folder.name]
        ours = court.bobbin.play(folder) if scenario else court.bobbin.shares(folder)
        found = {"hadoop": only_in(theirs, ours), "bobbin": only_in(ours, theirs)}
        faults = [f"{who} = {rows}" for who, rows in found.items() if rows != example[who]]
        if theirs.rows == ours.rows:
            faults.append("the two agree")
        if f"`{name}`" not in manual:
            faults.append(f"{MANUAL.name} does not list it")
        if faults:
            failed += 1
            print(f"FAILED {name}, in {folder}", *faults, sep="\n  ")
        else:
            shutil.rmtree(folder)
    print(f"differences: {len(examples)} examples, {failed} failed")
    return not failed
