"""From scored, labelled rows to a `Calibration`."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean

from pytest_verifier.errors import NoVerdict
from pytest_verifier.scoring.calibration import statistics as stats
from pytest_verifier.scoring.calibration.results import (
    Calibration,
    Disagreement,
    LengthBias,
    Selection,
    Unscored,
    Variant,
)
from pytest_verifier.scoring.calibration.statistics import Point
from pytest_verifier.scoring.calibration.threshold import passes_up_to, rates_at, recommend
from pytest_verifier.scoring.results import CriterionScore, Interval, Ranking, Score
from pytest_verifier.scoring.rubric import Rubric
from pytest_verifier.scoring.uncertainty import DIGITS

FEW_ROWS = 30
FEW_GROUPS = 20
DISAGREEMENTS = 5
"""How many to list of each label."""


@dataclass(frozen=True, slots=True)
class ScoredRow:
    id: str
    good: bool
    group: str | None
    content: Hashable
    """Equal for rows that put the same question about the same output."""
    score: Score
    rubric: Rubric


Points = Callable[[Callable[[ScoredRow], float]], list[Point]]
"""The rows as points, under one way of giving a row its value."""


def summarise(
    rows: Sequence[ScoredRow],
    *,
    false_pass_rate: float,
    selection: Selection | None = None,
    unscored: Sequence[Unscored] = (),
    notes: Sequence[str] = (),
) -> Calibration:
    if len({row.good for row in rows}) < 2:
        raise NoVerdict(
            "Too few rows got a verdict to compare good outputs with bad ones."
            + "".join(f" {each.id}: {each.reason}" for each in unscored[:1])
        )
    groups = _group_numbers(rows)

    def points_of(value: Callable[[ScoredRow], float]) -> list[Point]:
        return [Point(value(row), row.good, group) for row, group in zip(rows, groups, strict=True)]

    points = points_of(lambda row: row.score.value)
    figures, intervals = _estimates(points, [row.score.evidence[0].characters for row in rows])
    limits = points_of(lambda row: passes_up_to(row.score, row.rubric))
    recommended, advice = recommend(limits, false_pass_rate)
    first = rows[0].score
    rubrics = {row.rubric.digest for row in rows}
    return Calibration(
        auc=figures["auc"],
        pairwise_accuracy=figures["pairwise_accuracy"],
        brier=figures["brier"],
        calibration_error=figures["calibration_error"],
        intervals={name: each for name, each in intervals.items() if name != "length"},
        model=first.model,
        method=first.method,
        rubric=first.rubric if len(rubrics) == 1 else f"{len(rubrics)} rubrics",
        rows=len(rows),
        good=sum(row.good for row in rows),
        groups=stats.group_count(points),
        pairs=stats.compared_pairs(points).total,
        paired_within_groups=_paired_groups(points) > 0,
        current=rates_at(first.threshold, limits),
        target_false_pass_rate=false_pass_rate,
        recommended=recommended,
        length_bias=(
            LengthBias(correlation=figures["length"], interval=intervals["length"])
            if "length" in figures
            else None
        ),
        by_reading=tuple(_by_reading(points_of, first)),
        by_repeats=tuple(_by_repeats(points_of, _repeats(first))),
        by_criterion=tuple(_by_criterion(points_of, first)) if len(rubrics) == 1 else (),
        selection=selection,
        disagreements=(*_disagreements(rows, good=False), *_disagreements(rows, good=True)),
        roc=stats.roc(points),
        reliability=stats.reliability(points),
        unscored=tuple(unscored),
        notes=tuple(filter(None, [*notes, *_caveats(rows, points), advice])),
    )


def select(groups: Sequence[tuple[Sequence[bool], Ranking | None]]) -> Selection:
    """Each group's labels with its ranking, which a group of equal labels does not need."""
    chance = [fmean(labels) for labels, _ in groups]
    picked = [
        fmean(labels[index] for index in _leaders(ranking)) if ranking else float(labels[0])
        for labels, ranking in groups
    ]
    gains = [pick - base for pick, base in zip(picked, chance, strict=True)]
    gain = stats.bootstrap({"gain": stats.ratio(gains, [1] * len(groups))}, len(groups))["gain"]
    if _has_no_width(gain):
        low, high = stats.wilson(fmean(picked), len(groups))
        gain = low - fmean(chance), high - fmean(chance)
    return Selection(
        groups=len(groups),
        pass_at_1=fmean(chance),
        verifier=fmean(picked),
        oracle=fmean(any(labels) for labels, _ in groups),
        gain_interval=gain,
    )


def _leaders(ranking: Ranking) -> list[int]:
    """All that tie for first place, so that the order of a file's rows earns nothing."""
    top = ranking.ranking[0].score
    return [int(standing.name) for standing in ranking.ranking if standing.score == top]


def _group_numbers(rows: Sequence[ScoredRow]) -> list[int]:
    """Where the groups say no more than the labels do, only copies of a row share one."""
    grouped = len({(row.group, row.good) for row in rows}) > 2
    keys = [row.group if grouped else (row.content, row.good) for row in rows]
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def _estimates(
    points: Sequence[Point], lengths: Sequence[int]
) -> tuple[dict[str, float], dict[str, Interval]]:
    statistics = {
        "auc": stats.auc(points),
        "pairwise_accuracy": stats.pairwise_accuracy(points),
        "brier": stats.brier(points),
        "calibration_error": stats.calibration_error(points),
        "length": stats.length_correlation(points, lengths),
    }
    figures = {}
    for name, statistic in statistics.items():
        with suppress(ZeroDivisionError):
            figures[name] = stats.once(statistic, points)
    defined = {name: statistics[name] for name in figures}
    intervals = stats.bootstrap(defined, stats.group_count(points))
    # Noise can only add to a sum of gaps, so the resamples lie above it: reach as far below.
    error = figures["calibration_error"]
    reach = max(abs(end - error) for end in intervals["calibration_error"])
    intervals["calibration_error"] = (max(0.0, error - reach), min(1.0, error + reach))
    evidence = min(len({p.group for p in points if p.good == good}) for good in (True, False))
    for name in filter(lambda name: _has_no_width(intervals[name]), figures):
        if name == "length":
            low, high = stats.wilson((figures[name] + 1) / 2, evidence)
            intervals[name] = 2 * low - 1, 2 * high - 1
        else:
            paired = _paired_groups(points) if name == "pairwise_accuracy" else 0
            intervals[name] = stats.wilson(figures[name], paired or evidence)
    return figures, intervals


def _has_no_width(interval: Interval) -> bool:
    """Groups that happen to agree do so in every resample, which is no proof of certainty."""
    return math.isclose(*interval, abs_tol=1e-9)


def _paired_groups(points: Sequence[Point]) -> int:
    return sum(each.total > 0 for each in stats.pairs_by_group(points))


def _repeats(score: Score) -> int:
    return min(len(criterion.readings) for criterion in score.criteria.values())


def _variant(name: str, *trials: Sequence[Point]) -> Variant:
    pairs = [stats.compared_pairs(points) for points in trials]
    return Variant(
        name=name,
        auc=fmean(stats.once(stats.auc(points), points) for points in trials),
        pairwise_accuracy=fmean(each.wins / each.total for each in pairs),
        ties=fmean(each.ties / each.total for each in pairs),
    )


def _trials(points_of: Points, size: int, repeats: int, top: bool = False) -> Iterator[list[Point]]:
    """The rows as each disjoint run of `size` repeats would have scored them."""

    def value(score: Score, start: int) -> float:
        criteria = score.criteria.values()
        runs = [(each.top_values if top else each.readings)[start:][:size] for each in criteria]
        # Rounding keeps float error from breaking a true tie.
        return round(fmean(map(fmean, runs), [each.weight for each in criteria]), DIGITS)

    for start in range(0, repeats - size + 1, size):
        yield points_of(lambda row: value(row.score, start))  # noqa: B023 - called at once


def _by_reading(points_of: Points, score: Score) -> Iterator[Variant]:
    if score.method == "sampled":
        return
    repeats = _repeats(score)
    for size in sorted({1, repeats}):
        yield _variant(f"expectation, K = {size}", *_trials(points_of, size, repeats))
        yield _variant(f"top token, K = {size}", *_trials(points_of, size, repeats, top=True))


def _by_repeats(points_of: Points, repeats: int) -> Iterator[Variant]:
    for size in sorted({repeats, *(2**power for power in range(repeats.bit_length()))}):
        yield _variant(f"K = {size}", *_trials(points_of, size, repeats))


def _by_criterion(points_of: Points, score: Score) -> Iterator[Variant]:
    if len(score.criteria) == 1:
        return
    for name in score.criteria:
        yield _variant(name, points_of(lambda row: row.score.criteria[name].value))  # noqa: B023
    yield _variant("their mean", points_of(lambda row: row.score.value))


def _disagreements(rows: Sequence[ScoredRow], good: bool) -> Iterator[Disagreement]:
    def gap(judged: Score | CriterionScore) -> float:
        return abs(judged.value - good)

    wrong = [row for row in rows if row.good == good and row.score.passed != good]
    for row in sorted(wrong, key=lambda row: -gap(row.score))[:DISAGREEMENTS]:
        name, criterion = max(row.score.criteria.items(), key=lambda item: gap(item[1]))
        yield Disagreement(
            id=row.id,
            label=good,
            value=row.score.value,
            criterion=name,
            analysis=criterion.analysis,
            excerpt=row.score.evidence[0].excerpt,
        )


def _caveats(rows: Sequence[ScoredRow], points: Sequence[Point]) -> Iterator[str]:
    counts = Counter(row.good for row in rows)
    if min(counts.values()) < FEW_ROWS or stats.group_count(points) < FEW_GROUPS:
        yield (
            "With so few labels, even the intervals are rough. Aim for at least "
            f"{FEW_ROWS} good and {FEW_ROWS} bad rows in {FEW_GROUPS} groups."
        )
    distinct = {(row.content, p.good, p.group) for row, p in zip(rows, points, strict=True)}
    if copies := len(rows) - len(distinct):
        yield f"Rows that repeat another: {copies:,}. They count in the figures, not as more proof."
    good = {row.content for row in rows if row.good}
    if both := [row.id for row in rows if not row.good and row.content in good]:
        yield f"Bad rows whose copy is labelled good: {len(both):,}, such as {both[0]}."
    if cut := sum(row.score.evidence[0].omitted > 0 for row in rows):
        yield f"{cut} of the {len(rows)} outputs had to be shortened to fit the model's context."
