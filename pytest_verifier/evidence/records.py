"""Find the JSON in a file: one value, a value a line, or indented values back to back."""

from __future__ import annotations

import json
import re
from pathlib import PurePath
from typing import Any, NamedTuple

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.limits import MAX_DEPTH, too_deep

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj")
_SPACE = re.compile(r"[\s\ufeff]*")
_RUN_KEY = r'"(?:role|steps|messages|trajectory|sessionId|attributes)"\s*:'
_EVENT_KEY = r'"(?:role|type|kind|sessionId|action|attributes)"\s*:'
# A log may begin with a few lines of a program's chatter, which is damage like any other.
_LOOKS_LIKE_A_RUN = re.compile(
    rf'\s*+(?:\[\s*+)?\{{(?=\s*+")[\s\S]*?{_RUN_KEY}'
    rf'|(?:(?!```).*+\n){{0,5}}\{{(?=")(?>.*?{_EVENT_KEY}).*+\s++\{{'
)
_decode = json.JSONDecoder().raw_decode


class Records(NamedTuple):
    values: list[Any]
    notes: tuple[str, ...] = ()


def parse_records(text: str, path: PurePath) -> Records | None:
    """None where the file is ordinary text."""
    values: list[Any] = []
    position = _skip_space(text, 0)
    named_json = path.suffix.lower() in _JSON_SUFFIXES
    if named_json and position == len(text):
        raise InputError(f"{path} is empty. Check that the run wrote its transcript there.")
    notes: tuple[str, ...] = ()
    try:
        while position < len(text):
            if not named_json and not text.startswith(("{", "["), position):
                raise json.JSONDecodeError("Expecting an object", text, position)
            value, end = _decode(text, position)
            values.append(value)
            position = _skip_space(text, end)
    except RecursionError:
        raise too_deep(path) from None
    except ValueError as error:
        if not named_json and not _LOOKS_LIKE_A_RUN.match(text[:100_000]):
            return None
        notes = (_cut_off_note(text, position, error, path, bool(values)),)
    _check_depth(values, path)
    return Records(values, notes) if values else None


def _skip_space(text: str, position: int) -> int:
    return _SPACE.match(text, position).end()  # type: ignore[union-attr]


def _cut_off_note(text: str, start: int, error: ValueError, path: PurePath, follows: bool) -> str:
    """Forgive a last record that a killed writer left unfinished, and nothing else."""
    last_line = text.rfind("\n", 0, len(text.rstrip())) + 1
    indented = text.startswith(("{\n", "[\n"), start)
    failed_at = getattr(error, "pos", start)
    unfinished = start >= last_line or (indented and failed_at >= last_line)
    line = text.count("\n", 0, start) + 1
    if follows and unfinished and text.startswith(("{", "["), start):
        return f"The last record (line {line}) was cut off, so the run is read without it."
    later = text.count("\n", start, min(failed_at, last_line))
    # The parser may take the next line of a log for the rest of a broken one.
    if later > 2 or not text.startswith('{"', start):
        line += later
    reason = getattr(error, "msg", "a number is too long").removesuffix(" at").lower()
    raise InputError(
        f"{path}, line {line}: this is not valid JSON ({reason}). Repair or remove the line. "
        "To judge the file as plain text, pass its text instead of its path."
    )


def _check_depth(level: list[Any], path: PurePath) -> None:
    level = [level]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for value in level
            for child in (value.values() if type(value) is dict else value)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    raise too_deep(path)
