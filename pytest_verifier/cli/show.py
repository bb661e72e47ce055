"""`pytest-verifier show`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pytest_verifier.cli.options import (
    OUTPUT,
    format_option,
    input_options,
    inputs,
    open_verifier,
    setting_options,
    source,
)
from pytest_verifier.cli.output import print_json


@click.command()
@click.argument("file", type=OUTPUT)
@input_options()
@setting_options("model", "base_url", "criteria", "context_tokens")
@format_option
def command(file: Path, **options: Any) -> None:
    """Print the evidence that the model would see, and call no model.

    Its format, size and notes go to standard error. With no model set, it is fitted to the
    default context size.
    """
    from pytest_verifier.evidence.fitting import estimate_tokens
    from pytest_verifier.reports.text import printable
    from pytest_verifier.testing import FakeModel

    verifier = open_verifier(options)
    case, shown = verifier.evidence(
        source(file), model=verifier.settings.model or FakeModel(), **inputs(options)
    )
    named = {
        "task": case.task,
        "context": case.context,
        "reference": case.reference,
        "output": case.outputs[0],
    }
    passages = {name: passage for name, passage in named.items() if passage}
    texts = {name: passage.text for name, passage in passages.items()}
    tokens = sum(map(estimate_tokens, texts.values()))
    images = sum(len(passage.images) for passage in passages.values())
    if options["output_format"] == "json":
        size = {"characters": shown.characters, "tokens": tokens, "omitted": shown.omitted}
        print_json(
            {"format": shown.format, **size, "images": images, "notes": shown.notes, **texts}
        )
        return
    for name, text in texts.items():
        if text or name == "output":
            click.echo(printable(f"<{name}>\n{text}\n</{name}>"))
    size_line = f"{shown.format}: {shown.characters:,} characters, about {tokens:,} tokens"
    lines = [size_line + f", {images} images" * bool(images), *(f"Note: {n}" for n in shown.notes)]
    click.echo(printable("\n".join(lines)), err=True)
