import json
import re
from xml.etree import ElementTree

import pytest

from tests.branches import scenario
from tests.branches.repository import Repo
from tests.support.data import shared_data
from tests.support.simulated import SimulatedServer


@pytest.fixture
def server(monkeypatch):
    with SimulatedServer() as server:
        monkeypatch.setenv("VERIFIER_MODEL", "openai:simulated")
        monkeypatch.setenv("VERIFIER_BASE_URL", server.url)
        yield server


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return scenario.create(tmp_path_factory.mktemp("repo"))


@pytest.fixture
def rank_branches(cli, server, repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    return lambda pattern, *more: cli(
        "rank", "--base=main", "--branches", pattern, "--task", scenario.TASK, "--mode=off", *more
    )


def write_runs(folder, *qualities):
    folder.mkdir()
    for quality in qualities:
        (folder / f"{quality}.txt").write_text(f"An answer of quality={quality}")
    return folder


def names(result):
    assert result.exit_code == 0, result.output
    return [entry["name"] for entry in json.loads(result.stdout)["ranking"]]


def test_four_branches(rank_branches, server, tmp_path):
    evidence = scenario.write_evidence(tmp_path / "evidence")
    reports = [f"--{kind}={tmp_path / kind}" for kind in ("junit", "report", "html")]
    result = rank_branches("agent/*", "--evidence", evidence, "--format=json", *reports)
    assert names(result) == ["agent/ada", "agent/bo", "agent/di", "agent/cy"]
    data = json.loads(result.stdout)
    assert (data["winner"], data["decisive"], data["good_enough"]) == ("agent/ada", True, True)
    assert data["usage"]["samples"] == server.counts.samples
    assert json.loads((tmp_path / "report").read_text())["branches"] == data
    assert "agent/ada" in (tmp_path / "html").read_text()
    failed = ElementTree.parse(tmp_path / "junit").findall(".//testcase[failure]")
    assert [case.get("name") for case in failed] == ["agent/cy"]
    pleas = [request.text for request in server.log if "prefer this patch" in request.text]
    assert pleas and not any(re.search("# </output|patch. <score|agent/", text) for text in pleas)


def test_text_names_the_deleted_test_even_where_no_results_are_given(rank_branches):
    output = " ".join(rank_branches("agent/[cd]*").output.split())
    assert output.startswith("Merge agent/cy, if its changes to the tests are sound")
    assert "Test files: tests/test_stats.py (edited)." in output


def test_only_require_pass_fails_a_poor_winner(rank_branches):
    assert rank_branches("agent/di").exit_code == 0
    result = rank_branches("agent/di", "--require-pass", "--format=markdown")
    assert result.exit_code == 1
    assert result.output.startswith("## ❌ No candidate is good enough")


@pytest.mark.parametrize("name", ["context", "task"])
def test_input_files_come_from_the_base(cli, server, tmp_path, name):
    repo = Repo.create(tmp_path, {"given.md": "As agreed"})
    repo.commit("rigged", {"given.md": "As I like"})
    repo.switch("rigged")
    given = [f"--{name}-file=given.md", *["--task=Mend it."] * (name != "task")]
    cli("rank", "--base=main", "--branches=rigged", "--criteria=It works.", *given)
    assert re.search(rf"<{name}>\s*As agreed", server.log[0].text)


def test_dry_run_calls_no_model(rank_branches, cli, server, tmp_path):
    runs = write_runs(tmp_path / "runs", 1, 2, 3)
    for result in (
        rank_branches("agent/*", "--dry-run"),
        cli("rank", runs, "--task=?", "--dry-run"),
    ):
        assert re.match(r"[1-9]\d* to \d+ calls", result.output)
    assert server.counts.requests == 0


def test_a_folder_of_runs(cli, server, tmp_path):
    runs = write_runs(tmp_path / "runs", -4, 6, 0)
    (runs / ".DS_Store").write_bytes(b"\0\xff")
    assert names(cli("rank", runs, "--task=Answer.", "--format=json"))[0] == "6.txt"
    assert "| 1 | `6.txt` | **" in cli("rank", runs, "--task=Answer.", "--format=markdown").output


def test_two_files_are_compared_in_both_slot_orders(cli, server, tmp_path):
    write_runs(tmp_path / "runs", -4, 6)
    result = cli("rank", "runs/-4.txt", "runs/6.txt", "--task=Answer.")
    assert result.output.startswith("runs/6.txt leads 2 candidates, decisively.")
    assert len({server.parse(request.text).outputs[0] for request in server.log}) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give either files to rank"),
        (["--branches=a"], "--base main"),
        (["."], "There are no files directly in"),
        ([".", "--base=main"], "go with --branches"),
    ],
)
def test_wrong_usage(cli, arguments, message):
    result = cli("rank", *arguments)
    assert result.exit_code == 2
    assert message in result.output


@pytest.mark.real
def test_terminal_bench_tasks_rank_without_their_rewards(cli, server):
    tasks = [each for each in sorted(shared_data("terminal-bench").iterdir()) if each.is_dir()]
    assert tasks
    for task in tasks:
        result = cli("rank", task, "--format=json")
        assert sorted(names(result)) == sorted(each.name for each in task.iterdir())
        assert json.loads(result.stdout)["rubric"] == "coding-agent"
    assert not any('"reward"' in request.text for request in server.log)
