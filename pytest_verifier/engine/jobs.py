"""A job is one call to a verifier, with everything resolved, so that any process can run it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pytest_verifier.errors import VerifierError
from pytest_verifier.evidence.transcript import Transcript
from pytest_verifier.models.base import Model, ModelSpec
from pytest_verifier.scoring.plan import Policy
from pytest_verifier.scoring.results import Key, Method, Strategy, Usage
from pytest_verifier.scoring.rubric import Rubric


@dataclass(frozen=True)
class ScoreGoal:
    gated: bool = False
    binding: bool = False
    """Its failure fails the test even if the body catches the error."""
    unfinished: bool = False


@dataclass(frozen=True)
class CompareGoal:
    pass


@dataclass(frozen=True)
class RankGoal:
    names: tuple[Key, ...]
    strategy: Strategy
    pivots: int
    seed: int


@dataclass(frozen=True)
class ProgressGoal:
    steps: tuple[int, ...]
    """Where each prefix ends; the job's outputs are those prefixes."""


Goal = ScoreGoal | CompareGoal | RankGoal | ProgressGoal


def is_unfinished(goal: Goal) -> bool:
    """Whether the outputs are runs that may go on, to be judged as they stand."""
    return isinstance(goal, ProgressGoal) or (isinstance(goal, ScoreGoal) and goal.unfinished)


@dataclass(frozen=True, kw_only=True)
class Job:
    """All of its text is masked already."""

    goal: Goal
    name: str
    model: ModelSpec | Model
    analyst: ModelSpec | Model | None
    method: Method
    timeout: float
    context_tokens: int | None
    granularity: int
    rubric: Rubric
    policy: Policy
    task: Transcript
    outputs: tuple[Transcript, ...]
    context: Transcript | None
    reference: Transcript | None


@dataclass(frozen=True)
class Outcome:
    """A job's result or error. A job without a verdict may still have cost something."""

    result: Any = None
    error: VerifierError | None = None
    usage: Usage = Usage()
    keys: frozenset[str] = frozenset()

    def unwrap(self) -> Any:
        __tracebackhide__ = True
        if self.error:
            raise self.error.with_traceback(None)
        return self.result
