"""Evidence that is ready for a prompt: masked, escaped and fitted."""

from __future__ import annotations

from dataclasses import dataclass

from pytest_verifier.evidence.transcript import Image


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    images: tuple[Image, ...] = ()
    omitted: int = 0
    """Characters cut to fit the model's context."""


@dataclass(frozen=True, slots=True)
class Case:
    task: Passage
    outputs: tuple[Passage, ...]
    context: Passage | None = None
    reference: Passage | None = None
