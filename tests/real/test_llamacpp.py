"""Our SDK path against a real llama.cpp server. Its model's judgement is not tested."""

import json
import math

import pytest

from pytest_verifier.engine.verifier import Verifier
from pytest_verifier.errors import NoVerdict
from pytest_verifier.models.base import ModelSpec
from pytest_verifier.models.chat import ChatModel
from pytest_verifier.models.endpoint import Endpoint
from pytest_verifier.scoring.scale import ALPHABET
from tests.support.llamacpp import MODEL, llama_server

pytestmark = pytest.mark.real

SLOTS = 2
CONTEXT = 1536
# The model is too small to follow a reply format, so a grammar holds it to one. Logprobs ignore
# grammars: it is the quoted tags that lead the model itself to expect a letter in the last.
SCORE = 'root ::= "<score> A </score>\\n<score> B </score>\\n<score> " [A-T] " </score>"'
NO_SCORE = 'root ::= "A fine reply."'


class Constrained(ChatModel):
    """The real client, with a grammar added to each request and each exchange kept."""

    def __init__(self, url, grammar):
        spec = ModelSpec("openai", MODEL, url, max_tokens=48, timeout=300)
        super().__init__(spec, Endpoint(spec))
        self.grammar = grammar
        self.exchanges = []

    async def send(self, prompt, parameters):
        response = await super().send(prompt, {**parameters, "grammar": self.grammar})
        self.exchanges.append((parameters, response.status, json.loads(response.body)))
        return response


@pytest.fixture(scope="module")
def url():
    with llama_server(CONTEXT, SLOTS) as address:
        yield address


def score(model, output="Hello, and welcome.", repeats=1, **settings):
    with Verifier(model, mode="off", repeats=repeats, adaptive=False, **settings) as verifier:
        return verifier.score(output, task="Greet the guest.", criteria="Is polite")


def test_the_score_is_the_expectation_over_the_servers_logprobs(url):
    model = Constrained(url, SCORE)
    result = score(model)
    *_, body = model.exchanges[-1]
    tokens = body["choices"][0]["logprobs"]["content"]
    *_, at_score = (each for each in tokens if each["token"].strip() in set(ALPHABET))
    letters = [
        (1 - ALPHABET.index(each["token"].strip().upper()) / 19, math.exp(each["logprob"]))
        for each in at_score["top_logprobs"]
        if each["token"].strip().upper() in set(ALPHABET)
    ]
    assert len(at_score["top_logprobs"]) == 20
    assert len(letters) > 2
    expected = sum(value * share for value, share in letters) / sum(share for _, share in letters)
    assert (result.value, result.method) == (pytest.approx(expected), "logprobs")
    assert result.usage.input_tokens >= body["usage"]["prompt_tokens"] > 0


def test_repeats_share_a_request(url):
    model = Constrained(url, SCORE)
    result = score(model, repeats=SLOTS)
    assert len(result.criteria["Is polite"].readings) == SLOTS
    assert (result.usage.calls, result.usage.samples) == (1, SLOTS)


def test_more_repeats_than_slots_are_asked_for_apart(url):
    model = Constrained(url, SCORE)
    result = score(model, repeats=SLOTS + 1)
    parameters, status, _ = model.exchanges[0]
    assert (parameters["n"], status) == (SLOTS + 1, 400)
    assert len(result.criteria["Is polite"].readings) == SLOTS + 1


def test_an_output_past_the_context_is_refitted_openly(url):
    model = Constrained(url, SCORE)
    result = score(model, "".join(f"Welcome, guest number {n}.\n" for n in range(600)))
    _, status, body = model.exchanges[0]
    assert (status, body["error"]["type"]) == (400, "exceed_context_size_error")
    assert result.evidence[0].omitted > 0
    assert model.exchanges[-1][2]["usage"]["prompt_tokens"] < CONTEXT


def test_a_task_past_the_context_gets_no_verdict(url):
    verifier = Verifier(f"openai:{MODEL}", base_url=url, mode="off", repeats=1)
    with verifier, pytest.raises(NoVerdict, match="task"):
        verifier.score("Hello.", task="Greet the guest. " * 1000, criteria="Is polite")


def test_a_reply_without_a_score_gets_no_verdict(url):
    with pytest.raises(NoVerdict, match="no readable score"):
        score(Constrained(url, NO_SCORE))


def test_a_reply_cut_at_its_length_limit_gets_no_verdict(url):
    with pytest.raises(NoVerdict, match="max_tokens"):
        score(f"openai:{MODEL}", base_url=url, max_tokens=2)
