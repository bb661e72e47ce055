"""The pytest entry point. It runs in every suite, so all else is loaded only once it is needed."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import pytest

from pytest_verifier import hookspecs
from pytest_verifier.plugin import options

if TYPE_CHECKING:
    from pytest_verifier.plugin.fixture import SessionVerifier, VerifierFixture
    from pytest_verifier.plugin.testrun import VerifierRun

_RUN = pytest.StashKey["VerifierRun"]()
_MARKER = (
    "verify(criteria, threshold=0.8, runs=1, min_pass_rate=1, ...): give defaults to the "
    "verifier fixture, and fail the test unless each output that it scores passes."
)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", _MARKER)
    config.stash[options.STARTING_ENVIRON] = dict(os.environ)


def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    is_controller = config.pluginmanager.has_plugin("dsession")
    if not hasattr(config, "workerinput") and (is_controller or options.asks_for_output(config)):
        _collect_results(config)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if any(map(options.uses_verifier, items)) and not config.option.collectonly:
        _verifier_run(config)


@pytest.fixture
def verifier(request: pytest.FixtureRequest) -> VerifierFixture:
    """Scores, checks, compares and ranks agent runs and LLM outputs."""
    __tracebackhide__ = True
    return _verifier_run(request.config).fixture(request)


@pytest.fixture(scope="session")
def session_verifier(request: pytest.FixtureRequest) -> SessionVerifier:
    """A verifier for fixtures of wider scope. It has no `submit`, and no marker gates it."""
    __tracebackhide__ = True
    return _verifier_run(request.config).session_fixture(request)


def _collect_results(config: pytest.Config) -> None:
    if not config.pluginmanager.has_plugin("verifier-results"):
        from pytest_verifier.plugin.results import Results

        config.pluginmanager.register(Results(config), "verifier-results")


def _verifier_run(config: pytest.Config) -> VerifierRun:
    if _RUN not in config.stash:
        from pytest_verifier.plugin.gate import Gate
        from pytest_verifier.plugin.overlap import Overlap
        from pytest_verifier.plugin.testrun import VerifierRun

        run = config.stash[_RUN] = VerifierRun(config)
        config.pluginmanager.register(Gate(run), "verifier-gate")
        config.pluginmanager.register(Overlap(config, run), "verifier-overlap")
        if not hasattr(config, "workerinput"):
            _collect_results(config)
    return config.stash[_RUN]
