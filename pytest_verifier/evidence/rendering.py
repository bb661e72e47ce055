"""A Transcript as the text that a model sees, whole or under given limits."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, islice
from typing import NamedTuple

from pytest_verifier.evidence.case import Passage
from pytest_verifier.evidence.markup import IMAGE_MARK, TASK_MARK, cut_mark, escape
from pytest_verifier.evidence.tokens import (
    IMAGE_TOKENS,
    MOST_CHARACTERS_PER_TOKEN,
    estimate_tokens,
)
from pytest_verifier.evidence.transcript import Image, Step, ToolCall, Transcript

UNLIMITED = sys.maxsize

_FAILURE = re.compile(r"Error\b|ERROR|error[:\[]|FAIL|Traceback|Exception\b|fatal:|panic|Segment")
_FAILURE_LINE = 160
_NOT_IN_A_NAME = re.compile(r"[^\w .:/@-]")
_WORTH_CUTTING = 40
"""A shorter cut saves less than its mark costs."""


class Limits(NamedTuple):
    """The characters that one piece of each kind may keep."""

    result: int = UNLIMITED
    text: int = UNLIMITED
    error: int = UNLIMITED
    ending: int = UNLIMITED
    form: int = 0
    """Which of a step's `shorter` forms stands in for it; 0 is the text itself."""


class Part(NamedTuple):
    """What can be left out by itself: the words of a step, or one of its calls."""

    number: int
    step: Step
    call: ToolCall | None

    @property
    def size(self) -> int:
        if self.call is None:
            return len(self.step.text)
        return len(self.call.arguments) + len(self.call.result or "")

    @property
    def images(self) -> tuple[Image, ...]:
        return (self.call or self.step).images


class Rendered(NamedTuple):
    passage: Passage
    tokens: int


@dataclass
class _Page:
    room: int
    blocks: list[str] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    tokens: int = 0
    omitted: int = 0

    def write(self, block: str) -> None:
        self.tokens += estimate_tokens(block) + bool(self.blocks)
        self.blocks.append(block)

    def attach(self, images: Sequence[Image]) -> None:
        for image in images:
            self.write(IMAGE_MARK)
            self.images.append(image)
            self.tokens += IMAGE_TOKENS


class Layout:
    """One transcript, ready to be rendered many times while a fit is sought."""

    def __init__(
        self, transcript: Transcript, task: str | None = None, tool_images: bool = True
    ) -> None:
        self.tagged = transcript.is_run
        self.tool_images = tool_images
        self.parts = list(_parts(transcript.steps))
        self.ending = {len(self.parts) - 1}
        self._repeats_task: int | None = None
        self._failures: dict[str, list[tuple[int, int]]] = {}
        self._before: list[tuple[int, int]] = []
        if self.tagged:
            self._find_landmarks(task)

    def _find_landmarks(self, task: str | None) -> None:
        backwards = range(len(self.parts) - 1, -1, -1)
        parts = self.parts
        answers = (i for i in backwards if not parts[i].call and parts[i].step.role == "assistant")
        self.ending.update(islice(answers, 1), islice((i for i in backwards if parts[i].call), 1))
        if task := task and task.strip():
            asked = (i for i, part in enumerate(parts) if part.step.role == "user")
            same = (i for i in asked if not parts[i].call and parts[i].step.text.strip() == task)
            self._repeats_task = next(same, None)

    def render(
        self, room: int, limits: Limits, kept: Iterable[int] | None = None
    ) -> Rendered | None:
        """Give up as soon as `room` tokens are passed, so that a try costs no more than that."""
        page = _Page(room)
        open_step, following = 0, 0
        for index in range(len(self.parts)) if kept is None else kept:
            part = self.parts[index]
            if self.tagged and open_step not in (0, part.number):
                page.write("</step>")
            self._mark_gap(page, following, index)
            if self.tagged and open_step != part.number:
                page.write(f'<step n="{part.number}" role="{_name(part.step.role)}">')
            open_step, following = part.number, index + 1
            if part.call:
                self._write_call(page, part.call, limits, index in self.ending)
            else:
                self._write_words(page, index, limits)
            if page.tokens > room:
                return None
        if self.tagged and open_step:
            page.write("</step>")
        self._mark_gap(page, following, len(self.parts))
        if page.tokens > room:
            return None
        passage = Passage("\n".join(page.blocks), tuple(page.images), page.omitted)
        return Rendered(passage, page.tokens)

    def _mark_gap(self, page: _Page, start: int, end: int) -> None:
        if start == end:
            return
        if not self._before:
            sizes = accumulate((part.size for part in self.parts), initial=0)
            images = accumulate((len(part.images) for part in self.parts), initial=0)
            self._before = list(zip(sizes, images, strict=True))
        (size_from, images_from), (size_to, images_to) = self._before[start], self._before[end]
        page.omitted += size_to - size_from
        page.write(cut_mark(size_to - size_from, images_to - images_from))

    def _write_words(self, page: _Page, index: int, limits: Limits) -> None:
        step = self.parts[index].step
        if index == self._repeats_task:
            page.write(TASK_MARK)
        elif step.shorter is not None:
            form = (step.text, *step.shorter)[min(limits.form, len(step.shorter))]
            page.write(self._shorten(page, form, UNLIMITED))
            if (saved := len(step.text) - len(form)) > 0:
                page.omitted += saved
                page.write(cut_mark(saved))
        elif step.text:
            limit = limits.ending if index in self.ending else limits.text
            page.write(self._shorten(page, step.text, limit))
        page.attach(step.images)

    def _write_call(self, page: _Page, call: ToolCall, limits: Limits, last: bool) -> None:
        if call.name or call.arguments:
            arguments = self._shorten(page, call.arguments, limits.text)
            page.write(f'<call tool="{_name(call.name)}">{arguments}</call>')
        if call.result is None and not call.failed and not call.images:
            return
        tag = "call_error" if call.failed else "call_result"
        limit = limits.error if call.failed or last else limits.result
        page.write(f"<{tag}>{self._shorten(page, call.result or '', limit)}</{tag}>")
        if self.tool_images:
            page.attach(call.images)
        elif call.images:
            page.write(cut_mark(0, len(call.images)))

    def _shorten(self, page: _Page, text: str, limit: int) -> str:
        """Keep both ends of `text`, and lines between them that report a failure."""
        if min(len(text), limit) > page.room * MOST_CHARACTERS_PER_TOKEN:
            page.tokens += page.room + 1
            return ""
        if len(text) - _WORTH_CUTTING <= limit:
            return escape(text)
        head, tail = limit * 2 // 5, len(text) - limit * 3 // 5
        between = [span for span in self.failure_lines(text) if head < span[0] and span[1] < tail]
        del between[limit // (3 * _FAILURE_LINE) :]
        spent = sum(end - start for start, end in between) // 2
        pieces, kept_from, kept_to = [], 0, head - spent
        for start, end in (*between, (tail + spent, len(text))):
            if start - kept_to > _WORTH_CUTTING:
                page.omitted += start - kept_to
                pieces += [escape(text[kept_from:kept_to]), cut_mark(start - kept_to)]
                kept_from = start
            kept_to = end
        return "\n".join([*pieces, escape(text[kept_from:])])

    def failure_lines(self, text: str) -> list[tuple[int, int]]:
        """Where the first few lines that look like errors are. Many formats flag none."""
        if text not in self._failures:
            spans: list[tuple[int, int]] = []
            end = 0
            while len(spans) < 20 and (found := _FAILURE.search(text, end)):
                earliest = max(end, found.start() - _FAILURE_LINE // 2)
                start = max(earliest, text.rfind("\n", earliest, found.start()) + 1)
                line = text[start : start + _FAILURE_LINE].partition("\n")[0]
                end = start + len(line)
                spans.append((start, end))
            self._failures[text] = spans
        return self._failures[text]


def render(transcript: Transcript) -> Passage:
    """The whole transcript, with nothing cut."""
    rendered = Layout(transcript).render(UNLIMITED, Limits())
    assert rendered is not None
    return rendered.passage


def _parts(steps: Sequence[Step]) -> Iterator[Part]:
    for number, step in enumerate(steps, 1):
        if step.text or step.images or not step.calls:
            yield Part(number, step, None)
        for call in step.calls:
            yield Part(number, step, call)


def _name(name: str) -> str:
    return _NOT_IN_A_NAME.sub("_", name[:100])
