"""What an output is judged on."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_verifier.errors import InputError, suggestion

DEFAULT_MINIMUM = 0.5
NEEDS = ("task", "context", "reference")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


@dataclass(frozen=True)
class Criterion:
    name: str
    description: str
    weight: float = 1.0
    minimum: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.description, str) or not self.description.strip():
            raise InputError("'description' must be a sentence that says what scores high or low.")
        if not _is_number(self.weight) or not 0 < self.weight < math.inf:
            raise InputError(f"'weight' must be a number above 0, not {self.weight!r}.")
        if self.minimum is not None and not (_is_number(self.minimum) and 0 <= self.minimum <= 1):
            raise InputError(f"'minimum' must be a number from 0 to 1, not {self.minimum!r}.")

    def minimum_at(self, threshold: float) -> float:
        """The least that this criterion must score for the output to pass."""
        return min(DEFAULT_MINIMUM, threshold) if self.minimum is None else self.minimum


@dataclass(frozen=True)
class Rubric:
    name: str
    criteria: Sequence[Criterion]
    note: str = ""
    """Shown to the model with every criterion."""
    needs: Sequence[str] = ()
    """The inputs without which the criteria mean nothing."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "criteria", tuple(self.criteria))
        object.__setattr__(self, "needs", tuple(self.needs))
        names = [criterion.name for criterion in self.criteria]
        for need in set(self.needs) - set(NEEDS):
            raise InputError(f"A rubric cannot need {need!r}. {suggestion(need, NEEDS)}")
        if not names:
            raise InputError("A rubric needs at least one criterion; add one.")
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise InputError(f"The criterion {twice!r} is given twice; remove or rename one.")

    @cached_property
    def shares(self) -> dict[str, float]:
        """Each criterion's weight as a share of the whole."""
        total = sum(criterion.weight for criterion in self.criteria)
        return {criterion.name: criterion.weight / total for criterion in self.criteria}

    @cached_property
    def digest(self) -> str:
        """Changes whenever scores under this rubric stop being comparable."""
        scored = sorted(
            (each.name, each.description, self.shares[each.name]) for each in self.criteria
        )
        return hashlib.sha256(json.dumps([self.note, scored]).encode()).hexdigest()[:16]
