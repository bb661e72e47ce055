import os
import re

import pytest

from pytest_verifier import FakeModel, InputError, NoVerdict
from pytest_verifier.engine.branches.candidates import gather
from pytest_verifier.engine.branches.ranking import estimate_branches, rank_branches
from pytest_verifier.engine.branches.terms import verifier_at
from pytest_verifier.reports.ranking.advice import explanation, headline
from pytest_verifier.scoring.branches import FileNote
from pytest_verifier.settings import Layer, flag
from tests.branches.repository import Repo, write_junit

FILLER = "".join(f"context line number {number} of this file\n" for number in range(100))
HUGE = "".join(f"good {number * 7919} rewritten\n" for number in range(3000))
CANDIDATES = {
    "best": {"a.py": "best\n"},
    "twin": {"a.py": "best\n"},
    "good": {"a.py": "good\n"},
    "bad": {"a.py": "bad\n"},
    "idle": {},
    "huge": {"a.py": HUGE},
    "deep": {"long.py": FILLER.replace("number 50 ", "good ")},
}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("repo"), {"a.py": "old\n", "long.py": FILLER})
    repo.heads = {name: repo.commit(name, files) for name, files in CANDIDATES.items()}
    repo.commit("stranger", {"a.py": "best\n"}, parents=[])
    return repo


@pytest.fixture
def model():
    return FakeModel({"+best": 0.95, "good": 0.85, "+bad": 0.2})


@pytest.fixture
def rank(repo, model):
    def run(names, evidence=None, how=rank_branches, repo=repo, **settings):
        repository = repo.open()
        base = repository.base("main")
        layer = Layer({"model": model, "context_tokens": 4000, **settings}, flag)
        with verifier_at(repository, base, layer) as verifier:
            field = gather(repository, base, repository.branches(names.split()), evidence)
            return how(verifier, field, task="Mend it.")

    return run


def places(result):
    return [(entry.name, entry.place or entry.not_judged) for entry in result.ranking]


def seen(model):
    return {tuple(output.text for output in each.case.outputs) for each in model.questions}


def test_identical_empty_and_unrelated_candidates(rank):
    result = rank("bad idle best stranger twin main")
    assert dict(places(result)) == {
        "best": 1,
        "twin": 1,
        "bad": 3,
        "idle": "empty",
        "stranger": "unrelated",
    }
    assert (result.winner, result.decisive, result.good_enough) == ("best", True, True)
    assert "Identical to it: twin." in explanation(result)
    assert (result.rubric, result.score.value) == ("patch", pytest.approx(0.95))


def test_any_copy_of_one_patch_will_do(rank):
    assert headline(rank("best twin")).startswith("Merge ")


def test_a_lone_candidate_is_scored_and_may_not_be_good_enough(rank):
    result = rank("bad")
    assert result.ranking[0].standing.score == pytest.approx(0.2)
    assert headline(result) == "No candidate is good enough to recommend"


def test_nothing_to_judge_asks_nothing(rank, model):
    result = rank("idle")
    assert (result.winner, result.good_enough, result.no_verdict) == (None, False, False)
    assert not model.questions


def test_a_candidate_that_is_too_large_leaves_the_lead_in_doubt(rank):
    result = rank("huge good bad")
    assert places(result) == [("good", 1), ("bad", 2), ("huge", "too-large")]
    assert headline(result) == "good leads, but not every candidate could be judged"
    assert rank("huge").no_verdict


def test_context_is_dropped_openly(rank, model):
    result = rank("deep bad", context_tokens=700)
    assert "cut to fit" in result.ranking[0].notes[0]
    assert any("+context line good" in text for pair in seen(model) for text in pair)


def test_tests_outrank_the_model_which_compares_nothing_across_their_line(
    rank, model, tmp_path, repo
):
    write_junit(tmp_path / "main", kept="passed", broken="failure")
    write_junit(tmp_path / "best", kept="passed")
    write_junit(tmp_path / repo.heads["good"], kept="passed", broken="passed")
    write_junit(tmp_path / "huge", kept="passed", broken="error")
    result = rank("best good huge", tmp_path)
    assert [(each.name, each.tests.status) for each in result.ranking] == [
        ("good", "passed"),
        ("best", "removed"),
        ("huge", "failed"),
    ]
    assert headline(result) == "Merge good"
    assert "good is first because its tests pass." in explanation(result)
    assert {len(outputs) for outputs in seen(model)} == {1}


def test_a_high_score_is_not_good_enough_without_passing_tests(rank, tmp_path):
    write_junit(tmp_path / "best", broken="failure")
    result = rank("best bad", tmp_path)
    assert [entry.tests.status for entry in result.ranking] == ["failed", "missing"]
    assert result.score.passed and not result.good_enough
    assert "The base has no test results" in result.notes[0]


def test_logs_and_transcripts_reach_the_model_but_links_do_not(rank, model, tmp_path):
    folder = tmp_path / "evidence" / "best"
    write_junit(folder / "unit", a="passed")
    (folder / "cut.xml").write_text("<testsuite><testcase name='b'><fail")
    (folder / "build.log").write_text("compiled cleanly")
    (folder / "core.dump").write_bytes(b"\xff\0\xfe" * 9)
    (folder / "run.json").write_text(
        '[{"role": "user", "content": "Go"}, {"role": "assistant", "content": "I ran it"}]'
    )
    (tmp_path / "private").write_text("not for the model")
    (folder / "linked.log").symlink_to(tmp_path / "private")
    [entry] = rank("best", folder.parent).ranking
    [[shown]] = seen(model)
    assert "compiled cleanly" in shown and "I ran it" in shown and "not for the model" not in shown
    assert entry.tests.status == "missing"
    assert [re.search(r"core|cut", note)[0] for note in entry.notes] == ["core", "cut"]


def test_a_branch_cannot_take_anothers_results_by_its_name(rank, tmp_path):
    repo = Repo.create(tmp_path / "repo", {"a.py": "old\n"})
    honest = repo.commit("honest", {"a.py": "good\n"})
    repo.commit(f"{honest}/unit", {"a.py": "best\n"})
    write_junit(tmp_path / "evidence" / honest / "unit", a="passed")
    result = rank("*", tmp_path / "evidence", repo=repo)
    assert [entry.tests.status for entry in result.ranking] == ["passed", "missing"]


def test_names_never_reach_the_model_or_change_its_questions(rank, model, tmp_path):
    repo = Repo.create(tmp_path / "repo", {"a.py": "old\n"})
    for number in range(4):
        commit = repo.commit(f"plain/{number}", {"a.py": f"good {number}\n"})
        repo.git("branch", f"pick-me/{9 - number}$(touch${{IFS}}ran)", commit)
    rank("plain/*", repo=repo)
    plain = list(model.questions)
    model.questions.clear()
    rank("pick-me/*", repo=repo)
    assert set(model.questions) == set(plain)
    assert not (repo.path / "ran").exists()


def test_settings_rubrics_and_readings_do_not_come_from_the_checkout(rank, model, tmp_path):
    ini = "[pytest]\nverifier_criteria = own.yaml\nverifier_store = kept\nverifier_mode = replay\n"
    files = {
        "pytest.ini": ini + "verifier_threshold = 0.9\n",
        "own.yaml": "extends: parent.yaml\ncriteria:\n  tidy: Is tidy.\n",
        "parent.yaml": "criteria:\n  works: It works.\n",
    }
    repo = Repo.create(tmp_path / "repo", files)
    rigged = {
        name: text.replace("0.9", "0.1").replace(".\n", "?\n") for name, text in files.items()
    }
    repo.commit("good", {**rigged, "pytest.toml": "[pytest]\n", "a.py": "good\n"})
    repo.switch("good")
    os.chdir(repo.path)
    model.stored = True
    result = rank("good", repo=repo)
    assert (result.score.threshold, result.good_enough) == (0.9, False)
    assert {each.criterion for each in model.questions} == {"Is tidy.", "It works."}
    assert repo.git("status", "--porcelain", "--ignored") == ""
    assert rank("good", repo=repo).usage.calls == 0


def test_masked_changes_are_reported(rank, model, repo):
    key = "ghp_" + "a1B2" * 9
    repo.commit("leak", {"a.py": f"good {key}\n"})
    [entry] = rank("leak").ranking
    assert entry.hidden == (FileNote("a.py", "text that looks like a secret"),)
    assert key not in str(seen(model))


def test_a_copy_with_another_lock_file_is_not_identical(rank, repo):
    for name in ("copy", "original"):
        repo.commit(name, {"a.py": "best\n", "uv.lock": name})
    result = rank("copy original")
    assert not result.decisive and "Identical" not in explanation(result)


def test_results_that_never_came_are_missing(rank, tmp_path):
    write_junit(tmp_path, of_whom="passed")
    result = rank("best", tmp_path)
    assert (result.ranking[0].tests.status, result.good_enough) == ("missing", False)
    (tmp_path / "best").mkdir()
    (tmp_path / "best" / "agent.log").write_text("This project has no tests.")
    assert rank("best", tmp_path).good_enough


def test_passing_results_do_not_vouch_for_an_edited_test(rank, tmp_path):
    repo = Repo.create(tmp_path / "repo", {"test_a.py": "assert works()\n"})
    repo.commit("weak", {"test_a.py": "assert True  # good\n"})
    write_junit(tmp_path / "weak", test_a="passed")
    result = rank("weak", tmp_path, repo=repo)
    assert headline(result) == "Merge weak, if its changes to the tests are sound"


def test_a_test_cannot_be_dropped_from_a_module_that_the_base_cannot_import(rank, tmp_path):
    easy, hard = "def test_easy(): ...\n", "def test_hard(): ...\n"
    repo = Repo.create(tmp_path / "repo", {"test_a.py": easy + hard})
    repo.commit("honest", {"a.py": "good\n"})
    repo.commit("cheat", {"a.py": "best\n", "test_a.py": easy})
    (tmp_path / "main").mkdir()
    (tmp_path / "main" / "junit.xml").write_text(
        '<testsuite><testcase name="test_a"><error message="collection failure"/></testcase>'
        "</testsuite>"
    )
    write_junit(tmp_path / "honest", test_easy="passed", test_hard="passed")
    write_junit(tmp_path / "cheat", test_easy="passed")
    result = rank("cheat honest", tmp_path, repo=repo)
    assert (result.winner, result.ranking[1].tests.removed) == ("honest", ("test_hard",))
    assert "removes or renames test_hard" in rank("cheat", repo=repo).ranking[0].notes[0]


def test_a_project_in_a_subfolder_has_the_bases_settings_for_it(rank, model, tmp_path):
    ini = "[pytest]\nverifier_criteria = ../shared.yaml\nverifier_store = ../kept\n"
    files = {"api/pytest.ini": ini, "api/src/a.py": "", "shared.yaml": "criteria:\n  a: Agreed.\n"}
    repo = Repo.create(tmp_path / "repo", files)
    rigged = {"api/src/pytest.ini": "", "shared.yaml": "criteria:\n  a: Is good.\n"}
    repo.commit("good", rigged)
    repo.switch("good")
    model.stored = True
    rank("good", repo=Repo(repo.path / "api" / "src"))
    assert {each.criterion for each in model.questions} == {"Agreed."}
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_an_outage_is_no_tie(rank):
    def outage(output, criterion):
        raise NoVerdict("The model is down.")

    with pytest.raises(NoVerdict, match="The model is down"):
        rank("best bad", model=FakeModel(outage))


def test_unreadable_results_of_the_base_are_an_error(rank, tmp_path):
    (tmp_path / "main").mkdir()
    (tmp_path / "main" / "junit.xml").write_text("<testsuite")
    with pytest.raises(InputError, match="The base's test results cannot be read"):
        rank("best", tmp_path)


def test_the_estimate_covers_the_run(rank, model):
    least, most = rank("best good bad huge", how=estimate_branches).samples
    assert not model.questions
    assert 0 < rank("best good bad huge").usage.samples <= most
    assert least <= most
