"""The table of scores that ends a run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import groupby

from pytest_verifier.reports import overview, wording
from pytest_verifier.reports.canvas import Canvas
from pytest_verifier.reports.overview import Row, Status
from pytest_verifier.reports.record import RunRecord
from pytest_verifier.reports.text import beginning
from pytest_verifier.scoring.baseline import BaselineChange
from pytest_verifier.scoring.results import Usage

MOST_FAILED_ROWS = 30
MOST_OTHER_ROWS = 12
MOST_MESSAGES = 5

_MARKS: dict[Status, tuple[str, str]] = {
    "failed": ("FAIL", "red"),
    "error": ("ERROR", "red"),
    "borderline": ("pass", "yellow"),
    "passed": ("pass", "green"),
    "xfailed": ("xfail", "yellow"),
    "ungated": ("info", "cyan"),
    "skipped": ("skip", "yellow"),
}
_SPENDING: dict[str, Callable[[Usage], str]] = {
    "calls": lambda usage: str(usage.calls),
    "tokens": lambda usage: wording.thousands(usage.input_tokens + usage.output_tokens),
    "reused": lambda usage: str(usage.reused),
    "cost": lambda usage: "?" if usage.cost is None else wording.dollars(usage.cost),
}
_NOTHING_SPENT = {"0", "$0.00", "?"}
_INDENT = 6


def draw_summary(canvas: Canvas, record: RunRecord, verbose: bool) -> None:
    # A test that never used the verifier has no place in a table of scores.
    rows = [
        row
        for row in overview.rows(record.tests)
        if row.status != "no-verdict" and overview.results(row.test)
    ]
    _draw_table(canvas, rows, verbose)
    if unscored := [
        overview.label(test)
        for test in record.tests
        if test.outcome in ("failed", "error") and not overview.results(test)
    ]:
        canvas.gap()
        names = wording.some(unscored, len(unscored) if verbose else 3)
        canvas.prose(f"Failed with no score: {names}", "red")
    most = None if verbose else MOST_MESSAGES
    _draw_messages(canvas, "No verdict", overview.no_verdict_causes(record.tests), "red", most)
    _draw_messages(canvas, "Note", overview.evidence_notes(record.tests), "yellow", most)
    if record.baseline:
        _draw_baseline(canvas, record.baseline, verbose)
    canvas.gap()
    for finding in overview.run_findings(record):
        canvas.prose(finding)
    for problem in overview.problems(record):
        canvas.prose(problem, "bold red")
    style = "green" if overview.outcome(record) == "passed" else "bold red"
    canvas.prose(overview.heading(record), style)
    canvas.prose(f"{overview.footer(record)}.")


def _draw_table(canvas: Canvas, rows: Sequence[Row], verbose: bool) -> None:
    groups = []
    for status, members in groupby(rows, key=lambda row: row.status):
        group = list(members)
        most = MOST_FAILED_ROWS if status == "failed" else MOST_OTHER_ROWS
        cut = len(group) if verbose or len(group) <= most + 1 else most
        groups.append((status, group[:cut], group[cut:]))
    if not groups:
        return
    table = _Table(canvas, [row for _, shown, _ in groups for row in shown])
    table.draw_header()
    for status, shown, folded in groups:
        for row in shown:
            table.draw(row)
        if folded:
            values = [row.measure.value for row in folded if row.measure]
            scoring = f", scoring {wording.span((min(values), max(values)))}" if values else ""
            words = overview.STATUS_WORDS[status]
            canvas.prose(f"... {len(folded):,} more {words}{scoring}; -v lists all", "dim", _INDENT)
    if any(row.measure and row.measure.score.borderline for row in rows):
        canvas.prose("? borderline: another run could decide otherwise", "dim")


class _Table:
    """Laid out by hand: a Rich table takes about a millisecond for each row."""

    def __init__(self, canvas: Canvas, rows: Sequence[Row]) -> None:
        self.canvas = canvas
        self.drawn: set[int] = set()
        self.spending = {}
        for title, spell in _SPENDING.items():
            cells = {spell(row.test.usage) for row in rows}
            if cells - _NOTHING_SPENT and canvas.width >= 70:
                self.spending[title] = max(map(len, [title, *cells]))
        room = canvas.width - 18 - sum(width + 1 for width in self.spending.values())
        longest = max(len(row.label) for row in rows)
        # Where whole ids do not fit, a test's own name says more than its file.
        self.whole_ids = longest <= room - 11
        if not self.whole_ids:
            longest = max(len(_own_name(row)) for row in rows)
        self.bar = 21 if room - 21 >= longest else 11
        self.name = max(min(room - self.bar, longest), 8)

    def draw_header(self) -> None:
        titles = [title.rjust(width) for title, width in self.spending.items()]
        scale = "0" + "1".rjust(self.bar - 1)
        header = " ".join(["     ", "test".ljust(self.name), "score", scale, "need", *titles])
        self.canvas.row(self.canvas.paint(header, "dim"))

    def draw(self, row: Row) -> None:
        canvas, test = self.canvas, row.test
        mark, style = _MARKS[row.status]
        figures = [" " * (self.bar + 11)]
        if row.measure:
            value, interval, score = row.measure
            mark += "?" * (score.borderline and len(mark) < 5)
            figures = [
                canvas.paint(f"{wording.figure(value, score.threshold)[:5]:>5}", style),
                canvas.bar(value, interval, score.threshold, self.bar, style),
                f"{score.threshold:.2f}",
            ]
        first = id(test) not in self.drawn
        self.drawn.add(id(test))
        spent = [_SPENDING[title](test.usage).rjust(size) for title, size in self.spending.items()]
        name = row.label if self.whole_ids else _own_name(row)
        canvas.row(
            canvas.paint(mark.ljust(5), style),
            canvas.fit(name, self.name),
            *figures,
            *(spent if first else []),
        )
        for detail in _details(row, first):
            canvas.prose(detail, "dim", _INDENT)


def _own_name(row: Row) -> str:
    return row.label.split("::", 1)[-1]


def _details(row: Row, first: bool) -> list[str]:
    details, test = [], row.test
    if row.status == "failed" and row.measure and len(row.measure.score.criteria) > 1:
        name, weakest = wording.weakest_first(row.measure.score)[0]
        minimum = "" if weakest.passed else f", minimum {wording.level(weakest.minimum)}"
        value = wording.figure(weakest.value, weakest.minimum)
        details.append(f"weakest: {beginning(name, 60)} {value}{minimum}")
    return details + (overview.findings(test) if first else [])


def _draw_messages(
    canvas: Canvas, title: str, tests_by_message: dict[str, list[str]], style: str, most: int | None
) -> None:
    if not tests_by_message:
        return
    canvas.gap()
    messages = list(tests_by_message.items())
    for tests, own in groupby(messages[:most], key=lambda item: item[1]):
        canvas.prose(f"{title} for {wording.some(tests, 1 if most else len(tests))}:", style)
        for message, _ in own:
            canvas.prose(beginning(message, 1_000), indent=2)
    if most and (rest := {test for _, tests in messages[most:] for test in tests}):
        canvas.prose(f"{title} for {wording.count(len(rest), 'more test')}; -v lists all", style)


def _draw_baseline(canvas: Canvas, baseline: BaselineChange, verbose: bool) -> None:
    canvas.gap()
    canvas.prose(baseline.reason, "bold red" if baseline.failed else "")
    for fall in baseline.falls[: None if verbose else MOST_OTHER_ROWS]:
        canvas.row(
            canvas.paint("FAIL ", "red") if fall.failed else "fell ",
            f"{fall.before:.2f} -> {fall.after:.2f} ({fall.change:+.2f})",
            canvas.fit(wording.fall_label(fall), canvas.width - 27),
        )
    for title, tests in (("New", baseline.new), ("Missing", baseline.missing)):
        if tests:
            canvas.prose(f"{title}: {wording.some(tests, len(tests) if verbose else 3)}", "dim")
