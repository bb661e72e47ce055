"""Run plans in memory, with no engine and no server."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic

from pytest_verifier.scoring.plan import Ask, Plan, Result
from pytest_verifier.scoring.rubric import Criterion, Rubric
from pytest_verifier.scoring.scale import Reading
from tests.support.simulated_noise import Noise, Output

Judge = Callable[[Ask], Sequence[float | Reading]]
"""Gives a value or a reading for each output of an ask."""


@dataclass(frozen=True)
class Played(Generic[Result]):
    result: Result
    rounds: list[list[Ask]]

    @property
    def asks(self) -> list[Ask]:
        return [ask for asks in self.rounds for ask in asks]


def play(plan: Plan[Result], judge: Judge) -> Played[Result]:
    rounds: list[list[Ask]] = []
    try:
        rounds.append(next(plan))
        while True:
            rounds.append(plan.send([tuple(map(as_reading, judge(ask))) for ask in rounds[-1]]))
    except StopIteration as end:
        return Played(end.value, rounds)


def as_reading(given: float | Reading) -> Reading:
    return given if isinstance(given, Reading) else Reading.of_value(given)


def value_of(given: float | Reading) -> float:
    return given.value if isinstance(given, Reading) else given


def noisy_judge(noise: Noise, outputs: Sequence[Output], rng: random.Random) -> Judge:
    return lambda ask: noise.read([outputs[index] for index in ask.outputs], ask.criterion, rng)


def rubric_of(count: int) -> Rubric:
    """Equal criteria named c0, c1 and so on."""
    return Rubric("simulated", [Criterion(f"c{n}", f"Meets demand {n}.") for n in range(count)])
