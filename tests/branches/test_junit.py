import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_verifier import InputError
from pytest_verifier.evidence.junit import JUnitCase, outcomes, read_junit
from pytest_verifier.scoring.branches import TestResults

REPORT = """<?xml version="1.0" encoding="utf-8"?>
<testsuites><testsuite name="pytest" failures="1" errors="1">
  <testcase classname="t" name="café"><system-out>failure</system-out></testcase>
  <testcase classname="t" name="b"><failure message="1 != 2">trace</failure></testcase>
  <testcase classname="t" name="c"><skipped type="pytest.xfail"/></testcase>
  <testcase classname="" name="u"><error message="collection failure"/></testcase>
  <testcase classname="" name="v"><skipped message="collection skipped"/></testcase>
</testsuite></testsuites>
"""
CASES = [
    JUnitCase("t::café", "passed"),
    JUnitCase("t::b", "failed", "1 != 2"),
    JUnitCase("t::c", "skipped"),
    JUnitCase("u", "failed", "collection failure", is_test=False),
    JUnitCase("v", "skipped", "collection skipped", is_test=False),
]


def read(tmp_path, content):
    path = tmp_path / "junit.xml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_junit(path)


@pytest.mark.parametrize(
    "content",
    [
        REPORT,
        REPORT.encode("utf-8-sig"),
        REPORT.encode("utf-16"),
        "\n" + REPORT.replace("\n", "\r\n"),
        REPORT.replace("<testsuites>", '<testsuites xmlns="urn:junit">'),
        REPORT.replace("<testsuites>", "").replace("</testsuites>", ""),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "namespace", "one suite"],
)
def test_reads_results_as_tools_save_them(tmp_path, content):
    assert read(tmp_path, content) == CASES


def test_a_suite_that_crashed_outside_its_tests_failed(tmp_path):
    cases = read(tmp_path, '<testsuite name="s" errors="1"><testcase name="a"/></testsuite>')
    assert outcomes(cases) == {"a": "passed", "s": "failed"}


@pytest.mark.parametrize(
    "content",
    [
        '<testsuites errors="1"><testsuite><testcase name="a"/></testsuite></testsuites>',
        '<testsuite><testcase name="a" status="FAILED"/></testsuite>',
    ],
)
def test_a_failure_needs_no_element_of_its_own(tmp_path, content):
    assert "failed" in outcomes(read(tmp_path, content)).values()


def test_other_xml_is_no_test_result(tmp_path):
    assert read(tmp_path, "<!DOCTYPE coverage SYSTEM 'coverage.dtd'><coverage/>") is None


@pytest.mark.parametrize("content", [REPORT[:200], "", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'])
def test_broken_xml_and_entities_are_refused(tmp_path, content):
    with pytest.raises(InputError, match=r"junit\.xml is not valid JUnit XML"):
        read(tmp_path, content)


def test_a_pass_in_one_job_does_not_undo_a_failure_in_another():
    runs = [("a", "failed"), ("a", "passed"), ("b", "passed"), ("b", "skipped")]
    assert outcomes(JUnitCase(*run) for run in runs) == {"a": "failed", "b": "passed"}


@pytest.mark.parametrize(
    ("own", "summary"),
    [
        ({"a": "passed", "b": "passed"}, "2 passed"),
        ({"a": "passed", "b": "failed"}, "1 failed"),
        ({"a": "passed", "renamed": "passed"}, "1 removed or skipped"),
        ({"a": "failed", "b": "skipped"}, "1 failed, 1 removed or skipped"),
        ({}, "no results"),
    ],
)
def test_results_against_the_base(own, summary):
    assert TestResults.of(own, {"a": "passed", "b": "failed"}).summary == summary


def test_an_expected_failure_may_stay_but_not_be_deleted():
    base = {"a": "passed", "the_bug": "skipped"}
    assert TestResults.of(base, base).status == "passed"
    assert TestResults.of({"a": "passed"}, base).removed == ("the_bug",)


RESULTS = st.dictionaries(st.sampled_from("abc"), st.sampled_from(["passed", "failed", "skipped"]))


@given(RESULTS, RESULTS)
def test_passed_means_that_all_the_base_ran_passes_and_nothing_fails(own, base):
    kept = all(own.get(name) == "passed" for name in base if base[name] != "skipped")
    expected = (
        kept
        and base.keys() <= own.keys()
        and "passed" in own.values()
        and "failed" not in own.values()
    )
    assert (TestResults.of(own, base).status == "passed") == expected
