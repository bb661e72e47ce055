"""What a verifier returns. These classes are also the run record's JSON, field for field."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Literal

Method = Literal["logprobs", "two-stage", "sampled"]
Strategy = Literal["ppt", "round-robin"]
Interval = tuple[float, float]
Key = int | str


@dataclass(frozen=True, slots=True)
class Usage:
    calls: int = 0
    """Requests that a model answered."""
    samples: int = 0
    """Analyses that those requests generated."""
    reused: int = 0
    """Samples that came from the store or from an identical question, at no cost."""
    input_tokens: int = 0
    cached_tokens: int = 0
    """The part of `input_tokens` that the server read from its prefix cache."""
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """US dollars; None if a model that was called has no known price."""

    def __add__(self, other: Usage) -> Usage:
        counts = {name: getattr(self, name) + getattr(other, name) for name in _COUNTS}
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return Usage(**counts, cost=cost)


_COUNTS = [each.name for each in fields(Usage) if each.name != "cost"]


@dataclass(frozen=True, slots=True)
class Shown:
    """An account of one output as the model saw it, with secrets masked."""

    format: str
    characters: int
    omitted: int = 0
    """Characters cut to fit the model's context."""
    notes: tuple[str, ...] = ()
    """Whole sentences that every report shows: a cut, a broken last line, JSON judged as data."""
    excerpt: str = ""
    """The text, or its two ends where it is long."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Judged:
    """Where a result came from. Plans leave these fields for the engine to fill."""

    name: str = ""
    """Tells apart several results of one test."""
    model: str = ""
    method: Method = "logprobs"
    rubric: str = ""
    rubric_digest: str = ""
    granularity: int = 20
    task: str = field(default="", repr=False)
    evidence: tuple[Shown, ...] = field(default=(), repr=False)
    """One entry for each output, in the order given."""
    usage: Usage = field(default_factory=Usage, repr=False)


@dataclass(frozen=True, kw_only=True, slots=True)
class CriterionScore:
    description: str
    weight: float
    minimum: float
    value: float
    interval: Interval
    distribution: dict[str, float]
    """The mean of the readings' letter distributions."""
    analysis: str
    """The model's reason, from the reading nearest to `value`."""
    readings: tuple[float, ...]
    top_values: tuple[float, ...]
    """What each reading would be had only its likeliest letter been kept."""
    coverage: float = 1.0

    @property
    def passed(self) -> bool:
        return self.value >= self.minimum


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Score(Judged):
    """Compares like its `value`; its truth is `passed`."""

    value: float
    interval: Interval
    """A 95% interval for the model's sampling noise. It says nothing of the model's bias."""
    standard_error: float
    threshold: float
    passed: bool
    borderline: bool
    criteria: dict[str, CriterionScore]
    gated: bool = False
    """Its failure fails the test or the command."""

    def __bool__(self) -> bool:
        return self.passed

    def __float__(self) -> float:
        return self.value

    def __round__(self, digits: int = 0) -> float:
        return round(self.value, digits)

    def __sub__(self, other: Score | float) -> float:
        return self.value - float(other)

    def __rsub__(self, other: float) -> float:
        return other - self.value

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else repr(self)

    def __repr__(self) -> str:
        verdict = ("passed" if self.passed else "failed") + (", borderline" * self.borderline)
        low, high = self.interval
        return f"<Score {self.value:.3f} [{low:.2f}, {high:.2f}] {verdict} at {self.threshold:g}>"

    def __hash__(self) -> int:
        return hash(self.value)

    def __eq__(self, other: object) -> bool:
        return self.value == (other.value if isinstance(other, Score) else other)

    def __lt__(self, other: Score | float) -> bool:
        return self.value < float(other)

    def __le__(self, other: Score | float) -> bool:
        return self.value <= float(other)

    def __gt__(self, other: Score | float) -> bool:
        return self.value > float(other)

    def __ge__(self, other: Score | float) -> bool:
        return self.value >= float(other)


@dataclass(frozen=True, kw_only=True, eq=False)
class Comparison(Judged):
    """Two outputs, judged side by side in both slot orders."""

    a: float
    b: float
    interval: Interval
    """Of the difference `a - b`."""
    decisive: bool
    winner: Literal["a", "b"] | None
    """None only where the two values are equal."""
    criteria: dict[str, tuple[float, float]]
    analysis: str = field(repr=False)


@dataclass(frozen=True, kw_only=True, slots=True)
class Standing:
    name: Key
    place: int
    """From 1; identical candidates share a place."""
    score: float
    """From 0 to 1, in the order of the ranking. Relative: it is no verdict."""
    interval: Interval
    criteria: dict[str, float]
    """The candidate's mean reading on each criterion."""
    analysis: str = ""
    approximate: bool = False
    """It left the contest early, so its place among the losers is rough."""
    same_as: Key | None = None
    """An earlier candidate with identical evidence, judged in its stead."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Match:
    """All readings of one pair of candidates, in either slot order."""

    a: Key
    b: Key
    a_value: float
    b_value: float
    samples: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Ranking(Judged):
    ranking: tuple[Standing, ...]
    """Best first."""
    decisive: bool
    """The leader is ahead of every different candidate by more than sampling noise."""
    strategy: Strategy
    matches: tuple[Match, ...] = field(default=(), repr=False)

    @property
    def all_identical(self) -> bool:
        return len(self.ranking) > 1 and self.ranking[-1].place == 1

    @property
    def order(self) -> list[Key]:
        return [standing.name for standing in self.ranking]

    @property
    def best(self) -> Key | None:
        """None only where there were no candidates."""
        return self.ranking[0].name if self.ranking else None

    @property
    def scores(self) -> dict[Key, float]:
        return {standing.name: standing.score for standing in self.ranking}


@dataclass(frozen=True, kw_only=True, slots=True)
class Checkpoint:
    step: int
    """The prefix ended with this step, counted from 1."""
    summary: str
    value: float
    interval: Interval
    analysis: str = ""
