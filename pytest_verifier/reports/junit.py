"""A run record as JUnit XML."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from junit_xml import TestCase, TestSuite, to_xml_report_string

from pytest_verifier.reports import overview, wording
from pytest_verifier.reports.explain import explain_test
from pytest_verifier.reports.files import write_text
from pytest_verifier.reports.ranking.junit import branch_cases
from pytest_verifier.reports.record import RunRecord, TestRecord
from pytest_verifier.reports.text import beginning, printable

SUITE = "pytest-verifier"


def write_junit(record: RunRecord, path: Path | str) -> None:
    cases = [_case(test) for test in record.tests] + _whole_run(record)
    suite = TestSuite(SUITE, cases, properties=_properties(record))
    document = to_xml_report_string([suite], prettyprint=False)
    write_text(path, f'<?xml version="1.0" encoding="utf-8"?>\n{document}\n')


def _case(test: TestRecord) -> Any:
    module, separator, name = printable(overview.label(test)).partition("::")
    case = TestCase(
        name if separator else module,
        classname=module.removesuffix(".py").replace("/", ".") if separator else SUITE,
        elapsed_sec=test.seconds,
        stdout=printable(_details(test)),
    )
    message = printable(explain_test(test))
    headline = beginning(message.partition("\n")[0], 300)
    if test.outcome == "failed":
        case.add_failure_info(headline, message)
    elif test.outcome in ("no-verdict", "error"):
        case.add_error_info(headline, message, test.outcome)
    elif test.outcome != "passed":
        case.add_skipped_info(headline)
    return case


def _details(test: TestRecord) -> str:
    lines = [*map(wording.verdict, test.scores), *overview.findings(test)]
    lines += [f"Note: {note}" for note in wording.notes(overview.results(test))]
    return "\n".join(lines)


def _whole_run(record: RunRecord) -> list[Any]:
    """Cases for what no test shows, so that a CI server that reads only this file sees it."""
    cases = branch_cases(record.branches) if record.branches else []
    if problems := printable(" ".join(overview.problems(record))):
        cases.append(TestCase("run", classname=SUITE))
        cases[-1].add_error_info(problems, problems)
    if baseline := record.baseline:
        falls = [f"{fall.test}: {fall.before:.2f} to {fall.after:.2f}" for fall in baseline.falls]
        details = printable("\n".join([baseline.reason, *falls]))
        cases.append(TestCase("baseline", classname=SUITE, stdout=details))
        if baseline.failed:
            cases[-1].add_failure_info(printable(baseline.reason), details)
        elif baseline.status == "nothing-to-compare":
            cases[-1].add_skipped_info(printable(baseline.reason))
    return cases


def _properties(record: RunRecord) -> dict[str, str]:
    # The xunit2 schema allows properties on a suite only.
    return {
        printable(row.label): f"{row.measure.value:.4f}"
        for row in overview.rows(record.tests)
        if row.measure
    }
