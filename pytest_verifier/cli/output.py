"""How commands print and save their results."""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

import click

from pytest_verifier.reports.saving import save_reports

if TYPE_CHECKING:
    from pytest_verifier.engine.estimate import Estimate
    from pytest_verifier.reports.record import RunRecord


def print_json(data: object, indent: int | None = 2) -> None:
    # A runner takes `##[` anywhere in a line for a command.
    click.echo(json.dumps(data, indent=indent).replace("##[", "#\\u0023["))


def print_result(result: Any, as_text: Callable[..., str], options: dict[str, Any]) -> None:
    """`as_text` takes the result, `width` and `color`."""
    if options["output_format"] == "json":
        from pytest_verifier.reports.storage import to_json

        print_json(to_json(result))
    else:
        color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        text = as_text(result, width=shutil.get_terminal_size((100, 24)).columns, color=color)
        click.echo(text.rstrip("\n"))


def waiting() -> AbstractContextManager[object]:
    """Shows a person that the command is at work."""
    if not sys.stderr.isatty():
        return nullcontext()
    from rich.console import Console

    return Console(stderr=True).status("Waiting for the model")


def print_estimate(estimate: Estimate, options: dict[str, Any]) -> None:
    print_result(estimate, lambda each, **_: str(each), options)


def save_record(record: RunRecord, options: dict[str, Any]) -> None:
    """Write the files that `record_options` name."""
    save_reports(record, report=options["report"], html=options["html"], junit=options["junit"])
