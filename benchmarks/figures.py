"""A benchmark's results, as Markdown for the terminal and for the docs."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean, pstdev
from typing import NamedTuple


class Target(NamedTuple):
    what: str
    ours: str
    peer: str
    goal: str
    met: bool


class Figures(NamedTuple):
    targets: list[Target]
    details: str
    measured: bool = True


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)


def targets_table(targets: Iterable[Target]) -> str:
    rows = ([*target[:-1], "met" if target.met else "**missed**"] for target in targets)
    return table(["What", "Ours", "Beside", "Target", "Result"], rows)


def paired_points(ours: Sequence[bool], theirs: Sequence[bool]) -> str:
    """The difference of two rates on the same cases, with its standard error."""
    gaps = [100 * (a - b) for a, b in zip(ours, theirs, strict=True)]
    return f"{fmean(gaps):+.2f} ± {pstdev(gaps) / math.sqrt(len(gaps)):.2f}"


def rewrite_page(page: Path, name: str, figures: Figures) -> None:
    """Replace one row's details, and its lines in the table of targets."""
    text = page.read_text(encoding="utf-8")
    lines = _block("targets").search(text)[1].strip().splitlines()
    lines += targets_table(figures.targets).splitlines()
    by_first_cell = {line.split("|")[1]: line for line in lines}
    for block, content in [("targets", "\n".join(by_first_cell.values())), (name, figures.details)]:
        start, end = _block(block).search(text).span(1)
        text = f"{text[:start]}\n{content}\n\n{text[end:]}"
    page.write_text(text, encoding="utf-8")


def _block(name: str) -> re.Pattern[str]:
    return re.compile(rf"<!-- figures: {name} -->\n(.*?)<!-- end -->", re.DOTALL)
