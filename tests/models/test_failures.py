"""What is sent again and what is not, and what the user is told, through a whole Verifier."""

import asyncio
import pickle
import time
from email.utils import formatdate

import pytest

from pytest_verifier.engine import channel
from pytest_verifier.errors import ContextOverflow, ModelUnavailable, NoVerdict, TransientFailure
from tests.support import services
from tests.support.services import KEY, REASON, VALUE, ask, error, text_of, tokens, verifier_for
from tests.support.simulated_http import Response

ASKED = {"task": "What is 2 + 2?", "criteria": "Is right", "repeats": 1}
LONG = "".join(f"Line {number} of a long answer.\n" for number in range(3000))


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(channel, "FIRST_PAUSE", 0.001)


def chat(finish="stop", logprobs=None, **message):
    choice = {"finish_reason": finish, "message": message, "logprobs": {"content": logprobs}}
    usage = {"prompt_tokens": 10, "completion_tokens": 1}
    return Response(200, {"choices": [choice], "usage": usage})


def google(status, message, name, *details):
    body = {"code": status, "message": message, "status": name, "details": details}
    return Response(status, {"error": body})


def quota(identifier):
    return {"violations": [{"quotaId": identifier}]}


class Page(Response):
    def encode(self):
        head = f"HTTP/1.1 {self.status} X\r\nContent-Length: {len(self.body)}\r\n\r\n"
        return (head + self.body).encode()


@pytest.mark.parametrize(
    ("kind", "response", "overloaded"),
    [
        (services.Azure, error(429, "Rate limit reached.", code="rate_limit_exceeded"), True),
        (services.Azure, error(429, "Reduce your rate.", code="slow_down"), True),
        (services.Azure, error(503, "Try later.", code="server_is_overloaded"), True),
        (services.Service, Page(529, "Overloaded"), True),
        (services.Service, Page(503, "no healthy upstream"), False),
        (services.Service, Page(502, "<html>Bad Gateway</html>"), False),
        (services.Service, Page(200, '{"choices": [{"mess'), False),
        (services.Service, error(500, "The server had an error."), False),
        (services.Service, error(408, "Timed out."), False),
        (services.Service, None, False),
        (services.OpenRouter, error(200, "Upstream died.", code=502), False),
        (services.OpenRouter, error(200, "Upstream is rate-limited.", code=429), True),
        (services.OpenRouter, chat("error", content="<score> A </score>"), False),
        (services.DeepSeek, chat("insufficient_system_resource", content="The"), False),
        (services.Vertex, google(429, "Slow.", "RESOURCE_EXHAUSTED", quota("PerMinute")), True),
        (services.Vertex, None, False),
    ],
)
def test_a_passing_failure_is_sent_again(kind, response, overloaded):
    with kind(response, response) as service:
        with pytest.raises(TransientFailure) as caught:
            ask(service.model())
        assert len(service.received) == 1, "the SDK must not retry by itself"
        assert pickle.loads(pickle.dumps(caught.value)).overloaded == overloaded
        with verifier_for(service) as verifier:
            assert verifier.score("4", **ASKED).value == pytest.approx(VALUE)
    assert len(service.received) == 3


BILLING_CODES = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "billing_not_active",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "api_key_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
]


@pytest.mark.parametrize(
    ("kind", "response", "message"),
    [
        *((services.OpenAI, error(429, "No.", code=c), "out of credit") for c in BILLING_CODES),
        (services.OpenAI, error(429, "No.", type="insufficient_quota"), "out of credit"),
        (services.DeepSeek, error(402, "Insufficient Balance"), "out of credit.*Add credit"),
        (services.OpenRouter, error(402, "Add more."), "out of credit"),
        (services.OpenRouter, error(200, "Add more.", code=402), "out of credit"),
        (services.Vertex, google(402, "Prepay.", "PAYMENT_REQUIRED"), "out of credit"),
        (services.Vertex, google(429, "No.", "X", quota("RequestsPerDay")), "daily quota"),
        (services.Vertex, google(400, "API key not valid.", "X"), "key in GOOGLE_API_KEY"),
        (services.OpenAI, error(401, "Incorrect API key."), "key in OPENAI_API_KEY"),
        (services.Service, error(401, "Unauthorized"), "Set VERIFIER_API_KEY"),
        (services.OpenAI, error(404, "No such model.", code="model_not_found"), "retired"),
        (services.DeepSeek, error(400, "Model Not Exist"), "model's name"),
        (services.Ollama, Response(404, {"error": "model 'x' not found"}), "ollama pull"),
        (services.Service, Response(404, {"detail": "Not Found"}), "ends in /v1"),
        (services.Service, Page(200, "<!doctype html>"), "web page"),
        (services.OpenRouter, error(404, "No endpoints found that can handle it."), "sampled"),
    ],
)
def test_a_lasting_failure_stops_all_calls_at_once(kind, response, message):
    with kind(response) as service, verifier_for(service) as verifier:
        for output in ("4", "5"):
            with pytest.raises(ModelUnavailable, match=message):
                verifier.score(output, **ASKED)
    assert len(service.received) == 1


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (error(400, "The prompt was filtered.", code="content_filter"), "content filter"),
        (error(403, "Your input was flagged by moderation."), "content filter"),
        (error(400, "Invalid image."), "rejected the request.*Invalid image"),
    ],
)
def test_a_rejected_input_fails_alone(response, message):
    with services.Azure(response) as service, verifier_for(service) as verifier:
        with pytest.raises(NoVerdict, match=message):
            verifier.score("4", **ASKED)
        assert verifier.score("5", **ASKED).passed
    assert len(service.received) == 2


def candidate(reason):
    return Response(200, {"candidates": [{"finishReason": reason}]})


QUOTED = tokens("It says <score>", " A", " </score>")
WORDS = tokens("<score>", {" A": 0.4, " Good": 0.6}, " </score>")


@pytest.mark.parametrize(
    ("kind", "response", "message"),
    [
        (services.OpenAI, chat(content=None, refusal="I can't."), "refused.*I can't"),
        (services.Azure, chat("content_filter", content=None), "refused.*content_filter"),
        (services.Service, chat("length", QUOTED, content=text_of(QUOTED)), "length.*max_tokens"),
        (services.Service, chat("stop", WORDS, content=text_of(WORDS)), "only 40%"),
        (services.Vertex, Response(200, {"promptFeedback": {"blockReason": "OTHER"}}), "blocked"),
        (services.Vertex, candidate("SAFETY"), "refused.*SAFETY"),
        (services.Vertex, candidate("RECITATION"), "refused.*RECITATION"),
        (services.Vertex, candidate("PROHIBITED_CONTENT"), "refused.*PROHIBITED_CONTENT"),
        (services.Vertex, candidate("MAX_TOKENS"), "length limit"),
    ],
)
def test_an_unreadable_reply_is_asked_for_again_and_then_there_is_no_verdict(
    kind, response, message
):
    with kind(*[response] * 4, cap=20) as service, verifier_for(service) as verifier:
        with pytest.raises(NoVerdict, match=message):
            verifier.score("4", **ASKED)
        assert verifier.usage.calls == 3
        assert verifier.score("4", **ASKED).passed


def test_an_error_inside_200_that_persists_is_no_verdict_with_its_cause():
    service = services.OpenRouter(*[error(200, "Upstream died.", code=502)] * 20)
    with (
        service,
        verifier_for(service) as verifier,
        pytest.raises(NoVerdict, match=r"HTTP 200.*Upstream died"),
    ):
        verifier.score("4", **ASKED)


@pytest.mark.parametrize(
    ("response", "least", "most"),
    [
        (error(429, "Wait.", {"Retry-After": "7"}), 7, 7),
        (error(429, "Wait.", {"Retry-After": "1", "Retry-After-Ms": "250"}), 0.25, 0.25),
        (
            error(503, "Wait.", {"Retry-After": formatdate(time.time() + 9e5, usegmt=True)}),
            8e5,
            9e5,
        ),
        (error(429, "Wait.", {"Retry-After": "-3"}), 0, 0),
        (google(429, "Wait.", "X", {"retryDelay": "33s"}), 33, 33),
    ],
)
def test_the_wait_that_a_server_asks_for(response, least, most):
    with services.Service(response) as service, pytest.raises(TransientFailure) as caught:
        ask(service.model())
    assert least <= caught.value.retry_after <= most


def test_retry_after_is_honoured():
    busy = error(429, "Wait.", {"Retry-After": "0.2"})
    with services.Service(busy) as service, verifier_for(service) as verifier:
        started = time.monotonic()
        assert verifier.score("4", **ASKED).passed
    assert time.monotonic() - started >= 0.2


@pytest.mark.parametrize("kind", [services.Service, services.Vertex])
def test_a_dead_or_stalled_server_is_named(kind):
    service = kind(respond=lambda *request: asyncio.sleep(60))
    with service, pytest.raises(TransientFailure, match=r"did not reply within 0\.05 s"):
        ask(service.model(timeout=0.05))
    with verifier_for(service) as verifier, pytest.raises(NoVerdict) as caught:
        verifier.score("4", **ASKED)
    assert f"Could not reach {kind.provider}:{kind.name} at {service.url}" in str(caught.value)


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 8192 tokens. However, your messages resulted in "
        "9000 tokens.",
        "Input tokens exceed the configured limit of 8192 tokens. Your messages resulted in 9000 "
        "tokens. context_length_exceeded",
        "This model's maximum context length is 8192 tokens. However, you requested 11048 tokens "
        "(9000 in the messages, 2048 in the completion).",
        "'max_tokens' or 'max_completion_tokens' is too large: 2048. This model's maximum context "
        "length is 8192 tokens and your request has 9000 input tokens.",
        "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
        "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
        "prompt is too long: 9000 tokens > 8192 maximum",
        "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
        '{"error": {"type": "exceed_context_size_error", "n_prompt_tokens": 9000, "n_ctx": 8192}}',
    ],
)
def test_overflow_gives_the_sizes_that_the_server_states(message):
    with services.Service(error(400, message)) as service, pytest.raises(ContextOverflow) as caught:
        ask(service.model())
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.limit, copy.used, len(service.received)) == (8192, 9000, 1)


@pytest.mark.parametrize("kind", [services.Service, services.Ollama])
def test_evidence_that_overflows_is_shortened_openly(kind):
    with kind(context=4096) as service, verifier_for(service) as verifier:
        score = verifier.score(LONG, **ASKED)
    assert score.evidence[0].omitted > 0
    assert len(service.received) == 2


def test_two_stage_gives_each_service_its_own_part_and_key(tmp_path):
    with services.Anthropic() as analyst, services.Service() as scorer:
        environ = analyst.environ | {"VERIFIER_API_KEY": "scorer-key"}
        settings = {"analyst": analyst.settings["model"], "environ": environ}
        with verifier_for(scorer, **settings) as verifier:
            score = verifier.score("4", **ASKED)
    assert (score.method, score.value) == ("two-stage", pytest.approx(VALUE))
    assert f"<analysis>\n{REASON}\n</analysis>" in scorer.bodies[0]["messages"][1]["content"]
    assert KEY not in str(scorer.received)
    assert "scorer-key" not in str(analyst.received)
    stored = "".join(path.read_text() for path in tmp_path.rglob("*.json"))
    assert REASON in stored
    assert KEY not in stored


def test_two_servers_do_not_share_a_key():
    with services.Service() as analyst, services.Service() as scorer:
        settings = {"analyst": "openai:big", "analyst_base_url": analyst.url}
        with verifier_for(scorer, environ={"VERIFIER_API_KEY": KEY}, **settings) as verifier:
            verifier.score("4", **ASKED)
    assert KEY in str(scorer.received)
    assert KEY not in str(analyst.received)


def test_sampled_is_named_and_claims_no_certainty_from_equal_letters():
    with services.Anthropic() as service, verifier_for(service, method="sampled") as verifier:
        score = verifier.score("4", **ASKED | {"repeats": 4})
    assert (score.method, score.value) == ("sampled", 1)
    assert score.interval[0] < 0.99
