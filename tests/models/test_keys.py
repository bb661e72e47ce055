"""A key goes to its own provider, and nowhere else."""

import pickle
import traceback

import pytest

from pytest_verifier.errors import ModelUnavailable, NoVerdict
from pytest_verifier.models.providers import REMOTE
from tests.support import services
from tests.support.services import KEY, ask, error
from tests.support.simulated_http import Response

KEYED = [
    services.OpenAI,
    services.Azure,
    services.DeepSeek,
    services.Anthropic,
    services.OpenRouter,
    services.Gemini,
    services.Vertex,
]
KEY_VARIABLES = {name for provider in REMOTE.values() for name in provider.key_variables}
FOREIGN = dict.fromkeys([*KEY_VARIABLES, "VERIFIER_API_KEY"], "foreign")


@pytest.fixture
def bystander(monkeypatch):
    """The process's own environment is full of what the SDKs would pick up."""
    with services.Service() as service:
        names = ["OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "GOOGLE_CLOUD_PROJECT"]
        for name in (*names, *FOREIGN):
            monkeypatch.setenv(name, "foreign")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: foreign\nAuthorization: foreign")
        for provider in REMOTE.values():
            monkeypatch.setenv(provider.url_variable, service.url)
        yield service
    assert not service.received


@pytest.mark.parametrize("kind", [*KEYED, services.Ollama])
def test_a_provider_is_sent_its_own_key_only(kind, bystander):
    with kind() as service:
        others = {name: "foreign" for name in FOREIGN if name != "GOOGLE_API_KEY"}
        ask(service.model(sampled=True, environ=others | service.environ))
    assert "foreign" not in str(service.received)


@pytest.mark.parametrize("kind", [services.Service, services.DeepSeek, services.Gemini])
@pytest.mark.parametrize("key", [KEY, ""])
def test_a_base_url_is_sent_the_verifier_key_or_none(kind, key, bystander):
    environ = FOREIGN | {"VERIFIER_API_KEY": f"{key}\n", "OPENAI_ORG_ID": "foreign"}
    with kind(key_variable=key) as service:
        ask(service.model(base_url=service.url, sampled=True, environ=environ))
    assert "foreign" not in str(service.received)
    assert key or "authorization" not in service.received[0].headers


def test_an_analysts_server_has_a_key_of_its_own():
    environ = FOREIGN | {"VERIFIER_ANALYST_API_KEY": KEY}
    with services.Service() as service:
        ask(service.model(environ=environ, is_analyst=True))
    assert service.received[0].headers["authorization"] == f"Bearer {KEY}"


def test_openai_is_sent_its_organisation():
    with services.OpenAI() as service:
        ask(service.model(environ=service.environ | {"OPENAI_ORG_ID": "org-1"}))
    assert service.received[0].headers["openai-organization"] == "org-1"


@pytest.mark.parametrize("kind", KEYED)
def test_a_missing_key_is_named_and_nothing_is_sent(kind, bystander):
    with kind() as service, pytest.raises(ModelUnavailable, match=kind.key_variable):
        ask(service.model(sampled=True, environ={kind.address_variable: service.url}))
    assert not service.received


def test_a_key_that_no_header_can_hold_is_not_shown():
    with services.Service() as service, pytest.raises(ModelUnavailable) as caught:
        ask(service.model(environ={"VERIFIER_API_KEY": f"{KEY}\n{KEY}"}))
    assert "Copy the key again" in str(caught.value)
    assert KEY not in str(caught.value)


@pytest.mark.parametrize("kind", [services.DeepSeek, services.Vertex])
@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_an_echoed_key_reaches_no_message_or_traceback(kind, status):
    echo = f"Bad key {KEY}, {KEY[:10]}..., ...{KEY[-9:]}, {KEY[:7]}*****{KEY[-4:]} {'x' * 320}{KEY}"
    with kind(error(status, echo, param=KEY)) as service, pytest.raises(NoVerdict) as caught:
        ask(service.model())
    failure = caught.value
    assert failure.__context__ is failure.__cause__ is None
    frames = traceback.TracebackException.from_exception(failure, capture_locals=True).stack
    ours = [frame.locals for frame in frames if "pytest_verifier" in frame.filename]
    shown = f"{failure} {ours} {pickle.dumps(failure)}"
    assert "Bad key [key]" in shown
    assert KEY[:7] not in shown
    assert KEY[-4:] not in shown


def test_a_key_in_a_refusal_is_not_shown():
    reply = {"choices": [{"message": {"refusal": f"Not with {KEY}"}}]}
    with services.DeepSeek(Response(200, reply)) as service:
        assert "Not with [key]" in str(ask(service.model()).samples[0])


def test_credentials_in_the_address_are_used_and_not_shown():
    with services.Service(error(401, f"No: hunter2, bWU6aHVudGVyMg== or {KEY}")) as service:
        url = service.url.replace("//", "//me:hunter2@") + f"?key={KEY}"
        with pytest.raises(ModelUnavailable, match=r"No: \[key\], \[key\] or \[key\]") as caught:
            ask(service.model(base_url=url))
    assert str(caught.value).startswith(f"{service.url} denied")
    assert service.received[0].path == f"/v1/chat/completions?key={KEY}"
    assert service.received[0].headers["authorization"] == "Basic bWU6aHVudGVyMg=="


@pytest.mark.parametrize("kind", [services.DeepSeek, services.Vertex])
def test_a_redirect_is_not_followed(kind, bystander):
    moved = error(307, "Moved", {"Location": bystander.url})
    with kind(moved) as service, pytest.raises(ModelUnavailable, match="HTTP 307"):
        ask(service.model())
