"""How well a verifier's scores agree with labels. These classes are also the JSON."""

from __future__ import annotations

from dataclasses import dataclass, field

from pytest_verifier.scoring.results import Interval, Method, Usage


@dataclass(frozen=True, kw_only=True, slots=True)
class RocPoint:
    """What a gate on the score's value would do at one threshold."""

    threshold: float | None
    """None at the curve's origin, where nothing passes."""
    false_pass_rate: float
    true_pass_rate: float


@dataclass(frozen=True, kw_only=True, slots=True)
class ReliabilityBin:
    """The rows whose scores lie in one tenth of the scale."""

    mean_score: float
    good_share: float
    rows: int


@dataclass(frozen=True, kw_only=True, slots=True)
class GateRates:
    """What the gate does at one threshold, criterion minimums included."""

    threshold: float
    false_pass_rate: float
    """The share of bad rows that pass."""
    false_pass_interval: Interval
    false_fail_rate: float
    """The share of good rows that fail."""
    false_fail_interval: Interval


@dataclass(frozen=True, kw_only=True, slots=True)
class Disagreement:
    id: str
    label: bool
    value: float
    criterion: str
    """The criterion that is furthest from the label."""
    analysis: str
    excerpt: str


@dataclass(frozen=True, kw_only=True, slots=True)
class LengthBias:
    """The rank correlation of length and score among rows with the same label."""

    correlation: float
    interval: Interval


@dataclass(frozen=True, kw_only=True, slots=True)
class Variant:
    """Another way to turn the same readings into a score."""

    name: str
    auc: float
    pairwise_accuracy: float
    """The share of pairs of a good and a bad row in which the good one scores strictly higher."""
    ties: float


@dataclass(frozen=True, kw_only=True, slots=True)
class Selection:
    """Best-of-N: the share of groups in which the chosen row is good."""

    groups: int
    pass_at_1: float
    """Choosing at random."""
    verifier: float
    oracle: float
    gain_interval: Interval
    """Of `verifier - pass_at_1`."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Unscored:
    """A row, or a group to rank, that got no verdict and is in no figure."""

    id: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Calibration:
    auc: float
    pairwise_accuracy: float
    brier: float
    calibration_error: float
    intervals: dict[str, Interval]
    """95%, bootstrapped by group, under the names of the four figures above."""
    model: str
    method: Method
    rubric: str
    rows: int
    """Those that were scored."""
    good: int
    groups: int
    pairs: int
    paired_within_groups: bool
    """If not, no group holds both labels, and every good row is paired with every bad one."""
    current: GateRates
    """At the threshold in use."""
    target_false_pass_rate: float
    recommended: GateRates | None
    """Its rates come from rows that did not choose the threshold. If None, a note says why."""
    length_bias: LengthBias | None
    """None where lengths or scores do not vary."""
    by_reading: tuple[Variant, ...]
    """The expectation, then the top token."""
    by_repeats: tuple[Variant, ...]
    by_criterion: tuple[Variant, ...]
    """Each criterion, then their mean; empty unless all rows share several criteria."""
    selection: Selection | None = None
    disagreements: tuple[Disagreement, ...] = field(default=(), repr=False)
    roc: tuple[RocPoint, ...] = field(default=(), repr=False)
    """From (0, 0) to (1, 1)."""
    reliability: tuple[ReliabilityBin, ...] = field(default=(), repr=False)
    unscored: tuple[Unscored, ...] = ()
    notes: tuple[str, ...] = ()
    """Whole sentences that every report shows."""
    usage: Usage = field(default_factory=Usage, repr=False)
