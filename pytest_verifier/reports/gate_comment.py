"""A run record as the comment of a gate."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from pytest_verifier.reports import overview, wording
from pytest_verifier.reports.explain import explain_test
from pytest_verifier.reports.markdown import cell, code, document, fence, folded, text, within
from pytest_verifier.reports.overview import Row
from pytest_verifier.reports.record import RunRecord, TestRecord
from pytest_verifier.reports.text import beginning, both_ends
from pytest_verifier.scoring.baseline import BaselineChange

_ICONS = {"failed": "❌", "no-verdict": "⚠️", "error": "⚠️", "borderline": "🟡", "passed": "✅"}


def gate_comment(record: RunRecord) -> str:
    """The verdict first and the cost last."""
    problems = overview.problems(record)
    rows = overview.rows(record.tests)
    urgent = [row for row in rows if row.status in ("failed", "error", "borderline")]
    calm = [row for row in rows if row.status not in (*overview.BAD, "borderline")]
    # Each section has its own room, and together they stay under the limit.
    sections = [
        f"## {_ICONS.get(overview.headline(record).lower(), '⚠️')} {overview.heading(record)}",
        within(3_000, [f"- **{text(beginning(each, 500).strip())}**" for each in problems]),
        within(2_000, [f"- {text(each)}" for each in overview.run_findings(record)]),
        _grouped(3_000, "No verdict", overview.no_verdict_causes(record.tests)),
        _baseline(record.baseline) if record.baseline else "",
        _table(12_000, urgent),
        folded("Why they failed", _failures(15_000, record.tests)),
        _grouped(3_000, "Note", overview.evidence_notes(record.tests)),
        folded(wording.count(len(calm), "other result"), _table(12_000, calm), open=len(rows) < 9),
        _footer(record),
    ]
    return document(sections)


def _name(label: str) -> str:
    return both_ends(label, 120)


def _first_of(labels: Sequence[str]) -> str:
    return wording.some([code(_name(labels[0])), *labels[1:]], 1)


def _grouped(room: int, title: str, tests_by_message: dict[str, list[str]]) -> str:
    items = (
        f"- **{title}** for {_first_of(tests)}: " + text(beginning(message, 400))
        for message, tests in tests_by_message.items()
    )
    return within(room, items, len(tests_by_message))


def _table(room: int, rows: Sequence[Row]) -> str:
    header = (
        "| Result | Test | Score | Interval | Threshold | Detail |\n|---|---|--:|---|--:|---|\n"
    )
    return header + within(room, map(_table_row, rows), len(rows)) if rows else ""


def _table_row(row: Row) -> str:
    test = row.test
    figures = ["", "", ""]
    details = []
    if row.measure:
        value, interval, score = row.measure
        figures = [
            f"**{wording.figure(value, score.threshold)}**",
            wording.span(interval),
            wording.level(score.threshold),
        ]
        if len(score.criteria) > 1:
            name, weakest = wording.weakest_first(score)[0]
            details.append(f"Weakest: {beginning(name, 60)} {weakest.value:.2f}.")
        if row.status == "failed" and score.borderline:
            details.append("Borderline.")
        if any(shown.omitted for shown in score.evidence):
            details.append("Evidence was cut.")
    details += overview.findings(test)
    result = f"{_ICONS.get(row.status, '')} {overview.STATUS_WORDS[row.status]}".strip()
    cells = [result, cell(_name(row.label)), *figures, text(beginning(" ".join(details), 250))]
    return f"| {' | '.join(cells)} |"


def _failures(room: int, tests: Sequence[TestRecord]) -> str:
    tests_by_message = defaultdict(list)
    for test in overview.worst_first(tests):
        if test.outcome in ("failed", "error"):
            tests_by_message[explain_test(test)].append(overview.label(test))
    items = (
        f"{_first_of(labels)}\n\n{fence(both_ends(message, 2_000))}"
        for message, labels in tests_by_message.items()
    )
    return within(room, items, len(tests_by_message), "\n\n")


def _baseline(baseline: BaselineChange) -> str:
    mark = "❌ " * baseline.failed
    parts = [within(3_000, [f"{mark}{text(beginning(baseline.reason, 900))}"])]
    if baseline.falls:
        lines = [
            f"| {cell(_name(wording.fall_label(fall)))} | {fall.before:.2f} | {fall.after:.2f} "
            f"| {fall.change:+.2f}{' ❌ a real fall' * fall.failed} |"
            for fall in baseline.falls
        ]
        table = "| Test | Before | Now | Change |\n|---|--:|--:|---|\n" + within(3_500, lines)
        parts.append(folded("Largest falls", table, open=baseline.failed))
    for title, tests in (("new", baseline.new), ("missing", baseline.missing)):
        listed = within(1_200, (f"- {code(_name(test))}" for test in tests), len(tests))
        parts.append(folded(wording.count(len(tests), f"{title} test"), listed))
    return "\n\n".join(filter(None, parts))


def _footer(record: RunRecord) -> str:
    commit = f" Commit {record.commit[:12]}." if record.commit else ""
    return within(1_500, [f"<sub>{text(f'{overview.footer(record)}.{commit}')}</sub>"])
