"""The embedded model itself. The first run downloads it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_verifier.engine.verifier import Verifier
from pytest_verifier.errors import ModelUnavailable, NoVerdict

pytestmark = pytest.mark.real

EXAMPLE = Path(__file__).parents[2] / "examples" / "support_bot"
POLICY = "Returns are accepted within 30 days of delivery. Items must be unused."
TRUE = "You can return unused items within 30 days."
FALSE = "You can return used items within 90 days."
CHINESE = "您可以在三十天内退货。"


@pytest.fixture(scope="module")
def local():
    with Verifier("local", mode="off") as verifier:
        yield verifier


def test_a_reading_is_an_expectation_over_yes_and_no(local):
    score = local.score(TRUE, context=POLICY, criteria="Sticks to the context")
    (criterion,) = score.criteria.values()
    # A wrong conversion gives other numbers and no error. This is a plain numpy forward pass's.
    assert score.value == pytest.approx(0.93791, abs=0.0005)
    assert criterion.distribution == pytest.approx({"A": score.value, "B": 1 - score.value})
    assert (score.granularity, score.usage.calls, score.usage.cost) == (2, 1, 0)


def test_one_made_up_sentence_fails_an_answer_and_is_named(local):
    score = local.score(f"{TRUE} We also send you a free tent.", context=POLICY)
    assert score.value < 0.3
    assert score.criteria["supported"].analysis.endswith('"We also send you a free tent."')


def test_not_possible_to_tell_counts_as_no_support(local):
    score = local.score("Maria has two sisters and likes jazz.", context="Maria walks to work.")
    assert score.value < 0.1
    assert score.criteria["supported"].coverage > 0.9


def test_it_judges_against_a_reference_and_ranks(local):
    answers = ["The capital of Australia is Sydney.", "The capital of Australia is Canberra."]
    ranking = local.rank(answers, task="What is the capital of Australia?", reference="Canberra")
    assert ranking.best == 1


def test_a_plain_question(local):
    logs = ["2 failed, 10 passed in 0.4s", "12 passed in 0.4s"]
    assert local.compare(*logs, criteria="The log shows that all tests passed.").winner == "b"


def test_a_long_output_is_shortened_openly_and_a_long_context_not_at_all(local):
    filler = " ".join(f"Shelf {number} holds lamps and rope." for number in range(1000, 1700))
    (shown,) = local.score(filler, criteria="Is about a shop").evidence
    assert shown.omitted > 0

    context = f"{filler} {POLICY} {filler}"
    true, false = (local.score(text, context=context) for text in (TRUE, FALSE))
    assert not true.evidence[0].notes
    assert true.passed
    assert false.value < 0.3


@pytest.mark.parametrize(
    ("output", "inputs"),
    [
        (CHINESE, {"context": POLICY}),
        (f"{TRUE} {FALSE} Мы также дарим вам палатку.", {"context": POLICY}),
        (TRUE, {"context": CHINESE}),
        (TRUE, {"reference": CHINESE, "task": "May I return it?"}),
        (TRUE, {"task": CHINESE, "criteria": "Follows the task"}),
    ],
    ids=["output", "one sentence", "context", "reference", "task"],
)
def test_a_script_that_it_cannot_read_gets_no_verdict(local, output, inputs):
    with pytest.raises(NoVerdict, match="Latin alphabet"):
        local.score(output, **inputs)


@pytest.mark.parametrize(
    ("config", "message"),
    [('{"model_type": "llama"}', "not of the FLAN-T5 family"), ("{", "whole FLAN-T5 checkpoint")],
)
def test_a_wrong_checkpoint_is_refused(tmp_path, config, message):
    (tmp_path / "config.json").write_text(config)
    (tmp_path / "model.safetensors").write_text("weights")
    with Verifier(f"local:{tmp_path}") as verifier, pytest.raises(ModelUnavailable, match=message):
        verifier.score(TRUE, context=POLICY)


def run_example(tmp_path, *arguments, **environ):
    folder = shutil.copytree(EXAMPLE, tmp_path / "bot", ignore=shutil.ignore_patterns(".*"))
    command = [sys.executable, "-m", "pytest", folder, "--verifier-report=run.json", *arguments]
    result = subprocess.run(command, env=os.environ | environ, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    tests = json.loads(Path("run.json").read_bytes())["tests"]
    values = sorted(score["value"] for test in tests for score in test["scores"])
    assert len(values) == 6
    assert values[0] < 0.3
    assert values[1] > 0.88
    return result


def test_the_example_passes_with_room_to_spare(tmp_path):
    run_example(tmp_path)


def test_workers_that_start_together_convert_once(tmp_path):
    assets = tmp_path / "assets"
    try:
        result = run_example(tmp_path, "-n2", HF_ASSETS_CACHE=str(assets))
        assert (result.stdout + result.stderr).count("this happens once") == 1
        assert len(list(assets.rglob("model.bin"))) == 1
    finally:
        shutil.rmtree(assets, ignore_errors=True)
