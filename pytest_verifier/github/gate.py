"""`command: gate`: turn the run records of pytest steps into one verdict."""

from __future__ import annotations

import glob
from dataclasses import replace
from pathlib import Path

from pytest_verifier.errors import InputError
from pytest_verifier.github.runner import Outcome, Runner, annotate
from pytest_verifier.reports import overview, wording
from pytest_verifier.reports.baseline import with_baseline
from pytest_verifier.reports.gate_comment import gate_comment
from pytest_verifier.reports.merging import merge_records
from pytest_verifier.reports.record import EXIT_STATUS, RunRecord
from pytest_verifier.reports.storage import read_record
from pytest_verifier.settings import from_environment, resolve

MOST_ANNOTATIONS = 10
"""GitHub shows no more of one level for a step."""


def gate(runner: Runner) -> Outcome:
    records, problems = _read_records(runner)
    record = RunRecord()
    if records:
        record = _with_baseline(runner, merge_records(records))
        problems += _problems(record, _tested_commits(runner))
    record = replace(record, problems=(*record.problems, *problems))
    _annotate(record)
    verdict = overview.outcome(record)
    outputs = {"passed": verdict == "passed"}
    return Outcome(gate_comment(record), EXIT_STATUS[verdict], outputs, record)


def _read_records(runner: Runner) -> tuple[list[RunRecord], list[str]]:
    """The records that can be read, and what is wrong with the others."""
    baseline = Path(runner.input("baseline")).resolve()
    paths = [path for path in _record_paths(runner.lines("records")) if path != baseline]
    records, problems = [], []
    for path in paths:
        try:
            records.append(read_record(path))
        except InputError as error:
            problems.append(str(error))
    expected = runner.number("expected-records") or 1
    if len(paths) < expected:
        problems.append(
            f"Found {len(paths)} of {wording.count(expected, 'expected run record')}. A job ended "
            "early, or pytest ran without --verifier-report."
        )
    return records, problems


def _with_baseline(runner: Runner, record: RunRecord) -> RunRecord:
    if not runner.input("baseline"):
        return record
    tolerance = resolve([from_environment(runner.environ), runner.settings("tolerance")]).tolerance
    return with_baseline(record, runner.input("baseline"), tolerance)


def _record_paths(patterns: list[str]) -> list[Path]:
    """Each file once, however many patterns match it."""
    if not patterns:
        raise InputError("The input records is empty; name the file of `--verifier-report=FILE`.")
    names = (name for each in patterns for name in glob.glob(each, recursive=True))  # noqa: PTH207
    matches = [Path(name) for name in names]
    inside = [path for match in matches if match.is_dir() for path in match.rglob("*.json")]
    return sorted({path.resolve() for path in matches + inside if path.is_file()})


def _tested_commits(runner: Runner) -> list[str]:
    """On a pull request, a job may have checked out the merge commit or the head."""
    if commit := runner.input("commit"):
        return [commit]
    head = runner.event.get("pull_request", {}).get("head", {}).get("sha")
    return list(filter(None, [runner.environ["GITHUB_SHA"], head]))


def _problems(record: RunRecord, commits: list[str]) -> list[str]:
    problems = []
    if not record.mixed_commits and record.commit not in commits:
        problems.append(
            f"The record is of commit {(record.commit or 'unknown')[:12]}, but this run is of "
            f"{commits[0][:12]}. Write it anew in this run, or set the input commit."
        )
    if record.finished and record.exit_status is None:
        problems.append("The record does not say how the run ended.")
    explained = any(test.outcome == "no-verdict" for test in record.tests)
    if not explained and not any(map(overview.results, record.tests)):
        problems.append("No output was scored. Were the verifier's tests skipped or deselected?")
    return problems


def _annotate(record: RunRecord) -> None:
    for problem in overview.problems(record):
        annotate("error", problem)
    if record.baseline and record.baseline.failed:
        annotate("error", record.baseline.reason, title="Baseline")
    for cause, tests in overview.no_verdict_causes(record.tests).items():
        annotate("error", cause, title=f"No verdict for {wording.some(tests, 1)}")
    failed = [t for t in overview.worst_first(record.tests) if t.outcome in ("failed", "error")]
    for test in failed[:MOST_ANNOTATIONS]:
        message = test.message or "The test failed."
        annotate("error", message, file=test.path, line=test.line, title=overview.label(test))
