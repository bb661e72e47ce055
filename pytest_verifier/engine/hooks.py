"""Finds the providers and readers that conftest files and installed packages add."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pluggy

from pytest_verifier import hookspecs

if TYPE_CHECKING:
    from pytest_verifier.evidence.transcript import Transcript
    from pytest_verifier.models.base import Model, ModelSpec

ENTRY_POINT_GROUP = "pytest_verifier"


class Hooks(pluggy.PluginManager):
    def __init__(self, plugins: Iterable[object]) -> None:
        super().__init__("pytest")
        self.add_hookspecs(hookspecs)
        self.load_setuptools_entrypoints(ENTRY_POINT_GROUP)
        for position, plugin in enumerate(plugins):
            has_hook = any(hasattr(plugin, name) for name in hookspecs.__all__)
            if has_hook and not self.is_registered(plugin):
                self.register(plugin, f"plugin-{position}")

    def parse_hookimpl_opts(self, plugin: object, name: str) -> Any:
        """As in pytest, a function is a hook by its name alone."""
        if name not in hookspecs.__all__:
            return None
        return super().parse_hookimpl_opts(plugin, name) or {}

    def provide(self, spec: ModelSpec) -> Model | None:
        model: Model | None = self.hook.pytest_verifier_provider(spec=spec)
        return model

    def read(self, data: object) -> Transcript | None:
        transcript: Transcript | None = self.hook.pytest_verifier_reader(data=data)
        return transcript
