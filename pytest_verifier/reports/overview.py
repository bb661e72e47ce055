"""What every report of a whole run says, and in which order."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from pytest_verifier.reports import wording
from pytest_verifier.reports.ranking import advice
from pytest_verifier.reports.record import EXIT_STATUS, RunRecord, TestRecord
from pytest_verifier.reports.text import beginning, one_line
from pytest_verifier.scoring.branches import BranchRanking
from pytest_verifier.scoring.results import Interval, Judged, Score

Status = Literal[
    "failed", "no-verdict", "error", "borderline", "passed", "xfailed", "ungated", "skipped"
]
STATUS_WORDS: dict[Status, str] = {
    "failed": "failed",
    "no-verdict": "no verdict",
    "error": "error",
    "borderline": "borderline",
    "passed": "passed",
    "xfailed": "expected failure",
    "ungated": "not gated",
    "skipped": "skipped",
}
"""In the order of a report: what needs attention comes first."""
BAD = ("failed", "no-verdict", "error")
_ORDER = {status: position for position, status in enumerate(STATUS_WORDS)}


class Measure(NamedTuple):
    """One named score of a test. With `runs`: their mean, and the range that they cover."""

    value: float
    interval: Interval
    score: Score
    """With `runs`, the worst."""


class Row(NamedTuple):
    """A line of a table: one of a test's scores, or a test that no score speaks for."""

    status: Status
    label: str
    test: TestRecord
    measure: Measure | None = None


def label(test: TestRecord) -> str:
    return test.id if test.shard is None else f"{test.id} (shard {test.shard})"


def results(test: TestRecord) -> tuple[Judged, ...]:
    return (*test.scores, *test.comparisons, *test.rankings, *test.progress)


def status(test: TestRecord) -> Status:
    if test.outcome == "passed" and any(each.borderline and each.gated for each in test.scores):
        return "borderline"
    return test.outcome


def measures(test: TestRecord) -> list[Measure]:
    if test.runs is None:
        return [Measure(score.value, score.interval, score) for score in test.scores]
    by_name = defaultdict(list)
    for score in test.scores:
        by_name[score.name].append(score)
    return [
        Measure(
            fmean(run.value for run in runs),
            (min(run.value for run in runs), max(run.value for run in runs)),
            min(runs, key=lambda run: (run.passed, run.value)),
        )
        for runs in by_name.values()
    ]


def titled_scores(test: TestRecord) -> Iterator[tuple[str, Score]]:
    seen: Counter[str] = Counter()
    for score in test.scores:
        seen[score.name] += 1
        yield (score.name or "Score") + f", run {seen[score.name]}" * bool(test.runs), score


def rows(tests: Iterable[TestRecord]) -> list[Row]:
    """Failures first, and within each status the lowest score first."""
    return sorted(
        (row for test in tests for row in _rows_of(test)),
        key=lambda row: (_ORDER[row.status], row.measure.value if row.measure else 2),
    )


def _rows_of(test: TestRecord) -> Iterator[Row]:
    own = measures(test)
    statuses = [_score_status(measure.score, test) for measure in own]
    for measure, each in zip(own, statuses, strict=True):
        name = f" ({measure.score.name})" if measure.score.name and len(own) > 1 else ""
        yield Row(each, label(test) + name, test, measure)
    if not own or (test.outcome in BAD and test.outcome not in statuses):
        yield Row(test.outcome, label(test), test)


def _score_status(score: Score, test: TestRecord) -> Status:
    if not score.gated:
        return "ungated"
    if not score.passed and test.outcome in BAD:
        return "failed"
    if not score.passed and not (test.runs and test.outcome == "passed"):
        return "skipped" if test.outcome == "skipped" else "xfailed"
    return "borderline" if score.borderline else "passed"


def worst_first(tests: Iterable[TestRecord]) -> list[TestRecord]:
    return sorted(
        tests,
        key=lambda test: (
            _ORDER[status(test)],
            min((score.value for score in test.scores if score.gated), default=2),
        ),
    )


def tally(tests: Iterable[TestRecord]) -> dict[Status, int]:
    counts = Counter(map(status, tests))
    return {each: counts[each] for each in STATUS_WORDS if counts[each]}


def tally_text(tests: Sequence[TestRecord]) -> str:
    words = {**STATUS_WORDS, "no-verdict": "with no verdict", "error": "with an error"}
    words |= {"borderline": "passed but borderline", "xfailed": "failed as expected"}
    counts = [f"{number:,} {words[each]}" for each, number in tally(tests).items()]
    return ", ".join(counts)


def no_verdict_causes(tests: Iterable[TestRecord]) -> dict[str, list[str]]:
    """Each cause once, the commonest first, with the tests that it stopped."""
    causes = defaultdict(list)
    for test in tests:
        if test.outcome == "no-verdict":
            causes[one_line(test.message) or "No cause was recorded."].append(label(test))
    return dict(sorted(causes.items(), key=lambda item: -len(item[1])))


def evidence_notes(tests: Iterable[TestRecord]) -> dict[str, list[str]]:
    """Each note once, with the tests that it is about; those with cut evidence come first."""
    noted = [
        (not any(shown.omitted for shown in evidence), test)
        for test in tests
        if (evidence := [s for r in results(test) for s in r.evidence if s.omitted or s.notes])
    ]
    found = defaultdict(list)
    for _, test in sorted(noted, key=lambda item: item[0]):
        for note in wording.notes(results(test)):
            found[note].append(label(test))
    return found


def judges(record: RunRecord) -> list[str]:
    judged = [result for test in record.tests for result in results(test)]
    wholes = [whole for whole in (record.branches, record.calibration) if whole]
    return list(dict.fromkeys([*map(wording.judge, judged), *map(wording.judge, wholes)]))


def findings(test: TestRecord) -> list[str]:
    """A sentence on each result that is no single score."""
    return [
        *([wording.repeated_runs(test.runs)] if test.runs else []),
        *map(wording.comparison_verdict, test.comparisons),
        *map(wording.ranking_verdict, test.rankings),
        *map(wording.progress_verdict, test.progress),
    ]


def run_findings(record: RunRecord) -> list[str]:
    """The same for a record of a command, which has no tests."""
    found = []
    if record.branches:
        found += [f"{advice.headline(record.branches)}.", *branch_notes(record.branches)]
    if record.calibration:
        found += [wording.calibration_verdict(record.calibration), *record.calibration.notes]
    return found


def branch_notes(branches: BranchRanking) -> list[str]:
    cautions = ((entry.name, advice.cautions(entry)) for entry in branches.ranking)
    return [*(f"{name}: {' '.join(own)}" for name, own in cautions if own), *branches.notes]


def tags(test: TestRecord) -> list[str]:
    """What a test holds beyond the one score that stands for it."""
    scores = len(measures(test))
    candidates = {
        f"{test.runs.passed} of {test.runs.count} runs" if test.runs else "": test.runs,
        f"{scores} scores": scores > 1,
        "borderline": test.outcome == "failed" and any(each.borderline for each in test.scores),
        "comparison": test.comparisons,
        "ranking": test.rankings,
        "progress": test.progress,
        "evidence cut": any(shown.omitted for each in results(test) for shown in each.evidence),
    }
    return [tag for tag, applies in candidates.items() if applies]


def problems(record: RunRecord) -> list[str]:
    """What is wrong with the run as a whole, whatever its tests say."""
    found = list(record.problems)
    if not record.finished:
        found.append("The run did not finish, so tests may be missing.")
    if record.mixed_commits:
        commits = wording.some([commit[:12] for commit in record.mixed_commits], 5)
        found.append(f"The records come from different commits: {commits}.")
    if record.exit_status and not _explained(record):
        found.append(f"The run ended with exit status {record.exit_status}.")
    return found


def _explained(record: RunRecord) -> bool:
    fell = record.baseline is not None and record.baseline.failed
    none_good = record.branches is not None and not record.branches.good_enough
    return fell or none_good or any(test.outcome in BAD for test in record.tests)


def outcome(record: RunRecord) -> Literal["passed", "failed", "no-verdict"]:
    """A failure is certain even where other tests have no verdict."""
    outcomes = {test.outcome for test in record.tests}
    if outcomes & {"failed", "error"} or (record.baseline and record.baseline.failed):
        return "failed"
    undecided = not record.finished or record.exit_status == EXIT_STATUS["no-verdict"]
    if "no-verdict" in outcomes or undecided:
        return "no-verdict"
    return "failed" if record.exit_status or problems(record) else "passed"


def deciding_row(test: TestRecord) -> Row | None:
    """The score that says most about a test's outcome."""
    return next((row for row in rows([test]) if row.measure), None)


def headline(record: RunRecord) -> str:
    if not record.tests and (record.branches or record.calibration):
        return "Ranking" if record.branches else "Calibration"
    if (ending := outcome(record)) != "passed":
        return STATUS_WORDS[ending].capitalize()
    if not record.tests:
        return "Nothing scored"
    # A command that ranks or draws a curve has passed nothing.
    gates = any(test.path or test.scores for test in record.tests)
    if not gates and any(test.progress or test.rankings for test in record.tests):
        return "Progress" if record.tests[0].progress else "Ranking"
    return "Passed"


def heading(record: RunRecord) -> str:
    if not record.tests:
        return headline(record)
    if record.baseline and record.baseline.failed:
        fell = record.baseline.status == "compared"
        cause = "scores fell against the baseline" if fell else "the baseline cannot be compared"
        return f"{headline(record)}: {cause} (tests: {tally_text(record.tests)})"
    uniform = list(tally(record.tests)) == [outcome(record)]
    tests = wording.count(len(record.tests), "test") if uniform else tally_text(record.tests)
    return f"{headline(record)}: {tests}"


def footer(record: RunRecord) -> str:
    names = beginning(wording.some(judges(record), 3), 200)
    return (f"Judged by {names}. " if names else "") + wording.spending(record.usage)
