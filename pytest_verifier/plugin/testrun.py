"""Runs in each process that runs tests: gives out the fixture, and turns verdicts into outcomes."""

from __future__ import annotations

import os
from collections.abc import Generator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import SkipTest, TestCase

import pytest
from _pytest.runner import runtestprotocol

from pytest_verifier.engine.intake import Intake
from pytest_verifier.engine.runtime import Runtime
from pytest_verifier.errors import InputError, VerifierError
from pytest_verifier.plugin import options
from pytest_verifier.plugin.failures import present
from pytest_verifier.plugin.fixture import VerifierFixture
from pytest_verifier.plugin.marker import Marker
from pytest_verifier.plugin.trial import Attempt, GateFailed, Trial
from pytest_verifier.reports.record import TestRecord
from pytest_verifier.reports.storage import to_json
from pytest_verifier.settings import Settings, from_environment

_EARLIER_RUNS = pytest.StashKey[list[Attempt]]()
_ENDS_ALL_RUNS = (VerifierError, SkipTest, pytest.skip.Exception, pytest.xfail.Exception)


class VerifierRun:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        project, self.settings = options.configuration(config)
        # The helper's download progress must reach the terminal, not a test's captured output.
        with self._uncaptured():
            stderr = os.dup(2)
        self._runtime = Runtime(
            project, self.settings, options.shared_run(config), isolated=True, stderr=stderr
        )
        config.add_cleanup(partial(os.close, stderr))
        config.add_cleanup(self._runtime.close)
        self._environment = from_environment(project.environ).values
        self._latest = (self._environment, self.settings)
        self.trials: dict[pytest.Item, Trial] = {}
        """Those of the tests that are running or waiting for a verdict."""

    def fixture(self, request: pytest.FixtureRequest) -> VerifierFixture:
        item = request.node
        trial = self.trial(item)
        root = self._runtime.project.root
        # A root such as /app is as likely to be a path of the agent's own.
        aliases = {str(root): "<project>"} if len(root.parts) > 2 else {}
        aliases[str(request.getfixturevalue("tmp_path_factory").getbasetemp())] = "<tmp>"

        def intake() -> Intake:
            if isinstance(tmp_path := (item.funcargs or {}).get("tmp_path"), Path):
                aliases[str(tmp_path)] = "<tmp_path>"
            settings = self._current_settings().overlaid(trial.marker.settings)
            return Intake(self._runtime, settings, [item.path.parent], aliases, trial.marker.inputs)

        return VerifierFixture(trial, intake, str(item.path), self.notify)

    def trial(self, item: pytest.Item) -> Trial:
        if item not in self.trials:
            marker = Marker.of(item)
            self.settings.overlaid(marker.settings)  # Fail before the agent spends anything.
            if marker.runs > 1 and is_unittest(item):
                raise InputError("verify(runs=...) needs a pytest test, not a unittest.TestCase.")
            self.trials[item] = Trial(marker, self.notify)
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
                reporter.write_line(
                    f"verifier: waiting for {pending} verdict{'s' * (pending != 1)}"
                )
                reporter.flush()

    def attach_results(self, item: pytest.Item, teardown: pytest.TestReport) -> None:
        """Plain data on a report reaches the controller, with or without xdist."""
        trial = self.trials.pop(item)
        trial.close()
        record = trial.record(TestRecord(id=item.nodeid, outcome="passed"))
        keys = {key for call in trial.calls for key in call.outcome.keys}
        payload = {"test": to_json(record), "keys": sorted(keys) if self.settings.prune else []}
        vars(teardown)["verifier"] = payload
        if len(trial.attempts) > 1 and not trial.passed:
            item.stash[_EARLIER_RUNS] = trial.attempts[:-1]

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, item: pytest.Item, settings: Any) -> None:
        if trial := self.valid_trial(item):
            trial.expire_after(settings.timeout)
            # That timer kills the process, and held results with it.
            trial.must_block |= settings.method == "thread"

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        """Run all but the last of a test's `runs`, unreported; the last one is pytest's own."""
        trial = self.valid_trial(item)
        while trial and len(trial.attempts) < trial.marker.runs and not trial.cut_short:
            trial.is_rehearsal = True
            parent: Any = item.parent  # As the next item, it keeps all but function fixtures.
            reports = runtestprotocol(item, log=False, nextitem=parent)
            trial.is_rehearsal = False
            for report in reports:
                if report.when != "call" and not report.passed:
                    trial.cut_short = GateFailed(
                        f"The {report.when} of run {len(trial.attempts)} did not pass:\n"
                        f"{report.longreprtext}"
                    )
            trial.attempts.append(Attempt())
            _forget_instance(item)
        return (yield)

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        __tracebackhide__ = True
        if options.uses_verifier(item):
            trial = self.trial(item)
            # A rerun repeats only the last of a test's runs.
            if earlier := item.stash.get(_EARLIER_RUNS, None):
                trial.attempts[:-1] = earlier

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        if (trial := self.trials.get(item)) and trial.cut_short:
            raise trial.cut_short
        try:
            yield
        except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
            trial = self.trials.get(item)
            if trial is None or isinstance(error, pytest.exit.Exception):
                raise
            trial.attempt.ended = True
            if trial.marker.runs == 1 or isinstance(error, _ENDS_ALL_RUNS) or trial.timed_out:
                trial.cut_short = error
                if not (trial.is_rehearsal or trial.defers()):
                    trial.wait()
                raise
            trial.attempt.exception = error
        if trial := self.trials.get(item):
            trial.attempt.ended = True
            if not (trial.is_rehearsal or trial.defers()):
                trial.conclude()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        trial = self.trials.get(item)
        if trial and call.when == "call" and not (trial.attempt.ended or call.excinfo):
            # The body itself requested the fixture, before our hooks were in place.
            trial.attempt.ended = True
            call.excinfo = pytest.CallInfo.from_call(trial.conclude, "call").excinfo
        report = yield
        if call.excinfo:
            present(report, item, call.excinfo, trial)
        if trial and call.when == "call":
            trial.passed = call.excinfo is None
        if trial and call.when == "teardown" and not (trial.deferred or trial.is_rehearsal):
            self.attach_results(item, report)
        return report

    def _current_settings(self) -> Settings:
        """A fixture may set our variables, say to a server that it started."""
        now = from_environment(os.environ).values
        if now != self._latest[0]:
            project = self._runtime.project
            patched = replace(project, environ={**project.environ, **os.environ})
            self._latest = (now, patched.settings(options.command_line(self._config)))
        return self._latest[1]

    def _uncaptured(self) -> Any:
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        return capture.global_and_fixture_disabled() if capture else nullcontext()


def is_unittest(item: pytest.Item) -> bool:
    return issubclass(getattr(item, "cls", None) or object, TestCase)


def _forget_instance(item: pytest.Item) -> None:
    """Have pytest make a new instance of the test's class for the next run."""
    if vars(item).pop("_instance", None) is not None:
        vars(item)["_obj"] = None
