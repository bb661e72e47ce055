"""The one shape that every input takes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Role = Literal["system", "user", "assistant"]


@dataclass(frozen=True, slots=True)
class Image:
    data: bytes
    media_type: str


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: str
    result: str | None = None
    """None where the run recorded none."""
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Step:
    """One turn: what was said, and the calls made in it with their results."""

    role: Role
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    images: tuple[Image, ...] = ()
    shorter: tuple[str, ...] | None = None
    """If given, `text` is never cut: these stand in for it, longest first, or it is too large."""


@dataclass(frozen=True, slots=True)
class Transcript:
    format: str
    steps: tuple[Step, ...]
    prompt: str | None = None
    """The run's own task, where it recorded one."""
    notes: tuple[str, ...] = ()
    """Whole sentences for the user about how the input was read."""
