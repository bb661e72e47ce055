from dataclasses import replace
from xml.etree import ElementTree

import pytest

from pytest_verifier.reports.junit import write_junit
from tests.reports.records import case, everything, poisoned, run, score


@pytest.fixture
def suite_of(tmp_path):
    def write(record):
        write_junit(record, tmp_path / "junit.xml")
        return ElementTree.parse(tmp_path / "junit.xml").find("testsuite")

    return write


@pytest.mark.parametrize(
    ("outcome", "tags"),
    [
        ("passed", []),
        ("failed", ["failure"]),
        ("no-verdict", ["error"]),
        ("error", ["error"]),
        ("skipped", ["skipped"]),
        ("xfailed", ["skipped"]),
    ],
)
def test_outcomes(suite_of, outcome, tags):
    (element,) = suite_of(run(case("test_a[x::y]", outcome=outcome))).findall("testcase")
    assert [child.tag for child in element] == tags
    assert (element.get("classname"), element.get("name")) == ("tests.test_bot", "test_a[x::y]")


def test_a_failure_explains_itself_and_scores_are_properties(suite_of):
    suite = suite_of(run(case("a", score(0.25, analysis="It is made up."))))
    assert "below the threshold" in suite.find("testcase/failure").get("message")
    assert "It is made up." in suite.find("testcase/failure").text
    assert suite.find("properties/property").attrib == {
        "name": "tests/test_bot.py::a",
        "value": "0.2500",
    }


def test_an_unfinished_run_and_a_fall_are_not_green(suite_of):
    fell = replace(everything().baseline, failed=True)
    suite = suite_of(run(case("a", score()), finished=False, baseline=fell))
    assert (suite.get("errors"), suite.get("failures")) == ("1", "1")


def test_hostile_text_leaves_valid_xml_with_its_notes(suite_of):
    suite = suite_of(poisoned(everything()))
    assert suite.find("testcase/failure").text.count("<script>") == 1
    assert "12,345 characters were cut" in suite.find("testcase/system-out").text
