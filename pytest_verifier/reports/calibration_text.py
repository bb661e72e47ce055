"""A calibration as terminal text."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_verifier.reports import wording
from pytest_verifier.reports.canvas import Canvas
from pytest_verifier.reports.text import both_ends, one_line
from pytest_verifier.scoring.calibration.results import Calibration, GateRates, Selection, Variant
from pytest_verifier.scoring.results import Interval

EXCERPT = 160
REASON = 300
UNSCORED = 5


def calibration_text(
    calibration: Calibration, *, width: int, color: bool, encoding: str | None = None
) -> str:
    canvas = Canvas(width, color, encoding)
    _draw_figures(canvas, calibration)
    _draw_thresholds(canvas, calibration)
    _draw_variants(canvas, "Reading", calibration.by_reading)
    _draw_variants(canvas, "Repeats", calibration.by_repeats)
    _draw_variants(canvas, "Criterion", calibration.by_criterion)
    if calibration.selection:
        _draw_selection(canvas, calibration.selection)
    _draw_disagreements(canvas, calibration)
    _draw_unscored(canvas, calibration)
    canvas.gap()
    for note in calibration.notes:
        canvas.prose(f"Note: {note}", "yellow")
    canvas.prose(
        f"Judged by {calibration.model} ({calibration.method}), rubric {calibration.rubric}. "
        f"{wording.spending(calibration.usage)}.",
        "dim",
    )
    return canvas.text()


def _percent_span(interval: Interval) -> str:
    return f"{interval[0]:.1%} to {interval[1]:.1%}"


def _draw_figures(canvas: Canvas, calibration: Calibration) -> None:
    canvas.prose(
        f"{wording.count(calibration.rows, 'row')} ({calibration.good:,} good, "
        f"{calibration.rows - calibration.good:,} bad) in "
        f"{wording.count(calibration.groups, 'group')}, with 95% intervals",
        "bold",
    )
    where = "within" if calibration.paired_within_groups else "across"
    pairs = f"{wording.count(calibration.pairs, 'pair')} {where} groups"
    for name, title, remark in [
        ("auc", "AUC", "0.5 is chance"),
        ("pairwise_accuracy", "Pairwise accuracy", pairs),
        ("brier", "Brier score", "0 is best"),
        ("calibration_error", "Calibration error", "0 is best"),
    ]:
        value, span = getattr(calibration, name), wording.span(calibration.intervals[name])
        canvas.row(f"  {title:<18} {value:.3f}  {span} ", canvas.paint(remark, "dim"))
    if bias := calibration.length_bias:
        low, high = bias.interval
        lean = "favours long" if low > 0 else "favours short" if high < 0 else "no clear bias"
        canvas.row(
            f"  {'Length bias':<18}{bias.correlation:+.3f}  {wording.span(bias.interval)} ",
            canvas.paint(lean, "dim" if low <= 0 <= high else "yellow"),
        )


def _draw_thresholds(canvas: Canvas, calibration: Calibration) -> None:
    def draw(title: str, rates: GateRates) -> None:
        canvas.gap()
        canvas.prose(title, "bold")
        for rate, interval, errors in [
            (rates.false_pass_rate, rates.false_pass_interval, "bad outputs pass"),
            (rates.false_fail_rate, rates.false_fail_interval, "good outputs fail"),
        ]:
            canvas.row(f"  {rate:6.1%} of {errors:<17}  {_percent_span(interval)}")

    draw(
        f"At your threshold of {wording.level(calibration.current.threshold)}", calibration.current
    )
    if rates := calibration.recommended:
        draw(
            f"For a false-pass rate of {100 * calibration.target_false_pass_rate:g}%, use a "
            f"threshold of {rates.threshold}. On the rows that did not choose it:",
            rates,
        )


def _draw_variants(canvas: Canvas, title: str, variants: Sequence[Variant]) -> None:
    if len(variants) < 2:
        return
    room = min(max(22, *(len(each.name) for each in variants)), canvas.width - 25)
    canvas.gap()
    canvas.row(canvas.paint(f"{title:<{room + 2}}   AUC accuracy   ties", "bold"))
    for each in variants:
        figures = f"{each.auc:.3f} {each.pairwise_accuracy:8.1%} {each.ties:6.1%}"
        canvas.row(" ", canvas.fit(each.name, room), figures)


def _draw_selection(canvas: Canvas, selection: Selection) -> None:
    low, high = selection.gain_interval
    canvas.gap()
    canvas.prose(
        f"Choosing one output in each of {wording.count(selection.groups, 'group')}", "bold"
    )
    canvas.row(f"  {selection.pass_at_1:6.1%} Pass@1, a random pick")
    canvas.row(
        f"  {selection.verifier:6.1%} the verifier's pick",
        canvas.paint(f" a gain of {100 * low:+.1f} to {100 * high:+.1f} points", "dim"),
    )
    canvas.row(f"  {selection.oracle:6.1%} the oracle's")


def _draw_disagreements(canvas: Canvas, calibration: Calibration) -> None:
    if not calibration.disagreements:
        return
    canvas.gap()
    canvas.prose("The worst disagreements; check their labels too", "bold")
    for each in calibration.disagreements:
        label = "good" if each.label else "bad"
        canvas.prose(f"{each.value:.2f} for {each.id}, labelled {label}", indent=2)
        canvas.prose(both_ends(one_line(each.excerpt), EXCERPT), indent=7)
        canvas.prose(wording.reason(each.analysis, REASON), "dim", indent=7)


def _draw_unscored(canvas: Canvas, calibration: Calibration) -> None:
    if not calibration.unscored:
        return
    ids: dict[str, list[str]] = {}
    for each in calibration.unscored:
        ids.setdefault(each.reason, []).append(each.id)
    canvas.gap()
    canvas.prose(
        f"No verdict for {len(calibration.unscored):,}, which the figures above leave out",
        "bold red",
    )
    for reason in list(ids)[:UNSCORED]:
        canvas.prose(f"{wording.some(ids[reason], UNSCORED)}: {reason}", indent=2)
    if len(ids) > UNSCORED:
        canvas.prose("--format json lists them all.", indent=2)
