"""Untrusted text, made harmless and short."""

from __future__ import annotations

import re

_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f"  # control codes, but for tab and newline
    "\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"  # text direction and line separators
    "\ud800-\udfff\ufeff\ufffe\uffff]"  # what UTF-8 or XML cannot carry
)
_COMMAND_AT_LINE_START = re.compile(r"^([^\S\n]*):(?=:)", re.MULTILINE)
_COMMAND_ANYWHERE = re.compile(r"##(?=(?:vso|teamcity)?\[)", re.IGNORECASE)


def visible(text: str) -> str:
    """Characters that would act rather than show are spelled out, as in a Python string."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def without_commands(text: str) -> str:
    """Break up what a CI runner would obey if it stood in a log."""
    return _COMMAND_ANYWHERE.sub("# #", _COMMAND_AT_LINE_START.sub(r"\1:\\", text))


def printable(text: str) -> str:
    """Safe for terminals and CI logs. Wrap it first: wrapping makes new line starts."""
    return without_commands(visible(text))


def one_line(text: str) -> str:
    return " ".join(text.split())


def beginning(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3].rstrip() + "..."


def ending(text: str, most: int) -> str:
    """An analysis ends with its conclusion, so shortening one keeps the end."""
    if len(text) <= most:
        return text
    tail = text[len(text) - most + 3 :]
    whole_word = tail.find(" ", 0, 30) + 1
    return "..." + tail[whole_word:]


def both_ends(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    head = (most - 3) // 2
    return text[:head] + "..." + text[len(text) - (most - 3 - head) :]
