"""Gathers the tests' results into the run record, in the process that prints the summary."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_verifier.errors import InputError
from pytest_verifier.plugin import options
from pytest_verifier.reports.saving import save_reports

if TYPE_CHECKING:
    from pytest_verifier.reports.record import RunRecord, TestRecord


@dataclass(slots=True)
class Entry:
    """What the reports of one test have said so far."""

    location: tuple[str, int | None]
    outcome: Any = "passed"
    message: str = ""
    seconds: float = 0.0
    tries: list[dict[str, Any]] = field(default_factory=list)
    """The record from each try; more than one where the test was rerun."""


class Results:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._entries: dict[str, Entry] = {}
        self._used_keys: set[str] = set()
        self._first_with_cause: dict[str, str] = {}
        self._repeated_causes: list[tuple[pytest.TestReport, str]] = []
        self._record: RunRecord | None = None
        self._notices: list[str] = []
        self._not_run: set[str] = set()
        """Tests that may have had readings to ask for."""
        self._interrupted = False
        self._asked = options.asks_for_output(config) and not config.option.collectonly
        if self._asked:
            # If the run is killed, this is what remains, and not an earlier run's success.
            self._write(self._new_record(finished=False))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        run = options.shared_run(self._config)
        node.workerinput["verifier_run"] = (run.started_ns, run.id)

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self._not_run.update(item.nodeid for item in items)

    def pytest_keyboard_interrupt(self) -> None:
        """Called for `pytest.exit` too, which can claim any exit status."""
        self._interrupted = True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            self._not_run.add(report.nodeid)
        if report.failed:
            self._entries[report.nodeid] = Entry((report.fspath, None), "error", message_of(report))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        entry = self._entries.setdefault(report.nodeid, Entry(report.location[:2]))
        entry.seconds += report.duration
        outcome = _outcome(report)
        if outcome != "passed" and entry.outcome in ("passed", "skipped", "xfailed"):
            entry.outcome, entry.message = outcome, message_of(report)
            if hasattr(report, "verifier_error"):
                first = self._first_with_cause.setdefault(entry.message, report.nodeid)
                if first != report.nodeid:
                    self._repeated_causes.append((report, first))
        if payload := getattr(report, "verifier", None):
            from pytest_verifier.plugin.junit import add_scores

            entry.tries.append(payload["test"])
            if entry.outcome == "skipped":
                self._not_run.add(report.nodeid)
            self._used_keys.update(payload["keys"])
            add_scores(self._config, report, payload["test"]["scores"])
        if report.when == "teardown" and not entry.tries and outcome == entry.outcome == "passed":
            del self._entries[report.nodeid]

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        options.shared_run(self._config).clean_up()
        used = any(entry.tries for entry in self._entries.values())
        if self._config.getoption("setuponly", False) or not (self._asked or used):
            return
        for report, first in self._repeated_causes:
            report.longrepr = f"The same cause as in {first}"
        stopped = self._interrupted or session.shouldfail or session.shouldstop
        ended = (
            pytest.ExitCode.OK,
            pytest.ExitCode.TESTS_FAILED,
            pytest.ExitCode.NO_TESTS_COLLECTED,
        )
        record = self._new_record(finished=session.exitstatus in ended and not stopped)
        record = replace(record, tests=self._tests())
        settings = options.configuration(self._config)[1]
        if settings.baseline and record.finished:
            from pytest_verifier.reports.baseline import with_baseline

            record = with_baseline(record, settings.baseline, settings.tolerance)
            if record.baseline and record.baseline.failed and not session.exitstatus:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
        self._record = record = replace(record, exit_status=int(session.exitstatus))
        try:
            self._write(record)
        except pytest.UsageError as error:
            self._notices.append(str(error))
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR
        if settings.prune:
            from pytest_verifier.plugin.pruning import prune

            self._notices.append(prune(self._config, record, self._used_keys, self._not_run))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._record is None:
            return
        from pytest_verifier.reports.terminal import summary

        writer = self._config.get_terminal_writer()
        text = summary(
            self._record,
            width=writer.fullwidth,
            color=writer.hasmarkup,
            verbose=self._config.get_verbosity() > 0,
        )
        terminalreporter.section("verifier")
        terminalreporter.write_line("\n".join([text.rstrip("\n"), *self._notices]))

    def _new_record(self, finished: bool) -> RunRecord:
        from pytest_verifier.reports.record import RunRecord

        project, _ = options.configuration(self._config)
        return RunRecord(commit=project.checkout[1] if self._asked else None, finished=finished)

    def _tests(self) -> tuple[TestRecord, ...]:
        from pytest_verifier.evidence.masking import Masker
        from pytest_verifier.reports.record import TestRecord
        from pytest_verifier.reports.storage import test_from_json
        from pytest_verifier.scoring.results import Usage

        project, _ = options.configuration(self._config)
        mask = Masker({**project.environ, **os.environ}).message
        top = project.checkout[0] if self._asked else project.root
        folder = Path(os.path.relpath(self._config.rootpath, top))
        tests = []
        for nodeid, entry in self._entries.items():
            if entry.outcome == "passed" and not entry.tries:
                continue  # It was interrupted.
            tries = [test_from_json(each) for each in entry.tries]
            path, line = entry.location
            tests.append(
                replace(
                    tries[-1] if tries else TestRecord(id=nodeid, outcome="passed"),
                    id=mask(nodeid),
                    outcome=entry.outcome,
                    path=(folder / path).as_posix(),
                    line=None if line is None else line + 1,
                    message=mask(entry.message),
                    seconds=entry.seconds,
                    usage=sum((each.usage for each in tries), Usage()),
                )
            )
        return tuple(tests)

    def _write(self, record: RunRecord) -> None:
        settings = options.configuration(self._config)[1]
        try:
            save_reports(record, report=settings.report, html=settings.html)
        except InputError as error:
            raise pytest.UsageError(str(error)) from None


def _outcome(report: pytest.TestReport) -> str:
    if report.failed:
        return getattr(report, "verifier_error", "failed" if report.when == "call" else "error")
    if report.skipped:
        return "xfailed" if hasattr(report, "wasxfail") else "skipped"
    return "passed"


def message_of(report: pytest.TestReport | pytest.CollectReport) -> str:
    if masked := getattr(report, "verifier_message", ""):
        return masked
    if report.skipped:
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
        return str(getattr(report, "wasxfail", reason))
    crash = getattr(report.longrepr, "reprcrash", None)
    message = crash.message if crash else report.longreprtext
    return message.removeprefix("No verdict: ").removeprefix("AssertionError: ")
