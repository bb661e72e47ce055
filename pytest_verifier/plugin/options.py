"""Our settings as pytest options and ini keys."""

from __future__ import annotations

import os
from argparse import SUPPRESS
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import pytest

from pytest_verifier.errors import InputError
from pytest_verifier.settings import DEFINITIONS, SWITCH, Layer, environment_variable, flag

if TYPE_CHECKING:
    from pytest_verifier.engine.project import Project
    from pytest_verifier.engine.run import Run
    from pytest_verifier.settings import Settings

STARTING_ENVIRON = pytest.StashKey[dict[str, str]]()
_CONFIGURATION = pytest.StashKey[Any]()
_RUN = pytest.StashKey[Any]()


def add(parser: pytest.Parser) -> None:
    group = parser.getgroup("verifier", "LLM verifier")
    for name, default, kind, _, help in DEFINITIONS.values():
        key, option = f"verifier_{name}", flag(name, "verifier-")
        parser.addini(key, help)
        if default is not None:
            help += f" Default: {str(default).lower()}."
        if kind is not SWITCH:
            group.addoption(option, dest=key, metavar=kind.metavar, help=help)
            continue
        # An optional value would swallow a test path that follows, so each spelling is an option.
        for value, spellings, text in [
            (True, [option], help),
            (False, [flag(name, "verifier-no-")], "The opposite."),
            (True, [f"{option}={word}" for word in ("true", "on", "1")], SUPPRESS),
            (False, [f"{option}={word}" for word in ("false", "off", "0")], SUPPRESS),
        ]:
            group.addoption(*spellings, dest=key, action="store_const", const=value, help=text)


def uses_verifier(item: pytest.Item) -> bool:
    if "verifier" in getattr(item, "fixturenames", ()):
        # A suite may have a fixture of its own by that name.
        definitions = vars(item)["_fixtureinfo"].name2fixturedefs.get("verifier")
        if definitions and definitions[-1].func.__module__ == "pytest_verifier.plugin":
            return True
    return item.get_closest_marker("verify") is not None


def asks_for_output(config: pytest.Config) -> bool:
    """Whether the run must leave a record even if no test uses the verifier."""
    return any(
        config.getoption(f"verifier_{name}")
        or os.environ.get(environment_variable(name))
        or config.getini(f"verifier_{name}")
        for name in ("report", "html", "baseline", "prune")
    )


def command_line(config: pytest.Config) -> Layer:
    values = {name: config.getoption(f"verifier_{name}") for name in DEFINITIONS}
    return Layer(values, lambda name: flag(name, "verifier-"), config.invocation_params.dir)


def configuration(config: pytest.Config) -> tuple[Project, Settings]:
    """The run's project and settings. A wrong setting ends the run as a usage error."""
    if _CONFIGURATION not in config.stash:
        from pytest_verifier.reports.files import check_destinations

        try:
            project = _project(config)
            settings = project.settings(command_line(config))
            reports = {"report": settings.report, "html": settings.html}
            check_destinations(reports, filter(None, [settings.baseline]))
            config.stash[_CONFIGURATION] = (project, settings)
        except InputError as error:
            raise pytest.UsageError(str(error)) from None
    found: tuple[Project, Settings] = config.stash[_CONFIGURATION]
    return found


def shared_run(config: pytest.Config) -> Run:
    """The same in xdist's controller and all of its workers."""
    from pytest_verifier.engine.run import Run

    if _RUN not in config.stash:
        started_ns, run_id = getattr(config, "workerinput", {}).get("verifier_run", (None, None))
        config.stash[_RUN] = Run(started_ns, run_id) if run_id else Run()
    run: Run = config.stash[_RUN]
    return run


def _check_root(config: pytest.Config) -> None:
    """pytest looks for its ini before it knows our options, and takes their paths for tests."""
    from pytest_verifier.engine.project import Project

    start = config.invocation_params.dir
    for option, value in pairwise(map(str, config.invocation_params.args)):
        name = option.removeprefix("--verifier-").replace("-", "_")
        is_ours = name in DEFINITIONS and name != option and DEFINITIONS[name].kind is not SWITCH
        misled = is_ours and os.path.exists(start / value) and not config.inipath  # noqa: PTH110
        if misled and Project.load().ini:
            raise InputError(
                f"pytest took {value} for a test path, and so missed your configuration. "
                f"Write {option}={value}."
            )


def _project(config: pytest.Config) -> Project:
    from pytest_verifier.engine.project import Project, pytest_section
    from pytest_verifier.evidence.files import read_text

    _check_root(config)
    # Read as the command line reads it: pytest's own typing would refuse a number in TOML.
    path = config.inipath
    ini = (pytest_section(path.name, read_text(path)) if path else None) or {}
    for override in config.getoption("override_ini") or ():
        key, _, value = override.partition("=")
        ini[key] = value
    return Project(
        path.parent if path else config.rootpath,
        ini,
        path.name if path else "-o",
        # Conftest files that were collected later may have added to the environment.
        {**os.environ, **config.stash[STARTING_ENVIRON]},
        plugins=[plugin for _, plugin in config.pluginmanager.list_name_plugin() if plugin],
    )
