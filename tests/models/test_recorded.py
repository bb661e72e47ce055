"""Replies that the real services gave. None of them answers a scoring prompt."""

import json
import math

import pytest

from pytest_verifier.errors import ContextOverflow, ModelUnavailable
from pytest_verifier.scoring.scale import Unreadable
from tests.support.data import shared_data
from tests.support.services import DeepSeek, OpenAI, OpenRouter, Service, Vertex, ask
from tests.support.simulated_http import Response

WIRE = shared_data("wire")


def recorded(name):
    return json.loads((WIRE / f"{name}.json").read_bytes())


def replay(kind, body, status=200):
    with kind(Response(status, body)) as service:
        return ask(service.model())


@pytest.mark.parametrize(
    ("kind", "name", "cause", "tokens"),
    [
        (OpenAI, "openai_chat", "did not end with a letter", (21, 1)),
        (OpenAI, "openai_chat_length", "length limit", (23, 1)),
        (OpenAI, "openai_chat_refusal", "can't assist with that", (49, 12)),
        (DeepSeek, "deepseek_chat", "did not end with a letter", (9, 2)),
        (DeepSeek, "deepseek_chat_thinking", "did not end with a letter", None),
        (DeepSeek, "deepseek_chat_thinking_length", "length limit", (20, 1)),
        (OpenRouter, "openrouter_chat", "did not end with a letter", (21, 2)),
        (Service, "llamacpp_chat", "length limit", None),
        (Vertex, "gemini_vertex", "did not end with a letter", None),
        (Vertex, "gemini_vertex_structure", "did not end with a letter", (6, 24)),
    ],
)
def test_a_reply_without_a_score_is_unreadable_and_still_counted(kind, name, cause, tokens):
    answer = replay(kind, recorded(name))
    (sample,) = answer.samples
    assert isinstance(sample, Unreadable)
    assert cause in str(sample)
    counted = (answer.usage.input_tokens, answer.usage.output_tokens)
    assert counted == tokens if tokens else all(counted)


@pytest.mark.parametrize(
    ("kind", "name", "status"),
    [
        (OpenAI, "openai_chat_top_absent", 200),
        (Vertex, "gemini_vertex_no_top", 200),
        (Service, "mistral_error_logprobs", 400),
    ],
)
def test_no_alternatives_means_no_verdict(kind, name, status):
    with pytest.raises(ModelUnavailable, match=r"two-stage.*method = sampled"):
        replay(kind, recorded(name), status)


def test_overflow_gives_the_sizes():
    with pytest.raises(ContextOverflow) as caught:
        replay(Service, recorded("llamacpp_error_context"), 400)
    assert (caught.value.limit, caught.value.used) == (512, 2009)


@pytest.mark.parametrize(
    ("kind", "name", "written", "other", "gap"),
    [
        (OpenAI, "openai_chat", "42", "43", 22),
        (OpenRouter, "openrouter_chat", "42", "17", 22.5),
        (
            DeepSeek,
            "deepseek_chat_thinking",
            "42",
            "<\uff5cend\u2581of\u2581thinking\uff5c>",
            13.6876,
        ),
        (Vertex, "gemini_vertex_structure", "Hello", '"', 11.7829),
    ],
)
def test_the_recorded_alternatives_are_read_once_they_spell_a_score(
    kind, name, written, other, gap
):
    text = json.dumps(recorded(name))
    text = text.replace(json.dumps(written), '"<score>A"').replace(json.dumps(other), '"<score>T"')
    ((reading,),) = replay(kind, json.loads(text)).samples
    assert math.log(reading.distribution["T"]) == pytest.approx(-gap, abs=1e-3)
