"""Outputs and pools whose truth is known, with a judge for each, in every noise regime."""

from __future__ import annotations

import json
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from pytest_verifier.scoring.plan import Ask
from pytest_verifier.scoring.scale import Reading
from tests.support.data import DATA
from tests.support.simulated_noise import Noise, Output, pool_quality, suite_quality
from tests.support.simulated_plans import Judge, noisy_judge, rubric_of

SIMULATED = ("typical", "saturated", "one-hot")
RECORDED = ("recorded GPT-4", "recorded GPT-3.5")
REGIMES = SIMULATED + (RECORDED if DATA else ())
THRESHOLD = 0.7


@dataclass(frozen=True)
class World:
    judge: Judge
    truths: list[list[float]]
    """Each output's value on each criterion, without the fresh noise."""
    long_run: Callable[[], float]
    """The mean of endless readings of the first output: what an interval claims to cover."""

    def is_best(self, index: int) -> bool:
        return fmean(self.truths[index]) >= max(map(fmean, self.truths)) - 1e-12


def passes(criteria: Sequence[float]) -> bool:
    values = [round(value, 12) for value in criteria]
    return round(fmean(values), 12) >= THRESHOLD and min(values) >= 0.5


def suite_output(regime: str, criteria: int, seed: int) -> World:
    return _world(regime, 1, criteria, seed, suite_quality)


def pool(regime: str, count: int, criteria: int, seed: int) -> World:
    return _world(regime, count, criteria, seed, pool_quality)


def _world(
    regime: str, count: int, criteria: int, seed: int, quality: Callable[[random.Random], float]
) -> World:
    rng = random.Random(seed)
    names = list(rubric_of(criteria).shares)
    if regime in RECORDED:
        return _recorded_world(regime, count, names, rng)
    noise = Noise(regime, seed)
    outputs = [Output(str(index), quality(rng)) for index in range(count)]
    return World(
        noisy_judge(noise, outputs, rng),
        [[noise.truth(output, name) for name in names] for output in outputs],
        lambda: fmean(noise.long_run(noise.level(outputs[0], name)) for name in names),
    )


def _recorded_world(regime: str, count: int, names: Sequence[str], rng: random.Random) -> World:
    """Each output and criterion gets one recorded item, and its readings are drawn from that."""
    items = [{name: rng.choice(_items(regime)) for name in names} for _ in range(count)]
    truths = [[item[name].value for name in names] for item in items]
    first, second = _slot_habits()

    def judge(ask: Ask) -> list[Reading]:
        drawn = [_draw(items[index][ask.criterion], rng) for index in ask.outputs]
        habit = rng.random()
        if habit < first + second:
            drawn.sort(key=lambda reading: reading.value, reverse=habit < first)
        return drawn

    return World(judge, truths, lambda: fmean(truths[0]))


def _draw(item: Reading, rng: random.Random) -> Reading:
    (letter,) = rng.choices(list(item.distribution), list(item.distribution.values()))
    return Reading({letter: 1.0}, item.granularity)


def replay_rows(name: str) -> list[dict]:
    return [json.loads(line) for line in (DATA / "replay" / name).read_text().splitlines()]


@cache
def _items(regime: str) -> list[Reading]:
    if regime == "recorded GPT-4":
        repeats = [row["scores"] for row in replay_rows("gpt4_three_repeats.jsonl")]
        counts = [Counter("EDCBA"[score - 1] for score in scores) for scores in repeats]
        return [Reading({key: n / 3 for key, n in each.items()}, 5) for each in counts]
    rows = replay_rows("llm_rubric_real_distributions.jsonl")
    rows = [row for row in rows if sum(row["probs"]) > 0.9]
    return [
        Reading.from_probabilities(dict(zip("DCBA", row["probs"], strict=True)), 4) for row in rows
    ]


@cache
def _slot_habits() -> tuple[float, float]:
    """How often GPT-4 chose the first slot in both orders, and how often the second."""
    winners = Counter(
        (row["winner_1_shown_first"], row["winner_2_shown_first"])
        for row in replay_rows("llmbar_both_orders.jsonl")
        if row["judge"] == "GPT-4"
    )
    return winners[1, 2] / winners.total(), winners[2, 1] / winners.total()
