"""Each provider, through its real SDK."""

import asyncio
import base64
import subprocess
import sys
from dataclasses import replace
from math import log

import pytest

from pytest_verifier.errors import ContextOverflow, InputError, ModelUnavailable
from pytest_verifier.evidence.case import Case, Passage
from pytest_verifier.evidence.transcript import Image
from pytest_verifier.models.base import ModelSpec, Question
from pytest_verifier.models.registry import create_model
from tests.support import services
from tests.support.services import REASON, VALUE, ask, error, question, run
from tests.support.simulated_http import Response

WITH_LOGPROBS = [
    services.Service,
    services.OpenAI,
    services.Azure,
    services.DeepSeek,
    services.OpenRouter,
    services.Ollama,
    services.Vertex,
]
WITHOUT_LOGPROBS = [services.Anthropic, services.Gemini]
LONG = "Another line of a long run.\n" * 1000


def ask_at_once(model, count, samples=1, asked=None):
    requests = (model.ask(asked or question(), samples) for _ in range(count))
    answers = run(model, lambda: asyncio.gather(*requests))
    assert [answer.samples[0][0].value for answer in answers] == pytest.approx([VALUE] * count)


@pytest.mark.parametrize("kind", WITH_LOGPROBS)
def test_a_pair_with_an_image_is_read_from_logprobs(kind):
    image = Image(b"image bytes", "image/png")
    case = Case(Passage("Draw it."), (Passage("Drawn.", (image,)), Passage("Not drawn.")))
    with kind() as service:
        answer = ask(service.model(), Question(case, "Is drawn"))
    ((first, second),) = answer.samples
    assert (first.value, second.value) == (pytest.approx(VALUE), 0)
    assert first.analysis == REASON
    assert answer.usage.input_tokens > 0 < answer.usage.output_tokens
    assert base64.b64encode(image.data).decode() in str(service.bodies[-1])
    assert len(service.received) == (2 if kind is services.OpenAI else 1)


@pytest.mark.parametrize("kind", WITHOUT_LOGPROBS)
def test_a_model_without_logprobs_can_be_sampled_or_analyse_but_never_falls_back(kind):
    with kind() as service:
        with pytest.raises(ModelUnavailable, match=r"analyst = \w+:.*method = sampled"):
            ask(service.model())
        model = service.model(sampled=True)
        assert ask(model).samples[0][0].distribution == {"A": 1}
        assert run(model, lambda: model.analyse(question())).text == REASON


@pytest.mark.parametrize(
    ("kind", "switch"),
    [
        (services.OpenAI, "reasoning_effort"),
        (services.DeepSeek, "thinking"),
        (services.Ollama, "think"),
    ],
)
def test_only_an_analyst_may_think(kind, switch):
    with kind() as service:
        model = service.model()
        ask(model)
        run(model, lambda: model.analyse(question()))
    assert switch in service.bodies[-2]
    assert not {switch, "logprobs"} & service.bodies[-1].keys()


def test_lone_surrogates_go_neither_out_nor_in():
    written = services.tokens("Half \ud83d\n<score>", " A", " </score>")
    with services.Service(written=lambda body: written) as service:
        answer = ask(service.model(), replace(question(note="\udc80"), criterion="Is \udc80"))
    assert answer.samples[0][0].analysis == "Half \ufffd"


def test_a_server_that_ignores_logprobs_gives_no_score():
    with services.Anthropic(key_variable=None) as service:
        model = create_model(ModelSpec("openai", "claude", f"{service.url}/v1"))
        with pytest.raises(ModelUnavailable, match=r"gave none.*two-stage.*method = sampled"):
            ask(model)


def test_limits_are_learnt_once_with_many_requests_in_flight():
    with services.OpenAI(efforts=(), explicit_caching=False) as service:
        model = service.model()
        identity = model.identity()
        ask_at_once(model, 8, asked=question(LONG[:5000]))
        sent = len(service.received)
        ask(model, question(LONG[:5000]))
    assert len(service.received) == sent + 1
    assert service.bodies[-1]["top_logprobs"] == 5
    assert model.identity() == identity


def test_openai_behind_a_gateway_is_found_out_from_its_refusals():
    with services.OpenAI(address_variable=None, key_variable=None) as service:
        ask_at_once(service.model(), 8, samples=4)
    assert service.bodies[-1]["reasoning_effort"] == "none"


def test_a_model_that_always_reasons_has_no_logprobs():
    with services.OpenAI(efforts=("low", "high")) as service:
        with pytest.raises(ModelUnavailable, match="method = sampled"):
            ask(service.model())
        assert ask(service.model(sampled=True)).samples[0][0].value == 1


@pytest.mark.parametrize(
    "message",
    [
        "Requested sample logprobs of 20, which is greater than max allowed: 5",
        "top_logprobs must be between 0 and 5",
        "For gpt-5.4-mini and llama-3-8b, top_logprobs must be in the range [0, 5].",
    ],
)
def test_the_cap_on_alternatives_is_read_from_the_message(message):
    with services.Service(error(400, message)) as service:
        ask(service.model())
    assert [body["top_logprobs"] for body in service.bodies] == [20, 5]


@pytest.mark.parametrize(
    "message",
    [
        "Invalid max_tokens value, the valid range of max_tokens is [1, 1024]",
        "max_tokens: 2048 > 1024, which is the maximum allowed for model-3-20240307",
        "maxOutputTokens is 2048, but the range is from 1 (inclusive) to 1025 (exclusive).",
    ],
)
def test_the_cap_on_a_replys_length_is_read_from_the_message(message):
    with services.Service(error(400, message)) as service:
        ask(service.model())
    assert [body["max_tokens"] for body in service.bodies] == [2048, 1024]


def test_several_samples_share_a_request():
    with services.Service() as service:
        model = service.model()
        assert [len(ask(model, samples=count).samples) for count in (3, 1)] == [3, 1]
    assert [body.get("n") for body in service.bodies] == [3, None]


@pytest.mark.parametrize(
    "traits",
    [
        {"choices": lambda body: 1},
        {"refusal": lambda body: "n" in body and error(400, "'n' : number must be at most 1")},
        {"refusal": lambda body: "n" in body and error(400, "Field 'n': Value must be <= 2")},
        {"refusal": lambda body: "n" in body and error(500, "Only one choice is allowed")},
    ],
    ids=["ignored", "refused", "too many for the slots", "refused with 500"],
)
def test_a_server_without_n_is_asked_for_one_sample_from_then_on(traits):
    with services.Service(**traits) as service:
        model = service.model()
        ask_at_once(model, 4, samples=3)
        assert model.samples_per_call == 1


def test_openai_is_told_where_the_shared_prefix_ends():
    asked = question(LONG)
    with services.OpenAI(cap=20) as service:
        for each in (asked, replace(asked, criterion="Is polite"), question()):
            ask(service.model(), each)
    first, second, short = service.bodies
    *shared, tail = first["messages"][1]["content"]
    assert shared == second["messages"][1]["content"][:-1]
    assert ["prompt_cache_breakpoint" in part for part in (*shared, tail)] == [False, True, False]
    assert first["prompt_cache_options"] == {"mode": "explicit"}
    assert first["prompt_cache_key"] == second["prompt_cache_key"] != ""
    assert first["store"] is False
    assert "prompt_cache" not in str(short)


def test_ollama_is_made_to_refuse_what_it_would_cut():
    with services.Ollama() as service, pytest.raises(ContextOverflow) as caught:
        ask(service.model(base_url=f"{service.url}/v1"), question(LONG))
    assert caught.value.limit == 4096


def test_ollamas_compatible_endpoint_gives_no_score():
    with services.Service() as service:
        reply = service.reply({"messages": "", "contents": "", "logprobs": True})
        service.script.append(Response(200, reply | {"system_fingerprint": "fp_ollama"}))
        with pytest.raises(ModelUnavailable, match="model = ollama:served-model"):
            ask(service.model())


def test_a_server_that_read_part_of_the_prompt_gives_no_score():
    with services.Service(prompt_tokens=lambda body: min(len(str(body)) // 4, 2050)) as service:
        assert ask(service.model(), question(" " * 50_000 + "few words")).samples[0][0].value
        with pytest.raises(ContextOverflow, match="read only 2050") as caught:
            ask(service.model(), question(LONG))
    assert caught.value.limit == 2050 < caught.value.used


@pytest.mark.parametrize(
    ("count", "extra_requests"),
    [(lambda body: 100, 0), (lambda body: 1000, 1), (lambda body: len(str(body)) // 100, 1)],
)
def test_a_made_up_token_count_is_not_taken_for_a_cut(count, extra_requests):
    with services.Service(prompt_tokens=count) as service:
        ask_at_once(service.model(), 3, asked=question(LONG))
    assert len(service.received) == 3 + extra_requests


def plain_reply(logprobs, **fields):
    choice = {"message": {"content": "<score> A </score>"}, "logprobs": logprobs}
    return Response(200, {"choices": [choice], **fields})


@pytest.mark.parametrize("fields", [{}, {"usage": "unknown"}, {"usage": {"prompt_tokens": None}}])
def test_the_older_shape_of_logprobs_is_read_with_any_usage(fields):
    columns = {
        "tokens": ["<score>", " A", " </score>"],
        "token_logprobs": [0, log(0.75), 0],
        "top_logprobs": [None, {" A": log(0.75), " B": log(0.25)}, {}],
    }
    with services.Service(plain_reply(columns, **fields)) as service:
        ask_at_once(service.model(), 1)
    assert len(service.received) == 1


def test_logprobs_of_no_known_shape_are_unreadable():
    with services.Service(plain_reply({"content": [None, services.token("A")]})) as service:
        [sample] = ask(service.model()).samples
    assert "not in the shape" in str(sample)


def test_a_reply_that_ran_out_of_context_is_an_overflow():
    choice = {"finish_reason": "length", "message": {"content": "The run"}}
    usage = {"prompt_tokens": 4000, "completion_tokens": 96}
    with services.Service(Response(200, {"choices": [choice], "usage": usage})) as service:
        with pytest.raises(ContextOverflow) as caught:
            ask(service.model())
        assert caught.value.limit == 4096


def test_identity_covers_what_determines_a_reading_and_no_credentials():
    spec = ModelSpec("openai", "m", "http://one.test/v1")
    changes = [{}, {"name": "n"}, {"base_url": "http://two.test/v1"}, {"base_url": None}]
    changes += [{"base_url": f"http://{host}.test/@cf/v1"} for host in ("one", "two")]
    changes += [{"sampled": True}, {"max_tokens": 99}]
    changes += [{"base_url": None, "environ": {"OPENAI_BASE_URL": "http://proxy.test/v1"}}]
    assert len({create_model(replace(spec, **each)).identity() for each in changes}) == len(changes)
    url = "http://me:secret@one.test/v1/?key=secret"
    same = replace(spec, base_url=url, timeout=5, environ={"VERIFIER_API_KEY": "secret"})
    assert create_model(same).identity() == create_model(spec).identity()


@pytest.mark.parametrize(
    ("spec", "price_list", "address"),
    [
        (("openai", "m", "https://openrouter.ai/api/v1"), "openrouter", None),
        (("openai", "m", "https://a.openai.azure.com"), "azure", "/openai/v1"),
        (("openai", "m", "https://notopenrouter.ai/v1/chat/completions"), "openai", ".ai/v1"),
        (("ollama", "m", "gpu-box"), None, "http://gpu-box:11434"),
    ],
)
def test_addresses_as_people_write_them(spec, price_list, address):
    model = create_model(ModelSpec(*spec))
    assert model.provider.price_list == price_list
    assert model.endpoint.url.endswith(address or spec[2])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (("opnai", "m"), "Did you mean 'openai'"),
        (("deepseek", ""), "deepseek:deepseek-flash"),
        (("azure", "m"), "AZURE_OPENAI_ENDPOINT"),
        (("openai", "m", "localhost:8000"), "base_url must be a URL"),
        (("openai", "m", "http://me:secret@host:port/v1"), "not 'http://host:port/v1'"),
    ],
)
def test_a_wrong_model_setting_is_explained(spec, message):
    with pytest.raises(InputError, match=message):
        create_model(ModelSpec(*spec))


def test_gemini_without_its_sdk_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.genai.errors", None)
    with services.Vertex() as service, pytest.raises(ModelUnavailable, match=r"\[gemini\]"):
        ask(service.model())


def test_a_replay_imports_no_sdk():
    script = """
import sys
from pytest_verifier.models.registry import REMOTE, ModelSpec, create_model
for provider in REMOTE:
    create_model(ModelSpec(provider, "m", "http://127.0.0.1/v1")).identity()
sys.exit(" ".join({"openai", "google.genai", "httpx2"} & set(sys.modules)) or 0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
