"""What a process that runs tests keeps: the runtime, and a trial for each open test."""

from __future__ import annotations

import os
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from pytest_verifier.engine.intake import Intake
from pytest_verifier.engine.runtime import Runtime
from pytest_verifier.errors import InputError
from pytest_verifier.plugin import options
from pytest_verifier.plugin.fixture import SessionVerifier, VerifierFixture
from pytest_verifier.plugin.trial import Trial
from pytest_verifier.reports.record import TestRecord
from pytest_verifier.reports.storage import to_json
from pytest_verifier.settings import Settings, from_environment


class VerifierRun:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        project, self.settings = options.configuration(config)
        # The helper's download progress must reach the terminal, not a test's captured output.
        with self._uncaptured():
            stderr = os.dup(2)
        self.runtime = Runtime(
            project, self.settings, options.shared_run(config), isolated=True, stderr=stderr
        )
        config.add_cleanup(partial(os.close, stderr))
        config.add_cleanup(self.runtime.close)
        self._latest = (from_environment(project.environ).values, self.settings)
        self.trials: dict[pytest.Item, Trial] = {}
        """Those of the tests that are running or waiting for a verdict."""
        self.running: pytest.Item | None = None

    def fixture(self, request: pytest.FixtureRequest) -> VerifierFixture:
        item = request.node
        trial = self.trial(item)
        aliases = self._aliases(request)

        def intake() -> Intake:
            if isinstance(tmp_path := (item.funcargs or {}).get("tmp_path"), Path):
                aliases[str(tmp_path)] = "<tmp_path>"
            settings = self._current_settings().overlaid(trial.marker.settings)
            return Intake(self.runtime, settings, [item.path.parent], aliases, trial.marker.inputs)

        return VerifierFixture(self.runtime, trial, intake)

    def session_fixture(self, request: pytest.FixtureRequest) -> SessionVerifier:
        aliases = self._aliases(request)
        # If this request is what loaded us, our hooks have not yet seen its test.
        first = vars(request)["_pyfuncitem"]
        return SessionVerifier(
            self.runtime,
            lambda: self.trial(self.running or first),
            lambda: Intake(self.runtime, self._current_settings(), aliases=aliases),
        )

    def trial(self, item: pytest.Item) -> Trial:
        if item not in self.trials:
            self.trials[item] = Trial(item, self.notify)
        return self.trials[item]

    def valid_trial(self, item: pytest.Item) -> Trial | None:
        """None for a test that does not use us, or whose setup will report a wrong marker."""
        try:
            return self.trial(item) if options.uses_verifier(item) else None
        except InputError:
            return None

    def notify(self) -> None:
        pending = sum(len(trial.pending) for trial in self.trials.values())
        if reporter := self._config.pluginmanager.get_plugin("terminalreporter"):
            with self._uncaptured():
                reporter.write("\n" if reporter._tw.width_of_current_line else "")
                reporter.line(f"verifier: waiting for {pending} verdict{'s' * (pending != 1)}")
                reporter.flush()

    def attach_results(self, item: pytest.Item, teardown: pytest.TestReport) -> None:
        """Plain data on a report reaches the controller, with or without xdist."""
        trial = self.trials.pop(item)
        trial.stop_timer()
        test = to_json(trial.record(TestRecord(id=item.nodeid, outcome="passed")))
        keys = {key for call in trial.calls for key in call.outcome.keys}
        vars(teardown)["verifier"] = {"test": test, "keys": [*keys] if self.settings.prune else []}

    def _aliases(self, request: pytest.FixtureRequest) -> dict[str, str]:
        root = self.runtime.project.root
        # A root such as /app is as likely to be a path of the agent's own.
        aliases = {str(root): "<project>"} if len(root.parts) > 2 else {}
        if self._config.pluginmanager.has_plugin("tmpdir"):
            aliases[str(request.getfixturevalue("tmp_path_factory").getbasetemp())] = "<tmp>"
        return aliases

    def _current_settings(self) -> Settings:
        """A fixture may set our variables, say to a server that it started."""
        now = from_environment(os.environ).values
        if now != self._latest[0]:
            project = self.runtime.project
            patched = replace(project, environ={**project.environ, **os.environ})
            self._latest = (now, patched.settings(options.command_line(self._config)))
        return self._latest[1]

    def _uncaptured(self) -> Any:
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        return capture.global_and_fixture_disabled() if capture else nullcontext()
