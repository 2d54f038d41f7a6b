"""The conditions under which a case may differ, each for a reason in docs/yarn-differences.md.

A condition is looked for only in what was played before the first row that differs.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from programs import Row
from rules import Holding, Trial, holdings


class Step(NamedTuple):
    """A line of the scenario, and Hadoop's rows for its application in the prints around it."""

    words: list[str]
    before: Holding | None
    after: Holding | None


def first_wrong_print(trial: Trial) -> int:
    last = 0
    for theirs, ours in zip(trial.hadoop.rows, trial.bobbin.rows):
        numbers = [int(row[0]) for row in (theirs, ours) if row[0].isdigit()]
        if theirs != ours:
            return min(numbers, default=last + 1)
        last = max(numbers, default=last)
    return last + 1


def steps(trial: Trial, verb: str) -> Iterator[Step]:
    rows = {(row.print, row.app): row for row in holdings(trial.hadoop.rows)}
    prints, end = 0, first_wrong_print(trial)
    for words in (line.split() for line in trial.case.script):
        prints += words[0] in ("settle", "show")
        if prints >= end:
            return
        if words[0] == verb:
            yield Step(words, rows.get((prints, words[1])), rows.get((prints + 1, words[1])))


def first_wrong_rows(trial: Trial) -> Iterator[tuple[Holding, Holding]]:
    number = first_wrong_print(trial)
    ours = {row.app: row for row in holdings(trial.bobbin.rows) if row.print == number}
    for row in holdings(trial.hadoop.rows):
        if row.print == number and row.app in ours and row != ours[row.app]:
            yield row, ours[row.app]


def with_masters(trial: Trial) -> set[str]:
    submits = (step.words for step in steps(trial, "submit"))
    return {words[1] for words in submits if len(words) > 6}


def moves(trial: Trial) -> Iterator[tuple[Holding, Holding]]:
    """Of those that left their queue."""
    for _, before, after in steps(trial, "move"):
        if before and after and before.queue != after.queue:
            yield before, after


def mentions(trial: Trial, key: str) -> bool:
    return any(key in text for text in trial.case.texts().values())


def negative_headroom(trial: Trial) -> bool:
    def clamped(row: Row) -> Row:
        return tuple("0" if word.startswith("-") else word for word in row)

    return all(
        ours[:1] == ("headroom",) and clamped(row) == ours for row, ours in trial.differences
    )


def stale_headroom(trial: Trial) -> bool:
    """Hadoop has worked none out, since no memory has been free."""
    return all(
        ours[:1] == ("headroom",) and theirs == (*ours[:3], "0") and ours[2] == "0"
        for theirs, ours in trial.differences
    )


def resized_ask(trial: Trial) -> bool:
    sizes: dict[tuple[str, str], list[str]] = {}
    for words, before, _ in steps(trial, "ask"):
        ask = (words[1], words[2])
        if before and before.reservations and sizes.get(ask, words[4:]) != words[4:]:
            return True
        sizes[ask] = words[4:]
    return False


def moved_master(trial: Trial) -> bool:
    managed = with_masters(trial)
    return any(row.app in managed and row.containers for row, _ in moves(trial)) and any(
        theirs.app in managed and not (theirs.containers and ours.containers)
        for theirs, ours in first_wrong_rows(trial)
    )


def stale_fifo_share(trial: Trial) -> bool:
    """An application was moved to a leaf that some file makes fifo."""
    texts = "".join(trial.case.texts().values())
    return any(
        re.search(rf'"{after.queue.rpartition(".")[2]}"((?!</?queue).)*>fifo<', texts, re.DOTALL)
        for _, after in moves(trial)
    )


def preempts_for_a_spent_wish(trial: Trial) -> bool:
    """Hadoop preempts more, and an application has several asks, one of them with wishes."""
    asks = {(words[1], words[2]) for words, _, _ in steps(trial, "ask")}
    wishers = {words[1] for words, _, _ in steps(trial, "wish")}
    return any(sum(app == wisher for app, _ in asks) > 1 for wisher in wishers) and any(
        theirs.preempted > ours.preempted for theirs, ours in first_wrong_rows(trial)
    )


def childless_parent(trial: Trial) -> bool:
    return trial.differences[0][0] == ("failed",) and '"leafQueue" is null' in trial.hadoop.text


def spent_rack(trial: Trial) -> bool:
    return trial.differences[0][0] == ("failed",) and '"request" is null' in trial.hadoop.text


def move_to_own_queue(trial: Trial) -> bool:
    return any(
        row and row.containers and words[2] in (row.queue, row.queue.rpartition(".")[2])
        for words, row, _ in steps(trial, "move")
    )


def moved_past_running_limit(trial: Trial) -> bool:
    return mentions(trial, "max-parallel-apps") and any(moves(trial))


def pending_but_scheduled(trial: Trial) -> bool:
    return mentions(trial, "enable-size-based-weight") and any(
        theirs.app not in with_masters(trial)
        and theirs.containers + theirs.reservations
        and not ours.containers + ours.reservations
        for theirs, ours in first_wrong_rows(trial)
    )


def queue_for_a_rejected_job(trial: Trial) -> bool:
    return any(
        words[3].startswith("root.users.") and ("rejected", words[1]) in trial.hadoop.rows
        for words, _, _ in steps(trial, "submit")
    )


def maximum_without_a_share(trial: Trial) -> bool:
    return mentions(trial, "legacy-queue-mode") and all(
        theirs[:3] == ours[:3] and ours[2:] == ("0.0000", "0.0000")
        for theirs, ours in trial.differences
    )


EXCUSES: dict[str, dict[str, Callable[[Trial], bool]]] = {
    "capacity": {
        "negative-headroom": negative_headroom,
        "resized-ask": resized_ask,
        "childless-parent": childless_parent,
        "move-to-own-queue": move_to_own_queue,
        "moved-past-running-limit": moved_past_running_limit,
        "pending-but-scheduled": pending_but_scheduled,
        "queue-for-a-rejected-job": queue_for_a_rejected_job,
    },
    "fair": {
        "negative-headroom": negative_headroom,
        "resized-ask": resized_ask,
        "moved-master": moved_master,
        "stale-fifo-share": stale_fifo_share,
        "preempts-for-a-spent-wish": preempts_for_a_spent_wish,
    },
    "fifo": {"stale-headroom": stale_headroom, "spent-rack": spent_rack},
}


def excuse_for(trial: Trial) -> str | None:
    if trial.rule == "shares":
        return "maximum-without-a-share" if maximum_without_a_share(trial) else None
    if trial.bobbin.failed:
        return None
    return next((name for name, holds in EXCUSES[trial.case.policy].items() if holds(trial)), None)
