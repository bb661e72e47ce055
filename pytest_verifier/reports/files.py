"""Writing a report, so that no reader ever sees half of one."""

from __future__ import annotations

import uuid
from pathlib import Path

from pytest_verifier.errors import InputError


def write_text(path: Path | str, text: str) -> None:
    path = Path(path)
    data = text.encode("utf-8", "replace")
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device such as /dev/stdout must not be replaced.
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
