"""The keyword arguments of a verifier's calls."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

if TYPE_CHECKING:
    from pytest_verifier.engine.rubrics import Criteria
    from pytest_verifier.models.base import Model
    from pytest_verifier.scoring.results import Strategy


class Options(TypedDict, total=False):
    task: Any
    """What was asked. The default is the run's own prompt."""
    context: Any
    """What the output had to work from, such as retrieved documents."""
    reference: Any
    """A known good answer."""
    images: Any
    """Images that belong to the task: paths, bytes or PIL images."""
    output_images: Any
    """Images that belong to the output; for several outputs, a list or dict of such lists."""
    name: str
    """Tells apart several results of one test, in reports and baselines."""

    # The rest are settings.
    criteria: Criteria | None
    model: str | Model | None
    base_url: str | None
    analyst: str | Model | None
    analyst_base_url: str | None
    method: Literal["logprobs", "sampled"]
    threshold: float | None
    strict: bool
    repeats: int | None
    adaptive: bool
    granularity: int
    context_tokens: int | None
    max_tokens: int | None
    timeout: float


class ScoreOptions(Options, total=False):
    gate: bool
    """Whether a failing score fails the test. The default is True under the `verify` marker."""


class RankOptions(Options, total=False):
    strategy: Strategy
    pivots: int
    seed: int


class ProgressOptions(Options, total=False):
    checkpoints: int
    """The most prefixes to score."""
