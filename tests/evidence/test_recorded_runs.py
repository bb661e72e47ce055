"""Files that real agents wrote, against the facts listed beside them."""

import json
import pickle

import pytest

from pytest_verifier.evidence.fitting import estimate_tokens, fit
from pytest_verifier.evidence.masking import Masker
from pytest_verifier.evidence.reading import read
from pytest_verifier.evidence.rendering import render
from tests.support.data import shared_data

FOLDER = shared_data("transcripts")
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
RUNS = sorted(shared_data("terminal-bench").glob("*/*.json"))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_gives_its_expected_facts(name):
    expected, run = EXPECTED[name], read(FOLDER / name)
    text = render(run).text
    # The action saves the stream's events, so nothing in the content tells them apart.
    assert run.format == expected["format"].replace("code-action", "code-stream")
    assert len(run.calls) == expected["tool_calls"]
    calls = [call for step in run.steps for call in step.calls]
    places = {
        "prompt": run.prompt,
        "final": run.final,
        "tool_call": "\n".join(call.arguments for call in calls),
        "tool_result": "\n".join(call.result or "" for call in calls),
    }
    for fact, place in places.items():
        if expected[fact]:
            assert expected[fact] in place, fact
            assert expected[fact] in text, fact
    if expected["prompt"] is None:
        assert run.prompt is None or run.prompt.startswith("/")
    for bookkeeping in ("toolu_", "iVBORw0KGgo", "c2lnbmF0dXJl", "2027-01-02T", "Wall time"):
        assert bookkeeping not in text
    assert pickle.loads(pickle.dumps(run)) == run
    assert Masker({}).transcript(run) == run, "nothing here is a secret"


def test_all_the_runs_are_there():
    assert (len(EXPECTED), len(RUNS)) == (52, 30)


@pytest.mark.parametrize("path", RUNS, ids=lambda path: path.stem)
def test_a_benchmark_run_fits_and_hides_its_reward(path):
    data, run = json.loads(path.read_bytes()), read(path)
    assert run.format == "atif"
    assert run.prompt == data["trajectory"]["steps"][0]["message"].strip()
    assert read({**data, "reward": 1 - data["reward"]}) == run
    case = fit(read(run.prompt), [run], room=4_000)
    [output] = case.outputs
    assert estimate_tokens(case.task.text) + estimate_tokens(output.text) <= 4_000
    assert output.text.endswith(render(run).text[-100:])


@pytest.mark.real
@pytest.mark.parametrize("path", RUNS, ids=lambda path: path.stem)
def test_a_benchmark_run_scores_through_the_command(cli, server, path):
    model = ("--model", "openai:simulated", "--base-url", server.url)
    result = cli("score", path, *model, "--repeats", 2, "--format", "json")
    assert result.exit_code in (0, 1), result.output
    assert 0 <= json.loads(result.stdout)["value"] <= 1
