"""What the Actions runner gives a step, and the files and commands through which it answers."""

from __future__ import annotations

import json
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pytest_verifier.evidence.files import read_text
from pytest_verifier.reports.record import RunRecord
from pytest_verifier.reports.text import both_ends, printable
from pytest_verifier.settings import COUNT, SWITCH, Kind, Layer

ANNOTATION_LENGTH = 3_000


class Outcome(NamedTuple):
    """What a command leaves to be published."""

    markdown: str
    status: int
    outputs: Mapping[str, object] = {}
    record: RunRecord | None = None


class Runner:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        # GitHub sets no INPUT_* variables for a composite action.
        self._inputs: dict[str, str] = json.loads(environ["ACTION_INPUTS"])
        self.event: dict[str, Any] = json.loads(read_text(environ["GITHUB_EVENT_PATH"]))

    def input(self, name: str) -> str:
        return str(self._inputs.get(name) or "").strip()

    def lines(self, name: str) -> list[str]:
        return [line.strip() for line in self.input(name).splitlines() if line.strip()]

    def switch(self, name: str) -> bool:
        return bool(self._parsed(name, SWITCH))

    def number(self, name: str) -> int | None:
        return self._parsed(name, COUNT)

    def settings(self, *names: str) -> Layer:
        """The inputs of these names, as settings. The runner gives an unset one as empty text."""
        values = {name.replace("-", "_"): self.input(name) or None for name in names}
        return Layer(values, lambda name: f"The input {name.replace('_', '-')}")

    def _parsed(self, name: str, kind: Kind) -> int | None:
        given = self.input(name).removeprefix("#")
        return kind.checked(given, f"The input {name}") if given else None

    @property
    def thread(self) -> dict[str, Any]:
        """The pull request or issue that triggered the run; empty if neither did."""
        return self.event.get("pull_request") or self.event.get("issue") or {}

    def set_output(self, name: str, value: object) -> None:
        text = value if isinstance(value, str) else json.dumps(value)
        end = uuid.uuid4().hex
        self._append("GITHUB_OUTPUT", f"{name}<<{end}\n{text}\n{end}\n")

    def summarise(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", markdown)

    def _append(self, variable: str, text: str) -> None:
        with Path(self.environ[variable]).open("a", encoding="utf-8", errors="replace") as file:
            file.write(text)


def log(message: str) -> None:
    print(printable(message), flush=True)


def annotate(level: str, message: str, **properties: object) -> None:
    given = ",".join(
        f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    command = f"{level} {given}".strip()
    print(f"::{command}::{_escaped(both_ends(message, ANNOTATION_LENGTH))}", flush=True)


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A")
