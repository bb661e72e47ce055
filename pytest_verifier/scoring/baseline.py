"""Whether scores fell against an earlier run, by more than chance would explain."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from pytest_verifier.scoring.results import Interval, Score
from pytest_verifier.scoring.student_t import critical_t, t_tail
from pytest_verifier.scoring.uncertainty import squares

SUITE_RISK = 0.018
"""The chance that noise alone fails a suite whose quality is unchanged."""
SINGLE_TEST_RISK = 0.002
"""The same for failing any test on its own, shared among all the tests that could."""
PRIOR_FREEDOM = 4
"""How many of a test's own runs the suite's run-to-run variance is worth."""
LEAST_PRIOR_VARIANCE = 0.1**2
"""A few runs that happen to agree do not prove that the agent never varies."""
LISTED_FALLS = 10

ScoresByTest = Mapping[str, Sequence[Score]]


@dataclass(frozen=True, kw_only=True, slots=True)
class ScoreChange:
    """One score of one test in both runs; with `runs`, their means."""

    test: str
    name: str
    before: float
    after: float
    failed: bool = False
    """Its repeated runs show that the fall is real."""

    @property
    def change(self) -> float:
        return self.after - self.before


@dataclass(frozen=True, kw_only=True, slots=True)
class BaselineChange:
    status: Literal["compared", "nothing-to-compare", "refused"]
    failed: bool
    reason: str
    """The result in whole sentences."""
    tolerance: float = 0.0
    paired: int = 0
    """Tests with a gated score in both runs."""
    change: float | None = None
    """The mean over those tests of now less then."""
    interval: Interval | None = None
    """Of `change`. One test alone has none."""
    falls: tuple[ScoreChange, ...] = ()
    """Every score that fails on its own, then the largest other falls beyond the tolerance."""
    new: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class _Pair:
    test: str
    name: str
    before: list[Score]
    after: list[Score]

    @property
    def change(self) -> float:
        return _mean(self.after) - _mean(self.before)

    @property
    def freedom(self) -> int:
        return len(self.before) + len(self.after) - 2

    @property
    def squares(self) -> float:
        return sum(squares([score.value for score in side]) for side in (self.before, self.after))

    @property
    def verifier_variance(self) -> float:
        """The part of the variance of `change` that the verifier's sampling explains."""
        return sum(
            fmean(score.standard_error**2 for score in side) / len(side)
            for side in (self.before, self.after)
        )


def compare_to_baseline(
    current: ScoresByTest, baseline: ScoresByTest, tolerance: float
) -> BaselineChange:
    """Pair the gated scores by test and name. Several scores of one name are repeated runs."""
    now = _gated(current)
    then = _following_moves(_gated(baseline), now)
    pairs = [_Pair(*key, then[key], scores) for key, scores in now.items() if key in then]
    new, missing = _only_in(now, then), _only_in(then, now)
    if refusal := _refusal(pairs):
        return BaselineChange(
            status="refused", failed=True, reason=refusal, new=new, missing=missing
        )
    if not pairs:
        reason = "No gated score is in both this run and the baseline, so nothing was compared."
        return BaselineChange(
            status="nothing-to-compare", failed=False, reason=reason, new=new, missing=missing
        )

    paired, change, interval = _suite_change(pairs)
    suite_fell = interval is not None and interval[1] < 0 and _beyond(change, tolerance)
    falls = _falls(pairs, tolerance)
    alone = len({fall.test for fall in falls if fall.failed})
    reason = _suite_reason(paired, change, interval, tolerance, suite_fell)
    if alone:
        reason += f" Repeated runs show a real fall in {alone} test{'s' * (alone > 1)}."
    return BaselineChange(
        status="compared",
        failed=suite_fell or alone > 0,
        reason=reason,
        tolerance=tolerance,
        paired=paired,
        change=change,
        interval=interval,
        falls=falls,
        new=new,
        missing=missing,
    )


_Key = tuple[str, str]
"""A test's id, and the name of one of its scores."""
_Grouped = dict[_Key, list[Score]]


def _gated(scores_by_test: ScoresByTest) -> _Grouped:
    grouped: _Grouped = {}
    for test, scores in scores_by_test.items():
        for score in scores:
            if score.gated:
                grouped.setdefault((test, score.name), []).append(score)
    return grouped


def _only_in(these: _Grouped, those: _Grouped) -> tuple[str, ...]:
    """Whole tests by their id; a score with its name, where its test is on both sides."""
    known = {test for test, _ in those}
    labels = (
        f"{test} ({name})" if name and test in known else test
        for test, name in these
        if (test, name) not in those
    )
    return tuple(dict.fromkeys(labels))


def _refusal(pairs: Sequence[_Pair]) -> str:
    for field in ("model", "method", "granularity", "rubric_digest"):
        changed = [
            (pair.test, before, after)
            for pair in pairs
            if (before := _distinct(pair.before, field)) != (after := _distinct(pair.after, field))
        ]
        if changed:
            test, was, now = changed[0]
            what = f"{field} changed from {was} to {now}"
            if field == "rubric_digest":
                what = "rubric changed"
            others = len({each[0] for each in changed}) - 1
            where = test + (f" and {others} more" if others else "")
            return (
                f"Scores cannot be compared with the baseline: the {what} in {where}. "
                "If that is intended, run this change without the baseline, and record a new one."
            )
    return ""


def _following_moves(then: _Grouped, now: _Grouped) -> _Grouped:
    """Give the baseline's tests their new ids, or a renamed file would switch the gate off."""
    moved = {}
    # Among namesakes, the file's own name decides, as under another rootdir.
    for by_file in (False, True):
        gone, new = _unpaired(then, now, by_file), _unpaired(now, then, by_file)
        for likeness in gone.keys() & new.keys():
            if len(gone[likeness]) == len(new[likeness]) == 1:
                moved[gone[likeness][0]] = new[likeness][0]
    return {moved.get(key, key): scores for key, scores in then.items()}


def _unpaired(these: _Grouped, those: _Grouped, by_file: bool) -> dict[tuple[str, ...], list[_Key]]:
    """The scores that `those` lack, grouped by what a move leaves the same."""
    alike: dict[tuple[str, ...], list[_Key]] = {}
    for (test, name), scores in these.items():
        path, separator, own_name = test.partition("::")
        if separator and (test, name) not in those:
            file = path.rpartition("/")[2] if by_file else ""
            likeness = (file, own_name, name, scores[0].rubric_digest)
            alike.setdefault(likeness, []).append((test, name))
    return alike


def _distinct(scores: Sequence[Score], field: str) -> str:
    return ", ".join(sorted({str(getattr(score, field)) for score in scores}))


def _suite_change(pairs: Sequence[_Pair]) -> tuple[int, float, Interval | None]:
    # The scores of one test move together, so each test counts once.
    by_test = defaultdict(list)
    for pair in pairs:
        by_test[pair.test].append(pair)
    changes = [fmean(pair.change for pair in own) for own in by_test.values()]
    count, change = len(changes), fmean(changes)
    if count == 1:
        return count, change, None
    # A few changes may agree by luck, but never vary less than the verifier does.
    least = fmean(
        fmean(pair.verifier_variance for pair in own) / len(own) for own in by_test.values()
    )
    variance = max(squares(changes) / (count - 1), least)
    margin = critical_t(SUITE_RISK, count - 1) * math.sqrt(variance / count)
    return count, change, (max(change - margin, -1.0), min(change + margin, 1.0))


def _suite_reason(
    paired: int, change: float, interval: Interval | None, tolerance: float, fell: bool
) -> str:
    if interval is None:
        return (
            f"The one test in common with the baseline changed by {change:+.3f}; "
            "one test cannot show a change in the suite."
        )
    if fell:
        meaning = f"a fall beyond noise and the tolerance of {tolerance:g}"
    elif interval[1] < 0:
        meaning = f"a fall within the tolerance of {tolerance:g}"
    else:
        meaning = "a rise" if interval[0] > 0 else "within noise"
    return (
        f"Against the baseline, the mean score of {paired} tests changed by {change:+.3f} "
        f"({interval[0]:+.3f} to {interval[1]:+.3f}): {meaning}."
    )


def _falls(pairs: Sequence[_Pair], tolerance: float) -> tuple[ScoreChange, ...]:
    repeated = [pair for pair in pairs if len(pair.after) > 1]
    freedom = sum(pair.freedom for pair in repeated)
    prior = max(sum(pair.squares for pair in repeated) / max(freedom, 1), LEAST_PRIOR_VARIANCE)
    falls = [
        ScoreChange(
            test=pair.test,
            name=pair.name,
            before=_mean(pair.before),
            after=_mean(pair.after),
            failed=len(pair.after) > 1
            and _chance_of_fall(pair, prior) < SINGLE_TEST_RISK / len(repeated),
        )
        for pair in pairs
        if _beyond(pair.change, tolerance)
    ]
    falls.sort(key=lambda fall: (not fall.failed, fall.change))
    return tuple(falls[: max(LISTED_FALLS, sum(fall.failed for fall in falls))])


def _chance_of_fall(pair: _Pair, prior: float) -> float:
    """A t-test of one score's runs, whose variance borrows from the whole suite's."""
    freedom = pair.freedom + PRIOR_FREEDOM
    per_run = (pair.squares + PRIOR_FREEDOM * prior) / freedom
    variance = max(per_run * (1 / len(pair.before) + 1 / len(pair.after)), pair.verifier_variance)
    return t_tail(-pair.change / math.sqrt(variance), freedom)


def _beyond(change: float, tolerance: float) -> bool:
    return round(-change, 12) > tolerance


def _mean(scores: Sequence[Score]) -> float:
    return fmean([score.value for score in scores])
