"""The run record: the one JSON document that every report is made from."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from pytest_verifier.scoring.baseline import BaselineChange
from pytest_verifier.scoring.branches import BranchRanking
from pytest_verifier.scoring.calibration.results import Calibration
from pytest_verifier.scoring.progress import Progress
from pytest_verifier.scoring.results import Comparison, Ranking, Score, Usage
from pytest_verifier.scoring.variance import runs_needed

VERSION = 1
EXIT_STATUS = {"passed": 0, "failed": 1, "no-verdict": 3}
"""Of our commands, by a run's outcome. An internal error of pytest also ends with 3."""

Outcome = Literal["passed", "failed", "no-verdict", "error", "skipped", "xfailed"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Runs:
    """One test, run several times for one verdict."""

    count: int
    passed: int
    min_pass_rate: float
    values: tuple[float, ...]
    """Each run's mean score."""
    agent_deviation: float
    """The standard deviation from run to run, with the verifier's noise taken out."""
    verifier_deviation: float

    @property
    def needed(self) -> int:
        return runs_needed(self.count, self.min_pass_rate)


@dataclass(frozen=True, kw_only=True, slots=True)
class TestRecord:
    """A test that used the verifier or did not pass; or one input of a command."""

    __test__ = False

    id: str
    outcome: Outcome
    path: str = ""
    """From the repository's root."""
    line: int | None = None
    message: str = ""
    """Why it did not pass, with secrets masked."""
    seconds: float = 0.0
    scores: tuple[Score, ...] = ()
    """With `runs`, every run's; a score's `name` is the same in each run."""
    comparisons: tuple[Comparison, ...] = ()
    rankings: tuple[Ranking, ...] = ()
    progress: tuple[Progress, ...] = ()
    runs: Runs | None = None
    usage: Usage = field(default_factory=Usage)
    """All that the test spent, also on questions that got no verdict."""
    shard: int | None = None
    """Which of several merged records it came from, where its id is in more than one."""


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    version: int = VERSION
    commit: str | None = None
    finished: bool = True
    """False from the start of a run until its last test is reported."""
    exit_status: int | None = None
    mixed_commits: tuple[str, ...] = ()
    """The commits of merged records that disagree; `commit` is then None."""
    problems: tuple[str, ...] = ()
    """What a gate found wrong with the run, such as a missing shard. Each of them fails it."""
    tests: tuple[TestRecord, ...] = ()
    baseline: BaselineChange | None = None
    branches: BranchRanking | None = None
    calibration: Calibration | None = None

    @classmethod
    def of_branches(cls, branches: BranchRanking, require_pass: bool) -> RunRecord:
        poor = require_pass and not branches.good_enough
        ending = "no-verdict" if branches.no_verdict else "failed" if poor else "passed"
        return cls(commit=branches.base_commit, exit_status=EXIT_STATUS[ending], branches=branches)

    @property
    def usage(self) -> Usage:
        parts = (*self.tests, self.branches, self.calibration)
        return sum((part.usage for part in parts if part), Usage())
