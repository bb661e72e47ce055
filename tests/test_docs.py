"""Runs the docs' examples against the simulated verifier."""

import re
import runpy
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import pytest_verifier.cli
from pytest_verifier.engine.project import Project, pytest_section
from pytest_verifier.engine.rubrics import built_in_files, load_rubric
from tests.support import settings_page

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN = ROOT / "examples" / "progress" / "run.json"
BAD = re.compile(r"whole year|Sydney|Attempt")


def blocks(*languages):
    fence = re.compile(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", re.S | re.M)
    return [(page, text) for page in PAGES for text in fence.findall(page.read_text("utf-8"))]


@pytest.fixture
def application(server, monkeypatch):
    server.quality = lambda output: -9 if BAD.search(output) else 9
    monkeypatch.setenv("VERIFIER_MODEL", "openai:gpt-6-luna")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    agent = SimpleNamespace(run=lambda task: RUN)
    bot = SimpleNamespace(answer=lambda question: ("Yes, for 30 days.", ["Returns: 30 days."]))
    monkeypatch.setitem(sys.modules, "myapp", SimpleNamespace(agent=agent, bot=bot))


def test_the_example_tests_pass(application, pytester):
    tests = [text for _, text in blocks("python") if "def test_" in text]
    pytester.makepyfile(**{f"test_example_{n}": text for n, text in enumerate(tests)})
    count = sum(text.count("def test_") for text in tests)
    pytester.runpytest("-pno:asyncio").assert_outcomes(passed=count)


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(text, id=page.stem)
        for page, text in blocks("python")
        if "def test_" not in text
    ],
)
def test_the_other_examples_run(application, server, source):
    names = {}
    exec(source, names)
    assert server.counts.answered or "FakeModel" in names or "pytest_verifier_" in source


@pytest.mark.parametrize(
    ("script", "output"),
    [("curve", "step 5: "), ("early_stop", "no gain since step 1"), ("rewards", "group: [")],
)
def test_the_progress_scripts_run(application, capsys, script, output):
    runpy.run_path(str(RUN.with_name(f"{script}.py")))
    assert output in capsys.readouterr().out


def test_every_documented_command_and_option_exists(pytestconfig):
    text = "\n".join(text for _, text in blocks("sh", "console")).replace("\\\n", " ")
    lines = re.findall(r"(?:^|\$ |\| )pytest-verifier (.+)", text, re.M)
    assert len(lines) > 10
    for name, *words in (shlex.split(line, comments=True) for line in lines):
        command = pytest_verifier.cli.main.get_command(None, name)
        known = {flag for each in command.params for flag in each.opts + each.secondary_opts}
        assert {word.split("=")[0] for word in words if word.startswith("--")} <= known
    for page in PAGES:
        for name in re.findall(r"--verifier-(?:no-)?([a-z-]+)", page.read_text("utf-8")):
            assert hasattr(pytestconfig.option, f"verifier_{name.replace('-', '_')}"), page


def test_the_documented_configurations_and_rubric_load():
    for language, name in [("toml", "pyproject.toml"), ("ini", "pytest.ini")]:
        for _, text in blocks(language):
            text = text if text.startswith("[") else f"[pytest]\n{text}"
            assert Project(Path(), pytest_section(name, text), environ={}).settings().model
    [rubric] = [text for page, text in blocks("yaml") if page.stem == "rubrics"]
    Path("rubric.yaml").write_text(rubric)
    assert list(load_rubric("rubric.yaml").shares) == ["resolves", "accurate", "approval", "brief"]
    page = (ROOT / "docs" / "rubrics.md").read_text()
    assert all(", ".join(load_rubric(name).shares) in page for name in built_in_files())


def test_the_settings_page_is_current():
    assert settings_page.PAGE.read_text() == settings_page.page()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
