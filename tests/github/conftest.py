import ssl
from functools import partial
from types import SimpleNamespace

import httpx2
import pytest


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch):
    """The stand-in speaks plain HTTP, and loading certificates would take most of a test's time."""
    client = partial(httpx2.Client, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    module = SimpleNamespace(Client=client, RequestError=httpx2.RequestError)
    monkeypatch.setattr("pytest_verifier.github.client.httpx2", module)
