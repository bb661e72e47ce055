"""Results as terminal text. `encoding` is the terminal's; by default, that of standard output."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_verifier.reports import wording
from pytest_verifier.reports.canvas import Canvas
from pytest_verifier.reports.record import RunRecord
from pytest_verifier.reports.terminal_summary import draw_summary
from pytest_verifier.scoring.progress import Progress, spread
from pytest_verifier.scoring.results import Judged, Ranking, Score

BAR = 21
REASON = 500
CURVE_HEIGHT = 6


def summary(
    record: RunRecord,
    *,
    width: int,
    color: bool,
    verbose: bool = False,
    encoding: str | None = None,
) -> str:
    """A whole run. Long lists are folded unless `verbose`."""
    canvas = Canvas(width, color, encoding)
    draw_summary(canvas, record, verbose)
    return canvas.text()


def score_text(score: Score, *, width: int, color: bool, encoding: str | None = None) -> str:
    canvas = Canvas(width, color, encoding)
    style = "red" if not score.passed else "yellow" if score.borderline else "green"
    canvas.row(
        canvas.paint("PASSED" if score.passed else "FAILED", f"bold {style}"),
        canvas.bar(score.value, score.interval, score.threshold, BAR, style),
        wording.figure(score.value, score.threshold),
    )
    canvas.prose(wording.verdict(score))
    canvas.gap()
    for name, criterion in wording.weakest_first(score):
        style = "" if criterion.passed else "red"
        canvas.row(
            f"{wording.figure(criterion.value, criterion.minimum):>6}",
            canvas.bar(criterion.value, criterion.interval, criterion.minimum, BAR, style),
            canvas.fit(name, canvas.width - BAR - 8),
        )
        canvas.prose(wording.reason(criterion.analysis, REASON), "dim", indent=7)
    return _finish(canvas, score)


def ranking_text(ranking: Ranking, *, width: int, color: bool, encoding: str | None = None) -> str:
    canvas = Canvas(width, color, encoding)
    canvas.prose(wording.ranking_verdict(ranking), "bold")
    canvas.gap()
    for standing in ranking.ranking:
        style = "green" if standing.place == 1 else "cyan"
        remark = wording.standing_remark(standing)
        canvas.row(
            f"{standing.place:>3}. {standing.score:.2f}",
            canvas.bar(standing.score, standing.interval, None, BAR, style),
            canvas.fit(f"{standing.name}{f' ({remark})' * bool(remark)}", canvas.width - BAR - 11),
        )
        canvas.prose(wording.criteria_values(standing), "dim", indent=10)
        if standing.place == 1 and standing.same_as is None:
            canvas.prose(wording.reason(standing.analysis, REASON), "dim", indent=10)
    canvas.gap()
    canvas.prose("These scores only order the candidates; they are no verdict.", "dim")
    return _finish(canvas, ranking)


def progress_text(
    progress: Progress, *, width: int, color: bool, encoding: str | None = None
) -> str:
    canvas = Canvas(width, color, encoding)
    room = canvas.width - 6
    drawn = [progress.checkpoints[each] for each in spread(range(len(progress.values)), room)]
    thickness = min(room // len(drawn), 4)
    _draw_curve(canvas, [each.value for each in drawn], thickness)
    first, last = f"step {drawn[0].step}", str(drawn[-1].step) * (len(drawn) > 1)
    canvas.row("     ", first, last.rjust(len(drawn) * thickness - len(first) - 1))
    canvas.gap()
    digits = len(str(drawn[-1].step))
    for each in progress.checkpoints:
        canvas.row(
            f"{each.step:>{digits}} {each.value:.2f}",
            canvas.bar(each.value, each.interval, None, 11, "cyan"),
            canvas.fit(each.summary, canvas.width - digits - 18),
        )
    canvas.gap()
    canvas.prose(wording.progress_verdict(progress), "bold")
    return _finish(canvas, progress)


def _draw_curve(canvas: Canvas, values: Sequence[float], thickness: int) -> None:
    levels = canvas.glyphs.levels
    top = len(levels) - 1
    heights = [max(round(value * CURVE_HEIGHT * top), 1) for value in values]
    for line in reversed(range(CURVE_HEIGHT)):
        label = {CURVE_HEIGHT - 1: "1.0", 0: "0.0"}.get(line, "   ")
        columns = (levels[min(max(height - line * top, 0), top)] * thickness for height in heights)
        canvas.row(label, canvas.glyphs.threshold, canvas.paint("".join(columns).rstrip(), "cyan"))


def _finish(canvas: Canvas, result: Judged) -> str:
    canvas.gap()
    for note in wording.notes([result]):
        canvas.prose(f"Note: {note}", "yellow")
    canvas.prose(f"{wording.provenance(result)} {wording.spending(result.usage)}.", "dim")
    return canvas.text()
