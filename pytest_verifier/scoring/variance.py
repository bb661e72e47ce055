"""Tells an agent's variation from run to run apart from the verifier's noise."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

from pytest_verifier.scoring.results import Score


def runs_needed(count: int, min_pass_rate: float) -> int:
    return math.ceil(round(count * min_pass_rate, 9))


def run_mean(scores: Sequence[Score]) -> float:
    return statistics.fmean(score.value for score in scores)


def split_variance(runs: Sequence[Sequence[Score]]) -> tuple[float, float]:
    """The standard deviations of a run's mean that come from the agent and from the verifier."""
    if not runs:
        return 0.0, 0.0
    verifier = statistics.fmean(
        sum(score.standard_error**2 for score in scores) / len(scores) ** 2 for scores in runs
    )
    total = statistics.variance(map(run_mean, runs)) if len(runs) > 1 else 0.0
    return math.sqrt(max(total - verifier, 0.0)), math.sqrt(verifier)
