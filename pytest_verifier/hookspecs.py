"""Implement these in a conftest, or in a module named by a `pytest_verifier` entry point."""

from __future__ import annotations

from typing import Any

import pluggy

__all__ = ["pytest_verifier_provider", "pytest_verifier_reader"]

hookspec = pluggy.HookspecMarker("pytest")


@hookspec(firstresult=True)
def pytest_verifier_provider(spec: Any) -> Any:
    """Return a `Model` for the `ModelSpec`, or None if `spec.provider` is not yours."""


@hookspec(firstresult=True)
def pytest_verifier_reader(data: Any) -> Any:
    """Return a `Transcript` for the object or parsed JSON, or None if it is not your format."""
