"""`pytest-verifier doctor`."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import click

from pytest_verifier.cli import GATE_FAILED, NO_VERDICT, WRONG_INPUT
from pytest_verifier.cli.options import format_option, setting_options, settings_layer
from pytest_verifier.cli.output import print_result

if TYPE_CHECKING:
    from pytest_verifier.engine.doctor import Diagnosis

CONCLUSIONS = {
    "fit": (0, "The model is fit: it judged every control rightly. Next, calibrate the threshold."),
    "unfit": (GATE_FAILED, "The model is unfit to gate with these settings."),
    "misconfigured": (WRONG_INPUT, "The settings are not usable."),
    "unavailable": (NO_VERDICT, "The model gave no verdict."),
}


@click.command()
@setting_options(without=["criteria", "store", "mode"])
@format_option
def command(**options: Any) -> None:
    """Show the settings, and try the model on a few control outputs.

    This makes real calls: about 15 short ones. Exit status: 0 fit, 1 unfit, 2 wrong settings,
    3 no verdict.
    """
    from pytest_verifier.engine.doctor import diagnose
    from pytest_verifier.engine.project import Project

    diagnosis = diagnose(Project.load(), settings_layer(options))
    print_result(diagnosis, _as_text, options)
    click.get_current_context().exit(CONCLUSIONS[diagnosis.conclusion][0])


def _as_text(diagnosis: Diagnosis, *, width: int, color: bool) -> str:
    from pytest_verifier.reports.text import printable

    lines = ["Settings"]
    lines += [f"  {each.name:<16} {each.value}  ({each.origin})" for each in diagnosis.settings]
    if diagnosis.controls:
        lines += ["", "Controls"]
    for trial in diagnosis.controls:
        verdict = "passed" if trial.passed else "failed"
        judged = "rightly" if trial.passed == trial.good else "WRONGLY"
        lines.append(f"  {trial.value:.2f}  {verdict} {judged}  {trial.name}")
    lines += ["", "Checks"]
    for check in diagnosis.checks:
        label = f"  {check.status:<8} {check.name:<9} "
        paragraphs = check.finding.splitlines() + [f"Fix: {check.fix}"] * bool(check.fix)
        for paragraph in paragraphs:
            wrapped = textwrap.wrap(paragraph, max(40, width - len(label)), break_long_words=False)
            for line in wrapped:
                lines.append(label + line)
                label = " " * len(label)
    return printable("\n".join([*lines, "", CONCLUSIONS[diagnosis.conclusion][1]]))
