import json
import os
import re
from base64 import b64encode
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from pytest_verifier import FakeModel, Verifier
from pytest_verifier.github.action import main
from pytest_verifier.reports.record import RunRecord, TestRecord
from pytest_verifier.reports.storage import write_record
from pytest_verifier.scoring.baseline import BaselineChange
from tests.branches import scenario
from tests.branches.repository import Repo
from tests.github.stand_in import REPOSITORY, TOKEN, GitHubStandIn
from tests.reports.records import everything
from tests.support.simulated import SimulatedServer

ACTION = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_text(encoding="utf-8"))
MERGE, HEAD = "a" * 40, "b" * 40
PULL_REQUEST = {"pull_request": {"number": 7, "head": {"sha": HEAD}, "base": {"ref": "main"}}}
ISSUE = {
    "issue": {"number": 1, "title": "Wrong median", "body": scenario.TASK},
    "repository": {"default_branch": "main"},
}


class Step(NamedTuple):
    status: int
    outputs: dict[str, str]
    summary: str
    log: str


@pytest.fixture
def github():
    with GitHubStandIn() as server:
        yield server


@pytest.fixture
def step(github, tmp_path, capsys):
    """Runs the Action with just the variables that action.yml and the runner set."""

    def run(event, **inputs):
        given = {name.replace("_", "-"): str(value) for name, value in inputs.items()}
        assert given.keys() <= ACTION["inputs"].keys()
        defaults = {name: each.get("default", "") for name, each in ACTION["inputs"].items()}
        files = {"EVENT_PATH": json.dumps(event), "OUTPUT": "", "STEP_SUMMARY": ""}
        for name, content in files.items():
            (tmp_path / name).write_text(content)
        environ = {
            **os.environ,
            **github.environ,
            **{f"GITHUB_{name}": str(tmp_path / name) for name in files},
            **{f"INPUT_{name.upper()}": "misleading" for name in defaults},
            "GITHUB_SHA": MERGE,
            "RUNNER_TEMP": str(tmp_path),
            "ACTION_INPUTS": json.dumps(defaults | given),
            "ACTION_TOKEN": TOKEN,
        }
        status = main(environ)
        written = re.findall(r"(.+)<<(\w+)\n(.*)\n\2\n", (tmp_path / "OUTPUT").read_text())
        outputs = {name: value for name, _, value in written}
        assert outputs.keys() <= ACTION["outputs"].keys()
        summary = (tmp_path / "STEP_SUMMARY").read_text(encoding="utf-8")
        return Step(status, outputs, summary, capsys.readouterr().out)

    return run


@pytest.fixture(scope="module")
def passing():
    with Verifier(FakeModel(0.9), mode="off") as verifier:
        score = verifier.score("Hello", criteria="Is polite.", gate=True)
    test = TestRecord(id="test_a.py::test_a", outcome="passed", scores=(score,))
    return RunRecord(commit=MERGE, exit_status=0, tests=(test,))


def gate(step, *records, **inputs):
    for number, record in enumerate(records):
        write_record(record, f"records/{number}/record.json")
    return step(PULL_REQUEST, command="gate", **{"records": "records", **inputs})


@pytest.mark.parametrize("commit", [MERGE, HEAD])
def test_the_gate_merges_shards_into_one_comment(step, github, passing, commit):
    shards = [replace(passing, commit=commit)] * 2
    gate(step, *shards, expected_records=3)
    result = gate(step, *shards, expected_records=2)
    assert (result.status, result.outputs["passed"]) == (0, "true")
    [comment] = github.comments
    assert comment["thread"] == 7 and comment["body"].endswith(result.summary)
    assert result.summary.startswith("## ✅ Passed: 2 ")


FELL = BaselineChange(
    status="compared", failed=True, reason="Scores fell.", tolerance=0.02, paired=9
)


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"commit": "c" * 40}, 1, "The record is of commit cccc"),
        ({"commit": None}, 1, "The record is of commit unknown"),
        ({"finished": False, "exit_status": None}, 3, "did not finish"),
        ({"exit_status": None}, 1, "how the run ended"),
        ({"exit_status": 2}, 1, "exit status 2"),
        ({"tests": ()}, 1, "No output was scored"),
        ({"tests": (TestRecord(id="t", outcome="no-verdict", message="No key"),)}, 3, "No key"),
        ({"baseline": FELL}, 1, "Scores fell"),
    ],
)
def test_the_gate_fails_and_says_why(step, passing, change, status, words):
    result = gate(step, replace(passing, **change))
    assert (result.status, result.outputs["passed"]) == (status, "false")
    assert words in result.summary and re.search(f"^::error.*{words}", result.log, re.MULTILINE)
    assert "Passed" not in result.summary


def test_shards_are_compared_with_a_baseline_together(step, passing):
    def shard(value, names):
        [test] = passing.tests
        scores = (replace(test.scores[0], value=value, interval=(value, value)),)
        return replace(passing, tests=tuple(replace(test, id=id, scores=scores) for id in names))

    write_record(shard(0.95, "abcdefgh"), "main.json")
    shards = shard(0.85, "abcd"), shard(0.84, "efgh")
    result = gate(step, *shards, baseline="main.json")
    assert (result.status, "8 tests" in result.summary) == (1, True)
    assert gate(step, *shards, baseline="main.json", tolerance=0.2).status == 0


def test_missing_doubled_and_damaged_records_fail_the_gate(step, passing):
    assert "Found 0 of 1 expected" in gate(step).summary
    doubled = gate(step, passing, records="records\nrecords/*/*.json", expected_records=2)
    assert (doubled.status, "Found 1 of 2 expected" in doubled.summary) == (1, True)
    Path("records/cut.json").write_text("{")
    assert gate(step, passing).status == 1


def test_every_report_of_a_gate_that_lacks_a_shard_says_so(step, cli, passing):
    result = gate(step, passing, expected_records=2, html="r.html", junit="r.xml")
    for name in ("r.html", "r.xml"):
        assert "Found 1 of 2 expected" in Path(name).read_text("utf-8")
    assert cli("report", result.outputs["report"], "records/0/record.json").exit_code == 1


def test_a_baseline_among_the_records_is_no_shard(step, passing):
    write_record(replace(passing, commit="c" * 40), "records/main.json")
    assert gate(step, passing, baseline="records/main.json").status == 0


def test_a_suite_that_only_compares_passes(step, passing):
    [compares] = [test for test in everything().tests if test.comparisons]
    test = replace(compares, outcome="passed", scores=())
    assert gate(step, replace(passing, tests=(test,))).status == 0


def test_a_step_that_fails_after_the_verdict_does_not_say_that_it_passed(step, passing):
    result = gate(step, passing, junit="records")
    assert (result.status, result.outputs["passed"]) == (2, "false")


def test_annotations_point_at_the_test_and_carry_no_command(step, passing):
    message = "100% wrong\r\n::stop-commands::x\n##[error]y"
    failed = TestRecord(id="t.py::t[a,b]", outcome="failed", path="t.py", line=4, message=message)
    result = gate(step, replace(passing, tests=(*passing.tests, failed), exit_status=1))
    [annotation] = [line for line in result.log.splitlines() if line.startswith("::")]
    assert annotation.startswith(
        "::error file=t.py,line=4,title=t.py%3A%3At[a%2Cb]::100%25 wrong%0A"
    )
    assert "##[" not in annotation


def test_a_read_only_token_falls_back_to_the_summary(step, github, passing):
    github.read_only = True
    result = gate(step, passing)
    assert (result.status, github.comments) == (0, [])
    assert (
        "Passed" in result.summary and "::warning::The result is in the job summary" in result.log
    )


def test_where_the_comment_goes(step, github, passing):
    for inputs in ({"comment_on": "none"}, {"comment_on": "#9"}, {}, {"comment_id": "py 3.13"}):
        gate(step, passing, **inputs)
    assert [comment["thread"] for comment in github.comments] == [9, 7, 7]


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"command": "gates"}, "Did you mean 'gate'?"),
        ({"command": "gate"}, "The input records is empty"),
        ({"command": "gate", "comment_id": "-->"}, "The input comment-id"),
        ({"command": "gate", "comment_on": "main"}, "The input comment-on"),
        ({"command": "rank", "require_pass": "maybe"}, "must be true or false"),
    ],
)
def test_wrong_inputs(step, inputs, words):
    result = step(PULL_REQUEST, **inputs)
    assert result.status == 2 and words in result.log and words in result.summary


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """Two of the candidates are forks' pull requests, which no branch leads to."""
    repo = scenario.create(tmp_path_factory.mktemp("origin"))
    for number, name in ((11, "agent/ada"), (12, "agent/bo")):
        repo.git("update-ref", f"refs/pull/{number}/head", repo.heads[name])
        repo.git("branch", "-D", name)
    return repo


@pytest.fixture
def model(origin, github, tmp_path, monkeypatch):
    github.pulls = {11: origin.heads["agent/ada"], 12: origin.heads["agent/bo"]}
    monkeypatch.chdir(origin.clone(tmp_path / "checkout", "--depth=1").path)
    with SimulatedServer() as server:
        monkeypatch.setenv("VERIFIER_MODEL", "openai:simulated")
        monkeypatch.setenv("VERIFIER_BASE_URL", server.url)
        yield server


def test_ranks_the_pull_requests_that_close_an_issue(step, github, model, origin):
    github.closing = [(11, REPOSITORY), (12, REPOSITORY)]
    result = step(ISSUE, command="rank", require_pass=True)
    assert result.status == 0
    assert [result.outputs[name] for name in ("winner", "winner-commit", "decisive", "passed")] == [
        *("#11", origin.heads["agent/ada"], "true", "true")
    ]
    assert [each["name"] for each in json.loads(result.outputs["json"])["ranking"]] == [
        "#11",
        "#12",
    ]
    assert f"## ✅ Merge [`#11`]({github.url}/{REPOSITORY}/pull/11)" in github.comments[0]["body"]
    assert f"Wrong median\n\n{scenario.TASK}" in model.log[0].text


def test_a_poor_field_fails_only_on_request_and_an_outage_replaces_the_advice(step, github, model):
    github.issues[1] = ISSUE["issue"]
    inputs = {"command": "rank", "candidates": "agent/d*", "issue": 1, "base": "main"}
    assert step({}, **inputs, require_pass="false").status == 0
    assert step({}, **inputs, require_pass="true").status == 1
    assert f"/{REPOSITORY}/tree/agent/di)" in github.comments[0]["body"]
    model.logprobs = False
    result = step({}, **inputs, task="Another task")
    assert (result.status, "winner" in result.outputs) == (3, False)
    [comment] = github.comments
    assert "No verdict" in comment["body"] and "agent/di" not in comment["body"]


def test_a_comment_on_a_pull_request_ranks_it_against_its_own_base(step, github, model):
    thread = {**ISSUE["issue"], "number": 11, "pull_request": {}}
    result = step({"issue": thread, "repository": {"default_branch": "trunk"}}, command="rank")
    assert (result.outputs["winner"], json.loads(result.outputs["json"])["base"]) == ("#11", "main")


def test_lists_the_commits_to_test(step, github, model, origin):
    result = step(ISSUE, command="candidates", candidates="agent/c*, 12\n#11 gone/*")
    heads = [origin.heads[f"agent/{name}"] for name in ("cy", "bo", "ada")]
    assert json.loads(result.outputs["commits"]) == [result.outputs["base"], *heads]
    assert "::warning::No branch matches 'gone/*'" in result.log
    assert github.comments == []


def test_git_sends_our_token_in_place_of_one_that_the_checkout_kept(step, github, model):
    checkout = Repo(Path.cwd())
    checkout.git("remote", "set-url", "origin", f"{github.url}/{REPOSITORY}")
    checkout.git("config", f"http.{github.url}/.extraheader", "AUTHORIZATION: basic kept")
    result = step(ISSUE, command="candidates", candidates="agent/*")
    credentials = b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    assert github.requests[0][2] == [f"basic {credentials}"]
    assert "git ls-remote failed" in result.log and credentials not in result.log
