"""`pytest-verifier score`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pytest_verifier.cli import GATE_FAILED, NO_VERDICT
from pytest_verifier.cli.options import (
    dry_run_option,
    files_in,
    format_option,
    input_options,
    inputs,
    open_verifier,
    record_options,
    setting_options,
    source,
)
from pytest_verifier.cli.output import (
    print_estimate,
    print_json,
    print_result,
    save_record,
    waiting,
)
from pytest_verifier.errors import NoVerdict

if TYPE_CHECKING:
    from pytest_verifier.engine.verifier import Verifier
    from pytest_verifier.reports.record import RunRecord, TestRecord

FILES_AT_ONCE = 64


@click.command()
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True, path_type=Path)
)
@input_options()
@setting_options()
@dry_run_option
@format_option
@record_options
def command(files: tuple[Path, ...], **options: Any) -> None:
    """Score outputs or transcripts against a threshold.

    A FILE holds text, a transcript or other data; a folder gives its files, and - is standard
    input. JSON output has one object for each file, on a line of its own.
    """
    from concurrent.futures import ThreadPoolExecutor

    from pytest_verifier.engine.estimate import Estimate
    from pytest_verifier.reports.record import RunRecord

    given = inputs(options)
    files = tuple(file for path in files for file in files_in(path))
    pool = ThreadPoolExecutor(FILES_AT_ONCE)
    with open_verifier(options) as verifier:
        if options["dry_run"]:
            estimates = (verifier.estimate_score(source(file), **given) for file in files)
            print_estimate(sum(estimates, Estimate()), options)
            return
        try:
            with waiting():
                tests = tuple(pool.map(lambda file: _judge(verifier, file, given), files))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    outcomes = {test.outcome for test in tests}
    status = NO_VERDICT if "no-verdict" in outcomes else GATE_FAILED if "failed" in outcomes else 0
    record = RunRecord(commit=verifier.project.checkout[1], exit_status=status, tests=tests)
    save_record(record, options)
    _print(record, options)
    if status == NO_VERDICT:
        raise NoVerdict(next(test.message for test in tests if test.outcome == "no-verdict"))
    click.get_current_context().exit(status)


def _judge(verifier: Verifier, file: Path, given: dict[str, Any]) -> TestRecord:
    from pytest_verifier.reports.record import TestRecord
    from pytest_verifier.scoring.results import Usage

    name = click.format_filename(file)
    try:
        score = verifier.score(source(file), gate=True, **given)
    except NoVerdict as error:
        spent = error.usage or Usage()
        return TestRecord(id=name, outcome="no-verdict", message=str(error), usage=spent)
    return TestRecord(
        id=name, outcome="passed" if score else "failed", scores=(score,), usage=score.usage
    )


def _print(record: RunRecord, options: dict[str, Any]) -> None:
    from pytest_verifier.reports import terminal
    from pytest_verifier.reports.storage import to_json

    if options["output_format"] == "json":
        for test in record.tests:
            result = to_json(test.scores[0]) if test.scores else {"error": test.message}
            print_json({"file": test.id, **result}, indent=None)
    elif len(record.tests) > 1:
        print_result(
            record, lambda each, **how: terminal.summary(each, verbose=True, **how), options
        )
    elif record.tests[0].scores:
        print_result(record.tests[0].scores[0], terminal.score_text, options)
