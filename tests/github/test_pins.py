import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DEPENDENCIES = {each.name: each for each in map(Requirement, PROJECT["dependencies"])}


def pins(command):
    text = (ROOT / "action" / f"{command}.txt").read_text()
    assert "://" not in text
    return dict(re.findall(r"^([\w-]+)==(\S+)", text, re.MULTILINE))


def test_the_pins_meet_the_projects_requirements():
    pinned = pins("rank")
    assert DEPENDENCIES.keys() - pinned.keys() == {"click", "pytest", "rich"}
    assert all(
        each.specifier.contains(pinned[n]) for n, each in DEPENDENCIES.items() if n in pinned
    )
    assert pins("gate").items() <= pinned.items()


@pytest.mark.parametrize("command", ["gate", "rank"])
def test_a_command_imports_nothing_that_is_not_installed_for_it(command):
    absent = DEPENDENCIES.keys() - pins(command).keys()
    blocked = [name.replace("-", "_").replace("pyyaml", "yaml") for name in absent]
    modules = [
        "github.action",
        "github.candidates",
        f"github.{command}",
        "reports.html",
        "reports.junit",
    ]
    script = f"import sys; sys.modules.update(dict.fromkeys({blocked}))\n"
    script += "\n".join(f"import pytest_verifier.{module}" for module in modules)
    subprocess.run([sys.executable, "-c", script], check=True)
