from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_verifier.reports.baseline import with_baseline
from pytest_verifier.reports.merging import merge_records
from pytest_verifier.reports.storage import write_record
from pytest_verifier.scoring.baseline import (
    SUITE_RISK,
    compare_to_baseline,
)
from pytest_verifier.scoring.student_t import critical_t, t_tail
from tests.reports.records import case, everything, run, score

SCORE = score(0.9)


def at(value, **overrides):
    return replace(SCORE, **{"value": value, "standard_error": 0.02, **overrides})


def suite(*values):
    """Each value is a test; a list is its runs."""
    return {
        f"t{number}": [at(each) for each in (value if isinstance(value, list) else [value])]
        for number, value in enumerate(values)
    }


def compare(now, then, tolerance=0.02):
    return compare_to_baseline(now, then, tolerance)


@pytest.mark.parametrize(
    ("risk", "freedom", "tabled"),
    [
        (0.025, 1, 12.706),
        (0.025, 2, 4.303),
        (0.01, 3, 4.541),
        (0.005, 10, 3.169),
        (0.05, 199, 1.653),
    ],
)
def test_students_t_agrees_with_the_tables(risk, freedom, tabled):
    assert critical_t(risk, freedom) == pytest.approx(tabled, abs=1e-3)
    assert t_tail(-tabled, freedom) == pytest.approx(1 - risk, abs=1e-4)


def test_a_general_fall_fails_and_lists_the_largest():
    change = compare(suite(*[0.8] * 29, 0.5), suite(*[0.9] * 30))
    assert change.failed
    assert change.change == pytest.approx(-0.11)
    assert change.interval[1] == pytest.approx(-0.11 + critical_t(SUITE_RISK, 29) * 0.01)
    assert (len(change.falls), change.falls[0].test) == (10, "t29")
    assert "beyond noise and the tolerance of 0.02" in change.reason


@pytest.mark.parametrize(
    ("now", "failed"), [(0.89, False), (0.88, False), (0.87, True), (1, False)]
)
def test_a_sure_fall_must_also_exceed_the_tolerance(now, failed):
    assert compare(suite(*[now] * 100), suite(*[0.9] * 100)).failed is failed


@pytest.mark.parametrize("others", [0, 1, 2, 10, 200])
def test_one_run_of_one_test_never_fails_alone(others):
    change = compare(suite(0.0, *[0.9] * others), suite(1.0, *[0.9] * others))
    assert not change.failed
    assert change.falls[0].test == "t0"


def test_a_tiny_suite_fails_when_all_of_it_collapses():
    assert compare(suite(0.3, 0.2, 0.35), suite(0.95, 0.9, 0.97)).failed


def test_changes_that_agree_by_luck_are_held_against_the_verifiers_noise():
    assert not compare(suite(0.87, 0.87, 0.87), suite(0.9, 0.9, 0.9)).failed


def test_the_scores_of_one_test_count_once():
    now, then = ({"t": [at(value, name=str(n)) for n in range(50)]} for value in (0.2, 0.9))
    change = compare(now, then)
    assert (change.failed, change.paired) == (False, 1)


def test_runs_show_that_one_test_fell():
    steady = [0.9] * 50
    change = compare(
        suite([0.3, 0.4, 0.2, 0.35, 0.3], *steady), suite([0.9, 0.95, 0.92, 0.9, 0.97], *steady)
    )
    assert change.failed
    assert change.falls[0].failed
    assert "within noise. Repeated runs show a real fall in 1 test." in change.reason


def test_runs_that_vary_widely_show_nothing():
    assert not compare(suite([0.1, 0.9, 0.2, 0.95, 0.1]), suite([0.9, 0.2, 0.9, 0.95, 0.9])).failed


def test_the_more_tests_are_repeated_the_clearer_one_fall_must_be():
    now, then, others = [0.6, 0.6, 0.6], [0.9, 0.9, 0.9], [[0.9, 0.85, 0.95]] * 100
    assert compare(suite(now), suite(then)).failed
    assert not compare(suite(now, *others), suite(then, *others)).failed


def test_ungated_scores_are_left_out():
    def with_drafts(value, model):
        draft = at(value, name="draft", gated=False, model=model)
        return {f"t{n}": [at(0.9), draft] for n in range(20)}

    change = compare(with_drafts(0.1, "one"), with_drafts(0.9, "another"))
    assert (change.failed, change.change, change.falls) == (False, 0, ())


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({"model": "local"}, "model changed from openai:judge to local in t1"),
        ({"method": "sampled"}, "method changed from logprobs to sampled"),
        ({"granularity": 5}, "granularity changed from 20 to 5"),
        ({"rubric_digest": "other"}, "rubric changed in t1"),
    ],
)
def test_it_refuses_to_compare_unlike_scores(changed, said):
    change = compare({**suite(0.9), "t1": [at(1.0, **changed)]}, suite(0.9, 0.9))
    assert (change.status, change.failed) == ("refused", True)
    assert said in change.reason


def test_new_and_missing_tests_and_scores_are_listed():
    now = {"kept": [at(0.9), at(0.9, name="extra")], "added": [at(0.9, name="a"), at(0.9)]}
    change = compare(now, {"kept": [at(0.9)], "gone": [at(0.9)]})
    assert (change.new, change.missing) == (("kept (extra)", "added"), ("gone",))


def test_nothing_in_common_is_said():
    change = compare({"a": [at(0.1)]}, {"b": [at(0.9)]})
    assert (change.status, change.failed, change.change) == ("nothing-to-compare", False, None)


@pytest.mark.parametrize("now", ["app/test_a.py::t[x/y]", "test_renamed.py::t[x/y]"])
def test_a_moved_file_or_another_rootdir_does_not_switch_the_gate_off(now):
    change = compare({now: [at(0.1)]}, {"test_a.py::t[x/y]": [at(0.9)]})
    assert (change.paired, change.change, change.new) == (1, pytest.approx(-0.8), ())


def test_moved_namesakes_pair_only_by_their_files_name():
    then = {"a.py::t": [at(0.9)], "b.py::t": [at(0.2)]}
    assert compare({"x/b.py::t": [at(0.2)], "x/a.py::t": [at(0.9)]}, then).paired == 2
    assert compare({"c.py::t": [at(0.2)]}, then).paired == 0


@given(st.lists(st.lists(st.floats(0, 1), min_size=1, max_size=4), max_size=8), st.floats(0, 1))
def test_scores_that_did_not_fall_never_fail(tests, gain):
    risen = [[min(value + gain, 1) for value in runs] for runs in tests]
    change = compare(suite(*risen), suite(*tests), tolerance=0)
    assert not change.failed
    assert not change.falls


def test_a_first_run_says_that_there_is_no_baseline(tmp_path):
    change = with_baseline(run(case("a", SCORE)), tmp_path / "main.json", 0.02).baseline
    assert not change.failed
    assert "no baseline at" in change.reason


def test_an_unfinished_or_damaged_baseline_is_refused(tmp_path):
    record, path = run(case("a", SCORE)), tmp_path / "main.json"
    write_record(replace(record, finished=False), path)
    unfinished = with_baseline(record, path, 0.02).baseline
    path.write_text("{")
    damaged = with_baseline(record, path, 0.02).baseline
    assert unfinished.failed and "did not finish" in unfinished.reason
    assert damaged.failed and "damaged" in damaged.reason


def test_shards_that_ran_one_test_are_not_its_repeated_runs(tmp_path):
    def matrix(*values):
        return merge_records(run(case("a", at(value))) for value in values)

    write_record(matrix(0.9, 0.9, 0.9, 0.9), tmp_path / "main.json")
    change = with_baseline(matrix(0.1, 0.1, 0.3, 0.3), tmp_path / "main.json", 0.02).baseline
    assert not change.failed
    assert change.change == pytest.approx(-0.7)


def test_a_name_used_twice_is_no_repeated_run(tmp_path):
    def looped(value):
        return run(case("a", *[replace(at(value), name="reply")] * 5))

    write_record(looped(0.95), tmp_path / "main.json")
    change = with_baseline(looped(0.1), tmp_path / "main.json", 0.02).baseline
    assert not change.failed and len(change.falls) == 5


def test_the_projects_of_a_monorepo_may_share_a_test_id(tmp_path):
    api = case("a", replace(at(0.9), rubric_digest="api"), path="api/tests/test_bot.py")
    web = case("a", replace(at(0.5), rubric_digest="web"), path="web/tests/test_bot.py")
    write_record(merge_records([run(api), run(web)]), tmp_path / "main.json")
    change = with_baseline(run(web), tmp_path / "main.json", 0.02).baseline
    assert (change.failed, change.change) == (False, 0)
    assert change.missing == ("tests/test_bot.py::a (in api/tests/test_bot.py)",)


def test_the_record_of_a_ranking_does_not_switch_the_gate_off(tmp_path):
    write_record(run(branches=everything().branches), tmp_path / "main.json")
    assert with_baseline(run(case("a", SCORE)), tmp_path / "main.json", 0.02).baseline.failed
