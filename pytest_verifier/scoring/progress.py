"""A run's curve of scores, and what can be read from it."""

from __future__ import annotations

import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

from pytest_verifier.scoring.results import Checkpoint, Judged

LEAST_GAIN = 0.05
"""A smaller rise over the best score so far does not end a stall."""


@dataclass(frozen=True, slots=True)
class Fall:
    """A drop from the high point at `from_step` to the low point at `step`."""

    amount: float
    from_step: int
    step: int


@dataclass(frozen=True, slots=True)
class Stall:
    """The `steps` steps after `from_step`, up to `step`, that brought no gain."""

    steps: int
    from_step: int
    step: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Progress(Judged):
    checkpoints: tuple[Checkpoint, ...] = field(repr=False)
    values: tuple[float, ...]
    voc: float | None
    """The rank correlation of step order and score; None for a flat curve or a single point."""
    peak: Checkpoint
    largest_fall: Fall | None
    longest_stall: Stall | None

    @classmethod
    def along(cls, checkpoints: Sequence[Checkpoint]) -> Progress:
        values = tuple(checkpoint.value for checkpoint in checkpoints)
        return cls(
            checkpoints=tuple(checkpoints),
            values=values,
            voc=value_order_correlation(values),
            peak=max(checkpoints, key=lambda checkpoint: checkpoint.value),
            largest_fall=_largest_fall(checkpoints),
            longest_stall=_longest_stall(checkpoints),
        )

    def assert_ends_above(self, level: float) -> None:
        __tracebackhide__ = True
        last = self.checkpoints[-1]
        if last.value <= level:
            raise AssertionError(
                f"The run ends at {last.value:.2f}, not above {level:g}; its peak was "
                f"{self.peak.value:.2f} at step {self.peak.step}.\n{self._about(last.step)}"
            )

    def assert_never_falls(self, by_more_than: float) -> None:
        __tracebackhide__ = True
        fall = self.largest_fall
        if fall and fall.amount > by_more_than:
            raise AssertionError(
                f"Progress falls by {fall.amount:.2f} from step {fall.from_step} to step "
                f"{fall.step}; at most {by_more_than:g} is allowed.\n{self._about(fall.step)}"
            )

    def assert_never_stalls(self, for_steps: int) -> None:
        __tracebackhide__ = True
        stall = self.longest_stall
        if stall and stall.steps >= for_steps:
            raise AssertionError(
                f"Progress stalls for {stall.steps} steps, from step {stall.from_step} to step "
                f"{stall.step}; it must gain within {for_steps}.\n{self._about(stall.step)}"
            )

    def _about(self, step: int) -> str:
        checkpoint = next(each for each in self.checkpoints if each.step == step)
        return f"Step {step}: {checkpoint.summary}"


def spread(steps: Sequence[int], most: int) -> list[int]:
    """At most `most` of the steps, evenly spaced, always with the last."""
    count = min(most, len(steps))
    return [steps[(index + 1) * len(steps) // count - 1] for index in range(count)]


def value_order_correlation(values: Sequence[float]) -> float | None:
    """Spearman's correlation with step order; tied values share their mean rank."""
    if len(set(values)) < 2:
        return None
    ordered = sorted(values)
    ranks = [(bisect_left(ordered, value) + bisect_right(ordered, value)) / 2 for value in values]
    return statistics.correlation(range(len(values)), ranks)


def _largest_fall(checkpoints: Sequence[Checkpoint]) -> Fall | None:
    largest = None
    high = checkpoints[0]
    for checkpoint in checkpoints:
        amount = round(high.value - checkpoint.value, 12)
        if amount <= 0:
            high = checkpoint
        elif largest is None or amount > largest.amount:
            largest = Fall(amount, high.step, checkpoint.step)
    return largest


def _longest_stall(checkpoints: Sequence[Checkpoint]) -> Stall | None:
    longest = None
    last_gain = checkpoints[0]
    for checkpoint in checkpoints[1:]:
        steps = checkpoint.step - last_gain.step
        # Work that is already done has nothing left to gain.
        if checkpoint.value >= min(last_gain.value + LEAST_GAIN, 1 - LEAST_GAIN):
            last_gain = checkpoint
        elif longest is None or steps > longest.steps:
            longest = Stall(steps, last_gain.step, checkpoint.step)
    return longest
