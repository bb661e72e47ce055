"""action.yml and the example workflows, run by act against loopback stand-ins."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.branches import scenario
from tests.branches.repository import Repo
from tests.github.stand_in import REPOSITORY, TOKEN, GitHubStandIn
from tests.support.simulated import SimulatedServer

pytestmark = pytest.mark.real

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "workflows"
WORKFLOWS = sorted([*EXAMPLES.glob("*.yml"), *ROOT.glob(".github/workflows/*.yml")])
OURS = "OWNER/pytest-llm-verifier"
# The workflows' Python is ours, less the plugins that our other tests' packages bring.
ALREADY_INSTALLED = f"""#!/bin/sh
export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTEST_PLUGINS=pytest_verifier.plugin
[ "$2" = pip ] || exec "{sys.executable}" "$@"
"""
STAND_INS = {
    "actions/checkout": 'git clone -q --depth=1 "$ORIGIN" . && '
    '{ [ -z "$REF" ] || { git fetch -q --unshallow origin "$REF" && git checkout -q "$REF"; }; }',
    "actions/setup-python": 'echo "$SHELF/bin" >> "$GITHUB_PATH"',
    "actions/cache/save": 'cp "$WHERE" "$SHELF/cache"',
    "actions/cache/restore": '[ ! -e "$SHELF/cache" ] || cp "$SHELF/cache" "$WHERE"',
    "actions/upload-artifact": 'mkdir -p "$SHELF/kept/$NAME" && cp -r "$WHERE" "$_"',
    "actions/download-artifact": 'cp -r "$SHELF/kept" "$WHERE"',
}
SUITE = """
import pathlib, pytest

@pytest.mark.verify(criteria="Is a helpful answer.", threshold=0.5)
@pytest.mark.parametrize("question", range(12))
def test_answer(verifier, question):
    verifier.submit(f"Answer {question} " + pathlib.Path("agent.txt").read_text())
"""


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def write_stand_ins(folder):
    """Returns the folder of each repository that the workflows take actions from."""
    variables = {"WHERE": "path", "NAME": "name", "REF": "ref"}
    for name, script in STAND_INS.items():
        env = {variable: f"${{{{ inputs.{key} }}}}" for variable, key in variables.items()}
        steps = [{"shell": "bash", "env": env, "run": script}]
        inputs = {key: {"description": key, "default": ""} for key in variables.values()}
        (folder / name).mkdir(parents=True)
        action = {"name": name, "inputs": inputs, "runs": {"using": "composite", "steps": steps}}
        (folder / name / "action.yml").write_text(yaml.safe_dump(action))
    for part in ("action", "pytest_verifier", "rubrics"):
        shutil.copytree(ROOT / part, folder / OURS / part, ignore=shutil.ignore_patterns("*.pyc"))
    shutil.copy(ROOT / "action.yml", folder / OURS)
    used = (re.findall(r"uses: ([\w-]+/[\w-]+)\S*@(\w+)", each.read_text()) for each in WORKFLOWS)
    return {f"{name}@{pin}": folder / name for found in used for name, pin in found}


@pytest.fixture
def github():
    with GitHubStandIn() as server:
        yield server


@pytest.fixture
def act(tmp_path, github):
    executable = program("act")
    actions = write_stand_ins(tmp_path / "actions")
    python = tmp_path / "shelf" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(ALREADY_INSTALLED)
    python.chmod(0o755)

    def run(workflow, repo, event_name, event):
        (tmp_path / "event.json").write_text(json.dumps(event))
        variables = {
            **github.environ,
            "ORIGIN": repo.path.as_uri(),
            "SHELF": tmp_path / "shelf",
            "VERIFIER_MODEL": "openai:simulated",
            "VERIFIER_BASE_URL": model.url,
        }
        command = [
            *(executable, event_name, "-W", EXAMPLES / workflow, "-e", tmp_path / "event.json"),
            *("-P", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"),
            *("--action-offline-mode", "--no-cache-server", "--no-skip-checkout"),
            *("--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1"),
            *("--action-cache-path", tmp_path / "act", "-s", f"GITHUB_TOKEN={TOKEN}"),
            *("--github-instance", github.url.removeprefix("http://")),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *(f"--local-repository={name}={folder}" for name, folder in actions.items()),
        ]
        environ = os.environ | {"ACT_DISABLE_VERSION_CHECK": "1"}
        done = subprocess.run(
            command, cwd=repo.path, env=environ, capture_output=True, text=True, timeout=600
        )
        print(done.stdout, done.stderr)
        return done.returncode

    with SimulatedServer() as model:
        yield run


def test_the_merge_gate_fails_a_fall_against_mains_baseline(act, github, tmp_path):
    repo = Repo.create(tmp_path / "repo", {"test_agent.py": SUITE, "agent.txt": "quality=6"})
    assert act("baseline.yml", repo, "push", {}) == 0

    def pull_request(quality):
        head = repo.commit("change", {"agent.txt": f"quality={quality}"})
        repo.switch("change")
        pull = {"number": 7, "head": {"sha": head}, "base": {"ref": "main", "sha": "0"}}
        return act("merge-gate.yml", repo, "pull_request", {"pull_request": pull})

    assert pull_request(2.2) == 1
    [comment] = github.comments
    assert "## ❌ Failed" in comment["body"] and "Largest falls" in comment["body"]
    assert pull_request(6.5) == 0
    assert github.comments == [comment] and "## ✅ Passed" in comment["body"]


def test_ranking_tests_each_candidate_and_edits_its_comment(act, github, tmp_path):
    imported = tmp_path / "imported"
    trap = f"open({str(imported)!r}, 'w')\n"
    repo = scenario.create(tmp_path / "repo", **{"httpx2.py": trap})
    github.pulls = dict(enumerate(repo.heads.values(), 11))
    event = {
        "action": "labeled",
        "label": {"name": "rank"},
        "issue": {"number": 1, "title": "Wrong median", "body": scenario.TASK},
        "repository": {"default_branch": "main"},
    }
    github.closing = [(number, REPOSITORY) for number in (12, 13)]
    assert act("rank.yml", repo, "issues", event) == 0
    [comment] = github.comments
    assert "[`#12`]" in comment["body"] and "1 removed or skipped" in comment["body"]

    shutil.rmtree(tmp_path / "shelf" / "kept")
    github.closing = [(11, REPOSITORY), (12, REPOSITORY)]
    assert act("rank.yml", repo, "issues", event) == 0
    assert github.comments == [comment] and "## ✅ Merge [`#11`]" in comment["body"]
    assert not imported.exists()


def test_a_reviewed_fork_is_gated_at_that_commit(act, github, tmp_path):
    repo = Repo.create(tmp_path / "repo", {"test_agent.py": SUITE, "agent.txt": "quality=-5"})
    inputs = {"pull-request": "7", "commit": repo.commit("fork", {"agent.txt": "quality=6"})}
    assert act("forks.yml", repo, "workflow_dispatch", {"inputs": inputs}) == 0
    [comment] = github.comments
    assert comment["thread"] == 7 and "## ✅ Passed" in comment["body"]


@pytest.mark.parametrize(
    "command", [["actionlint"], ["zizmor", "--offline", ROOT / "action.yml"]], ids=lambda c: c[0]
)
def test_linters_are_clean(command):
    name, *options = command
    done = subprocess.run([program(name), *options, *WORKFLOWS], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
