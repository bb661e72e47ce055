"""The builder that every reader fills: it forms turns, and pairs results with their calls."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from pytest_verifier.evidence.cleaning import encodable, tidy
from pytest_verifier.evidence.objects import to_json
from pytest_verifier.evidence.readers.content import NOT_SHOWN, flatten
from pytest_verifier.evidence.readers.fields import decoded, string
from pytest_verifier.evidence.transcript import Image, Role, Step, ToolCall, Transcript


class _Call:
    __slots__ = ("arguments", "failed", "images", "name", "results")

    def __init__(self, name: str, arguments: str) -> None:
        self.name = name
        self.arguments = arguments
        self.results: list[str] = []
        self.failed = False
        self.images: list[Image] = []

    def build(self) -> ToolCall:
        result = tidy("\n".join(self.results)) if self.results else None
        name, images = encodable(self.name), tuple(self.images)
        return ToolCall(name, tidy(self.arguments), result, self.failed, images)


class _Turn:
    __slots__ = ("calls", "images", "role", "texts")

    def __init__(self, role: Role) -> None:
        self.role = role
        self.texts: list[str] = []
        self.calls: list[_Call] = []
        self.images: list[Image] = []

    def build(self) -> Step:
        calls = tuple(map(_Call.build, self.calls))
        return Step(self.role, tidy("".join(self.texts)).strip(), calls, tuple(self.images))


class Run:
    def __init__(
        self,
        format: str,
        *,
        exact_ids: bool = False,
        polish: Callable[[str], tuple[str, bool]] | None = None,
    ) -> None:
        """With `exact_ids`, a result whose id is unknown never goes to another call.

        `polish` strips a harness's bookkeeping from a result, and says whether the call failed.
        """
        self.format = format
        self.notes: list[str] = []
        self.turns: list[_Turn] = []
        self._exact_ids = exact_ids
        self._polish = polish
        self._open: _Turn | None = None
        self._waiting: deque[_Call] = deque()
        self._by_id: dict[str, deque[_Call]] = {}

    def end_turn(self) -> None:
        self._open = None

    def say(self, role: Role, text: str, images: Sequence[Image] = (), glue: str = "\n") -> None:
        """Add to the open turn, if it is this role's and has made no call yet."""
        turn = self._open
        if turn is None or turn.role != role or turn.calls:
            if not images and (not text or text.isspace()):
                return
            turn = self._begin(role)
        if text:
            turn.texts += (glue, text)
        turn.images += images

    def say_alone(self, role: Role, content: Any) -> None:
        images: list[Image] = []
        self.end_turn()
        self.say(role, flatten(content, images), images)

    def call(self, id: object, name: object, arguments: Any) -> None:
        turn = self._open
        if turn is None or turn.role != "assistant":
            turn = self._begin("assistant")
        if not turn.calls:
            self._waiting.clear()
        if type(arguments) is str and "\\u" in arguments:
            arguments = decoded(arguments)  # Other scripts stay readable, and cost less.
        if type(arguments) is not str:
            arguments = "" if arguments is None else to_json(arguments)
        call = _Call(string(name) or "tool", arguments)
        if id and type(id) is str:
            # Some servers give all calls one id, in one turn or in every turn.
            same = self._by_id.get(id)
            if same and self._waiting and same[-1] is self._waiting[-1]:
                same.append(call)
            else:
                self._by_id[id] = deque((call,))
        turn.calls.append(call)
        self._waiting.append(call)

    def result(self, id: object, content: Any, failed: object = False, name: object = None) -> None:
        call = self._claim(string(id), name)
        images: list[Image] = []
        text = flatten(content, images)
        if self._polish:
            text, nonzero = self._polish(text)
            failed = failed or nonzero
        if not call.results or call.results[-1] != text:
            call.results.append(text)
            call.images += images
        call.failed = call.failed or bool(failed)
        self._open = None

    def completed_call(self, name: object, arguments: Any, result: Any, failed: object) -> None:
        """A call that is recorded in one piece with its result, if it has one."""
        self.call("own", name, arguments)
        if result is not None or failed:
            self._by_id["own"] = deque((self._waiting[-1],))
            self.result("own", result, failed)

    def attach(self, content: Any) -> None:
        """Give the content's images to the last call, if there is one and it has not had them."""
        images: list[Image] = []
        flatten(content, images)
        calls = self.turns[-1].calls if self.turns else []
        if calls:
            calls[-1].images += [new for new in images if new not in calls[-1].images[-20:]]

    def fail(self, id: str) -> None:
        if same := self._by_id.get(id):
            same[0].failed = True

    def build(self) -> Transcript:
        steps = tuple([turn.build() for turn in self.turns])
        # What a user says once the work has begun is a remark, not the task.
        opening = next((s for s in steps if s.calls or (s.role == "user" and s.text)), None)
        prompt = opening.text if opening and not opening.calls else None
        bare = len(steps) == 1 and steps[0].role == "assistant" and not steps[0].calls
        if any(NOT_SHOWN in step.text for step in steps):
            self.notes.append("An attachment is not shown: it is a link, or not an image.")
        notes = tuple(map(encodable, dict.fromkeys(self.notes)))
        return Transcript(self.format, steps, prompt, notes, bare)

    def _begin(self, role: Role) -> _Turn:
        self._open = _Turn(role)
        self.turns.append(self._open)
        return self._open

    def _claim(self, id: str, name: object) -> _Call:
        if same := self._by_id.get(id):
            return same.popleft() if len(same) > 1 else same[0]
        while self._waiting and self._waiting[0].results:
            self._waiting.popleft()
        if self._waiting and not (id and self._exact_ids):
            near = islice(self._waiting, 50)
            return next((c for c in near if c.name == name and not c.results), self._waiting[0])
        if not self.turns or self.turns[-1].role != "assistant":
            self._begin("assistant")
        unasked = _Call("", "")
        self.turns[-1].calls.append(unasked)
        return unasked
