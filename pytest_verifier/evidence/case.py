"""Evidence that is ready for a prompt: masked, escaped and fitted."""

from __future__ import annotations

from dataclasses import dataclass

from pytest_verifier.evidence.markup import IMAGE_MARK
from pytest_verifier.evidence.transcript import Image


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    """Holds our own step tags, so it must not be escaped again."""
    images: tuple[Image, ...] = ()
    omitted: int = 0
    """Characters cut to fit the model's context."""

    def parts(self) -> list[str | Image]:
        """The text in pieces, with each image after the mark that stands for it."""
        *marked, rest = self.text.split(IMAGE_MARK, len(self.images))
        parts: list[str | Image] = []
        for text, image in zip(marked, self.images, strict=False):
            parts += (text + IMAGE_MARK, image)
        return [part for part in (*parts, rest, *self.images[len(marked) :]) if part]


@dataclass(frozen=True, slots=True)
class Case:
    task: Passage
    outputs: tuple[Passage, ...]
    context: Passage | None = None
    reference: Passage | None = None
