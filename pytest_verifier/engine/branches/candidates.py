"""From branches and their evidence to what the model sees of each."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_verifier.engine.branches.evidence import Evidence, folders_of, read_evidence
from pytest_verifier.errors import InputError
from pytest_verifier.evidence.diff import Diff, diff_of
from pytest_verifier.evidence.git import Branch, Repository
from pytest_verifier.evidence.junit import outcomes
from pytest_verifier.evidence.transcript import Step, ToolCall, Transcript
from pytest_verifier.scoring.branches import BranchEntry, TestResults


@dataclass(frozen=True)
class Candidate:
    entry: BranchEntry
    transcript: Transcript | None = None
    """None where there is nothing to judge; the entry says why."""
    changed_lines: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True)
class Field:
    """All candidates for one base."""

    base: Branch
    candidates: Sequence[Candidate]
    notes: tuple[str, ...] = ()


def gather(
    repository: Repository, base: Branch, branches: Sequence[Branch], folder: Path | None
) -> Field:
    if folder and not folder.is_dir():
        raise InputError(f"There is no evidence folder at {folder}. Did the test jobs leave any?")
    branches = [each for each in branches if each.name != base.name]
    repository.fetch(each.commit for each in branches)
    evidence = [read_evidence(each, folder) if folder else Evidence() for each in branches]
    on_base = read_evidence(base, folder) if folder else Evidence()
    if on_base.damaged:
        raise InputError(f"The base's test results cannot be read. {' '.join(on_base.notes)}")
    # Only a folder of logs and transcripts alone says that no results were meant to come.
    tested = any(each.cases or each.damaged for each in [on_base, *evidence]) or (
        folder is not None and not any(each.steps for each in evidence)
    )
    candidates = [
        _candidate(repository, base, branch, own, on_base if tested else None)
        for branch, own in zip(branches, evidence, strict=True)
    ]
    notes = []
    if folder and not any(folders_of(each, folder) for each in branches):
        notes.append("No candidate has evidence: name each one's folder by its commit or branch.")
    elif folder and not tested:
        notes.append("The evidence holds no JUnit results, so no test is known to pass.")
    if tested and not on_base.cases:
        notes.append("The base has no test results, so a removed test does not count as a fault.")
    # The tournament's draw follows this order, which must owe nothing to the names.
    return Field(base, sorted(candidates, key=_content_digest), tuple(notes))


def _candidate(
    repository: Repository,
    base: Branch,
    branch: Branch,
    evidence: Evidence,
    on_base: Evidence | None,
) -> Candidate:
    """`on_base` is None where no test results were meant to come."""
    merge_bases = repository.merge_bases(base.commit, branch.commit)
    diff = diff_of(repository, merge_bases, branch.commit)
    several = f"It has {len(merge_bases)} merge bases, and is shown against each."
    tests = None if on_base is None else _results(evidence, on_base, diff)
    notes = [several] * (len(merge_bases) > 1)
    if (removed := diff.removed_tests) and not (tests and tests.removed):
        notes.append(f"Its diff removes or renames {', '.join(removed[:5])}.")
    entry = BranchEntry(
        name=branch.name,
        commit=branch.commit,
        url=branch.url,
        tests=tests,
        files=diff.files,
        added=diff.added,
        removed=diff.removed,
        hidden=tuple(diff.hidden),
        touched_tests=tuple(diff.touched_tests),
        special=tuple(diff.special),
        notes=(*notes, *evidence.notes),
    )
    if not diff.files:
        return Candidate(replace(entry, not_judged="empty" if merge_bases else "unrelated"))
    if not diff.forms:
        return Candidate(replace(entry, not_judged="too-large"))
    steps = [*evidence.steps, Step("assistant", diff.forms[0], shorter=diff.forms[1:])]
    if tests:
        steps.append(Step("assistant", calls=(_test_run(tests, evidence),)))
    return Candidate(entry, Transcript("diff", tuple(steps)), diff.changed_lines)


def _results(own: Evidence, on_base: Evidence, diff: Diff) -> TestResults:
    expected = outcomes(case for case in on_base.cases if case.is_test)
    if any(not case.is_test for case in on_base.cases):
        # A module that the base cannot import lists no tests, so only the diff shows them go.
        ran = {name.rpartition("::")[2].partition("[")[0] for name in expected}
        expected |= {name: "failed" for name in diff.removed_tests if name not in ran}
    return TestResults.of(outcomes([] if own.damaged else own.cases), expected)


def _test_run(tests: TestResults, evidence: Evidence) -> ToolCall:
    lines = [f"Test results with this patch: {tests.summary}."]
    failed = {case.name: case.message for case in evidence.cases if case.outcome == "failed"}
    lines += [f"FAILED {name}: {failed[name][:500]}" for name in tests.failed]
    lines += [f"GONE OR SKIPPED {name}" for name in tests.removed]
    return ToolCall("run_tests", "", "\n".join(lines), failed=tests.status == "failed")


def _content_digest(candidate: Candidate) -> str:
    return hashlib.sha256(ascii(candidate.transcript).encode()).hexdigest()
