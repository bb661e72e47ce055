"""Score agent runs and LLM outputs in tests. Each name is imported on first use."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pytest

    from pytest_verifier.engine.calibration.study import calibrate
    from pytest_verifier.engine.tracker import Tracker
    from pytest_verifier.engine.verifier import Verifier
    from pytest_verifier.errors import (
        ContextOverflow,
        InputError,
        ModelUnavailable,
        NoVerdict,
        TransientFailure,
        VerifierError,
    )
    from pytest_verifier.evidence.transcript import Image, Step, ToolCall, Transcript
    from pytest_verifier.models.base import Answer, Model, ModelSpec, Question
    from pytest_verifier.plugin.fixture import VerifierFixture
    from pytest_verifier.scoring.calibration.results import Calibration
    from pytest_verifier.scoring.progress import Progress
    from pytest_verifier.scoring.results import Comparison, Ranking, Score, Usage
    from pytest_verifier.scoring.rubric import Criterion, Rubric
    from pytest_verifier.scoring.scale import Reading, Unreadable
    from pytest_verifier.testing import FakeModel

    verify: pytest.MarkDecorator

_NAMES = {
    "engine.calibration.study": "calibrate",
    "engine.tracker": "Tracker",
    "engine.verifier": "Verifier",
    "errors": "ContextOverflow InputError ModelUnavailable NoVerdict TransientFailure "
    "VerifierError",
    "evidence.transcript": "Image Step ToolCall Transcript",
    "models.base": "Answer Model ModelSpec Question",
    "plugin.fixture": "VerifierFixture",
    "scoring.calibration.results": "Calibration",
    "scoring.progress": "Progress",
    "scoring.results": "Comparison Ranking Score Usage",
    "scoring.rubric": "Criterion Rubric",
    "scoring.scale": "Reading Unreadable",
    "testing": "FakeModel",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}

__all__ = [
    "Answer", "Calibration", "Comparison", "ContextOverflow", "Criterion", "FakeModel", "Image",
    "InputError", "Model", "ModelSpec", "ModelUnavailable", "NoVerdict", "Progress", "Question",
    "Ranking", "Reading", "Rubric", "Score", "Step", "ToolCall", "Tracker", "Transcript",
    "TransientFailure", "Unreadable", "Usage", "Verifier", "VerifierError", "VerifierFixture",
    "calibrate", "verify",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name == "verify":
        return import_module("pytest").mark.verify
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
