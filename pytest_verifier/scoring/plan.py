"""A plan decides which readings to take without knowing how they are taken."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from pytest_verifier.scoring.scale import Sample

Result = TypeVar("Result")


class Ask(NamedTuple):
    """One sample to take. Equal asks get the same sample, so each repeat has its own number."""

    outputs: tuple[int, ...]
    """The output to show, or the two of a pair in slot order."""
    criterion: str
    repeat: int


Plan = Generator[list[Ask], list[Sample], Result]
"""Yields a round of asks, is sent their samples in the same order, and returns its result."""


@dataclass(frozen=True)
class Policy:
    """How many readings a plan may take, and what it must settle."""

    threshold: float = 0.8
    repeats: int = 8
    adaptive: bool = True
    precise: bool = False
    """The value may be compared with anything, so it must be precise as well as settled."""
    strict: bool = False
    """A borderline output fails."""
    deterministic: bool = False
    """The model always gives the same reading, so one is enough and has no sampling noise."""
    sampled: bool = False
    """Each reading is one written letter, not an expectation."""
