"""Comparing a run record with the record of an earlier run."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from pytest_verifier.errors import InputError
from pytest_verifier.reports.record import RunRecord
from pytest_verifier.reports.storage import read_record
from pytest_verifier.scoring.baseline import BaselineChange, ScoresByTest, compare_to_baseline
from pytest_verifier.scoring.results import Score


def with_baseline(record: RunRecord, path: Path | str, tolerance: float) -> RunRecord:
    """The record with its `baseline` filled in. A baseline that cannot be used fails it."""
    return replace(record, baseline=_change(record, Path(path), tolerance))


def _change(record: RunRecord, path: Path, tolerance: float) -> BaselineChange:
    if not path.exists():
        reason = (
            f"There is no baseline at {path} yet, so nothing was compared. "
            "Save a run of your main branch there with --verifier-report."
        )
        return BaselineChange(status="nothing-to-compare", failed=False, reason=reason)
    try:
        baseline = read_record(path)
    except InputError as error:
        reason = f"The baseline cannot be used. {error}"
        return BaselineChange(status="refused", failed=True, reason=reason)
    if not baseline.finished:
        reason = f"The baseline {path} is from a run that did not finish. Record it again."
        return BaselineChange(status="refused", failed=True, reason=reason)
    return compare_to_baseline(_scores_by_test(record), _scores_by_test(baseline), tolerance)


def _scores_by_test(record: RunRecord) -> ScoresByTest:
    """Shards that ran the same test are averaged: they are no evidence of repeated runs."""
    twins = defaultdict(list)
    for test in record.tests:
        run: Counter[str] = Counter()
        for score in test.scores:
            if score.gated:
                run[score.name] += 1
                twins[test.id, score.name, run[score.name]].append(score)
    by_test = defaultdict(list)
    for (id, _, _), scores in twins.items():
        by_test[id].append(_averaged(scores))
    return by_test


def _averaged(scores: Sequence[Score]) -> Score:
    if len(scores) == 1:
        return scores[0]
    return replace(
        min(scores, key=lambda score: (score.method, score.granularity)),
        value=fmean(score.value for score in scores),
        model=", ".join(sorted({score.model for score in scores})),
        rubric_digest=", ".join(sorted({score.rubric_digest for score in scores})),
    )
