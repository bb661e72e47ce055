"""The geometry of the page's drawings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from pytest_verifier.reports import overview
from pytest_verifier.reports.record import TestRecord
from pytest_verifier.scoring.progress import spread
from pytest_verifier.scoring.results import Checkpoint, Key, Match
from pytest_verifier.scoring.scale import letters

LETTERS_WIDTH = 320
LETTER_HEIGHT = 56
BINS = 20


def percent(value: float) -> str:
    return f"{100 * min(max(value, 0), 1):.1f}%"


class Letters(NamedTuple):
    """A letter distribution, worst letter first, so that better is to the right as elsewhere."""

    names: str
    positions: str
    bars: str
    """One path for all bars, since a page may hold thousands of these charts."""
    likeliest: str


def letter_chart(distribution: Mapping[str, float], granularity: int) -> Letters:
    names = letters(granularity)[::-1]
    step = LETTERS_WIDTH // len(names)
    highest = max(distribution.values(), default=1.0) or 1.0
    bars = (
        f"M{position * step + 2} {LETTER_HEIGHT}v-{max(height, 1):.0f}h{step - 4}V{LETTER_HEIGHT}z"
        for position, name in enumerate(names)
        if (height := distribution.get(name, 0) / highest * LETTER_HEIGHT) > 0.1
    )
    top = sorted(distribution.items(), key=lambda item: -item[1])[:4]
    return Letters(
        names,
        " ".join(str(position * step + step // 2) for position in range(len(names))),
        "".join(bars),
        ", ".join(f"{name} {share:.0%}" for name, share in top if share >= 0.005),
    )


class Block(NamedTuple):
    """A part of a stacked column; all lengths are shares of the chart."""

    status: str
    scores: int
    left: float
    top: float
    height: float


def histogram(tests: Iterable[TestRecord]) -> list[Block]:
    """The gated scores, stacked by status."""
    counts = Counter(
        (min(int(row.measure.value * BINS), BINS - 1), row.status)
        for row in overview.rows(tests)
        if row.measure and row.status != "ungated"
    )
    totals: Counter[int] = Counter()
    stacked = []
    for (column, status), count in counts.items():
        totals[column] += count
        stacked.append((status, count, column, totals[column]))
    tallest = max(totals.values(), default=1)
    return [
        Block(status, count, column / BINS, 1 - reach / tallest, count / tallest)
        for status, count, column, reach in stacked
    ]


class Frame(NamedTuple):
    """A plot's drawing area, in which both axes run from 0 to 1."""

    width: int
    height: int

    def x(self, share: float) -> float:
        return round(share * self.width, 1)

    def y(self, share: float) -> float:
        return round((1 - share) * self.height, 1)

    def points(self, xs: Iterable[float], ys: Iterable[float]) -> str:
        return " ".join(f"{self.x(x)},{self.y(y)}" for x, y in zip(xs, ys, strict=True))


class Curve(NamedTuple):
    xs: list[float]
    line: str
    band: str
    ticks: list[tuple[float, str]]


def progress_curve(frame: Frame, checkpoints: Sequence[Checkpoint]) -> Curve:
    first, last = checkpoints[0].step, checkpoints[-1].step
    xs = [(each.step - first) / (last - first) if last > first else 0.5 for each in checkpoints]
    lows, highs = zip(*(each.interval for each in checkpoints), strict=True)
    return Curve(
        xs,
        frame.points(xs, (each.value for each in checkpoints)),
        frame.points(xs + xs[::-1], highs + lows[::-1]),
        [(xs[each], str(checkpoints[each].step)) for each in spread(range(len(xs)), 16)],
    )


def meetings(matches: Iterable[Match]) -> dict[Key, dict[Key, Match]]:
    """For each candidate, its match against each opponent, with itself as `a`."""
    met: dict[Key, dict[Key, Match]] = {}
    for match in matches:
        met.setdefault(match.a, {})[match.b] = match
        met.setdefault(match.b, {})[match.a] = Match(
            a=match.b,
            b=match.a,
            a_value=match.b_value,
            b_value=match.a_value,
            samples=match.samples,
        )
    return met
