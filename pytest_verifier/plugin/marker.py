"""What the `verify` markers on a test, its class and its module add up to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from unittest import TestCase

import pytest

from pytest_verifier.errors import InputError, suggestion
from pytest_verifier.settings import (
    CALL,
    COUNT,
    DEFINITIONS,
    SHARE,
    Layer,
    Settings,
    from_arguments,
)

INPUTS = ("task", "context", "reference", "images")
_SERIES = {"runs": COUNT, "min_pass_rate": SHARE}
_SETTINGS = ("overlap", *(name for name, each in DEFINITIONS.items() if each.scope == CALL))


@dataclass(frozen=True)
class Marker:
    present: bool
    settings: Layer
    inputs: Mapping[str, Any]
    runs: int = 1
    min_pass_rate: float = 1.0

    @classmethod
    def of(cls, item: pytest.Item) -> Marker:
        marks = list(item.iter_markers("verify"))
        # A parameter's marker comes after its function's, yet is the more specific.
        own = list(getattr(getattr(item, "callspec", None), "marks", ()))
        values: dict[str, Any] = {}
        for mark in [*reversed(marks), *(mark for mark in marks if mark in own)]:
            if len(mark.args) > 1 or (mark.args and "criteria" in mark.kwargs):
                raise InputError("verify() takes the criteria once, and all else by keyword.")
            values |= {"criteria": mark.args[0], **mark.kwargs} if mark.args else mark.kwargs
        known = (*_SETTINGS, *INPUTS, *_SERIES)
        for key in values.keys() - set(known):
            advice = suggestion(key, known)
            if key in DEFINITIONS:
                advice = "It holds for the whole run; set it as an option or in the ini."
            raise InputError(f"verify() takes no {key!r}. {advice}")
        settings = from_arguments(
            {key: values[key] for key in _SETTINGS if key in values}, "verify"
        )
        Settings().overlaid(settings)  # Fail before the agent spends anything.
        if values.get("runs", 1) != 1 and reports_itself(item):
            raise InputError("verify(runs=...) cannot repeat a unittest method or subtests.")
        return cls(
            bool(marks),
            settings,
            {key: values[key] for key in INPUTS if key in values},
            **{
                key: kind.checked(values[key], settings.spell(key))
                for key, kind in _SERIES.items()
                if key in values
            },
        )


def reports_itself(item: pytest.Item) -> bool:
    """Subtests, which any unittest method may have, are reported from inside the test."""
    is_unittest = issubclass(getattr(item, "cls", None) or object, TestCase)
    return is_unittest or "subtests" in getattr(item, "fixturenames", ())
