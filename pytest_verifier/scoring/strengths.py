"""Each candidate's strength, fitted to the gaps that side-by-side readings show.

A model that sees two outputs scores each in the light of the other, so only the gap between them
is trusted. Gaps are taken in log-odds, where 0.99 against 0.999 is still a clear lead.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from operator import mul
from statistics import fmean, median

from pytest_verifier.scoring.games import Games
from pytest_verifier.scoring.plan import Policy
from pytest_verifier.scoring.uncertainty import (
    Estimate,
    LogOdds,
    Z,
    clamp,
    letter_step,
    squares,
    wary_variance,
    weighted_sum,
)

LEAST_PAD = 1e-4
STRAY = 4.0
"""A reading counts as at most this many mean deviations from its candidate's median."""
SHRINKAGE_RANGE = (1e-9, 2.0)
"""The pull towards the average candidate, counted in games."""

Cell = tuple[int, str]
"""A candidate and a criterion."""


class Strengths:
    """Needs every candidate to have played in both slots, as it does on a ring."""

    def __init__(self, games: Games, policy: Policy) -> None:
        self._shares = games.shares
        self._scale = _scale_for(games, policy)
        self._names = range(len(games.sides))
        self._meetings: list[Counter[int]] = [Counter() for _ in self._names]
        for (a, b), played in games.played.items():
            self._meetings[a][b] += played
            self._meetings[b][a] += played

        cells = self._without_slot_bias(games)
        scatter = math.fsum(map(squares, cells.values()))
        freedom = sum(len(cell) - 1 for cell in cells.values()) - 1
        seen = round(scatter / freedom, 18)
        self.variance = 2 * (seen if policy.deterministic else wary_variance(scatter, freedom))
        """Of one gap, which holds the noise of two readings."""

        cells = _without_strays(cells)
        spread = fmean(
            squares([fmean(cells[name, criterion]) for name in self._names])
            for criterion in self._shares
        ) / (len(self._names) - 1)
        # The noisier the readings and the closer the field, the less a lucky game should count.
        self._shrinkage = clamp(2 * seen / spread if spread else math.inf, *SHRINKAGE_RANGE)
        self._levels = {each: self._fit(games, cells, each) for each in self._shares}
        self._known = [self._knowledge(name) for name in self._names]
        self.scores = [self._score(name) for name in self._names]
        """What each candidate would be read at, against an average opponent in a neutral slot."""

    def leads(self, leader: int, rival: int, errors: float) -> bool:
        """Whether the gap between the two scores exceeds so many of its standard errors."""
        direct = self._meetings[leader][rival]
        indirect = _in_series(
            self._known[leader] - self._through(leader, rival),
            self._known[rival] - self._through(rival, leader),
        )
        slopes = [
            share * self._slope(self._levels[each][leader], self._levels[each][rival])
            for each, share in self._shares.items()
        ]
        error = math.sqrt(self.variance / (direct + indirect)) * math.hypot(*slopes)
        return self.scores[leader].value - self.scores[rival].value > errors * error

    def _without_slot_bias(self, games: Games) -> dict[Cell, list[float]]:
        """Log-odds, less half of what slot A gives the same candidate over slot B."""
        slotted: dict[Cell, list[tuple[int, float]]] = defaultdict(list)
        for name, sides in games.sides.items():
            for side in sides:
                slotted[name, side.criterion].append(
                    (side.slot, self._scale.of(side.reading.value))
                )
        bonuses, weights = [], []
        for cell in slotted.values():
            first, second = ([value for at, value in cell if at == slot] for slot in (0, 1))
            bonuses.append(fmean(first) - fmean(second))
            weights.append(_in_series(len(first), len(second)))
        bias = fmean(bonuses, weights)
        return {
            key: [value + (slot - 0.5) * bias for slot, value in cell]
            for key, cell in slotted.items()
        }

    def _fit(self, games: Games, cells: Mapping[Cell, list[float]], criterion: str) -> list[float]:
        """The strengths that best explain the gaps, shifted to the readings' mean level."""
        net_gaps = [0.0 for _ in self._names]
        for name, sides in games.sides.items():
            opponents = [side.opponent for side in sides if side.criterion == criterion]
            for opponent, value in zip(opponents, cells[name, criterion], strict=True):
                net_gaps[name] += value
                net_gaps[opponent] -= value
        strengths = _least_squares(self._meetings, self._shrinkage, net_gaps)
        level = fmean(
            [value - strengths[name] for name in self._names for value in cells[name, criterion]]
        )
        return [strength + level for strength in strengths]

    def _knowledge(self, name: int) -> float:
        """How well a strength is pinned down, counted in games against a known opponent."""
        return self._shrinkage + sum(self._through(name, other) for other in self._meetings[name])

    def _through(self, name: int, other: int) -> float:
        """Games against an opponent say only as much as is known of it from its other games."""
        direct = self._meetings[name][other]
        return _in_series(direct, self._meetings[other].total() - direct + self._shrinkage)

    def _score(self, name: int) -> Estimate:
        # Between two candidates alone, each holds half of the gap's variance.
        known = max(self._known[name], self._meetings[name].total() * 2 * (len(self._names) == 2))
        reach = Z * math.sqrt(self.variance / known)
        score = weighted_sum(
            (share, self._scale.around(self._levels[each][name], reach))
            for each, share in self._shares.items()
        )
        return score._replace(value=round(score.value, 8))

    def _slope(self, one: float, other: float) -> float:
        """How far a score moves per unit of log-odds, between these two levels."""
        high, low = max(one, other) + 1e-3, min(one, other) - 1e-3
        return (self._scale.back(high) - self._scale.back(low)) / (high - low)


def _scale_for(games: Games, policy: Policy) -> LogOdds:
    """The closer the readings lie to 0 or 1, the finer the differences that count there."""
    readings = list(games.readings())
    room = median(min(reading.value, 1 - reading.value) for reading in readings)
    return LogOdds(max(LEAST_PAD, room / 10) + letter_step(readings, policy) / 2)


def _without_strays(cells: Mapping[Cell, list[float]]) -> dict[Cell, list[float]]:
    middles = {key: median(cell) for key, cell in cells.items()}
    reach = STRAY * fmean([abs(value - middles[key]) for key in cells for value in cells[key]])
    return {
        key: [clamp(value, middles[key] - reach, middles[key] + reach) for value in cell]
        for key, cell in cells.items()
    }


def _in_series(one: float, other: float) -> float:
    """The precision of a sum of two errors with these precisions."""
    return one * other / (one + other) if one > 0 and other > 0 else 0.0


def _least_squares(
    meetings: Sequence[Mapping[int, int]], shrinkage: float, net_gaps: Sequence[float]
) -> list[float]:
    """Solve the normal equations by conjugate gradients, whose steps are linear in the games."""

    def dot(one: Sequence[float], other: Sequence[float]) -> float:
        return math.fsum(map(mul, one, other))

    solution = [0.0] * len(net_gaps)
    residual = direction = list(net_gaps)
    size = dot(residual, residual)
    for _ in range(2 * len(net_gaps)):
        if size < 1e-20:
            break
        image = [
            shrinkage * own
            + sum(played * (own - direction[other]) for other, played in met.items())
            for own, met in zip(direction, meetings, strict=True)
        ]
        step = size / dot(direction, image)
        solution = [x + step * d for x, d in zip(solution, direction, strict=True)]
        residual = [r - step * i for r, i in zip(residual, image, strict=True)]
        before, size = size, dot(residual, residual)
        direction = [r + size / before * d for r, d in zip(residual, direction, strict=True)]
    return solution
