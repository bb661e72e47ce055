"""Options that several commands share, and what is made from their values."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from pytest_verifier.errors import InputError
from pytest_verifier.settings import DEFINITIONS, PYTEST, SWITCH, Layer, flag

if TYPE_CHECKING:
    from pytest_verifier.engine.verifier import Verifier

Function = TypeVar("Function", bound=Callable[..., Any])
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
INPUTS = {
    "task": "What was asked. The default is the run's own prompt.",
    "context": "What the output had to work from.",
    "reference": "A known good answer.",
}


def _together(options: Iterable[Callable[[Any], Any]]) -> Callable[[Function], Function]:
    def apply(function: Function) -> Function:
        for option in reversed(list(options)):
            function = option(function)
        return function

    return apply


def _setting_option(name: str) -> Callable[[Any], Any]:
    _, default, kind, _, help = DEFINITIONS[name]
    if default is not None:
        help += f" [default: {str(default).lower()}]"
    if kind is SWITCH:
        return click.option(f"{flag(name)}/{flag(name, 'no-')}", default=None, help=help)
    return click.option(flag(name), metavar=kind.metavar, multiple=name == "criteria", help=help)


def setting_options(*names: str, without: Iterable[str] = ()) -> Callable[[Function], Function]:
    """The named settings; by default all that apply outside pytest. See `settings_layer`."""
    chosen = names or [name for name, each in DEFINITIONS.items() if each.scope != PYTEST]
    return _together([_setting_option(name) for name in chosen if name not in without])


def input_options() -> Callable[[Function], Function]:
    """--task, --context and --reference, each also from a file, and --image. See `inputs`."""
    options: list[Callable[[Any], Any]] = []
    for name in INPUTS:
        options.append(click.option(f"--{name}", metavar="TEXT", help=INPUTS[name]))
        options.append(click.option(f"--{name}-file", type=FILE, help="The same, from a file."))
    help = "An image that belongs to the task; may be repeated."
    options.append(click.option("--image", "images", type=FILE, multiple=True, help=help))
    return _together(options)


format_option = click.option(
    "--format", "output_format", type=click.Choice(["text", "json"]), default="text"
)
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Give the range of calls and cost, and call no model."
)


def _guarding_files(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def guarded(**options: Any) -> None:
        from pytest_verifier.cli.output import save_record
        from pytest_verifier.reports.files import SUFFIXES, check_destinations

        destinations = {kind: options.get(kind) for kind in SUFFIXES}
        read = [Path(options["baseline"])] if options.get("baseline") else []
        for name in options.keys() - {*SUFFIXES, "evidence"}:
            values = options[name] if isinstance(options[name], tuple) else [options[name]]
            read += [value for value in values if isinstance(value, Path)]
        check_destinations(destinations, read)
        if any(destinations.values()) and options.get("dry_run") is False:
            from pytest_verifier.reports.record import RunRecord

            # If the command fails, this is what remains, and not an earlier run's success.
            save_record(RunRecord(finished=False), options)
        command(**options)

    return guarded


record_options = _together(
    [
        click.option("--report", type=NEW_FILE, help=DEFINITIONS["report"].help),
        click.option("--html", type=NEW_FILE, help=DEFINITIONS["html"].help),
        click.option("--junit", type=NEW_FILE, help="Write JUnit XML here."),
        _guarding_files,
    ]
)


def files_in(path: Path) -> list[Path]:
    """A file, or the files directly in a folder."""
    if not path.is_dir():
        return [path]
    if found := [each for each in sorted(path.glob("[!.]*")) if each.is_file()]:
        return found
    raise InputError(f"There are no files directly in {path}; name one task's folder.")


def source(file: Path) -> Path | bytes:
    """The value of an `OUTPUT` argument, as a verifier takes it."""
    from pytest_verifier.evidence.limits import MAX_BYTES

    return sys.stdin.buffer.read(MAX_BYTES + 1) if str(file) == "-" else file


def inputs(options: dict[str, Any]) -> dict[str, Any]:
    """The values of `input_options`, as a verifier's keyword arguments."""
    given: dict[str, Any] = {"images": list(options["images"])} if options["images"] else {}
    for name in INPUTS:
        text, path = options.get(name), options.get(f"{name}_file")
        if text is not None and path:
            raise InputError(f"Give --{name} or --{name}-file, not both.")
        if text and os.path.isfile(text):  # noqa: PTH113 - never raises on long text
            raise InputError(f"--{name} takes text, and {text} is a file. Use --{name}-file.")
        if text is not None or path:
            given[name] = path or text
    return given


def settings_layer(options: dict[str, Any]) -> Layer:
    values = {name: value for name, value in options.items() if name in DEFINITIONS}
    if criteria := values.pop("criteria", None):
        values["criteria"] = criteria[0] if len(criteria) == 1 else list(criteria)
    return Layer(values, flag)


def open_verifier(options: dict[str, Any]) -> Verifier:
    from pytest_verifier.engine.project import Project
    from pytest_verifier.engine.verifier import Verifier

    return Verifier.within(Project.load(), settings_layer(options))
