"""Writing a report, so that no reader ever sees half of one."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pytest_verifier.errors import InputError

SUFFIXES = {
    "report": (".json",),
    "html": (".html", ".htm"),
    "junit": (".xml",),
    "markdown": (".md",),
}
"""Each kind of report, by the option that names its file."""


def check_destinations(destinations: Mapping[str, Path | None], inputs: Iterable[Path]) -> None:
    """Refuse a report that would replace an input, another report, or a file of another kind."""
    taken = [path.resolve() for path in inputs]
    for kind, path in destinations.items():
        if path is None or _is_special(path):
            continue
        if problem := _objection(path, SUFFIXES[kind], taken):
            raise InputError(
                f"The {kind} option would overwrite {path}, {problem}. Name another file."
            )
        taken.append(path.resolve())


def _objection(path: Path, suffixes: Sequence[str], taken: Iterable[Path]) -> str | None:
    if any(map(path.resolve().is_relative_to, taken)):
        return "which is an input or another report, or lies among the inputs"
    if path.exists() and path.stat().st_size and path.suffix.lower() not in (*suffixes, ""):
        return f"which is no {suffixes[0]} file"
    return None


def _is_special(path: Path) -> bool:
    """A pipe or a device such as /dev/stdout is written to, and never replaced."""
    return path.exists() and not path.is_file()


def write_text(path: Path | str, text: str) -> None:
    path = Path(path)
    data = text.encode("utf-8", "replace")
    try:
        if _is_special(path):
            path.write_bytes(data)
        else:
            _replace(path.resolve(), data)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Name a file in a writable folder."
        ) from None


def _replace(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
