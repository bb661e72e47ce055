import asyncio
import io
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import PIL.Image
import pytest

import pytest_verifier
from pytest_verifier import FakeModel, InputError, NoVerdict, Verifier

SCORES = {"good": 0.9, "fair": 0.7, "": 0.2}


@pytest.fixture
def fake():
    return FakeModel(SCORES)


@pytest.fixture
def verifier(fake):
    return Verifier(fake, criteria="Is right.")


def png(color):
    data = io.BytesIO()
    PIL.Image.new("RGB", (2, 2), color).save(data, "PNG")
    return data.getvalue()


def test_every_public_name_loads():
    assert all(getattr(pytest_verifier, name) for name in pytest_verifier.__all__)


def test_a_score_compares_like_its_value_and_its_truth_is_passed(verifier):
    good, fair = verifier.score("good"), verifier.score("fair")
    assert good > fair > 0.5
    assert good
    assert not fair
    assert verifier.score("fair", threshold=0.7)
    assert pickle.loads(pickle.dumps(good)).criteria == good.criteria
    with pytest.raises(AssertionError, match="below the threshold"):
        verifier.check("fair")


def test_calls_work_from_threads_and_inside_an_event_loop(verifier):
    async def main():
        awaited = await asyncio.gather(verifier.ascore("good"), verifier.acheck("good"))
        ranking = await verifier.arank({"x": "bad", "y": "good"})
        comparison = await verifier.acompare("good", "bad")
        return [*awaited, verifier.score("good")], ranking.best, comparison.winner

    assert asyncio.run(main()) == ([0.9] * 3, "y", "a")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(verifier.score, ["good", "fair"] * 4)) == [0.9, 0.7] * 4


def test_threads_that_start_together_share_one_event_loop(monkeypatch):
    from pytest_verifier.engine import thread

    together, new_loop = threading.Barrier(4), asyncio.new_event_loop
    monkeypatch.setattr(thread, "_loops", {})
    monkeypatch.setattr(asyncio, "new_event_loop", lambda: (together.wait(), new_loop())[1])
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: thread._loop(), range(4)))) == 1


def test_a_string_is_text_and_a_path_is_a_file(verifier, fake):
    Path("answer.txt").write_text("good")
    assert verifier.score("answer.txt") == 0.2
    assert verifier.score(Path("answer.txt")) == 0.9
    verifier.score("x", context=["First document.", Path("answer.txt")])
    assert fake.questions[-1].case.context.text == "First document.\n\ngood"


def test_a_handed_over_run_gives_its_own_task(verifier):
    run = [{"role": "user", "content": "Name a colour."}, {"role": "assistant", "content": "good"}]
    assert verifier.score(run).task == "Name a colour."


@pytest.mark.parametrize(
    ("inputs", "rubric"),
    [({"reference": "4"}, "correct"), ({"context": "x"}, "grounded"), ({}, "instructions")],
)
def test_without_criteria_the_inputs_choose_the_rubric(fake, inputs, rubric):
    assert Verifier(fake).score("good", task="Add.", **inputs).rubric == rubric


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criteria": "grounded"}, "Pass context="),
        ({"criteria": "correct", "reference": " "}, "Pass reference="),
        ({"criteria": []}, "at least one criterion"),
        ({"criteria": ""}, "sentence"),
        ({"treshold": 1}, "Did you mean 'threshold'"),
        ({"threshold": float("nan")}, "from 0 to 1"),
        ({"granularity": 21}, "from 2 to 20"),
        ({"max_cost": 1}, "whole run"),
        ({"model": "openai:x  # checked"}, "nothing after it"),
        ({"criteria": "~nobody-here/r.yaml"}, "no rubric file"),
        ({"model": 7}, "provider:name"),
        ({"analyst": "openai:x", "method": "sampled"}, "Remove one"),
    ],
)
def test_wrong_arguments_are_refused_before_any_call(verifier, fake, options, message):
    with pytest.raises(InputError, match=message):
        verifier.score("good", **options)
    assert not fake.questions


def test_the_model_is_never_guessed(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-of-the-app-under-test")
    with pytest.raises(InputError, match="verifier_model = "):
        Verifier().score("good", criteria="Is right.")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "\ufeff[pytest]\r\nverifier_threshold = 0.3\r\n"),
        ("pytest.toml", "[pytest]\nverifier_threshold = 0.3"),
        ("pyproject.toml", "[tool.pytest]\nverifier_threshold = 0.3"),
        ("pyproject.toml", "[tool.pytest.ini_options]\nverifier_threshold = '0.3'"),
        ("setup.cfg", "[tool:pytest]\nverifier_threshold: 0.3"),
    ],
)
def test_settings_come_from_the_nearest_pytest_configuration(name, text, monkeypatch):
    Path(name).write_bytes(text.encode())
    Path("below").mkdir()
    monkeypatch.chdir("below")
    assert Verifier().settings.threshold == 0.3
    monkeypatch.setenv("VERIFIER_THRESHOLD", "0.4")
    assert Verifier().settings.threshold == 0.4
    assert Verifier(threshold=0.5).settings.threshold == 0.5


def test_secrets_are_masked_in_all_that_is_sent_stored_and_returned(remote, server, monkeypatch):
    secret = "hunter2-very-long-9f8e7d"
    monkeypatch.setenv("DATABASE_PASSWORD", secret)
    inputs = dict.fromkeys(["task", "context", "reference", "name"], f"use {secret}")
    score = remote().score(secret, criteria=f"Does not show {secret}.", **inputs)
    stored = "".join(path.read_text() for path in Path().rglob("*.json"))
    assert stored
    assert secret not in server.log[0].text + stored + repr(vars(score))


def test_identical_candidates_are_judged_once_and_tie(verifier, fake):
    ranking = verifier.rank({"a": "fair", "b": "good", "c": "good"})
    assert [(s.name, s.place, s.same_as) for s in ranking.ranking] == [
        ("b", 1, None),
        ("c", 1, "b"),
        ("a", 3, None),
    ]
    assert all(len(set(question.case.outputs)) == 2 for question in fake.questions)
    assert verifier.compare("good", "good").winner is None
    assert not verifier.rank(["good", "good"]).decisive
    assert verifier.rank([]).best is None
    assert verifier.rank(["bad"]).scores == {0: 0.2}


def test_a_comparison_without_a_verdict_is_no_tie():
    def judge(output, criterion):
        if output == "c":
            raise NoVerdict("down")
        return 0.5

    with pytest.raises(NoVerdict, match="down"):
        Verifier(FakeModel(judge)).rank(["a", "b", "c"], task="Pick.")


def test_a_model_that_raises_gives_no_verdict():
    with pytest.raises(NoVerdict, match="ZeroDivisionError"):
        Verifier(FakeModel(lambda *_: 1 / 0)).score("a", task="Pick.")


def test_images_go_with_the_task_or_with_each_candidate(verifier, fake):
    red, blue, green = png("red"), png("blue"), png("green")
    verifier.rank({"a": "x", "b": "x"}, images=green, output_images={"a": [red], "b": blue})
    case = fake.questions[0].case
    assert case.task.images[0].data == green
    assert {output.images[0].data for output in case.outputs} == {red, blue}
    fake.takes_images = False
    with pytest.raises(InputError, match="takes no images"):
        verifier.score("x", images=[red])


def test_an_ungated_score_repeats_until_precise_and_a_gated_one_until_settled(remote):
    verifier = remote(criteria="Is right.", mode="off")
    precise = verifier.score("quality=-1")
    settled = verifier.score("quality=-1", threshold=0.99)
    assert settled.usage.samples < precise.usage.samples
    assert verifier.score("quality=9", adaptive=False).usage.samples == 8


def test_an_estimate_bounds_the_real_calls_and_makes_none(remote, server):
    verifier = remote(criteria="coding-agent")
    candidates = [f"quality={n / 3}" for n in range(5)]
    estimates = [
        verifier.estimate_score("quality=1.4", task="t"),
        verifier.estimate_rank(candidates, task="t"),
    ]
    assert server.counts.requests == 0
    results = [verifier.score("quality=1.4", task="t"), verifier.rank(candidates, task="t")]
    for estimate, result in zip(estimates, results, strict=True):
        assert estimate.calls[0] <= result.usage.calls <= estimate.calls[1]
        assert estimate.samples[0] <= result.usage.samples <= estimate.samples[1]
    priced = Verifier("openai:gpt-6-luna").estimate_score("x", task="t")
    assert 0 < priced.cost[0] < priced.cost[1] < 0.1
