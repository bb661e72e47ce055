import os
from contextlib import ExitStack

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import tests.support.data  # noqa: F401 - reads its variable before the environment is cleaned
from pytest_verifier import Verifier
from tests.support.simulated import SimulatedServer

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test sees the developer's settings or keys, or writes into the checkout."""
    for name in list(os.environ):
        if name.startswith(("VERIFIER_", "GITHUB_", "OPENAI_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli():
    from pytest_verifier.cli import main

    def run(*arguments, **options):
        return CliRunner().invoke(
            main, list(map(str, arguments)), catch_exceptions=False, **options
        )

    return run


@pytest.fixture
def server():
    with SimulatedServer() as server:
        yield server


@pytest.fixture
def remote(server):
    """Makes verifiers that call the simulated server through the real SDK."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            Verifier(**{"model": "openai:simulated", "base_url": server.url, **settings})
        )
