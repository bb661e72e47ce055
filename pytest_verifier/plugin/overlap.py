"""Lets later tests run while a submitted output is judged.

A test's reports are held back until its verdict arrives, and those of later tests queue behind
them, so every other plugin sees the same reports in the same order as in a blocking run.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from pytest_verifier.plugin.marker import reports_itself
from pytest_verifier.plugin.testrun import VerifierRun
from pytest_verifier.plugin.trial import Trial, wait_for_any

MOST_HELD = 1000
_KNOWN_PROTOCOLS = {"runner", "rerunfailures", "verifier-overlap"}
_BLOCKING_OPTIONS = (
    "usepdb",
    "trace",
    "stepwise",
    "setupshow",
    "log_cli_level",
    "reruns",
    "force_reruns",
)


@dataclass
class Held:
    item: pytest.Item
    reports: list[pytest.TestReport]
    trial: Trial | None
    """None where the reports are final."""
    fixtures: dict[str, Any] | None

    @property
    def is_ready(self) -> bool:
        return not (self.trial and self.trial.pending)

    @property
    def possible_failures(self) -> int:
        return sum(report.failed for report in self.reports) + bool(self.trial)


class Overlap:
    def __init__(self, config: pytest.Config, run: VerifierRun) -> None:
        self._config = config
        self._run = run
        self._held: deque[Held] = deque()
        self._enabled = False
        self._holding = False

    def pytest_report_collectionfinish(self) -> str | None:
        """The user chose the options that turn overlap off, but may not know of these."""
        rival = self._run.settings.overlap and _rival(self._config)
        return f"verifier: tests wait for their verdicts, because {rival}" if rival else None

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        self._enabled = _options_allow_overlap(self._config) and not _rival(self._config)
        try:
            try:
                return (yield)
            except KeyboardInterrupt as interrupt:
                if not isinstance(interrupt, pytest.Session.Interrupted):
                    self._drop_unjudged()
                raise
            finally:
                self._report_until(lambda: not self._held)
        except KeyboardInterrupt:
            self._drop_unjudged()
            raise

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_runtest_protocol")
    def pytest_make_room(self, item: pytest.Item) -> Generator[None, object, object]:
        """All waiting happens here, outside the next test's time limit."""
        trial = self._run.valid_trial(item)
        self._holding = self._enabled and self._can_hold(item, trial)
        if self._holding:
            self._report_until(lambda: not self._held or self._has_room(item.session))
            self._holding = self._is_below_maxfail(item.session)
        if not self._holding:
            self._report_until(lambda: not self._held)
        elif trial:
            trial.may_defer = True
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        trial = self._run.trials.get(item)
        if not self._holding or not (self._held or trial):
            return None
        fixtures = getattr(item, "funcargs", None)
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        deferred = trial if trial and trial.deferred else None
        self._held.append(Held(item, reports, deferred, fixtures if deferred else None))
        return True

    def _can_hold(self, item: pytest.Item, trial: Trial | None) -> bool:
        # Their reports, like those of reruns, would jump the queue.
        if reports_itself(item) or item.get_closest_marker("flaky"):
            return False
        return trial is None or self._run.settings.overlaid(trial.marker.settings).overlap

    def _has_room(self, session: pytest.Session) -> bool:
        load = sum(call.load for trial in self._run.trials.values() for call in trial.pending)
        return load < 1 and len(self._held) < MOST_HELD and self._is_below_maxfail(session)

    def _is_below_maxfail(self, session: pytest.Session) -> bool:
        """The run could not stop even if all held tests failed, and the next one twice."""
        limit = self._config.getoption("maxfail")
        if not limit:
            return True
        possible = sum(held.possible_failures for held in self._held)
        return bool(session.testsfailed + possible + 2 < limit)

    def _report_until(self, enough: Callable[[], bool]) -> None:
        while True:
            while self._held and self._held[0].is_ready:
                self._report(self._held.popleft())
            if self._held and self._held[0].trial:
                self._held[0].trial.start_timer()
            if enough():
                return
            # Collected before the check, so that an arrival in between is not slept through.
            arrivals = [f for trial in self._run.trials.values() for f in trial.next_arrivals()]
            if arrivals and not self._held[0].is_ready:
                wait_for_any(arrivals, self._run.notify)

    def _drop_unjudged(self) -> None:
        held, self._held = self._held, deque()
        for each in held:
            if each.is_ready:
                self._report(each)

    def _report(self, held: Held) -> None:
        item, reports = held.item, held.reports
        if held.trial:
            if not held.trial.cut_short:
                # Other plugins' hooks expect a failed test to have its fixtures' values.
                vars(item)["funcargs"] = held.fixtures or {}
                reports[1] = _with_verdict(item, reports[1], held.trial)
                vars(item)["funcargs"] = None
            self._run.attach_results(item, reports[-1])
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)


def _with_verdict(item: pytest.Item, draft: pytest.TestReport, trial: Trial) -> pytest.TestReport:
    """A failure is made into a report from scratch, so that pytest applies xfail to it."""
    call = pytest.CallInfo.from_call(trial.conclude, "call", reraise=KeyboardInterrupt)
    if call.excinfo is None:
        return draft
    call.start, call.stop, call.duration = draft.start, draft.stop, draft.duration
    report: pytest.TestReport = item.ihook.pytest_runtest_makereport(item=item, call=call)
    report.sections = draft.sections
    return report


def _rival(config: pytest.Config) -> str | None:
    """A plugin that runs tests itself, or a conftest that acts on each outcome as it is made."""
    for hook in config.hook.pytest_runtest_protocol.get_hookimpls():
        if not (hook.wrapper or hook.hookwrapper or hook.plugin_name in _KNOWN_PROTOCOLS):
            return f"{hook.plugin_name} implements pytest_runtest_protocol"
    for hook in config.hook.pytest_runtest_makereport.get_hookimpls():
        if hook.plugin_name.endswith("conftest.py"):
            return f"{hook.plugin_name} implements pytest_runtest_makereport"
    return None


def _options_allow_overlap(config: pytest.Config) -> bool:
    plugins = config.pluginmanager
    return not (
        # An xdist worker must report each test before it starts the next.
        hasattr(config, "workerinput")
        or any(config.getoption(name, None) for name in _BLOCKING_OPTIONS)
        or config.getoption("capture", "no") in ("no", "tee-sys")
        or (plugins.has_plugin("logging") and config.getini("log_cli"))
        or (plugins.has_plugin("rerunfailures") and config.getini("reruns"))
        or (plugins.has_plugin("tmpdir") and config.getini("tmp_path_retention_policy") == "failed")
    )
