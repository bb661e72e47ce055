"""How our failures look in a test report."""

from __future__ import annotations

from typing import Any

import pytest

from pytest_verifier.errors import NoVerdict, VerifierError
from pytest_verifier.plugin.trial import GateFailed, Trial
from pytest_verifier.reports.text import printable


def present(
    report: pytest.TestReport,
    item: pytest.Item,
    excinfo: pytest.ExceptionInfo[BaseException],
    trial: Trial | None,
) -> None:
    error = excinfo.value
    if trial and report.skipped:
        # An outage stays one, even where the body turned it into a skip or an expected failure.
        causes = [error.__cause__, error.__context__, *trial.errors_raised]
        error = next((cause for cause in causes if isinstance(cause, VerifierError)), error)
    if isinstance(error, VerifierError):
        report.outcome = "failed"
        vars(report).pop("wasxfail", None)
        no_verdict = isinstance(error, NoVerdict)
        vars(report)["verifier_error"] = "no-verdict" if no_verdict else "error"
        _set_message(report, item, f"{'No verdict' if no_verdict else 'Verifier error'}: {error}")
    elif isinstance(error, GateFailed) and report.failed:
        _set_message(report, item, str(error), error.line)


def _set_message(
    report: pytest.TestReport, item: pytest.Item, message: str, line: int | None = None
) -> None:
    """Show only the message, in the form that the summary line, JUnit and xdist expect."""
    message = printable(message)
    line = line or (item.location[1] or 0) + 1
    try:
        raise AssertionError(f"{message}\n\n{item.location[0]}:{line}")
    except AssertionError:
        longrepr: Any = pytest.ExceptionInfo.from_current().getrepr(style="value", chain=False)
    vars(longrepr.reprcrash).update(path=str(item.path), lineno=line, message=message)
    report.longrepr = longrepr
