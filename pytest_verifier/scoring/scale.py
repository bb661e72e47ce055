"""Score letters, and the expectation over them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from pytest_verifier.errors import NoVerdict

ALPHABET = "ABCDEFGHIJKLMNOPQRST"
MINIMUM_COVERAGE = 0.5


class Unreadable(NoVerdict):
    """One reply holds no usable score. Another reply to the same question may."""


def letters(granularity: int) -> str:
    """The scale's letters, best first."""
    return ALPHABET[:granularity]


def letter_value(letter: str, granularity: int) -> float:
    """1 for the first letter and 0 for the last, in equal steps."""
    return 1 - ALPHABET.index(letter) / (granularity - 1)


@dataclass(frozen=True)
class Reading:
    """One judgement of one output on one criterion."""

    distribution: dict[str, float]
    """The probability of each letter that has any; they add up to 1."""
    granularity: int
    coverage: float = 1.0
    """The share of the model's probability that the letters held."""
    analysis: str = ""

    @classmethod
    def from_probabilities(
        cls, probabilities: Mapping[str, float], granularity: int, analysis: str = ""
    ) -> Reading:
        """Keep the scale's letters and renormalise them; raise `Unreadable` if they hold little."""
        kept = {
            letter: probability
            for letter in letters(granularity)
            if 0 < (probability := probabilities.get(letter, 0.0)) < math.inf
        }
        total = math.fsum(kept.values())
        if total < MINIMUM_COVERAGE:
            raise Unreadable(
                f"The score letters held only {total:.0%} of the probability at the score's "
                "position. Use a model that follows the reply format; `pytest-verifier doctor` "
                "checks that."
            )
        distribution = {letter: probability / total for letter, probability in kept.items()}
        return cls(distribution, granularity, min(total, 1.0), analysis)

    @classmethod
    def of_value(cls, value: float, granularity: int = 20, analysis: str = "") -> Reading:
        """The reading on two neighbouring letters whose expectation is `value`."""
        if not 0 <= value <= 1:
            raise ValueError(f"A reading lies between 0 and 1, not at {value}.")
        position = (1 - value) * (granularity - 1)
        better = min(int(position), granularity - 2)
        share = position - better
        pair = {ALPHABET[better]: 1 - share, ALPHABET[better + 1]: share}
        return cls.from_probabilities(pair, granularity, analysis)

    @cached_property
    def value(self) -> float:
        """The expected score, from 0 to 1."""
        expectation = math.fsum(
            probability * letter_value(letter, self.granularity)
            for letter, probability in self.distribution.items()
        )
        # Rounding keeps float error from putting an exact 0.8 below a threshold of 0.8.
        return round(expectation, 12)

    @property
    def top_value(self) -> float:
        """The score of the likeliest letter: what a judge without probabilities would keep."""
        top = max(self.distribution, key=self.distribution.__getitem__)
        return letter_value(top, self.granularity)


Sample = tuple[Reading, ...]
"""One generated analysis: a reading for each output that the prompt showed."""
