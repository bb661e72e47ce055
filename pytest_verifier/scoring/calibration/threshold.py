"""Choose a threshold on half of the groups, and judge it on the other half.

Here a point's value is the highest threshold at which its row passes.
"""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from pytest_verifier.scoring.calibration.results import GateRates
from pytest_verifier.scoring.calibration.statistics import Point, group_count, wilson
from pytest_verifier.scoring.results import Interval, Score
from pytest_verifier.scoring.rubric import Rubric

USELESS_FALSE_FAIL_RATE = 0.5


def passes_up_to(score: Score, rubric: Rubric) -> float:
    """The highest threshold that a score passes, criterion minimums included."""
    values = [(criterion, score.criteria[criterion.name].value) for criterion in rubric.criteria]
    candidates = [score.value, *(value for _, value in values if value < score.value)]
    return max(
        (
            threshold
            for threshold in candidates
            if all(value >= criterion.minimum_at(threshold) for criterion, value in values)
        ),
        default=-math.inf,
    )


def rates_at(threshold: float, points: Sequence[Point]) -> GateRates:
    def errors(good: bool) -> tuple[float, Interval]:
        rows = [point for point in points if point.good == good]
        rate = fmean((point.value >= threshold) != good for point in rows)
        # Rows of one group tend to err together, so only groups count as evidence.
        return rate, wilson(rate, len({point.group for point in rows}))

    return GateRates(
        threshold=threshold,
        false_pass_rate=(bad := errors(good=False))[0],
        false_pass_interval=bad[1],
        false_fail_rate=(good := errors(good=True))[0],
        false_fail_interval=good[1],
    )


def recommend(points: Sequence[Point], false_pass_rate: float) -> tuple[GateRates | None, str]:
    """A threshold with its rates on other rows, if there is one; and a note, or empty text."""
    choosing, judging = halves(points)
    bad = sorted((point for point in choosing if not point.good), reverse=True)
    allowed = _allowed_passes(bad, false_pass_rate)
    target = f"a false-pass rate of {100 * false_pass_rate:g}%"
    if allowed < 0 or len({point.good for point in judging}) < 2:
        return None, (
            f"There are too few labels to recommend a threshold for {target}: "
            f"{_shortfall(points, false_pass_rate)}. Label more, or accept a higher rate."
        )
    threshold = _just_above(bad[allowed].value, choosing)
    if threshold > 1:
        return None, (
            f"No threshold reaches {target}, because too many bad rows get the top score. "
            "Sharpen the criteria, or use a stronger model."
        )
    rates = rates_at(threshold, judging)
    if rates.false_fail_rate > USELESS_FALSE_FAIL_RATE:
        return rates, (
            f"At {target}, most good outputs fail too: this model and rubric cannot gate this "
            "data. Sharpen the criteria, or use a stronger model."
        )
    return rates, ""


def _allowed_passes(bad: Sequence[Point], false_pass_rate: float) -> int:
    """How many of these rows may pass, if the rate must hold even should one more group pass whole.

    This is conformal risk control. For lone rows it is the familiar k / (n + 1).
    """
    sizes = Counter(point.group for point in bad)
    next_group = fmean(sizes[point.group] for point in bad) if bad else 1
    return math.floor(round(false_pass_rate * (len(bad) + next_group) - next_group, 9))


def _shortfall(points: Sequence[Point], false_pass_rate: float) -> str:
    needed = 2 * math.ceil(round(1 / false_pass_rate, 9) - 1)
    bad = [point.group for point in points if not point.good]
    counts = f"there are {len(bad):,} bad and {len(points) - len(bad):,} good"
    if len(set(bad)) == len(bad):
        return f"that takes at least {needed} bad rows and some good ones, and {counts}"
    return (
        f"that takes bad rows in at least {needed} groups, more if their sizes differ, and some "
        f"good rows; {counts}, and the groups with a bad row number {len(set(bad)):,}"
    )


def halves(points: Sequence[Point]) -> tuple[list[Point], list[Point]]:
    """Split the groups at random, keeping each label's rows as even as the groups allow."""
    counts = Counter((point.group, point.good) for point in points)
    groups = list(range(group_count(points)))
    random.Random(0).shuffle(groups)
    lead: Counter[bool] = Counter()
    first = set()
    for group in groups:
        deciding_label = not counts[group, False]
        side = 1 if lead[deciding_label] <= 0 else -1
        lead.update({label: side * counts[group, label] for label in (True, False)})
        if side == 1:
            first.add(group)
    return (
        [point for point in points if point.group in first],
        [point for point in points if point.group not in first],
    )


def _just_above(value: float, points: Sequence[Point]) -> float:
    """The shortest decimal above `value` that fails no further good row."""
    if value < 0:
        return 0.0
    ceiling = min(
        (point.value for point in points if point.good and point.value > value), default=1
    )
    for digits in range(2, 13):
        threshold: float = (math.floor(round(value * 10**digits, 12 - digits)) + 1) / 10**digits
        if threshold <= ceiling:
            break
    return threshold
