"""Deletes stored readings that no test uses, when a run can prove that."""

from __future__ import annotations

from collections.abc import Collection

import pytest

from pytest_verifier.engine.runtime import open_store
from pytest_verifier.plugin import options
from pytest_verifier.reports.record import RunRecord

_SELECTIONS = ("ignore", "ignore_glob", "lf")


def prune(config: pytest.Config, record: RunRecord, used: Collection[str], unsure: set[str]) -> str:
    """Return the line for the summary. `unsure` names tests that may have more to ask."""
    project, settings = options.configuration(config)
    invoked = config.invocation_params.dir
    paths = {(invoked / argument).resolve() for argument in config.args}
    whole = {(config.rootpath / path).resolve() for path in config.getini("testpaths") or ["."]}
    if config.args_source is not config.ArgsSource.TESTPATHS and not (
        paths >= whole or config.rootpath.resolve() in paths
    ):
        obstacle = "only some paths were run"
    elif any(config.getoption(name, None) for name in _SELECTIONS):
        obstacle = "some files were left out"
    elif config.pluginmanager.has_plugin("dsession"):
        obstacle = "xdist does not say which tests were deselected; prune without -n"
    elif record.exit_status or not record.finished:
        obstacle = "the run did not pass"
    elif unsure:
        obstacle = f"{min(unsure)} did not run"
    elif settings.mode == "off" or not used:
        obstacle = "the run used no stored readings"
    else:
        store = open_store(project, settings, options.shared_run(config))
        return f"Pruned {store.prune(used)} unused questions from {store.folder}."
    return f"Nothing was pruned, because {obstacle}."
