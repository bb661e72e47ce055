"""Read the outcomes of tests from JUnit XML, which a candidate's own code may have written."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.files import read_text
from pytest_verifier.scoring.branches import TestOutcome

_DOCTYPE = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->)*+<!DOCTYPE", re.DOTALL)
_WORST_LAST: tuple[TestOutcome, ...] = ("skipped", "passed", "failed")
_BY_STATUS: dict[str, TestOutcome] = {
    **dict.fromkeys(("fail", "failed", "failure", "error"), "failed"),
    **dict.fromkeys(("notrun", "disabled", "skipped"), "skipped"),
}
_NOT_COLLECTED = ("collection failure", "collection skipped")


@dataclass(frozen=True, slots=True)
class JUnitCase:
    name: str
    outcome: TestOutcome
    message: str = ""
    is_test: bool = True
    """If not, it stands for a module or suite that did not load, and goes once that is mended."""


def read_junit(path: Path) -> list[JUnitCase] | None:
    """None for XML of another kind, such as a coverage report."""
    text = read_text(path).lstrip()
    try:
        if "<!ENTITY" in text and _DOCTYPE.match(text):
            raise ElementTree.ParseError("it defines entities")
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"{path.name} is not valid JUnit XML ({error}); write it again.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return list(_cases(root)) if root.tag in ("testsuites", "testsuite") else None


def _cases(root: ElementTree.Element) -> Iterator[JUnitCase]:
    failures = 0
    for case in root.iter("testcase"):
        name = "::".join(filter(None, (case.get("classname"), case.get("name"))))
        fault = next((child for child in case if child.tag in ("failure", "error")), None)
        reason = case.find("skipped") if fault is None else fault
        message = "" if reason is None else reason.get("message") or reason.text or ""
        if reason is None:
            outcome = _BY_STATUS.get(case.get("status", "").lower(), "passed")
        else:
            outcome = "skipped" if fault is None else "failed"
        failures += outcome == "failed"
        yield JUnitCase(name, outcome, message, is_test=message not in _NOT_COLLECTED)
    for suite in () if failures else dict.fromkeys([root, *root.iter("testsuite")]):
        if any(suite.get(count, "0") not in ("", "0") for count in ("failures", "errors")):
            yield JUnitCase(suite.get("name", "test suite"), "failed", is_test=False)


def outcomes(cases: Iterable[JUnitCase]) -> dict[str, TestOutcome]:
    """A test that ran in several jobs failed if it failed in any, and is skipped if none ran it."""
    found: dict[str, TestOutcome] = {}
    for case in cases:
        found[case.name] = max(case.outcome, found.get(case.name, "skipped"), key=_WORST_LAST.index)
    return found
