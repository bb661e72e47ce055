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
    if baseline.branches or baseline.calibration:
        reason = f"The baseline {path} is not from a run of tests. Record one with pytest."
        return BaselineChange(status="refused", failed=True, reason=reason)
    shared = _shared_ids(record) | _shared_ids(baseline)
    return compare_to_baseline(
        _scores_by_test(record, shared), _scores_by_test(baseline, shared), tolerance
    )


def _shared_ids(record: RunRecord) -> set[str]:
    """Ids that tests in different files have, as in the projects of a monorepo."""
    files = Counter(id for id, _ in {(test.id, test.path) for test in record.tests})
    return {id for id, count in files.items() if count > 1}


def _scores_by_test(record: RunRecord, shared_ids: set[str]) -> ScoresByTest:
    """Only `runs` repeats a score: shards are averaged, and a name used twice is numbered."""
    twins = defaultdict(list)
    for test in record.tests:
        id = f"{test.id} (in {test.path})" if test.id in shared_ids else test.id
        seen: Counter[str] = Counter()
        for score in (each for each in test.scores if each.gated):
            seen[score.name] += 1
            number = seen[score.name]
            if number > 1 and test.runs is None:
                score = replace(score, name=f"{score.name} #{number}")
            twins[id, score.name, number].append(score)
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
