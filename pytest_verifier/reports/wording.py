"""The phrases that all reports share. They are plain text, and may quote untrusted text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pytest_verifier.reports.record import Runs
from pytest_verifier.reports.text import ending, one_line
from pytest_verifier.scoring.baseline import ScoreChange
from pytest_verifier.scoring.branches import BranchRanking
from pytest_verifier.scoring.calibration.results import Calibration
from pytest_verifier.scoring.progress import Progress
from pytest_verifier.scoring.results import (
    Comparison,
    CriterionScore,
    Interval,
    Judged,
    Ranking,
    Score,
    Standing,
    Usage,
)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def figure(value: float, line: float | None = None) -> str:
    """Two decimals, or as many as it takes to stay on the right side of the line."""
    digits = 2
    while line is not None and digits < 12 and (round(value, digits) < line) != (value < line):
        digits += 1
    return f"{value:.{digits}f}"


def level(line: float) -> str:
    """A threshold or minimum, unrounded."""
    return f"{line:.2f}" if round(line, 2) == line else f"{line:g}"


def span(interval: Interval) -> str:
    return f"{interval[0]:.2f} to {interval[1]:.2f}"


def thousands(number: int) -> str:
    if number < 1000:
        return str(number)
    return f"{number / 1e3:.1f}k" if number < 999_950 else f"{number / 1e6:.1f}M"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def spending(usage: Usage) -> str:
    parts = [count(usage.calls, "model call")]
    if usage.input_tokens or usage.output_tokens:
        cached = f" ({thousands(usage.cached_tokens)} cached)" if usage.cached_tokens else ""
        parts.append(f"{thousands(usage.input_tokens)} tokens in{cached}")
        parts.append(f"{thousands(usage.output_tokens)} out")
    if usage.reused:
        parts.append(f"{usage.reused:,} of {count(usage.reused + usage.samples, 'sample')} reused")
    parts.append("price unknown" if usage.cost is None else dollars(usage.cost))
    return ", ".join(parts)


def weakest_first(score: Score) -> list[tuple[str, CriterionScore]]:
    """Those that miss their minimum come before all others."""
    return sorted(score.criteria.items(), key=lambda item: (item[1].passed, item[1].value))


def verdict(score: Score) -> str:
    """One sentence on which rule decided."""
    value, threshold = figure(score.value, score.threshold), level(score.threshold)
    scored = f"Score {value}"
    if score.interval[0] < score.interval[1]:
        scored += f" ({span(score.interval)})"
    missed = [
        f"{name} at {figure(each.value, each.minimum)} misses its minimum of {level(each.minimum)}"
        for name, each in weakest_first(score)
        if not each.passed
    ]
    if score.value < score.threshold:
        sentence = f"{scored} is below the threshold of {threshold}."
    elif missed:
        sentence = f"{scored} reaches the threshold of {threshold}, but {' and '.join(missed)}."
    elif not score.passed:
        return (
            f"{scored} reaches the threshold of {threshold}, but it is borderline, and strict "
            "mode fails that. More repeats may settle it."
        )
    else:
        sentence = f"{scored} reaches the threshold of {threshold}."
    return sentence + " It is borderline: another run could decide otherwise." * score.borderline


def reason(analysis: str, most: int) -> str:
    return ending(one_line(analysis), most)


def notes(results: Iterable[Judged]) -> list[str]:
    """What a reader must know about the evidence, above all that some of it was cut."""
    found = []
    for result in results:
        for number, shown in enumerate(result.evidence, 1):
            own = shown.notes
            if shown.omitted and not any(f"{shown.omitted:,}" in note for note in own):
                own = (f"{shown.omitted:,} characters were cut to fit the model's context.", *own)
            which = f"Output {number}: " if len(result.evidence) > 1 else ""
            found += [which + note for note in own]
    return list(dict.fromkeys(found))


def judge(result: Judged | BranchRanking | Calibration) -> str:
    return f"{result.model} ({result.method})" if result.model else result.method


def provenance(result: Judged) -> str:
    parts = [f"Judged by {judge(result)}"]
    if result.rubric:
        parts.append(f"rubric {result.rubric}")
    if isinstance(result, Score):
        parts.append(count(sum(len(each.readings) for each in result.criteria.values()), "reading"))
    return ", ".join(parts) + "."


def repeated_runs(runs: Runs) -> str:
    return (
        f"{runs.passed} of {runs.count} runs passed; {runs.needed} must. "
        f"Standard deviation: agent {runs.agent_deviation:.2f}, "
        f"verifier {runs.verifier_deviation:.2f}."
    )


def comparison_verdict(comparison: Comparison) -> str:
    values = f"A scores {comparison.a:.2f} and B {comparison.b:.2f}"
    if comparison.winner is None:
        return f"{values}: a tie."
    lead = "decisively" if comparison.decisive else "but it is too close to call"
    return f"{values}: {comparison.winner.upper()} leads, {lead}."


def ranking_verdict(ranking: Ranking) -> str:
    if len(ranking.ranking) < 2:
        return f"{ranking.best} is the only candidate." if ranking.ranking else "No candidates."
    if ranking.all_identical:
        return f"All {len(ranking.ranking)} candidates are identical."
    lead = "decisively" if ranking.decisive else "but it is too close to call"
    return f"{ranking.best} leads {len(ranking.ranking)} candidates, {lead}."


def standing_remark(standing: Standing) -> str:
    if standing.same_as is not None:
        return f"same as {standing.same_as}"
    return "place approximate" if standing.approximate else ""


def criteria_values(standing: Standing) -> str:
    return ", ".join(f"{name} {value:.2f}" for name, value in standing.criteria.items())


def calibration_verdict(calibration: Calibration) -> str:
    found = f"AUC {calibration.auc:.3f} on {count(calibration.rows, 'labelled row')}."
    if calibration.recommended is None:
        return found
    return f"{found} Recommended threshold: {level(calibration.recommended.threshold)}."


def progress_verdict(progress: Progress) -> str:
    peak, fall, stall = progress.peak, progress.largest_fall, progress.longest_stall
    parts = [f"Ends at {progress.values[-1]:.2f}; peak {peak.value:.2f} at step {peak.step}."]
    if fall:
        parts.append(f"Largest fall {fall.amount:.2f}, from step {fall.from_step} to {fall.step}.")
    if stall:
        parts.append(f"Longest stall {count(stall.steps, 'step')}, up to step {stall.step}.")
    if progress.voc is not None:
        parts.append(f"VOC {progress.voc:.2f}.")
    return " ".join(parts)


def fall_label(fall: ScoreChange) -> str:
    return f"{fall.test} ({fall.name})" if fall.name else fall.test


def some(names: Sequence[str], most: int) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
