"""`pytest-verifier report`: show or convert run records."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import click

from pytest_verifier.cli import GATE_FAILED, NO_VERDICT
from pytest_verifier.cli.options import (
    FILE,
    NEW_FILE,
    format_option,
    record_options,
    setting_options,
    settings_layer,
)
from pytest_verifier.cli.output import print_result, save_record
from pytest_verifier.errors import InputError

_EXIT_STATUS = {"passed": 0, "failed": GATE_FAILED, "no-verdict": NO_VERDICT}


@click.command()
@click.argument("records", metavar="RECORD...", type=FILE, nargs=-1, required=True)
@format_option
@record_options
@click.option("--markdown", type=NEW_FILE, help="Write the gate's comment, as Markdown, here.")
@setting_options("baseline", "tolerance")
@click.option("-v", "--verbose", is_flag=True, help="List every score.")
def command(records: tuple[Path, ...], **options: Any) -> None:
    """Show run records, or write them as HTML, Markdown or JUnit.

    Several records are merged as the shards of one run. The exit status is that run's.
    """
    from pytest_verifier.engine.project import Project
    from pytest_verifier.reports import files, markdown, overview, terminal
    from pytest_verifier.reports.baseline import with_baseline
    from pytest_verifier.reports.storage import merge_records, read_record

    sources = {path.resolve(): path for path in records}
    for name in ("html", "markdown", "junit"):
        if options[name] and options[name].resolve() in sources:
            raise InputError(f"--{name} would overwrite the record {options[name]}. Name another.")
    record = merge_records(map(read_record, sources.values()))
    if options["baseline"] or options["tolerance"]:
        settings = Project.load().settings(settings_layer(options))
        if settings.baseline is None:
            raise InputError("--tolerance needs a baseline. Add --baseline RECORD.")
        record = with_baseline(record, settings.baseline, settings.tolerance)
    save_record(record, options)
    if options["markdown"]:
        files.write_text(options["markdown"], markdown.gate_comment(record))
    print_result(record, partial(terminal.summary, verbose=options["verbose"]), options)
    click.get_current_context().exit(_EXIT_STATUS[overview.outcome(record)])
