"""`pytest-verifier progress`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pytest_verifier.cli import GATE_FAILED
from pytest_verifier.cli.options import (
    OUTPUT,
    dry_run_option,
    format_option,
    input_options,
    inputs,
    open_verifier,
    record_options,
    setting_options,
    source,
)
from pytest_verifier.cli.output import print_estimate, print_result, save_record, waiting

LEVEL = click.FloatRange(0, 1)


@click.command()
@click.argument("file", type=OUTPUT)
@input_options()
@click.option("--checkpoints", type=click.IntRange(1), help="The most prefixes to score.")
@click.option("--ends-above", type=LEVEL, help="Fail unless the last score is above this.")
@click.option("--max-fall", type=LEVEL, help="Fail if the score ever falls by more than this.")
@click.option("--max-stall", type=click.IntRange(1), help="Fail after this many steps of no gain.")
@setting_options(without=["threshold", "strict"])
@dry_run_option
@format_option
@record_options
def command(file: Path, **options: Any) -> None:
    """Score the prefixes of a run, and draw the curve."""
    from pytest_verifier.reports.record import RunRecord, TestRecord
    from pytest_verifier.reports.terminal import progress_text
    from pytest_verifier.reports.text import printable

    given = inputs(options)
    given["criteria"] = list(options["criteria"]) or None
    if options["checkpoints"]:
        given["checkpoints"] = options["checkpoints"]
    with open_verifier(options) as verifier:
        if options["dry_run"]:
            print_estimate(verifier.estimate_progress(source(file), **given), options)
            return
        with waiting():
            progress = verifier.progress(source(file), **given)
    failures = []
    for option, check in [
        ("ends_above", progress.assert_ends_above),
        ("max_fall", progress.assert_never_falls),
        ("max_stall", progress.assert_never_stalls),
    ]:
        try:
            if options[option] is not None:
                check(options[option])
        except AssertionError as error:
            failures.append(str(error))
    status = GATE_FAILED if failures else 0
    test = TestRecord(
        id=click.format_filename(file),
        outcome="failed" if failures else "passed",
        message="\n".join(failures),
        progress=(progress,),
        usage=progress.usage,
    )
    commit = verifier.project.checkout[1]
    save_record(RunRecord(commit=commit, exit_status=status, tests=(test,)), options)
    print_result(progress, progress_text, options)
    if failures:
        click.echo(printable(test.message), err=True)
    click.get_current_context().exit(status)
