"""A ranking of branches: what their tests and the model say, and what follows from both."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from pytest_verifier.scoring.results import Match, Method, Ranking, Score, Standing, Usage

TestStatus = Literal["passed", "failed", "removed", "missing"]
TestOutcome = Literal["passed", "failed", "skipped"]
NotJudged = Literal["empty", "too-large", "unrelated"]

NOT_JUDGED: dict[NotJudged, str] = {
    "empty": "changes nothing",
    "too-large": "too large to judge",
    "unrelated": "shares no history with the base",
}


@dataclass(frozen=True, kw_only=True, slots=True)
class TestResults:
    """What a candidate's JUnit files say."""

    __test__ = False

    status: TestStatus
    passed: int = 0
    failed: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    """Tests of the base that are gone here, or skipped only here."""

    @classmethod
    def of(
        cls, outcomes: Mapping[str, TestOutcome], base: Mapping[str, TestOutcome]
    ) -> TestResults:
        if not outcomes:
            return cls(status="missing")
        passed = sum(outcome == "passed" for outcome in outcomes.values())
        failed = tuple(name for name, outcome in outcomes.items() if outcome == "failed")
        removed = tuple(
            name
            for name, outcome in base.items()
            if name not in outcomes or outcomes[name] == "skipped" != outcome
        )
        status: TestStatus = (
            "failed" if failed else "removed" if removed else "passed" if passed else "missing"
        )
        return cls(status=status, passed=passed, failed=failed, removed=removed)

    @property
    def summary(self) -> str:
        if self.status == "missing":
            return "no results"
        counts = {"failed": len(self.failed), "removed or skipped": len(self.removed)}
        faults = [f"{count} {what}" for what, count in counts.items() if count]
        return ", ".join(faults) or f"{self.passed} passed"


@dataclass(frozen=True, slots=True)
class FileNote:
    path: str
    what: str
    """A few words of ours: "lock file", "deleted", "symbolic link"."""


@dataclass(frozen=True, kw_only=True, slots=True)
class BranchEntry:
    name: str
    commit: str
    url: str | None = None
    place: int | None = None
    """From 1, with test results taken into account; None where it was not judged."""
    standing: Standing | None = None
    """Among the candidates on its side of the tests. Scores across that line do not compare."""
    not_judged: NotJudged | None = None
    tests: TestResults | None = None
    """None where test results play no part in the ranking."""
    files: int = 0
    added: int = 0
    removed: int = 0
    hidden: tuple[FileNote, ...] = ()
    """Changed files whose content the model did not see in full."""
    touched_tests: tuple[FileNote, ...] = ()
    """Test files that it deletes, edits or renames, and test configuration that it adds."""
    special: tuple[FileNote, ...] = ()
    """Changes that are easy to overlook: symbolic links, submodules, modes, NUL bytes."""
    notes: tuple[str, ...] = ()
    """Whole sentences about how its evidence was read."""

    @property
    def held_back(self) -> bool:
        """Its test results put it below every candidate whose tests passed."""
        return self.tests is not None and self.tests.status != "passed"


@dataclass(frozen=True, kw_only=True, eq=False)
class BranchRanking:
    base: str
    base_commit: str
    ranking: tuple[BranchEntry, ...]
    """Best first; those that were not judged come last."""
    winner: str | None = None
    """None where no candidate could be judged."""
    decisive: bool = False
    """Tests, or a lead beyond sampling noise, put the winner ahead of every different rival."""
    score: Score | None = None
    """The winner, judged alone against the threshold."""
    good_enough: bool = False
    """That score passed, and so did the winner's tests, where results were given."""
    task: str = field(default="", repr=False)
    model: str = ""
    method: Method = "logprobs"
    rubric: str = ""
    matches: tuple[Match, ...] = field(default=(), repr=False)
    notes: tuple[str, ...] = ()
    usage: Usage = field(default_factory=Usage, repr=False)

    @property
    def no_verdict(self) -> bool:
        """There was something to judge, but all of it was too large."""
        return self.winner is None and any(each.not_judged == "too-large" for each in self.ranking)


def placed(entries: Sequence[BranchEntry], rankings: Sequence[Ranking]) -> tuple[BranchEntry, ...]:
    """The entries in final order. `rankings` holds one for each side of the tests, best first."""
    waiting = {entry.name: entry for entry in entries}
    judged: list[BranchEntry] = []
    for ranking in rankings:
        ahead = len(judged)
        for standing in ranking.ranking:
            entry = waiting.pop(str(standing.name))
            judged.append(replace(entry, place=ahead + standing.place, standing=standing))
    rest = sorted(waiting.values(), key=lambda each: (each.not_judged != "too-large", each.name))
    return (*judged, *rest)


def scored_alone(ranking: Ranking, score: Score) -> Ranking:
    """Where the winner met no rival, the table shows the score that was held to the threshold."""
    if ranking.matches:
        return ranking
    criteria = {name: each.value for name, each in score.criteria.items()}
    standings = (
        replace(each, score=score.value, interval=score.interval, criteria=criteria)
        for each in ranking.ranking
    )
    return replace(ranking, ranking=tuple(standings))


def unjudged_rivals(entries: Sequence[BranchEntry]) -> list[BranchEntry]:
    """Those that might beat the first entry, had the model been able to see them."""
    return [
        entry
        for entry in entries
        if entry.not_judged == "too-large" and entry.held_back <= entries[0].held_back
    ]
