"""A branch ranking as JUnit cases: the recommendation, and one for each candidate."""

from __future__ import annotations

from typing import Any

from junit_xml import TestCase

from pytest_verifier.reports import wording
from pytest_verifier.reports.ranking import advice
from pytest_verifier.reports.text import printable
from pytest_verifier.scoring.branches import BranchEntry, BranchRanking

CLASS = "ranking"


def branch_cases(result: BranchRanking) -> list[Any]:
    """Losing is no failure. Failed tests are one, and so is a winner that is not good enough."""
    headline = printable(advice.headline(result))
    explanation = printable(advice.explanation(result))
    overall = TestCase("recommendation", CLASS, stdout=f"{headline}. {explanation}")
    if not result.good_enough:
        overall.add_failure_info(headline, explanation)
    return [overall, *map(_branch_case, result.ranking)]


def _branch_case(entry: BranchEntry) -> Any:
    lines = [advice.facts(entry), *advice.cautions(entry)]
    if entry.standing:
        lines.insert(
            0, f"Score {entry.standing.score:.2f} ({wording.span(entry.standing.interval)})"
        )
    if entry.place:
        lines.insert(0, f"Place {entry.place}")
    details = printable("\n".join(lines))
    case = TestCase(printable(entry.name), f"{CLASS}.candidates", stdout=details)
    if entry.not_judged == "too-large":
        case.add_error_info(advice.remark(entry), details, "no-verdict")
    elif entry.not_judged:
        case.add_skipped_info(advice.remark(entry))
    elif entry.tests and entry.held_back:
        case.add_failure_info(f"Tests: {entry.tests.summary}", details)
    return case
