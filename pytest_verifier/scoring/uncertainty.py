"""How far a mean of a few readings may lie from the mean of endless ones."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean

from pytest_verifier.scoring.results import Interval


def estimate(values: Sequence[float]) -> tuple[float, float]:
    mean = fmean(values)
    squares = sum((value - mean) ** 2 for value in values)
    return round(mean, 12), math.sqrt((2 * 0.03 + squares) / (len(values) + 1) / len(values))


def interval(mean: float, error: float) -> Interval:
    return max(0.0, mean - 2 * error), min(1.0, mean + 2 * error)
