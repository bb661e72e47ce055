"""Joining the records of a run's shards."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from pytest_verifier.errors import InputError
from pytest_verifier.reports.record import RunRecord
from pytest_verifier.reports.storage import REMEDY
from pytest_verifier.scoring.baseline import BaselineChange

Part = TypeVar("Part")


def merge_records(records: Iterable[RunRecord]) -> RunRecord:
    """Join the shards of one run. Every test of every shard is kept, and the worst news wins."""
    shards = list(records)
    if not shards:
        raise InputError(f"There is no run record to report on. {REMEDY}")
    if len(shards) == 1:
        return shards[0]
    shards_with = Counter(id for shard in shards for id in {test.id for test in shard.tests})
    commits = dict.fromkeys(
        commit for shard in shards for commit in shard.mixed_commits or [shard.commit or "unknown"]
    )
    statuses = [shard.exit_status for shard in shards]
    return RunRecord(
        commit=shards[0].commit if len(commits) == 1 else None,
        mixed_commits=tuple(commits) if len(commits) > 1 else (),
        finished=all(shard.finished for shard in shards),
        exit_status=max(filter(None, statuses), default=None if None in statuses else 0),
        problems=tuple(dict.fromkeys(each for shard in shards for each in shard.problems)),
        tests=tuple(
            replace(test, shard=number) if shards_with[test.id] > 1 else test
            for number, shard in enumerate(shards, 1)
            for test in shard.tests
        ),
        baseline=_merged_baseline(shards),
        branches=_only([shard.branches for shard in shards], "ranking of branches"),
        calibration=_only([shard.calibration for shard in shards], "calibration"),
    )


def _only(parts: Sequence[Part | None], what: str) -> Part | None:
    present = [part for part in parts if part is not None]
    if len(present) > 1:
        raise InputError(f"More than one record holds a {what}. Report on them one at a time.")
    return present[0] if present else None


def _merged_baseline(shards: Sequence[RunRecord]) -> BaselineChange | None:
    """Each shard's own result, side by side. Their statistics cannot be pooled from here."""
    changes = {number: shard.baseline for number, shard in enumerate(shards, 1) if shard.baseline}
    if len(set(changes.values())) <= 1:
        return next(iter(changes.values()), None)
    worst_first = sorted(changes.items(), key=lambda item: not item[1].failed)
    worst = worst_first[0][1]
    ran = {test.id for shard in shards for test in shard.tests if test.scores}
    falls = (fall for change in changes.values() for fall in change.falls)
    return BaselineChange(
        status=worst.status,
        failed=worst.failed,
        reason=" ".join(f"Shard {number}: {change.reason}" for number, change in worst_first),
        tolerance=worst.tolerance,
        paired=sum(change.paired for change in changes.values()),
        falls=tuple(sorted(falls, key=lambda fall: (not fall.failed, fall.change))),
        new=tuple(dict.fromkeys(id for change in changes.values() for id in change.new)),
        missing=tuple(
            dict.fromkeys(id for each in changes.values() for id in each.missing if id not in ran)
        ),
    )
