"""Lines of terminal text that suit the terminal's width, colours and encoding."""

from __future__ import annotations

import sys
import textwrap
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.color import ColorSystem
from rich.style import Style

from pytest_verifier.reports.text import both_ends, one_line, visible, without_commands
from pytest_verifier.scoring.results import Interval


class Glyphs(NamedTuple):
    track: str
    interval: str
    value: str
    threshold: str
    levels: str
    """A column's top, from empty to full."""


UNICODE = Glyphs("·", "━", "●", "│", " ▁▂▃▄▅▆▇█")
ASCII = Glyphs(".", "=", "o", "|", " ..._::##")


class Canvas:
    def __init__(self, width: int, color: bool, encoding: str | None = None) -> None:
        self.width = max(width, 40)
        self.color = color
        self.encoding = encoding or getattr(sys.stdout, "encoding", None) or "utf-8"
        self.glyphs = UNICODE if self.encoding.lower().startswith("utf") else ASCII
        self.lines: list[str] = []

    def paint(self, text: str, style: str) -> str:
        if not (self.color and style):
            return text
        return Style.parse(style).render(text, color_system=ColorSystem.STANDARD)

    def row(self, *cells: str) -> None:
        """Cells that are already safe: figures, or what `fit` returned."""
        self.lines.append(" ".join(cells).rstrip())

    def gap(self) -> None:
        if self.lines and self.lines[-1]:
            self.lines.append("")

    def prose(self, text: str, style: str = "", indent: int = 0) -> None:
        clean = without_commands(self._clean(text))
        # Disarming a line that starts with two colons makes it one longer.
        room = self.width - indent - ("::" in clean)
        for line in textwrap.wrap(clean, room, break_on_hyphens=False):
            for piece in chop_cells(line, room):  # Wide characters take two cells.
                self.lines.append(" " * indent + self.paint(without_commands(piece), style))

    def fit(self, text: str, width: int) -> str:
        """Untrusted text as a cell of exactly this width."""
        clean = without_commands(self._clean(text))
        room = width
        while cell_len(short := both_ends(clean, room)) > width and room > 5:
            room -= 1
        return set_cell_size(short, width)

    def bar(
        self, value: float, interval: Interval, threshold: float | None, width: int, style: str
    ) -> str:
        """The scale from 0 to 1, with the interval drawn against the threshold."""

        def column(point: float) -> int:
            return round(min(max(point, 0), 1) * (width - 1))

        cells = [self.paint(self.glyphs.track, "dim")] * width
        for each in range(column(interval[0]), column(interval[1]) + 1):
            cells[each] = self.paint(self.glyphs.interval, style)
        dot = column(value)
        if threshold is not None:
            line = column(threshold)
            cells[line] = self.glyphs.threshold
            if dot == line:
                # Step aside, to the side of the line that the value is on.
                dot = min(max(dot + (1 if value >= threshold else -1), 0), width - 1)
        cells[dot] = self.paint(self.glyphs.value, style)
        return "".join(cells)

    def text(self) -> str:
        return "\n".join(self.lines).rstrip()

    def _clean(self, text: str) -> str:
        encoded = visible(one_line(text)).encode(self.encoding, "backslashreplace")
        return encoded.decode(self.encoding)
