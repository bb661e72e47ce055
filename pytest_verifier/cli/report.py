"""`pytest-verifier report`: show or convert run records."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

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

if TYPE_CHECKING:
    from pytest_verifier.reports.record import RunRecord


@click.command()
@click.argument("records", metavar="RECORD...", type=FILE, nargs=-1, required=True)
@format_option
@record_options
@click.option("--markdown", type=NEW_FILE, help="Write a GitHub comment's Markdown here.")
@setting_options("baseline", "tolerance")
@click.option("-v", "--verbose", is_flag=True, help="List every score.")
def command(records: tuple[Path, ...], **options: Any) -> None:
    """Show run records, or write them as HTML, Markdown or JUnit.

    Several records are merged as the shards of one run. The exit status is that run's.
    """
    from pytest_verifier.engine.project import Project
    from pytest_verifier.reports import files, overview
    from pytest_verifier.reports.baseline import with_baseline
    from pytest_verifier.reports.merging import merge_records
    from pytest_verifier.reports.record import EXIT_STATUS
    from pytest_verifier.reports.storage import read_record

    sources = {path.resolve(): path for path in records}
    record = merge_records(map(read_record, sources.values()))
    if options["baseline"] or options["tolerance"]:
        settings = Project.load().settings(settings_layer(options))
        if settings.baseline is None:
            raise InputError("--tolerance needs a baseline. Add --baseline RECORD.")
        record = with_baseline(record, settings.baseline, settings.tolerance)
    save_record(record, options)
    if options["markdown"]:
        files.write_text(options["markdown"], _markdown(record))
    print_result(record, partial(_text, verbose=options["verbose"]), options)
    click.get_current_context().exit(EXIT_STATUS[overview.outcome(record)])


def _text(record: RunRecord, *, verbose: bool, **terminal: Any) -> str:
    """A command's record is shown as that command showed it."""
    from pytest_verifier.reports.calibration_text import calibration_text
    from pytest_verifier.reports.ranking.terminal import branches_text
    from pytest_verifier.reports.terminal import summary

    if record.branches and not record.tests:
        return branches_text(record.branches, **terminal)
    if record.calibration and not record.tests:
        return calibration_text(record.calibration, **terminal)
    return summary(record, verbose=verbose, **terminal)


def _markdown(record: RunRecord) -> str:
    from pytest_verifier.reports.gate_comment import gate_comment
    from pytest_verifier.reports.ranking.comment import ranking_comment

    if record.branches and not record.tests:
        return ranking_comment(record.branches)
    return gate_comment(record)
