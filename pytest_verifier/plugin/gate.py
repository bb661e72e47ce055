"""Turns a test's verdicts into its outcome, over one run of its body or several."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any
from unittest import SkipTest

import pytest
from _pytest.runner import runtestprotocol

from pytest_verifier.errors import VerifierError
from pytest_verifier.plugin import options
from pytest_verifier.plugin.failures import present
from pytest_verifier.plugin.results import message_of
from pytest_verifier.plugin.testrun import VerifierRun
from pytest_verifier.plugin.trial import Attempt, GateFailed, Trial

_EARLIER_RUNS = pytest.StashKey[list[Attempt]]()
_ENDS_ALL_RUNS = (VerifierError, SkipTest, pytest.skip.Exception, pytest.xfail.Exception)


class Gate:
    def __init__(self, run: VerifierRun) -> None:
        self._run = run
        self._in_body = False
        self._rehearsing = False
        """A test is on one of the runs before its last."""

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, item: pytest.Item, settings: Any) -> None:
        if trial := self._run.valid_trial(item):
            trial.time_limit = settings.timeout
            trial.start_timer()
            # That method kills the process, and held results with it.
            trial.may_defer &= settings.method != "thread"

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        """Run all but the last of a test's `runs`, unreported; the last one is pytest's own."""
        self._run.running = item
        trial = self._run.valid_trial(item)
        while trial and len(trial.attempts) < trial.marker.runs and not trial.cut_short:
            self._rehearse(item, trial)
        return (yield)

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        __tracebackhide__ = True
        if options.uses_verifier(item):
            trial = self._run.trial(item)
            # A rerun repeats only the last of a test's runs.
            if earlier := item.stash.get(_EARLIER_RUNS, None):
                trial.attempts[:-1] = earlier

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        if (trial := self._run.trials.get(item)) and trial.cut_short:
            raise trial.cut_short
        self._in_body = True
        try:
            yield
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except BaseException as error:
            trial = self._run.trials.get(item)
            if trial is None:
                raise
            if trial.marker.runs == 1 or isinstance(error, _ENDS_ALL_RUNS) or trial.timed_out:
                trial.cut_short = error
                if self._must_wait(trial):
                    trial.wait()
                raise
            trial.attempt.exception = error
        finally:
            self._in_body = False
        if (trial := self._run.trials.get(item)) and self._must_wait(trial):
            trial.conclude()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        trial = self._run.trials.get(item)
        # A subtest reports from inside the body.
        after_body = call.when == "call" and not self._in_body
        if trial and after_body and not (trial.attempt.ended or call.excinfo):
            # The body itself requested the fixture, before our hooks were in place.
            trial.attempt.ended = True
            call.excinfo = pytest.CallInfo.from_call(trial.conclude, "call").excinfo
        report = yield
        if call.excinfo:
            present(report, item, call.excinfo, trial)
            # Now, while the secrets that the test put in the environment are still there.
            vars(report)["verifier_message"] = self._run.runtime.masker.message(message_of(report))
        if trial and after_body:
            trial.passed = call.excinfo is None
        if trial and call.when == "teardown" and not (trial.deferred or self._rehearsing):
            self._run.attach_results(item, report)
            if len(trial.attempts) > 1 and not trial.passed:
                item.stash[_EARLIER_RUNS] = trial.attempts[:-1]
        return report

    def _must_wait(self, trial: Trial) -> bool:
        """Close a run of the body, and say whether its verdicts are needed here and now."""
        trial.attempt.ended = True
        return not (self._rehearsing or trial.defer())

    def _rehearse(self, item: pytest.Item, trial: Trial) -> None:
        parent: Any = item.parent  # As the next item, it keeps all but function fixtures.
        self._rehearsing = True
        try:
            reports = runtestprotocol(item, log=False, nextitem=parent)
        finally:
            self._rehearsing = False
        for report in (each for each in reports if each.when != "call"):
            if report.skipped and not hasattr(report, "wasxfail"):
                trial.cut_short = pytest.skip.Exception(message_of(report))
            elif not report.passed:
                trial.cut_short = GateFailed(
                    f"The {report.when} of run {len(trial.attempts)} did not pass:\n"
                    f"{report.longreprtext}"
                )
        trial.attempts.append(Attempt())
        # Have pytest make a new instance of the test's class.
        if vars(item).pop("_instance", None) is not None:
            vars(item)["_obj"] = None
