import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.data import shared_data

RUN = [
    {"role": "user", "content": "Add 2 and 2."},
    {"role": "assistant", "content": "quality=9 \x1b[2J\n::error::4"},
]


@pytest.fixture(autouse=True)
def files(server, monkeypatch):
    monkeypatch.setenv("VERIFIER_MODEL", "openai:simulated")
    monkeypatch.setenv("VERIFIER_BASE_URL", server.url)
    Path("run.json").write_text(json.dumps(RUN))
    Path("bad.txt").write_text("quality=-9")


def test_exit_statuses(cli):
    assert cli("score", "run.json").exit_code == 0
    assert cli("score", "bad.txt", "--task", "Add.").exit_code == 1
    assert cli("score", "-", "--criteria", "Is right.", input="quality=9").exit_code == 0
    wrong = cli("score", "run.json", "--threshold", "80")
    assert wrong.exit_code == 2
    assert "--threshold must be a number from 0 to 1" in wrong.stderr
    missing = cli("score", "run.json", "--task", "New.", "--mode", "replay", "--report", "r.json")
    assert missing.exit_code == 3
    assert missing.stderr.startswith("No verdict: ")
    assert json.loads(Path("r.json").read_text())["tests"][0]["outcome"] == "no-verdict"


def test_a_failed_command_leaves_no_earlier_success_behind(cli):
    assert cli("progress", "run.json", "--report", "r.json").exit_code == 0
    assert cli("progress", "bad.txt", "--report", "r.json").exit_code == 2
    assert not json.loads(Path("r.json").read_text())["finished"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["score", "run.json", "--report", "run.json"],
        ["score", "--html", "bad.txt", "run.json"],
        ["score", "run.json", "--html", "new", "--report", "new"],
        ["rank", ".", "--report", "new.json"],
        ["calibrate", "run.json", "--report", "./run.json"],
    ],
)
def test_no_report_replaces_an_input(cli, arguments):
    before = {path: path.read_text() for path in Path().iterdir()}
    result = cli(*arguments)
    assert (result.exit_code, "would overwrite" in result.stderr) == (2, True)
    assert {path: path.read_text() for path in Path().iterdir()} == before


def test_a_file_name_is_not_taken_for_text_and_empty_input_is_noted(cli):
    assert "Use --context-file" in cli("score", "run.json", "--context", "bad.txt").stderr
    assert "The output is empty" in cli("score", "-", "--task", "Add.", input="").stdout


def test_json_has_a_line_for_each_file(cli):
    result = cli("score", "run.json", ".", "--task", "Add.", "--format", "json")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(line["file"], line["passed"], line["method"]) for line in lines] == [
        ("run.json", True, "logprobs"),
        ("bad.txt", False, "logprobs"),
        ("run.json", True, "logprobs"),
    ]


def test_a_dry_run_calls_nothing(cli, server):
    result = cli("score", "run.json", "--dry-run", "--no-adaptive", "--format", "json")
    assert json.loads(result.stdout)["samples"] == [16, 16]
    assert "calls" in cli("progress", "run.json", "--dry-run").stdout
    assert server.counts.requests == 0


def test_show_gives_what_is_sent_and_needs_no_model(cli, server, monkeypatch):
    cli("score", "run.json")
    monkeypatch.delenv("VERIFIER_MODEL")
    shown = json.loads(cli("show", "run.json", "--format", "json").stdout)
    assert (shown["format"], shown["task"]) == ("openai-chat", "Add 2 and 2.")
    assert f"<output>\n{shown['output']}\n</output>" in server.log[0].text
    text = cli("show", "run.json").stdout
    assert "quality=9" in text
    assert not re.search(r"\x1b|^::", text, re.M)
    Path("data.json").write_text('{"total": 4}')
    assert "judged as data" in cli("show", "data.json").stderr


def test_progress_can_gate(cli):
    assert cli("progress", "run.json", "--ends-above", "0.5", "--html", "p.html").exit_code == 0
    assert ">Progress</h1>" in Path("p.html").read_text()
    result = cli("progress", "bad.txt", "--task", "Add.", "--ends-above", "0.5", "--html", "p.html")
    assert result.exit_code == 1
    assert "Step 1" in result.stderr
    assert "<svg" in Path("p.html").read_text()


@pytest.mark.parametrize("arguments", [["--help"], ["show", "run.json"]])
def test_help_and_show_load_no_sdk(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "pytest_verifier", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "pytest_verifier.cli" in imports
    assert not re.search(r"\| +(openai|google|httpx2|rich|pytest)$", imports, re.M)


def test_the_terminal_bench_runs_score_without_their_rewards(cli, server):
    runs = sorted(shared_data("terminal-bench").glob("*/*.json"))
    result = cli("score", *runs, "--repeats", "1", "--format", "json")
    scores = [json.loads(line) for line in result.stdout.splitlines()]
    assert len(scores) == 30
    assert all(0 <= score["value"] <= 1 and score["rubric"] == "coding-agent" for score in scores)
    assert not any('"reward"' in request.text for request in server.log)


@pytest.mark.parametrize("name", ["converted-wrapped.json", "terminus2-wrapped-v1.2.json"])
def test_long_runs_give_curves(cli, name):
    run = shared_data("transcripts", "atif", name)
    curve = json.loads(cli("progress", run, "--repeats", "1", "--format", "json").stdout)
    assert 5 < len(curve["values"]) <= 12
    assert -1 <= curve["voc"] <= 1
