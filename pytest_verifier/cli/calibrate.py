"""`pytest-verifier calibrate`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import click

from pytest_verifier.cli import NO_VERDICT
from pytest_verifier.cli import options as shared
from pytest_verifier.cli.output import print_estimate, print_result, save_record


@click.command("calibrate", short_help="Check the verifier against labelled outputs.")
@click.argument("labels", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--false-pass-rate",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.05,
    show_default=True,
    help="Recommend a threshold that passes this share of bad outputs.",
)
@click.option("--rank", is_flag=True, help="Also rank each group, and judge the picks.")
@shared.input_options()
@shared.setting_options(without=["strict"])
@shared.dry_run_option
@shared.format_option
@shared.record_options
def command(labels: Path, false_pass_rate: float, rank: bool, **options: Any) -> None:
    """Score labelled outputs, say how well scores and labels agree, and recommend a threshold.

    LABELS is a JSON Lines or CSV file with the columns output and label, and optionally task,
    context, reference, criteria, group and id. Or it is a folder of JSON runs, each with a reward.
    """
    from rich.console import Console
    from rich.progress import track

    from pytest_verifier.engine.calibration.study import Study
    from pytest_verifier.reports.calibration_text import calibration_text
    from pytest_verifier.reports.record import RunRecord

    with shared.open_verifier(options) as verifier:
        study = Study(verifier, labels, shared.inputs(options), rank=rank)
        if options["dry_run"]:
            print_estimate(study.estimate(), options)
            return
        console = Console(stderr=True)
        bar = partial(
            track,
            description="Scoring",
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        calibration = study.run(false_pass_rate, bar)
    status = NO_VERDICT if calibration.unscored else 0
    commit = verifier.project.checkout[1]
    save_record(RunRecord(commit=commit, exit_status=status, calibration=calibration), options)
    print_result(calibration, calibration_text, options)
    click.get_current_context().exit(status)
