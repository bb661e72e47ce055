"""Statistics of scores against labels.

A bootstrap needs each figure a thousand times, so a `Statistic` does its sorting once and is then
a quick function of how often each group was drawn.
"""

from __future__ import annotations

import math
import random
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate, groupby
from operator import mul
from statistics import fmean
from typing import NamedTuple

from pytest_verifier.scoring.calibration.results import ReliabilityBin, RocPoint
from pytest_verifier.scoring.results import Interval
from pytest_verifier.scoring.uncertainty import Z, clamp

RESAMPLES = 1000
BINS = 10

Statistic = Callable[[Sequence[int]], float]
"""Takes each group's weight. Raises ZeroDivisionError where it is undefined for them."""


class Point(NamedTuple):
    value: float
    good: bool
    group: int
    """Groups are numbered from 0, without gaps."""


class Pairs(NamedTuple):
    """Pairs of a good and a bad row."""

    total: int
    wins: int
    ties: int


def once(statistic: Statistic, points: Sequence[Point]) -> float:
    """The statistic on the rows as they are."""
    return statistic([1] * group_count(points))


def group_count(points: Sequence[Point]) -> int:
    return max(point.group for point in points) + 1


def auc(points: Sequence[Point], tie_credit: float = 0.5) -> Statistic:
    """The chance that a good row outscores a bad one."""
    bad = sorted(point for point in points if not point.good)
    good = [point for point in points if point.good]
    bad_values = [point.value for point in bad]
    bad_groups, good_groups = [point.group for point in bad], [point.group for point in good]
    below = [bisect_left(bad_values, point.value) for point in good]
    not_above = [bisect_right(bad_values, point.value) for point in good]

    def statistic(weights: Sequence[int]) -> float:
        passed = [0, *accumulate(map(weights.__getitem__, bad_groups))]
        good_weights = list(map(weights.__getitem__, good_groups))
        wins = _weighted(below, good_weights, passed)
        ties = _weighted(not_above, good_weights, passed) - wins
        return (wins + tie_credit * ties) / (sum(good_weights) * passed[-1])

    return statistic


def pairs(points: Iterable[Point]) -> Pairs:
    values: dict[bool, list[float]] = {True: [], False: []}
    for point in sorted(points):
        values[point.good].append(point.value)
    wins = sum(bisect_left(values[False], value) for value in values[True])
    wins_and_ties = sum(bisect_right(values[False], value) for value in values[True])
    return Pairs(len(values[True]) * len(values[False]), wins, wins_and_ties - wins)


def pairs_by_group(points: Sequence[Point]) -> list[Pairs]:
    groups: list[list[Point]] = [[] for _ in range(group_count(points))]
    for point in points:
        groups[point.group].append(point)
    return [pairs(group) for group in groups]


def compared_pairs(points: Sequence[Point]) -> Pairs:
    """The pairs within groups, or all pairs where no group holds both labels."""
    within = Pairs(*map(sum, zip(*pairs_by_group(points), strict=True)))
    return within if within.total else pairs(points)


def pairwise_accuracy(points: Sequence[Point]) -> Statistic:
    """The share of `compared_pairs` that the good row wins. A tie is no win."""
    totals, wins, _ = zip(*pairs_by_group(points), strict=True)
    return ratio(wins, totals) if any(totals) else auc(points, tie_credit=0)


def brier(points: Sequence[Point]) -> Statistic:
    errors = _group_sums(points, [(point.value - point.good) ** 2 for point in points])
    return ratio(errors, _group_sums(points, [1] * len(points)))


def calibration_error(points: Sequence[Point]) -> Statistic:
    """The mean gap between a bin's scores and its share of good rows."""
    sizes = _group_sums(points, [1] * len(points))
    bins = [
        ([point.group for point in members], [point.value - point.good for point in members])
        for members in _binned(points)
    ]
    return lambda weights: (
        sum(abs(_weighted(groups, gaps, weights)) for groups, gaps in bins) / _dot(sizes, weights)
    )


def length_correlation(points: Sequence[Point], lengths: Sequence[int]) -> Statistic:
    """Spearman's correlation within each label, since good outputs may rightly be longer."""
    x = _ranks_within_label(points, lengths)
    y = _ranks_within_label(points, [point.value for point in points])
    xy, xx, yy = (_group_sums(points, list(map(mul, a, b))) for a, b in [(x, y), (x, x), (y, y)])
    return lambda weights: _dot(xy, weights) / math.sqrt(_dot(xx, weights) * _dot(yy, weights))


def ratio(numerators: Sequence[float], denominators: Sequence[float]) -> Statistic:
    return lambda weights: _dot(numerators, weights) / _dot(denominators, weights)


def bootstrap(statistics: Mapping[str, Statistic], groups: int) -> dict[str, Interval]:
    """95% percentile intervals from resampling whole groups. Seeded, so a rerun repeats them."""
    generator = random.Random(0)
    values: dict[str, list[float]] = {name: [] for name in statistics}
    for _ in range(RESAMPLES):
        weights = [0] * groups
        for group in generator.choices(range(groups), k=groups):
            weights[group] += 1
        for name, statistic in statistics.items():
            try:
                values[name].append(statistic(weights))
            except ZeroDivisionError:
                continue
    return {name: _middle(sorted(each)) for name, each in values.items()}


def wilson(share: float, count: int) -> Interval:
    """The 95% interval of a share. Unlike a bootstrap's, it has a width at 0 and at 1."""
    share = clamp(share)  # Float error can overstep.
    pull = Z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach))


def roc(points: Sequence[Point]) -> tuple[RocPoint, ...]:
    totals = Counter(point.good for point in points)
    passed: Counter[bool] = Counter()
    curve = [RocPoint(threshold=None, false_pass_rate=0.0, true_pass_rate=0.0)]
    for value, tied in groupby(sorted(points, reverse=True), key=lambda point: point.value):
        passed.update(point.good for point in tied)
        curve.append(
            RocPoint(
                threshold=value,
                false_pass_rate=passed[False] / totals[False],
                true_pass_rate=passed[True] / totals[True],
            )
        )
    return tuple(curve)


def reliability(points: Sequence[Point]) -> tuple[ReliabilityBin, ...]:
    return tuple(
        ReliabilityBin(
            mean_score=fmean(point.value for point in members),
            good_share=fmean(point.good for point in members),
            rows=len(members),
        )
        for members in _binned(points)
    )


def _binned(points: Sequence[Point]) -> list[list[Point]]:
    bins = defaultdict(list)
    edges = [index / BINS for index in range(1, BINS)]
    for point in points:
        bins[bisect_left(edges, point.value)].append(point)
    return [bins[index] for index in sorted(bins)]


def _ranks_within_label(points: Sequence[Point], values: Sequence[float]) -> list[float]:
    """From -1 to 1, with a mean of 0 in each label; tied values share their mean rank."""
    labelled = [(point.good, value) for point, value in zip(points, values, strict=True)]
    ordered = {label: sorted(v for good, v in labelled if good == label) for label in (True, False)}
    return [
        (bisect_left(ordered[good], value) + bisect_right(ordered[good], value))
        / len(ordered[good])
        - 1
        for good, value in labelled
    ]


def _group_sums(points: Sequence[Point], terms: Sequence[float]) -> list[float]:
    sums = [0.0] * group_count(points)
    for point, term in zip(points, terms, strict=True):
        sums[point.group] += term
    return sums


def _dot(a: Iterable[float], b: Iterable[float]) -> float:
    return sum(map(mul, a, b))  # type: ignore[no-any-return]


def _weighted(indices: Iterable[int], weights: Iterable[float], table: Sequence[float]) -> float:
    return _dot(weights, map(table.__getitem__, indices))


def _middle(ordered: Sequence[float]) -> Interval:
    tail = len(ordered) // 40
    return ordered[tail], ordered[-1 - tail]
