"""How far the mean of a few readings may lie from the mean of endless ones.

Readings crowd together near 0 and 1 and scatter in between, so noise is measured in log-odds,
where it is about the same everywhere. docs/method.md explains the rest.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from pytest_verifier.scoring.plan import Policy
from pytest_verifier.scoring.results import Interval
from pytest_verifier.scoring.scale import Reading

Z = 1.96
"""Standard errors on each side of a 95% interval."""
DIGITS = 12
"""Rounding keeps float error from putting an exact 0.8 below a threshold of 0.8."""
PAD = 0.02
"""Keeps an interval open where every reading is 0 or 1."""
LETTER_VARIANCE = 0.8
"""The least noise of single letters, which often agree by mere rounding."""

# What we expect of a model's noise before any reading, as variances with their log-weights: its
# standard deviation in log-odds is probably a little under 1, but may be from 0.1 to 5.
_NOISE_PRIOR = [(2 ** (step / 2), -2 * math.log(1 + (step + 1) ** 2)) for step in range(-13, 11)]


class Estimate(NamedTuple):
    """A value, and how far its interval reaches on each side."""

    value: float
    below: float = 0.0
    above: float = 0.0

    @classmethod
    def within(cls, value: float, low: float, high: float) -> Estimate:
        return cls(value, value - low, high - value)

    @property
    def interval(self) -> Interval:
        low, high = self.value - self.below, self.value + self.above
        return round(low, DIGITS) + 0.0, round(high, DIGITS) + 0.0  # The sum turns -0.0 into 0.0.

    @property
    def width(self) -> float:
        return self.below + self.above

    def is_under(self, line: float) -> bool:
        return self.interval[1] < line

    def spans(self, line: float) -> bool:
        low, high = self.interval
        return low < line <= high


class LogOdds(NamedTuple):
    """Log-odds that stay finite: the scale is lengthened by `pad` at both ends."""

    pad: float

    def of(self, value: float) -> float:
        return math.log((value + self.pad) / (1 - value + self.pad))

    def back(self, log_odds: float) -> float:
        return clamp(0.5 + (0.5 + self.pad) * math.tanh(log_odds / 2))

    def slope(self, value: float) -> float:
        """How far a value moves for one unit of log-odds."""
        return (value + self.pad) * (1 - value + self.pad) / (1 + 2 * self.pad)

    def around(self, log_odds: float, reach: float) -> Estimate:
        return Estimate.within(*(self.back(log_odds + side * reach) for side in (0, -1, 1)))


def clamp(value: float, low: float = 0.0, high: float = 1.0) -> float:
    return min(high, max(low, value))


def squares(values: Sequence[float]) -> float:
    """The sum of squared distances from the mean."""
    mean = fmean(values)
    return math.fsum((value - mean) ** 2 for value in values)


def letter_step(readings: Sequence[Reading], policy: Policy) -> float:
    """The distance between letters if each reading is just one of them, else 0."""
    single = policy.sampled or all(max(each.distribution.values()) > 0.999 for each in readings)
    return single / (readings[0].granularity - 1)


def scale_for(step: float) -> LogOdds:
    """A single letter stands for anything within half a step of it."""
    return LogOdds(PAD + step / 2)


def noise_variance(sum_of_squares: float, freedom: int, step: float = 0.0) -> float:
    """The variance to expect after seeing this scatter with so many degrees of freedom.

    Two readings that happen to agree barely move it; eight that agree shrink it to the floor.
    """
    logs = [
        prior - (freedom * math.log(variance) + sum_of_squares / variance) / 2
        for variance, prior in _NOISE_PRIOR
    ]
    top = max(logs)
    weights = [math.exp(log - top) for log in logs]
    expected = fmean([variance for variance, _ in _NOISE_PRIOR], weights)
    return max(expected, LETTER_VARIANCE) if step else expected


def wary_variance(sum_of_squares: float, freedom: int, step: float = 0.0) -> float:
    """Never less than the scatter seen. Calling a lead needs this more than it needs thrift."""
    return max(noise_variance(sum_of_squares, freedom, step), sum_of_squares / max(1, freedom))


def estimate_mean(values: Sequence[float], step: float = 0.0) -> Estimate:
    mean = round(fmean(values), DIGITS)
    scale = scale_for(step)
    variance = noise_variance(squares(values) / scale.slope(mean) ** 2, len(values) - 1, step)
    around = scale.around(scale.of(mean), Z * math.sqrt(variance / len(values)))
    return around._replace(value=mean)


def weighted_sum(parts: Iterable[tuple[float, Estimate]]) -> Estimate:
    """Independent errors add in squares, on each side apart."""
    scaled = [[share * number for number in part] for share, part in parts]
    values, below, above = zip(*scaled, strict=True)
    return Estimate(round(math.fsum(values), DIGITS), math.hypot(*below), math.hypot(*above))
