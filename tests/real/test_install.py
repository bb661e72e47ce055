"""The package as users get it: outside the checkout, and on the oldest versions that it claims."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[2]
SUITE = """
from pytest_verifier import FakeModel, verify

@verify(criteria="coding-agent", model=FakeModel(0.9))
def test_it(verifier):
    assert len(verifier.score("done", task="Do it.").criteria) == 3
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-4000:]
    return done.stdout


def uv(*arguments):
    run(sys.executable, "-m", "uv", *arguments)


def environment(*requirements):
    uv("venv", "--python", sys.executable, "env")
    uv("pip", "install", "--python", "env", *requirements)
    return Path("env/bin").resolve()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_plugin_rubrics_and_templates_are_installed(source):
    if source == "wheel":
        uv("build", "--out-dir", "dist", ROOT)  # By way of the sdist.
    scripts = environment(
        *Path("dist").glob("*.whl") if source == "wheel" else [f"git+{ROOT.as_uri()}"]
    )
    Path("test_it.py").write_text(SUITE)
    assert "1 passed" in run(scripts / "pytest", "test_it.py", "--verifier-html=page.html")
    assert "specification" in Path("page.html").read_text()
    assert "def test_it" in run(scripts / "pytest-verifier", "show", "test_it.py")


@pytest.mark.parametrize(
    ("extras", "tests"),
    [
        # The extra raises the floor of pydantic and anyio, so these are also tried without it.
        (["--extra=gemini"], ["tests"]),
        ([], ["tests/engine", "tests/cli", "tests/reports"]),
    ],
)
def test_the_lowest_versions_pass_the_quick_tests(extras, tests):
    project = ROOT / "pyproject.toml"
    uv("pip", "compile", "--resolution=lowest-direct", *extras, "-o", "lowest.txt", project)
    tools = ["-r", ROOT / "requirements" / "test.in"]
    scripts = environment("-r", "lowest.txt", *tools, "-e", ROOT)
    assert "pytest-8.2" in run(scripts / "pytest", "-n2", "-pno:cacheprovider", *tests, cwd=ROOT)
