"""The one place where a user's file becomes text."""

from __future__ import annotations

import codecs
import os
from pathlib import Path

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.limits import MAX_BYTES, too_big

_CHUNK = 1 << 20


def read_bytes(path: str | os.PathLike[str], limit: int = MAX_BYTES) -> bytes:
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            chunks, total = [], 0
            # A pipe has no size, so it is measured as it comes.
            while max(size, total) <= limit and (chunk := file.read(size or _CHUNK)):
                chunks.append(chunk)
                total += len(chunk)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}. Give the path of a file.") from None
    if max(size, total) > limit:
        raise too_big(path, limit)
    return b"".join(chunks)


def read_text(path: str | os.PathLike[str]) -> str:
    return decode(read_bytes(path), path)


def decode(data: bytes, name: object) -> str:
    """UTF-8, or UTF-16 with its byte order mark; every line ending becomes a newline."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    decoder = codecs.getincrementaldecoder("utf-16" if utf16 else "utf-8-sig")()
    try:
        text = decoder.decode(data)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}, line {line}: this is not UTF-8 text. Save it as UTF-8."
        ) from None
    if text.count("\0", 0, 400) > len(text[:400]) // 4:
        raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.")
    if decoder.getstate()[0]:  # A killed writer can stop within a character.
        text += "\ufffd"
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
