"""The side-by-side readings of a tournament, and what can be read straight off them."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from pytest_verifier.scoring.plan import Ask, Plan, Policy
from pytest_verifier.scoring.results import Match
from pytest_verifier.scoring.rubric import Rubric
from pytest_verifier.scoring.scale import Reading
from pytest_verifier.scoring.uncertainty import (
    DIGITS,
    Estimate,
    Z,
    letter_step,
    scale_for,
    squares,
    wary_variance,
    weighted_sum,
)

Pair = tuple[int, int]
"""Two candidates; in a game, in slot order."""


class Side(NamedTuple):
    """One candidate's half of one sample."""

    criterion: str
    slot: int
    opponent: int
    reading: Reading
    opponents_reading: Reading

    @property
    def lead(self) -> float:
        return self.reading.value - self.opponents_reading.value


class Games:
    """A game is one sample on every criterion, of one pair in one slot order."""

    def __init__(self, rubric: Rubric) -> None:
        self.shares = rubric.shares
        self.played: Counter[Pair] = Counter()
        self.sides: dict[int, list[Side]] = defaultdict(list)
        self._meetings: dict[Pair, list[Side]] = defaultdict(list)
        self._extra_firsts: Counter[int] = Counter()

    def play(self, pairs: Iterable[Pair], *, until: int, more: int | None = None) -> Plan[None]:
        """In one round, bring each pair up to `until` games, but add no more than `more`."""
        asks = []
        for pair in pairs:
            for _ in range(until - self.between(*pair))[:more]:
                a, b = slots = self._fairer_order(*pair)
                asks += [Ask(slots, name, self.played[slots]) for name in self.shares]
                self.played[slots] += 1
                self._extra_firsts.update({a: 1, b: -1})
        if not asks:
            return
        for ask, (first, second) in zip(asks, (yield asks), strict=True):
            a, b = ask.outputs
            self._add(a, Side(ask.criterion, 0, b, first, second))
            self._add(b, Side(ask.criterion, 1, a, second, first))

    def _add(self, name: int, side: Side) -> None:
        self.sides[name].append(side)
        self._meetings[name, side.opponent].append(side)

    def _fairer_order(self, a: int, b: int) -> Pair:
        """A pair alternates its slots, and begins so as to even out each candidate's."""
        imbalance = self.played[a, b] - self.played[b, a]
        imbalance = imbalance or self._extra_firsts[a] - self._extra_firsts[b]
        return (b, a) if imbalance > 0 else (a, b)

    def between(self, a: int, b: int) -> int:
        return self.played[a, b] + self.played[b, a]

    def readings(self) -> Iterator[Reading]:
        return (side.reading for sides in self.sides.values() for side in sides)

    def criteria(self, name: int, opponent: int | None = None) -> dict[str, float]:
        """A candidate's mean reading on each criterion, against one opponent or all."""
        values: dict[str, list[float]] = {criterion: [] for criterion in self.shares}
        for side in self.sides[name] if opponent is None else self._meetings[name, opponent]:
            values[side.criterion].append(side.reading.value)
        return {criterion: round(fmean(each), DIGITS) for criterion, each in values.items()}

    def value(self, name: int, opponent: int) -> float:
        means = self.criteria(name, opponent)
        return round(sum(share * means[each] for each, share in self.shares.items()), DIGITS)

    def gap(self, name: int, opponent: int, policy: Policy, errors: float = Z) -> Estimate:
        """By how much a candidate's readings exceed this opponent's, give or take `errors`."""
        sides = self._meetings[name, opponent]
        return weighted_sum(
            (share, _gap([side for side in sides if side.criterion == each], policy, errors))
            for each, share in self.shares.items()
        )

    def matches(self) -> tuple[Match, ...]:
        return tuple(
            Match(
                a=a,
                b=b,
                a_value=self.value(a, b),
                b_value=self.value(b, a),
                samples=self.between(a, b) * len(self.shares),
            )
            for a, b in sorted({(min(pair), max(pair)) for pair in self.played})
        )

    def telling_side(self, name: int, rival: int, *, ahead: bool, slot: int | None = None) -> Side:
        """The sample that best explains why a candidate is ahead of a rival, or behind it.

        It is on the criterion where the gap counts most, and the most typical one there, since a
        stray sample would explain what did not happen.
        """
        own, theirs = self.criteria(name, rival), self.criteria(rival, name)
        leads = {each: own[each] - theirs[each] for each in self.shares}
        criterion = (max if ahead else min)(leads, key=lambda each: self.shares[each] * leads[each])
        sides = [side for side in self._meetings[name, rival] if side.criterion == criterion]
        return min(
            (side for side in sides if slot in (None, side.slot)),
            key=lambda side: abs(side.lead - leads[criterion]),
        )


def _gap(sides: Sequence[Side], policy: Policy, errors: float) -> Estimate:
    lead = fmean([side.lead for side in sides])
    if policy.deterministic:
        return Estimate(lead)
    halves = [side.reading for side in sides], [side.opponents_reading for side in sides]
    step = letter_step(halves[0] + halves[1], policy)
    scale = scale_for(step)
    unit = math.hypot(*(scale.slope(fmean([each.value for each in half])) for half in halves))
    # Slot bias cancels in the mean, so it is no part of the noise.
    slots = [leads for slot in (0, 1) if (leads := [s.lead for s in sides if s.slot == slot])]
    variance = wary_variance(sum(map(squares, slots)) / unit**2, len(sides) - len(slots), step)
    reach = errors * unit * math.sqrt(variance / len(sides))
    return Estimate.within(lead, max(-1, lead - reach), min(1, lead + reach))
