"""The project around a verifier: its folder, and the settings in its pytest configuration."""

from __future__ import annotations

import configparser
import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from subprocess import DEVNULL, CalledProcessError, check_output
from typing import Any

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.files import read_text
from pytest_verifier.settings import Layer, Settings, from_environment, resolve, without_blanks

INI_PREFIX = "verifier_"
CONFIG_FILES = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
"""In pytest's order of preference."""

ReadFile = Callable[[Path], str | None]
"""Gives a file's text, or None if there is no such file."""


def read_from_disk(path: Path) -> str | None:
    return read_text(path) if os.path.isfile(path) else None  # noqa: PTH113 - never raises


@dataclass(frozen=True)
class Project:
    root: Path
    ini: Mapping[str, Any] = field(default_factory=dict)
    """The values of pytest's configuration file."""
    ini_name: str = "the pytest configuration"
    environ: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)
    """The environment from before any test patched it."""
    read: ReadFile = read_from_disk
    plugins: Sequence[object] = ()
    """Objects that may implement our hooks, such as conftest modules."""

    @classmethod
    def load(
        cls, root: Path | None = None, read: Callable[[str], str | None] | None = None
    ) -> Project:
        """The project at `root`, or else the nearest one from the working directory upwards.

        `read` takes a path from the root and stands in for the project's files on disk.
        """
        start = (root or Path.cwd()).resolve()

        def read_file(path: Path) -> str | None:
            path = Path(os.path.normpath(path))
            if read and path.is_relative_to(start):
                return read(path.relative_to(start).as_posix())
            return read_from_disk(path)

        for folder in [start] if root else [start, *start.parents]:
            for name in CONFIG_FILES:
                text = read_file(folder / name)
                if text is not None and (ini := pytest_section(name, text)) is not None:
                    return cls(folder, ini, name, read=read_file)
            if (folder / ".git").exists():
                return cls(folder, read=read_file)
        return cls(start, read=read_file)

    @cached_property
    def checkout(self) -> tuple[Path, str | None]:
        """The repository's root and its commit; outside git, the project's root and None."""
        try:
            output = check_output(
                ["git", "rev-parse", "--show-toplevel", "HEAD"],
                cwd=self.root,
                env=self.environ,
                stderr=DEVNULL,
            )
        except (OSError, CalledProcessError):
            return self.root, None
        top, commit = os.fsdecode(output).splitlines()
        return Path(top), commit

    def settings(self, *layers: Layer) -> Settings:
        """The ini's settings, under the environment's, under the given layers."""
        values = {
            key.removeprefix(INI_PREFIX): value
            for key, value in self.ini.items()
            if key.startswith(INI_PREFIX)
        }
        ini = Layer(
            without_blanks(values), lambda name: f"{INI_PREFIX}{name} in {self.ini_name}", self.root
        )
        return resolve([ini, from_environment(self.environ), *layers])


def pytest_section(file_name: str, text: str) -> dict[str, Any] | None:
    """pytest's settings in a configuration file, or None if the file is not pytest's."""
    always_pytests = file_name.lstrip(".").startswith("pytest.")
    section: dict[str, Any] | None
    try:
        if file_name.endswith(".toml"):
            document = tomllib.loads(text)
            section = (document if always_pytests else document.get("tool", {})).get("pytest")
            section = section and section.get("ini_options", section)
        else:
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text, file_name)
            title = "tool:pytest" if file_name.endswith(".cfg") else "pytest"
            section = dict(parser[title]) if title in parser else None
    except (tomllib.TOMLDecodeError, configparser.Error) as error:
        raise InputError(f"Cannot read settings from {file_name}; fix this: {error}") from None
    return {} if section is None and always_pytests else section
