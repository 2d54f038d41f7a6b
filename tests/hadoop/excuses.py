"""The conditions under which a case may differ for a reason in docs/yarn-differences.md."""

from __future__ import annotations

from rules import Trial


def excuse_for(trial: Trial) -> str | None:
    return None
