"""Scores a run while it happens."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pytest_verifier.engine.hearing import checkpoint
from pytest_verifier.engine.jobs import Job
from pytest_verifier.errors import InputError
from pytest_verifier.evidence.transcript import Step, Transcript
from pytest_verifier.scoring.progress import Progress
from pytest_verifier.scoring.results import Checkpoint, Judged, Score, Usage

if TYPE_CHECKING:
    from pytest_verifier.engine.verifier import Verifier


class Tracker:
    """Feed it each step of a live run. Every update judges all the steps so far."""

    def __init__(self, verifier: Verifier, options: Mapping[str, Any]) -> None:
        self._verifier = verifier
        self._options = options
        self._updates: list[tuple[Step, ...]] = []
        self._checkpoints: list[Checkpoint] = []
        self._latest: Score | None = None
        self._usage = Usage()

    def update(self, step: object, *, images: Any = None) -> Score:
        """`step` is text, a message, or the messages of one turn; `images` are its frames."""
        __tracebackhide__ = True
        job = self._job(step, images)
        return self._add(len(self._updates), self._verifier._wait(job))

    async def aupdate(self, step: object, *, images: Any = None) -> Score:
        __tracebackhide__ = True
        job = self._job(step, images)
        return self._add(len(self._updates), await self._verifier._await(job))

    @property
    def values(self) -> tuple[float, ...]:
        return tuple(each.value for each in self._checkpoints)

    @property
    def progress(self) -> Progress:
        """The curve so far, with one step for each update."""
        if self._latest is None:
            raise InputError("The tracker has no score yet; call update() first.")
        origin = {name: getattr(self._latest, name) for name in Judged.__dataclass_fields__}
        return replace(Progress.along(self._checkpoints), **{**origin, "usage": self._usage})

    def _job(self, step: object, images: Any) -> Job:
        intake = self._verifier._intake
        is_message = isinstance(step, Mapping) and "role" in step
        self._updates.append(
            intake.read([step] if is_message else step, images, intake.masker).steps
        )
        steps = tuple(step for update in self._updates for step in update)
        return intake.step(Transcript("steps", steps), self._options)

    def _add(self, number: int, score: Score) -> Score:
        last = (Step("assistant"), *self._updates[number - 1])[-1]
        self._checkpoints.append(checkpoint(number, last, score))
        self._checkpoints.sort(key=lambda each: each.step)
        self._latest = score
        self._usage += score.usage
        return score
