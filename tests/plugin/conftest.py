import json

import pytest

FAKE_PROVIDER = """
from pytest_verifier import FakeModel, NoVerdict

def judge(output, criterion):
    if "outage" in output:
        raise NoVerdict("The server is down.")
    return 0.95 if "good" in output else 0.75 if "fair" in output else 0.1

def pytest_verifier_provider(spec):
    return FakeModel(judge, reason="It invents a refund.") if spec.provider == "fake" else None
"""


class Suite:
    """A user's project. Other plugins load only when named, which keeps each run quick."""

    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path
        self.ini(model="fake", criteria="Is right.")
        pytester.makeconftest(FAKE_PROVIDER)

    def ini(self, **settings):
        lines = [f"verifier_{name} = {value}" for name, value in settings.items()]
        self.pytester.makeini(
            "\n".join(["[pytest]", "asyncio_default_fixture_loop_scope = function", *lines])
        )

    def use(self, server, **settings):
        self.ini(model="openai:simulated", base_url=server.url, criteria="Is right.", **settings)

    def write(self, source):
        header = "import pytest\nfrom pytest_verifier import *\n"
        path = self.pytester.makepyfile(test_it=source)
        path.write_text(header + path.read_text() + "\n")

    def arguments(self, *arguments, plugins=()):
        chosen = [f"-p{name}" for name in ["verifier", *plugins]]
        return [*chosen, "--verifier-report=record.json", *arguments]

    def run(self, *arguments, plugins=(), subprocess=False):
        run = self.pytester.runpytest_subprocess if subprocess else self.pytester.runpytest
        return run(*self.arguments(*arguments, plugins=plugins))

    @property
    def record(self):
        return json.loads((self.path / "record.json").read_text())

    @property
    def tests(self):
        return {test["id"].split("::", 1)[-1]: test for test in self.record["tests"]}


@pytest.fixture(scope="session", autouse=True)
def _imported_once():
    """pytester unloads what a run imports; loading it first saves each run the time."""
    import pytest_verifier.plugin.gate
    import pytest_verifier.plugin.overlap
    import pytest_verifier.plugin.results
    import pytest_verifier.reports.terminal  # noqa: F401


@pytest.fixture
def suite(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return Suite(pytester)
