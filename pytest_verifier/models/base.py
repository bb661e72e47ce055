"""What the engine needs from a model. Subclass `Model` to add a provider."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.case import Case
from pytest_verifier.scoring.results import Usage
from pytest_verifier.scoring.scale import Sample, Unreadable


@dataclass(frozen=True)
class ModelSpec:
    """The `model` setting, `provider:name`, with the settings that go with it."""

    provider: str
    name: str
    base_url: str | None = None
    sampled: bool = False
    """Read the written letter, and ask for no logprobs."""
    timeout: float = 120.0
    max_tokens: int | None = None
    environ: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    """Where keys and endpoints are looked up. Tests patch `os.environ`, so never read that."""
    is_analyst: bool = False
    """An analyst's server must not be sent the other server's key."""

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}" if self.name else self.provider


@dataclass(frozen=True)
class Question:
    """One criterion about one output, or about a pair."""

    case: Case
    criterion: str
    note: str = ""
    granularity: int = 20
    unfinished: bool = False
    """The output is a prefix of a run, to be judged as it stands."""
    analysis: str | None = None
    """An analyst's reasoning, already escaped. The model then gives only the score."""


@dataclass(frozen=True)
class Answer:
    samples: Sequence[Sample | Unreadable]
    """At least one, and at most as many as were asked for."""
    usage: Usage = field(default_factory=Usage)
    """Tokens only; the engine counts calls and samples, and looks up the price."""


@dataclass(frozen=True)
class Analysis:
    text: str | Unreadable
    usage: Usage = field(default_factory=Usage)


class Model(ABC):
    """Creating a model must be cheap and need no key, since a replay never calls it."""

    name: str
    """Shown in reports, and part of every stored reading's key."""
    context_tokens: int = 100_000
    """The room for evidence and criterion, less the prompt's own words and the reply."""
    reply_tokens: int = 4096
    """The most that one sample can generate; a cost limit reserves this much."""
    concurrency: int = 64
    samples_per_call: int = 1
    """May drop to 1 at run time, where a server turns out to refuse more."""
    deterministic: bool = False
    granularity: int | None = None
    """Set where the model has a scale of its own, whatever the setting."""
    judges_pairs: bool = True
    """If not, a pair is judged as two single readings."""
    takes_images: bool = False
    caches_prefixes: bool = False
    priced_as: tuple[str, str] | None = None
    """The provider id and model name in genai-prices."""
    free: bool = False
    keeps_time: bool = False
    """It applies the spec's timeout itself, or has work such as a download that must not end."""
    stored: bool = True
    """Off for a model whose `identity` does not determine its readings, such as a fake."""

    def identity(self) -> str:
        """All that determines a reading besides the question, prompt wording included."""
        return self.name

    @abstractmethod
    async def ask(self, question: Question, samples: int) -> Answer:
        """Make one request, and never retry it.

        Raise `TransientFailure` to have it sent again, `ContextOverflow` to have the evidence
        refitted, `ModelUnavailable` to end the run's calls, or `NoVerdict` to fail this question.
        """

    async def analyse(self, question: Question) -> Analysis:
        """Write the first stage of a two-stage reading."""
        raise InputError(f"{self.name} writes no analysis; name a chat model as the analyst.")

    async def aclose(self) -> None:  # noqa: B027 - most models hold nothing
        """Release connections."""
