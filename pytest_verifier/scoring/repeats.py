"""Score one output: how many readings to take, and the verdict that they give."""

from __future__ import annotations

import math
from collections import Counter
from statistics import fmean

from pytest_verifier.scoring.plan import Ask, Plan, Policy
from pytest_verifier.scoring.results import CriterionScore, Interval, Score
from pytest_verifier.scoring.rubric import Criterion, Rubric
from pytest_verifier.scoring.scale import Reading
from pytest_verifier.scoring.uncertainty import estimate, interval


def sample_range(rubric: Rubric, policy: Policy) -> tuple[int, int]:
    """The least and the most samples that `score_plan` takes."""
    most = 1 if policy.deterministic else policy.repeats
    least = min(2, most) if policy.adaptive else most
    return least * len(rubric.criteria), most * len(rubric.criteria)


def score_plan(rubric: Rubric, policy: Policy) -> Plan[Score]:
    readings: dict[str, list[Reading]] = {each.name: [] for each in rubric.criteria}
    taken = 0
    wanted, most = (count // len(readings) for count in sample_range(rubric, policy))
    while True:
        asks = [Ask((0,), name, repeat) for name in readings for repeat in range(taken, wanted)]
        for ask, (reading,) in zip(asks, (yield asks), strict=True):
            readings[ask.criterion].append(reading)
        score = _score(rubric, policy, readings)
        taken, wanted = wanted, min(most, 2 * wanted)
        if taken == most or not score.borderline:
            return score


def _score(rubric: Rubric, policy: Policy, readings: dict[str, list[Reading]]) -> Score:
    criteria = {
        each.name: _criterion(each, policy, readings[each.name]) for each in rubric.criteria
    }
    value = round(sum(rubric.shares[name] * each.value for name, each in criteria.items()), 12)
    error = math.hypot(
        *(rubric.shares[name] * estimate(each.readings)[1] for name, each in criteria.items())
    ) * (not policy.deterministic)
    lines: list[tuple[Interval, float]] = [(interval(value, error), policy.threshold)]
    lines += [(each.interval, each.minimum) for each in criteria.values()]
    failed = any(high < line for (_, high), line in lines)
    borderline = not failed and any(low < line for (low, _), line in lines)
    passed = value >= policy.threshold and all(each.passed for each in criteria.values())
    return Score(
        value=value,
        interval=interval(value, error),
        standard_error=error,
        threshold=policy.threshold,
        passed=passed and not (policy.strict and borderline),
        borderline=borderline,
        criteria=criteria,
    )


def _criterion(criterion: Criterion, policy: Policy, readings: list[Reading]) -> CriterionScore:
    value, error = estimate([reading.value for reading in readings])
    total: Counter[str] = Counter()
    for reading in readings:
        total.update(reading.distribution)
    return CriterionScore(
        description=criterion.description,
        weight=criterion.weight,
        minimum=criterion.minimum_at(policy.threshold),
        value=value,
        interval=interval(value, error * (not policy.deterministic)),
        distribution={letter: total[letter] / len(readings) for letter in sorted(total)},
        analysis=min(readings, key=lambda reading: abs(reading.value - value)).analysis,
        readings=tuple(reading.value for reading in readings),
        top_values=tuple(reading.top_value for reading in readings),
        coverage=fmean(reading.coverage for reading in readings),
    )
