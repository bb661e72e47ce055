"""The simulated verifier's noise. It exercises our algorithms, and imitates no model's judgement.

A reading is `logistic(z)`, where z adds the output's quality, offsets that repeats cannot remove,
and fresh noise. The truth is the reading without the fresh noise.
"""

from __future__ import annotations

import math
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist, fmean
from typing import NamedTuple

REGIMES = ("typical", "saturated", "one-hot", "exact")
"""`exact` has neither offsets nor noise: its reading is `logistic(quality)`."""
CRITERION_SD = 0.63
FRESH_SD = 1.03
OPPONENT_SD = 0.30
SLOT_A_BONUS = 0.25
FLIP_RATE = 0.03
MARKER = re.compile(r"quality=(-?\d+(?:\.\d+)?)")
_FRESH_QUANTILES = [NormalDist(0, FRESH_SD).inv_cdf((n + 0.5) / 100) for n in range(100)]


class Output(NamedTuple):
    text: str
    quality: float


def logistic(z: float) -> float:
    return (1 + math.tanh(z / 2)) / 2


def suite_quality(rng: random.Random) -> float:
    """An output in a typical suite, where most tests pass a threshold of 0.7."""
    return rng.gauss(3.7, 1.0) if rng.random() < 0.88 else rng.gauss(-1.5, 1.3)


def pool_quality(rng: random.Random) -> float:
    """A candidate in a pool, half of which is correct."""
    return rng.gauss(0, 0.95) + 1.22 * (rng.random() < 0.5)


def quality_of(text: str) -> float:
    """The text's last marker such as `quality=3.7`, else a quality that its hash decides."""
    markers = MARKER.findall(text)
    return float(markers[-1]) if markers else pool_quality(random.Random(text))


@lru_cache(maxsize=4096)
def _offset(*key: object) -> float:
    return random.Random(repr(key)).gauss(0, 1)


@dataclass(frozen=True)
class Noise:
    regime: str = "typical"
    seed: int = 0
    granularity: int = 20

    def __post_init__(self) -> None:
        if self.regime not in REGIMES:
            raise ValueError(f"The regime must be one of {REGIMES}, not {self.regime!r}.")

    def level(self, output: Output, criterion: str) -> float:
        """The part of z that belongs to the output."""
        if self.regime == "exact":
            return output.quality
        return output.quality + CRITERION_SD * _offset(self.seed, output.text, criterion)

    def curve(self, z: float) -> float:
        return logistic(2.2 * z + 3 if self.regime == "saturated" else z)

    def truth(self, output: Output, criterion: str) -> float:
        return self.curve(self.level(output, criterion))

    def long_run(self, z: float) -> float:
        """The mean of endless readings at this level."""
        if self.regime == "exact":
            return self.curve(z)
        values = [self.curve(z + fresh) for fresh in _FRESH_QUANTILES]
        if self.regime != "one-hot":
            return fmean(values)
        return fmean(
            (1 - FLIP_RATE) * self._rounded(value) + FLIP_RATE * (value < 0.5) for value in values
        )

    def read(self, outputs: Sequence[Output], criterion: str, rng: random.Random) -> list[float]:
        """One sample's values, for one output or for a pair in slot order."""
        levels = [self.level(output, criterion) for output in outputs]
        if len(outputs) == 2 and self.regime != "exact":
            a, b = (output.text for output in outputs)
            levels[0] += OPPONENT_SD * _offset(self.seed, "against", a, b) + SLOT_A_BONUS
            levels[1] += OPPONENT_SD * _offset(self.seed, "against", b, a)
        return [self.disturb(level, rng) for level in levels]

    def disturb(self, z: float, rng: random.Random) -> float:
        if self.regime == "exact":
            return self.curve(z)
        value = self.curve(z + rng.gauss(0, FRESH_SD))
        if self.regime != "one-hot":
            return value
        return float(value < 0.5) if rng.random() < FLIP_RATE else self._rounded(value)

    def _rounded(self, value: float) -> float:
        steps = self.granularity - 1
        return round(value * steps) / steps
