import copy
import json
import pickle
import random

import pytest

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.fitting import fit
from pytest_verifier.evidence.reading import read
from pytest_verifier.evidence.transcript import Image
from tests.evidence import samples as s
from tests.evidence.samples import CHAT, FINAL, SAMPLES, TASK, shown, text

RECORDS_NO_FAILURE = {
    *(name for name in SAMPLES if name.startswith("openai")),
    *("atif", "mini-swe-agent/tools", "swe-agent", "otel-genai", "otel-genai/indexed"),
}


def calling(*ids):
    calls = [
        {"id": id, "function": {"name": f"f{n}", "arguments": "{}"}} for n, id in enumerate(ids)
    ]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def answering(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_tells_the_same_run(name):
    before = copy.deepcopy(SAMPLES[name])
    run = read(SAMPLES[name])
    assert run.format == name.partition("/")[0]
    assert run.prompt == (None if name == "codex-exec" else TASK)
    acting, ending = run.steps[-2:]
    assert len(run.steps) == 2 + bool(run.prompt)
    assert (acting.text, ending.text, run.final) == (s.SAID, FINAL, FINAL)
    [call] = run.calls
    assert acting.calls == (call,)
    assert s.COMMAND in call.arguments
    assert call.result.count(s.OUTPUT) == 1
    assert call.failed == (name not in RECORDS_NO_FAILURE)
    assert s.HIDDEN not in repr(run)
    assert pickle.loads(pickle.dumps(run)) == run
    assert SAMPLES[name] == before


def test_the_text_of_a_run():
    assert shown(s.ANTHROPIC) == (
        f'<step n="1" role="user">\n{TASK}\n</step>\n'
        '<step n="2" role="assistant">\nI will look.\n'
        '<call tool="sh">{"command": "wc -l orders.csv"}</call>\n'
        "<call_error>orders.csv: No such file</call_error>\n</step>\n"
        '<step n="3" role="assistant">\nThe file is missing.\n</step>'
    )


@pytest.mark.parametrize(
    "source",
    [
        [{"role": "developer", "content": "No refunds."}, *CHAT],
        {"system": [text("No refunds.")], "messages": s.ANTHROPIC},
        {"instructions": "No refunds.", "input": s.RESPONSES},
        {"systemInstruction": {"parts": [{"text": "No refunds."}]}, "contents": s.GEMINI},
        {"schema_version": "1", "steps": [{"source": "system", "message": "No refunds."}]},
        [("system", "No refunds."), ("human", "Refund me.")],
    ],
)
def test_an_applications_policy_is_evidence(source):
    first = read(source).steps[0]
    assert (first.role, first.text) == ("system", "No refunds.")


@pytest.mark.parametrize(
    ("ids", "answers"),
    [
        (("a", "b"), [("b", "two"), ("a", "one")]),
        (("", ""), [("", "one"), ("", "two")]),
        (("same", "same"), [("same", "one"), ("same", "two")]),
        (("fc_1", "fc_2"), [("call_1", "one"), ("call_2", "two")]),
    ],
)
def test_results_find_their_calls_in_every_turn(ids, answers):
    turn = [calling(*ids), *(answering(*answer) for answer in answers)]
    assert [call.result for call in read(turn * 2).calls] == ["one", "two"] * 2


def test_a_call_that_was_never_answered_takes_no_later_result():
    run = read([calling("a"), calling("a"), answering("a", "late")])
    assert [call.result for call in run.calls] == [None, "late"]


def test_a_result_without_a_call_is_still_shown_as_a_tools():
    source = [CHAT[0], answering("gone", "42")]
    assert read(source).calls == ()
    assert "<call_result>42</call_result>" in shown(source)


@pytest.mark.parametrize(
    "data",
    [
        [],
        {"role": "user", "name": "Ada"},
        [{"role": "admin", "content": "x"}],
        [{"type": "function", "name": "parse", "content": "def parse(): ..."}],
        [{"type": "phone_call", "status": "missed", "id": 3}],
        [{"type": "gemini", "month": "June"}],
        [{"model": "T", "messages": [{"id": 1}]}],
        {"input": "2+2", "output": "4"},
        {"steps": [{"source": "oven", "message": "Bake."}]},
        {"candidates": [{"name": "Ada"}], "choices": ["a"], "attributes": {}},
        {"chat_history": CHAT, "output": "The answer."},
        {"reward": "a free coffee"},
        {"resolved": True, "steps": ["restart"]},
    ],
)
def test_other_json_is_judged_as_data_and_loses_nothing(data):
    transcript = read(data)
    assert (transcript.format, json.loads(transcript.final)) == ("data", data)
    assert "judged as data" in transcript.notes[0]


def test_a_tools_own_data_is_not_taken_for_blocks():
    found = [{"type": "image", "url": "a.png", "caption": "A cat"}, {"text": "x", "score": 1}]
    assert json.loads(read([calling("a"), answering("a", found)]).calls[0].result) == found


def test_an_unknown_run_format_still_hides_its_label():
    assert shown({"reward": 1, "trajectory": ["left", "up"]}) == '{"trajectory": ["left", "up"]}'


@pytest.mark.parametrize(
    "data",
    [
        [*CHAT, {"reward": 0.125}],
        {"run": {"messages": CHAT, "reward": 0.125}},
        {"conversations": [{"from": "gpt", "value": "Hi"}], "info": {"reward": 0.125}},
    ],
)
def test_a_label_is_hidden_wherever_it_stands_beside_a_run(data):
    assert "0.125" not in shown(data)
    assert "reward is not shown" in read(data).notes[1]


def test_a_reward_that_the_agent_saw_is_evidence():
    data = {"steps": [{"tool": "balance", "result": {"reward": 5}}]}
    assert json.loads(shown(data)) == data


@pytest.mark.parametrize(
    "data",
    [
        [*CHAT[:3], {"role": "assistant"}, CHAT[3]],
        [*CHAT[:3], {"type": "reasoning", "id": "r", "content": [text(s.HIDDEN)]}, CHAT[3]],
        {"messages": CHAT[:3], "choices": [{"message": CHAT[3]}]},
    ],
)
def test_sparser_spellings_tell_the_same_run(data):
    assert shown(data) == shown(CHAT)


def test_bedrocks_blocks_are_calls_and_results():
    call = {"toolUse": {"toolUseId": s.ID, "name": "sh", "input": s.ARGUMENTS}}
    result = {"toolUseId": s.ID, "content": [{"text": s.OUTPUT}], "status": "error"}
    thought = {"reasoningContent": {"reasoningText": {"text": s.HIDDEN}}}
    turns = [[{"text": TASK}], [thought, {"text": s.SAID}, call], [{"toolResult": result}], FINAL]
    roles = ["user", "assistant"] * 2
    messages = [{"role": role, "content": turn} for role, turn in zip(roles, turns, strict=True)]
    assert shown(messages) == shown(s.ANTHROPIC)


def test_geminis_streamed_chunks_are_one_reply():
    chunks = [{"content": {"parts": [{"text": piece}]}} for piece in ("Hel", "lo")]
    assert shown([{"candidates": [chunk]} for chunk in chunks]) == "Hello"


def test_opentelemetry_with_an_event_for_each_message():
    def events(*sent):
        *history, reply = sent
        named = [(f"{message['role']}.message", message) for message in history]
        return [(f"gen_ai.{n}", body) for n, body in (*named, ("choice", {"message": reply}))]

    both = events(*CHAT[:2]) + events(*CHAT)
    logs = [{"body": body, "attributes": {"event.name": name}} for name, body in both]
    attached = [{"name": n, "attributes": {"gen_ai.event.content": json.dumps(b)}} for n, b in both]
    assert shown(logs) == shown([{"attributes": {}, "events": attached}]) == shown(CHAT)


def test_an_image_that_a_tool_printed_as_base64_is_left_out():
    run = read([calling("a"), answering("a", f"shot: {s.PNG64[:12]}{'AAAB' * 100}")])
    assert run.calls[0].result == "shot: [a PNG in base64, left out]"


def test_a_state_gives_its_answer_and_names_what_is_left_out():
    run = read({"messages": CHAT, "structured_response": {"orders": 0}, "grade": "pass"})
    assert run.final == '{"orders": 0}'
    assert run.notes == ("Only the messages are judged, not: grade.",)


def test_several_runs_in_one_file_are_refused():
    with pytest.raises(InputError, match="2 runs"):
        read([SAMPLES["atif"]] * 2)


def test_unrelated_requests_are_not_passed_off_as_one_run():
    run = read([{"model": "m", "messages": [{"role": "user", "content": q}]} for q in "ab"])
    assert (run.prompt, len(run.notes)) == ("b", 1)


def test_a_lone_reply_reads_as_its_text_and_says_if_it_was_stopped():
    response = {"choices": [{"message": CHAT[3], "finish_reason": "length"}]}
    assert shown(response) == FINAL
    assert "length" in read(response).notes[0]
    assert shown({"role": "assistant", "content": None, "refusal": "No."}) == "No."
    assert 'role="user"' in shown(CHAT[:1]), "a question must not pass for the answer"


def test_server_side_tools_and_citations():
    found = [{"type": "web_search_result", "title": "Tides", "encrypted_content": s.HIDDEN}]
    blocks = [
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "tide"}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": found},
        text("High tide is at "),
        {**text("noon"), "citations": [{"encrypted_index": s.HIDDEN}]},
        text("."),
    ]
    run = read({"role": "assistant", "content": blocks})
    assert run.final == "High tide is at noon."
    assert "Tides" in run.calls[0].result
    assert s.HIDDEN not in repr(run)


def test_built_in_tools_of_responses_and_gemini():
    items = [
        {"type": "mcp_call", "id": "1", "name": "get", "arguments": "{}", "error": "denied"},
        {"type": "image_generation_call", "id": "2", "result": s.PNG64},
    ]
    denied, drawn = read(items).calls
    assert (denied.result, denied.failed, drawn.images[0].data) == ("denied", True, s.PNG)
    parts = [
        {"executableCode": {"code": "1/0"}},
        {"codeExecutionResult": {"outcome": "OUTCOME_FAILED", "output": "ZeroDivisionError"}},
    ]
    [ran] = read([{"role": "model", "parts": parts}]).calls
    assert (ran.arguments, ran.result, ran.failed) == ("1/0", "ZeroDivisionError", True)


def test_spans_without_content_say_how_to_record_it():
    with pytest.raises(InputError, match="content capture"):
        read([s.otlp_span(1, operation_name="chat")])


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{s.PNG64}"}},
        {"type": "input_image", "image_url": f"data:image/png;base64,{s.PNG64}"},
        {"type": "image", "source": {"type": "base64", "data": s.PNG64}},
        {"type": "image", "data": s.PNG64, "mimeType": "image/png"},
        {"inlineData": {"mimeType": "image/png", "data": s.PNG64}},
        {"type": "blob", "modality": "image", "content": s.PNG64},
        s.PNG,
    ],
)
def test_an_embedded_image_is_an_image_and_not_text(block):
    run = read([{"role": "user", "content": [block]}, calling("a"), answering("a", [block])])
    assert run.steps[0].images == run.calls[0].images == (Image(s.PNG, "image/png"),)
    assert (run.steps[0].text, run.calls[0].result) == ("", "")


def test_nothing_that_a_transcript_names_is_opened(tmp_path):
    path = tmp_path / "private.png"
    path.write_bytes(s.PNG)
    for place in (str(path), path.as_uri(), "https://images.invalid/a.png"):
        run = read([{"role": "user", "content": [{"type": "image_url", "image_url": place}]}])
        assert run.images == ()
        assert "not shown" in run.notes[0]
    assert read([{"role": "user", "content": ["Look.", path]}]).images[0].data == s.PNG


JUNK = [None, True, 0, -1.5, "", "x", "user", "\ud800\0", [], [[]], [None], [{}], {}, {"type": []}]


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def mutated(data, rng):
    data = json.loads(json.dumps(data))
    everywhere = list(places(data))
    for holder, key in rng.choices(everywhere, k=rng.randint(1, 3)):
        if isinstance(holder, dict) and rng.random() < 0.2:
            holder.pop(key, None)
        else:
            other, other_key = rng.choice(everywhere)
            moved = other.get(other_key) if isinstance(other, dict) else other[other_key]
            holder[key] = copy.deepcopy(rng.choice([*JUNK, moved, moved]))
    return data


@pytest.mark.parametrize("name", SAMPLES)
def test_a_mutated_sample_is_read_or_refused(name):
    rng, read_count = random.Random(name), 0
    for _ in range(40):
        try:
            run = read(mutated(SAMPLES[name], rng))
        except InputError:
            continue
        read_count += 1
        assert b"\0" not in fit(read("task"), [run], room=150).outputs[0].text.encode()
    assert read_count > 10


def test_a_langgraph_stream_is_one_run():
    asked = {"type": "human", "content": "Add.", "id": "1"}
    said = {"type": "ai", "content": "", "id": "2", "tool_calls": [{"name": "add", "id": "c"}]}
    result = {"type": "tool", "content": "4", "id": "3", "tool_call_id": "c"}
    states = [{"messages": [asked, said, result][:count]} for count in (1, 2, 3)]
    updates = [{"agent": {"messages": [said]}}, {"gate": None}, {"tools": {"messages": [result]}}]
    assert read(states).steps == read(states[-1]).steps
    assert read(updates).calls == read(states[-1]).calls != ()
    with pytest.raises(InputError, match="2 runs"):
        read([states[0], {"messages": [{**asked, "id": "9"}]}])
