import asyncio
import math
import re
import statistics
import warnings
from itertools import pairwise

import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_verifier import FakeModel, InputError, NoVerdict, Progress, Verifier
from pytest_verifier.rewards import GroupReward, shaped
from pytest_verifier.scoring.progress import Fall, Stall, spread, value_order_correlation
from pytest_verifier.scoring.results import Checkpoint


def last_level(output, criterion):
    return float(re.findall(r"level=([\d.]+)", "level=0 " + output)[-1])


def curve(*values):
    return Progress.along(
        [
            Checkpoint(step=n, summary=f"did {n}", value=value, interval=(value, value))
            for n, value in enumerate(values, 1)
        ]
    )


def run_of(count, padding=""):
    messages = [{"role": "user", "content": "Fix it."}]
    for n in range(count):
        call = {"id": f"c{n}", "function": {"name": "sh", "arguments": f"mark-{n}-"}}
        messages += [
            {"role": "assistant", "content": f"level={n / count}", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{n}", "content": f"result-{n}- {padding}"},
        ]
    return messages


@pytest.mark.parametrize("padding", ["", "noise " * 500], ids=["whole", "shortened"])
def test_no_prompt_holds_a_later_step(remote, server, padding):
    progress = remote(repeats=1, context_tokens=8000).progress(run_of(40, padding), checkpoints=5)
    assert [checkpoint.step for checkpoint in progress.checkpoints] == [9, 17, 25, 33, 41]
    seen = [re.findall(r"(?:mark|result)-(\d+)-", request.text) for request in server.log]
    assert sorted(max(map(int, marks)) for marks in seen) == [7, 15, 23, 31, 39]
    if not padding:
        prompts = sorted((request.text for request in server.log), key=len)
        assert all(b.startswith(a.split("\n</output>")[0]) for a, b in pairwise(prompts))


def test_a_long_runs_prefixes_come_from_the_servers_cache(remote):
    usage = remote(repeats=1).progress(run_of(40, "noise " * 300)).usage
    assert usage.cached_tokens > 0.7 * usage.input_tokens


@pytest.mark.real
@given(st.lists(st.sampled_from([0.0, 0.25, 0.5, 1.0]) | st.floats(0, 1), min_size=1, max_size=20))
def test_voc_agrees_with_scipy(values):
    from scipy.stats import spearmanr

    with warnings.catch_warnings(action="ignore"):
        expected = spearmanr(range(len(values)), values).statistic
    voc = value_order_correlation(values)
    assert voc is None if math.isnan(expected) else voc == pytest.approx(expected, abs=1e-9)


@given(st.integers(1, 300), st.integers(1, 30))
def test_checkpoints_are_bounded_distinct_and_end_with_the_run(steps, most):
    chosen = spread(range(steps), most)
    assert (len(set(chosen)), chosen[-1]) == (min(steps, most), steps - 1)


def test_assertions_name_the_step():
    progress = curve(0.1, 0.7, 0.5, 0.3, 0.72, 0.8)
    assert (progress.largest_fall, progress.longest_stall) == (Fall(0.4, 2, 4), Stall(3, 2, 5))
    progress.assert_ends_above(0.7)
    progress.assert_never_falls(0.4)
    progress.assert_never_stalls(4)
    with pytest.raises(AssertionError, match="Step 6: did 6"):
        progress.assert_ends_above(0.9)
    with pytest.raises(AssertionError, match="from step 2 to step 4"):
        progress.assert_never_falls(0.3)
    with pytest.raises(AssertionError, match="3 steps, from step 2 to step 5"):
        progress.assert_never_stalls(3)
    assert curve(0.2, 0.97, 0.97, 0.98).longest_stall is None


def test_a_tracker_follows_text_messages_and_tool_results():
    model = FakeModel(last_level)
    tracker = Verifier(model).tracker("Fix it.")
    assert tracker.update("level=0.2") == 0.2
    call, result = run_of(1)[1:]
    tracker.update(call)
    asyncio.run(tracker.aupdate({**result, "content": "level=0.9"}))
    assert tracker.values == (0.2, 0.0, 0.9)
    assert tracker.progress.largest_fall == Fall(0.2, 1, 2)
    shown = model.questions[-1]
    assert shown.unfinished
    assert re.search(r"level=0.2.*mark-0-.*result.*level=0.9", shown.case.outputs[0].text, re.S)


def test_a_run_without_steps_is_refused():
    with pytest.raises(InputError, match="no step"):
        Verifier(FakeModel()).progress([], task="Fix it.")


def test_shaping_never_looks_ahead():
    assert shaped([0, 0, 1], [0.2, 0.4, 1.0], weight=0.5) == [0.1, 0.2, 1.5]
    progress = Verifier(FakeModel(last_level)).progress(
        [f"level={n / 10}" for n in range(1, 5)], task="t", checkpoints=2
    )
    assert shaped([0, 0, 0, 1], progress) == [0, 0.2, 0.2, 1.4]
    with pytest.raises(InputError, match="3 rewards for 4 steps"):
        shaped([0, 0, 1], progress)


def test_group_rewards_are_standardised_within_each_prompt():
    reward = GroupReward(Verifier(FakeModel(last_level)), reference_column="answer")
    chat = [[{"role": "assistant", "content": f"level={v}"}] for v in (0.9, 0.5, 0.1, 0.5, 0.5)]
    prompts = [[{"role": "user", "content": text}] for text in "ababa"]
    rewards = reward(prompts=prompts, completions=chat, answer=["4"] * 5, trainer_state=None)
    assert rewards[1] == rewards[3] == 0
    assert rewards[0] > rewards[4] > rewards[2]
    assert statistics.pstdev(rewards[::2]) == pytest.approx(0.1)
    assert sum(rewards) == pytest.approx(0)
    assert reward.__name__ == "verifier"


def test_copies_of_a_prompt_with_an_image_are_one_group():
    prompts = [
        [{"role": "user", "content": ["Name it.", PIL.Image.new("RGB", (1, 1))]}] for _ in range(2)
    ]
    reward = GroupReward(Verifier(FakeModel(last_level)))
    assert reward(prompts, ["level=0.9", "level=0.1"]) == pytest.approx([0.1, -0.1])


def test_an_outage_raises_instead_of_rewarding(remote):
    with pytest.raises(NoVerdict):
        GroupReward(remote(mode="replay"))(prompts=["p", "p"], completions=["a", "b"])
