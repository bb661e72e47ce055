"""The one shape that every input takes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

Role = Literal["system", "user", "assistant"]


@dataclass(frozen=True, slots=True)
class Image:
    data: bytes = field(repr=False)
    media_type: str


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    """Empty where the run recorded a result but not the call."""
    arguments: str
    result: str | None = None
    """None where the run recorded none."""
    failed: bool = False
    images: tuple[Image, ...] = ()
    """Those that the tool returned."""

    def map_text(self, change: Callable[[str], str]) -> ToolCall:
        result = self.result and change(self.result)
        return ToolCall(change(self.name), change(self.arguments), result, self.failed, self.images)


@dataclass(frozen=True, slots=True)
class Step:
    """One turn: what was said, and the calls made in it with their results."""

    role: Role
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    images: tuple[Image, ...] = ()
    shorter: tuple[str, ...] | None = None
    """If given, `text` is never cut: these stand in for it, longest first, or it is too large."""

    def map_text(self, change: Callable[[str], str]) -> Step:
        calls = tuple([call.map_text(change) for call in self.calls])
        shorter = self.shorter and tuple(map(change, self.shorter))
        return Step(self.role, change(self.text), calls, self.images, shorter)


@dataclass(frozen=True, slots=True)
class Transcript:
    format: str
    steps: tuple[Step, ...]
    prompt: str | None = None
    """The run's own task, where it recorded one."""
    notes: tuple[str, ...] = ()
    """Whole sentences for the user about how the input was read."""
    bare: bool = False
    """A lone reply, not a run: it is shown like plain text, with no step tags."""

    @property
    def is_run(self) -> bool:
        if not self.steps or any(step.calls for step in self.steps):
            return True
        if self.format == "data":
            return False
        return len(self.steps) > 1 or not (self.bare or self.format in ("text", "diff"))

    @property
    def final(self) -> str | None:
        """The last thing that the assistant said."""
        said = (step.text for step in reversed(self.steps) if step.role == "assistant")
        return next((text for text in said if text.strip()), None)

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(call for step in self.steps for call in step.calls if call.name)

    @property
    def images(self) -> tuple[Image, ...]:
        found: list[Image] = []
        for step in self.steps:
            found += step.images
            found += (image for call in step.calls for image in call.images)
        return tuple(found)

    def prefix(self, count: int) -> Transcript:
        """The run as it stood after its first `count` steps."""
        return replace(self, steps=self.steps[:count])

    def map_text(self, change: Callable[[str], str]) -> Transcript:
        """A copy in which every string has gone through `change`."""
        return Transcript(
            self.format,
            tuple([step.map_text(change) for step in self.steps]),
            self.prompt and change(self.prompt),
            tuple(map(change, self.notes)),
            self.bare,
        )
