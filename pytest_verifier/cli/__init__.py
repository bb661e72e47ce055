"""The `pytest-verifier` command. Each subcommand's module is loaded when it is needed."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import click

from pytest_verifier.errors import NoVerdict, VerifierError

COMMANDS = ["score", "rank", "progress", "calibrate", "show", "doctor", "report"]
GATE_FAILED, WRONG_INPUT, NO_VERDICT = 1, 2, 3


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except VerifierError as error:
            from pytest_verifier.reports.text import printable

            no_verdict = isinstance(error, NoVerdict)
            click.echo(
                f"{'No verdict' if no_verdict else 'Error'}: {printable(str(error))}", err=True
            )
            ctx.exit(NO_VERDICT if no_verdict else WRONG_INPUT)
        except KeyboardInterrupt:
            # click would exit with 1, which here means that the output was judged and failed.
            ctx.exit(130)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pytest-llm-verifier")
def main() -> None:
    """Score, rank and check agent runs and LLM outputs.

    Exit status: 0 passed, 1 the gate failed, 2 wrong usage or input, 3 no verdict.
    """
