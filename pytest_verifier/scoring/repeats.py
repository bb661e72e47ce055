"""Score one output: how many readings to take, and the verdict that they give."""

from __future__ import annotations

import math
from statistics import fmean

from pytest_verifier.scoring.plan import Ask, Plan, Policy
from pytest_verifier.scoring.results import CriterionScore, Score
from pytest_verifier.scoring.rubric import Criterion, Rubric
from pytest_verifier.scoring.scale import Reading
from pytest_verifier.scoring.uncertainty import (
    Estimate,
    Z,
    estimate_mean,
    letter_step,
    weighted_sum,
)

FIRST_REPEATS = 2
"""One stray reading must not decide."""
GROWTH = 1.5
"""Repeats go 2, 3, 5, 8: small steps save samples, and few steps save time."""
PRECISE_WIDTH = 0.1
MINOR_DOUBT = 1 / 3
"""A criterion that widens the score's interval by less than this share of the worst one rests."""


def sample_range(rubric: Rubric, policy: Policy) -> tuple[int, int]:
    """The least and the most samples that `score_plan` takes."""
    first, most = _repeat_range(policy)
    return first * len(rubric.criteria), most * len(rubric.criteria)


def score_plan(rubric: Rubric, policy: Policy) -> Plan[Score]:
    """Read every criterion, then those that leave the verdict in doubt, up to the ceiling."""
    readings: dict[str, list[Reading]] = {name: [] for name in rubric.shares}
    repeats, most = _repeat_range(policy)
    wanted = list(readings)
    while asks := [
        Ask((0,), name, repeat) for name in wanted for repeat in range(len(readings[name]), repeats)
    ]:
        for ask, (reading,) in zip(asks, (yield asks), strict=True):
            readings[ask.criterion].append(reading)
        verdict = _Verdict(rubric, policy, readings)
        wanted = verdict.in_doubt()
        repeats = min(most, math.ceil(repeats * GROWTH))
    return verdict.score()


def _repeat_range(policy: Policy) -> tuple[int, int]:
    most = 1 if policy.deterministic else policy.repeats
    return min(FIRST_REPEATS, most) if policy.adaptive else most, most


class _Verdict:
    """What the readings so far say."""

    def __init__(self, rubric: Rubric, policy: Policy, readings: dict[str, list[Reading]]) -> None:
        self.rubric = rubric
        self.policy = policy
        self.readings = readings
        self.parts = {name: self._estimate(each) for name, each in readings.items()}
        self.minimums = {each.name: each.minimum_at(policy.threshold) for each in rubric.criteria}
        self.whole = weighted_sum((rubric.shares[name], self.parts[name]) for name in readings)
        self.lines = [(self.whole, policy.threshold)]
        self.lines += [(self.parts[name], self.minimums[name]) for name in readings]
        self.reaches = all(estimate.value >= line for estimate, line in self.lines)
        # One line that is surely missed settles the verdict, however close the others are.
        surely_fails = any(estimate.is_under(line) for estimate, line in self.lines)
        self.borderline = not surely_fails and any(each.spans(line) for each, line in self.lines)

    def _estimate(self, readings: list[Reading]) -> Estimate:
        if self.policy.deterministic:
            return Estimate(readings[0].value)
        values = [reading.value for reading in readings]
        return estimate_mean(values, letter_step(readings, self.policy))

    def in_doubt(self) -> list[str]:
        """The criteria on which more readings could settle the verdict or sharpen the score."""
        whole_in_doubt = (self.borderline and self.whole.spans(self.policy.threshold)) or (
            self.policy.precise and self.whole.width > PRECISE_WIDTH
        )
        widths = {name: self.rubric.shares[name] * part.width for name, part in self.parts.items()}
        return [
            name
            for name, part in self.parts.items()
            if (self.borderline and part.spans(self.minimums[name]))
            or (whole_in_doubt and widths[name] >= MINOR_DOUBT * max(widths.values()))
        ] or self._lone_dissent()

    def _lone_dissent(self) -> list[str]:
        """The criterion that alone fails an output on two bare letters, which may both be slips."""
        low = [name for name, part in self.parts.items() if part.value < self.policy.threshold]
        if self.reaches or not len(low) == 1 < len(self.parts):
            return []
        readings = self.readings[low[0]]
        return low if len(readings) == FIRST_REPEATS and letter_step(readings, self.policy) else []

    def score(self) -> Score:
        return Score(
            value=self.whole.value,
            interval=self.whole.interval,
            standard_error=self.whole.width / (2 * Z),
            threshold=self.policy.threshold,
            passed=self.reaches and not (self.policy.strict and self.borderline),
            borderline=self.borderline,
            criteria={each.name: self._criterion_score(each) for each in self.rubric.criteria},
        )

    def _criterion_score(self, criterion: Criterion) -> CriterionScore:
        readings, part = self.readings[criterion.name], self.parts[criterion.name]
        letters = sorted({letter for reading in readings for letter in reading.distribution})
        return CriterionScore(
            description=criterion.description,
            weight=criterion.weight,
            minimum=self.minimums[criterion.name],
            value=part.value,
            interval=part.interval,
            distribution={
                letter: fmean([reading.distribution.get(letter, 0.0) for reading in readings])
                for letter in letters
            },
            analysis=min(readings, key=lambda reading: abs(reading.value - part.value)).analysis,
            readings=tuple(reading.value for reading in readings),
            top_values=tuple(reading.top_value for reading in readings),
            coverage=fmean([reading.coverage for reading in readings]),
        )
