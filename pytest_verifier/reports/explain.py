"""The message of a failed check. Every failing test builds one, so it imports nothing heavy."""

from __future__ import annotations

from pytest_verifier.reports import wording
from pytest_verifier.reports.record import TestRecord
from pytest_verifier.reports.text import beginning, one_line, printable
from pytest_verifier.scoring.results import CriterionScore, Score

WEAKEST_REASON = 700
OTHER_REASON = 240


def explain_failure(score: Score) -> str:
    """The rule that decided, then the criteria, weakest first, with the model's reasons."""
    lines = [one_line(wording.verdict(score)), ""]
    for position, (name, criterion) in enumerate(wording.weakest_first(score)):
        lines.append(f"  {_heading(name, criterion)}")
        weak = not criterion.passed or criterion.value < score.threshold
        if position and not weak:
            continue
        if not one_line(name).startswith(description := one_line(criterion.description)):
            lines.append(f"        Criterion: {beginning(description, OTHER_REASON)}")
        if why := wording.reason(criterion.analysis, OTHER_REASON if position else WEAKEST_REASON):
            lines.append(f"        Reason: {why}")
    lines.append("")
    lines += [f"Note: {one_line(note)}" for note in wording.notes([score])]
    lines.append(one_line(wording.provenance(score)))
    return printable("\n".join(lines))


def explain_test(test: TestRecord) -> str:
    """Why a test did not pass."""
    failed = (explain_failure(score) for score in test.scores if score.gated and not score.passed)
    return test.message.strip() or next(failed, "No message was recorded.")


def _heading(name: str, criterion: CriterionScore) -> str:
    missed = (
        "" if criterion.passed else f" (below its minimum of {wording.level(criterion.minimum)})"
    )
    return f"{wording.figure(criterion.value, criterion.minimum)}  {one_line(name)}{missed}"
