import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_verifier.errors import TooLarge
from pytest_verifier.evidence.fitting import estimate_tokens, fit, shown
from pytest_verifier.evidence.markup import IMAGE_MARK, TASK_MARK
from pytest_verifier.evidence.reading import read
from pytest_verifier.evidence.rendering import render
from pytest_verifier.evidence.transcript import Image, Step, ToolCall, Transcript
from tests.evidence.samples import CHAT, PNG, TASK

ASKED = read("Fix the build.")
SHOT = Image(PNG, "image/png")


def words(count, label="word"):
    return f"{label}-start " + "some words\n" * (count // 2) + f"{label}-end"


def run_of(*results, failed=(), said="Trying."):
    calls = (ToolCall("sh", f"cmd{n}", text, n in failed) for n, text in enumerate(results))
    working = (Step("assistant", said, (call,)) for call in calls)
    return Transcript("run", (Step("user", "Do it."), *working, Step("assistant", "All done.")))


def fitted(output, room, **options):
    return fit(ASKED, [output], room=room, **options).outputs[0]


def test_what_fits_is_unchanged():
    case = fit(ASKED, [read("a <b> c\n")], context=read("Docs."), reference=read(4), room=100)
    texts = [passage.text for passage in (case.task, *case.outputs, case.context, case.reference)]
    assert texts == ["Fix the build.", "a <b> c\n", "Docs.", "4"]


def test_the_task_is_not_paid_for_twice_and_another_message_is_not_lost():
    run = read(CHAT)
    same = fit(read(TASK + "\n"), [run], room=500).outputs[0]
    assert (TASK in same.text, TASK_MARK in same.text, same.omitted) == (False, True, 0)
    assert TASK in fitted(run, 500).text
    assert fit(read(TASK), [read(TASK)], room=500).outputs[0].text == TASK


def test_the_first_steps_are_a_prefix_of_the_text():
    run = run_of("a", "b")
    texts = [fitted(run.prefix(n), 500).text for n in range(1, 5)]
    assert all(texts[n + 1].startswith(texts[n] + "\n<step") for n in range(3))


def test_the_middles_of_long_outputs_go_first():
    said, error = words(200, "said"), words(300, "error")
    run = run_of(words(9_000, "long"), error, "short", "last", failed=[1], said=said)
    output = fitted(run, 4_000)
    assert output.text.count(said) == 4
    for kept in ("long-start", "long-end", error, "short", "All done."):
        assert kept in output.text
    assert output.text.count(f'<cut characters="{output.omitted}"/>') == 1
    assert estimate_tokens(output.text) > 3_600, "the room is used"


def test_an_error_in_the_middle_of_an_output_is_kept():
    log = f"{words(5_000)}\nValueError: no such port\n{words(5_000)}"
    assert "\nValueError: no such port\n" in fitted(run_of(log, "ok"), 800).text


@pytest.mark.parametrize("room", [400, 3_000])
def test_a_long_run_keeps_its_start_its_errors_and_its_ending(room):
    results = [words(100)] * 1_000
    results[500], results[-1] = "It broke.", "3 passed"
    text = fitted(run_of(*results, failed=[500]), room).text
    for kept in ("Do it.", "<call_error>It broke.", "3 passed", "All done."):
        assert kept in text


def test_one_step_with_very_many_calls_fits():
    step = Step("assistant", calls=tuple(ToolCall("f", str(n), "ok") for n in range(3_000)))
    assert ">2999<" in fitted(Transcript("run", (step,)), 400).text


def test_both_sides_of_a_pair_get_equal_room():
    outputs = [read(words(3_000)), read(words(30_000)), read("Short.")]
    a, b, c = fit(ASKED, outputs, room=1_000, per_prompt=2).outputs
    assert abs(len(a.text) - len(b.text)) < 40
    assert 450 < estimate_tokens(a.text) <= 500
    assert c.text == "Short."


def test_context_gets_the_room_that_the_output_leaves():
    case = fit(ASKED, [read("Short.")], context=read(words(9_000)), room=1_000)
    assert case.context.omitted > 0 == case.outputs[0].omitted
    assert estimate_tokens(case.context.text) > 900


def test_the_task_is_never_shortened():
    with pytest.raises(TooLarge, match="task") as caught:
        fit(read(words(2_000)), [read("a")], room=400)
    assert caught.value.output is None


def test_a_diff_is_never_cut():
    forms = words(2_000), words(400, "less"), words(100, "least")
    diff = Transcript("diff", (Step("assistant", forms[0], shorter=forms[1:]),))
    for room, form in zip((9_000, 1_000, 300), forms, strict=True):
        output = fitted(diff, room)
        assert output.text.startswith(form)
        assert output.omitted == len(forms[0]) - len(form)
    assert forms[2] in fitted(diff, 320, context=read(words(9_000))).text
    with pytest.raises(TooLarge) as caught:
        fit(ASKED, [read("a"), diff], room=60)
    assert caught.value.output == 1


def test_images_are_marked_where_they_belong():
    other = Image(PNG + b"2", "image/png")
    call = ToolCall("look", "", "", images=(other,))
    run = Transcript(
        "run", (Step("user", IMAGE_MARK, images=(SHOT,)), Step("assistant", "", (call,)))
    )
    before, first, between, second, after = fitted(run, 9_000).parts()
    assert (first, second, after) == (SHOT, other, "\n</step>")
    assert before.endswith(f"&lt;attached_image/>\n{IMAGE_MARK}")
    assert 'tool="look"' in between

    text_only = fitted(run, 9_000, takes_images=False)
    assert text_only.images == (SHOT,)
    assert '<cut images="1"/>' in text_only.text
    assert shown(run, text_only).notes == ("The model was not shown 1 of the run's images.",)


def test_the_account_of_what_was_shown():
    run = run_of(words(90_000))
    output = fitted(run, 5_000)
    account = shown(run, output)
    assert (account.characters, account.omitted) == (len(output.text), output.omitted)
    assert f"{output.omitted:,} characters were cut" in account.notes[0]
    assert len(account.excerpt) <= 4_000
    assert account.excerpt.endswith("All done.\n</step>")


# The counts are those of SmolLM2's tokenizer.
@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Your order left our depot this morning and should arrive on Friday.", 13),
        ("def mean(xs):\n    return sum(xs) / max(1, len(xs))\n", 21),
        ("3f2a9c1e7b5d2486f0a1c47e90bd3156a8e2f7c0", 39),
        ("1204.55 87.1 99310 0.0042 17", 28),
        ("请修复这个错误然后再运行全部测试。", 32),
        ("Исправьте ошибку и запустите тесты.", 28),
    ],
)
def test_the_estimate_is_near_a_real_count(text, tokens):
    assert 0.75 < estimate_tokens(text) / tokens < 1.5


TEXTS = st.builds(
    lambda unit, times: unit * times,
    st.sampled_from(["word ", "0f3a", "世界", " ", "Error: x\n"]),
    st.sampled_from([0, 1, 30, 2_000]),
)
CALLS = st.builds(ToolCall, st.just("f"), TEXTS, st.none() | TEXTS, st.booleans())
STEPS = st.builds(
    Step, st.sampled_from(["user", "assistant"]), TEXTS, st.lists(CALLS, max_size=2).map(tuple)
)
RUNS = st.lists(STEPS, min_size=1, max_size=8).map(lambda steps: Transcript("run", tuple(steps)))


@given(RUNS, TEXTS, st.integers(400, 3_000), st.integers(1, 2))
def test_any_run_fits_and_every_cut_is_counted(run, context, room, per_prompt):
    room *= per_prompt
    case = fit(ASKED, [run], context=read(context), room=room, per_prompt=per_prompt)
    [output] = case.outputs
    passages = [case.task, case.context, *[output] * per_prompt]
    assert sum(estimate_tokens(passage.text) for passage in passages) <= room
    assert sum(map(int, re.findall(r'<cut characters="(\d+)"', output.text))) == output.omitted
    assert output.omitted or "<cut" in output.text or output == render(run)
    assert output.text.count("<step") == output.text.count("</step>")
