"""A branch ranking as terminal text."""

from __future__ import annotations

from pytest_verifier.reports import wording
from pytest_verifier.reports.canvas import Canvas
from pytest_verifier.reports.ranking import advice
from pytest_verifier.scoring.branches import BranchEntry, BranchRanking

BAR = 21
INDENT = 10


def branches_text(result: BranchRanking, *, width: int, color: bool) -> str:
    canvas = Canvas(width, color)
    style = "red" if not result.good_enough else "green" if result.decisive else "yellow"
    canvas.prose(advice.headline(result), f"bold {style}")
    canvas.prose(advice.explanation(result))
    canvas.gap()
    for entry in result.ranking:
        _draw(canvas, entry)
    canvas.gap()
    for note in result.notes:
        canvas.prose(f"Note: {note}", "yellow")
    if result.score is not None:
        name, weakest = wording.weakest_first(result.score)[0]
        reason = wording.reason(weakest.analysis, 500)
        canvas.prose(f"The leader is weakest on {name}, at {weakest.value:.2f}. {reason}", "dim")
        canvas.prose(advice.legend(result), "dim")
    canvas.prose(advice.footer(result), "dim")
    return canvas.text()


def _draw(canvas: Canvas, entry: BranchEntry) -> None:
    standing = entry.standing
    figures = " " * (BAR + 5)
    if standing:
        style = "green" if entry.place == 1 else "cyan"
        bar = canvas.bar(standing.score, standing.interval, None, BAR, style)
        figures = f"{standing.score:.2f} {bar}"
    place = f"{entry.place:>3}." if entry.place else "   -"
    canvas.row(place, figures, canvas.fit(entry.name, canvas.width - BAR - 11))
    canvas.prose(advice.facts(entry), "dim", INDENT)
    for caution in advice.cautions(entry):
        canvas.prose(caution, "yellow", INDENT)
