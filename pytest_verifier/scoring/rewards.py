"""Rewards for reinforcement learning, from scores."""

from __future__ import annotations

import statistics
from collections.abc import Sequence

from pytest_verifier.errors import InputError
from pytest_verifier.scoring.progress import Progress


def shaped(
    rewards: Sequence[float], progress: Progress | Sequence[float], weight: float = 1.0
) -> list[float]:
    """Each step's reward plus `weight` times the progress at that step.

    A `Progress` with a checkpoint for each reward is taken in order. Otherwise there must be a
    reward for each step of the run, and a step takes the last checkpoint that is not after it.
    """
    values = list(progress.values if isinstance(progress, Progress) else progress)
    if isinstance(progress, Progress) and len(values) != len(rewards):
        at_step = {checkpoint.step: checkpoint.value for checkpoint in progress.checkpoints}
        values = []
        for step in range(1, max(at_step) + 1):
            values.append(at_step.get(step, values[-1] if values else 0.0))
    if len(values) != len(rewards):
        raise InputError(
            f"There are {len(rewards)} rewards for {len(values)} steps; give one for each step."
        )
    return [reward + weight * value for reward, value in zip(rewards, values, strict=True)]


def standardised(scores: Sequence[float], scale: float) -> list[float]:
    """With mean 0 and standard deviation `scale`; all zeros where the scores do not differ."""
    deviation = statistics.pstdev(scores) if scores else 0.0
    if deviation < 1e-9:
        return [0.0] * len(scores)
    mean = statistics.fmean(scores)
    return [scale * (score - mean) / deviation for score in scores]
