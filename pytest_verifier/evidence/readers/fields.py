"""Reading fields that may be missing, null or of another type than the format promises."""

from __future__ import annotations

import json
from typing import Any

Record = dict[str, Any]


def record(value: object) -> Record:
    return value if type(value) is dict else {}


def records(value: object) -> list[Record]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def string(value: object) -> str:
    return value if type(value) is str else ""


def first(source: Record, *names: str) -> Any:
    """The first of these fields that is not null. Formats rename things between versions."""
    for name in names:
        if (value := source.get(name)) is not None:
            return value
    return None


def without(source: Record, *names: str) -> Record:
    return {k: v for k, v in source.items() if k not in names and v not in (None, "", [], {})}


def decoded(value: object) -> Any:
    """The value in a string of JSON. Anything else is returned as it is."""
    if type(value) is str and value.startswith(("{", "[")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value
