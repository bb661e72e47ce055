"""Compare and rank candidates."""

from __future__ import annotations

from itertools import combinations
from statistics import fmean

from pytest_verifier.scoring.plan import Ask, Plan, Policy
from pytest_verifier.scoring.results import Comparison, Match, Ranking, Standing, Strategy
from pytest_verifier.scoring.rubric import Rubric
from pytest_verifier.scoring.scale import Reading
from pytest_verifier.scoring.uncertainty import estimate, interval

Results = dict[tuple[int, int, str], list[Reading]]


def sample_range(
    count: int, rubric: Rubric, policy: Policy, *, strategy: Strategy = "ppt", pivots: int = 2
) -> tuple[int, int]:
    """The least and the most samples that `rank_plan` takes."""
    return (count * (count - 1) * len(rubric.criteria),) * 2


def _play(count: int, rubric: Rubric) -> Plan[Results]:
    asks = [
        Ask(slots, name, 0)
        for pair in combinations(range(count), 2)
        for slots in (pair, pair[::-1])
        for name in rubric.shares
    ]
    results: Results = {}
    for ask, sample in zip(asks, (yield asks), strict=True):
        for own, other, reading in zip(ask.outputs, ask.outputs[::-1], sample, strict=True):
            results.setdefault((own, other, ask.criterion), []).append(reading)
    return results


def _values(results: Results, own: int, other: int | None = None, name: str = "") -> list[float]:
    return [
        reading.value
        for key, readings in results.items()
        if key[0] == own and other in (None, key[1]) and name in ("", key[2])
        for reading in readings
    ]


def compare_plan(rubric: Rubric, policy: Policy) -> Plan[Comparison]:
    ranking = yield from rank_plan(2, rubric, policy)
    a, b = sorted(ranking.ranking, key=lambda standing: standing.name)
    return Comparison(
        a=a.score,
        b=b.score,
        interval=(a.interval[0] - b.interval[1], a.interval[1] - b.interval[0]),
        decisive=ranking.decisive,
        winner=None if a.score == b.score else "a" if a.score > b.score else "b",
        criteria={name: (a.criteria[name], b.criteria[name]) for name in rubric.shares},
        analysis=a.analysis,
    )


def rank_plan(
    count: int,
    rubric: Rubric,
    policy: Policy,
    *,
    strategy: Strategy = "ppt",
    pivots: int = 2,
    seed: int = 0,
) -> Plan[Ranking]:
    if count < 2:
        alone = Standing(name=0, place=1, score=0.5, interval=(0.0, 1.0), criteria={})
        return Ranking(ranking=(alone,) * count, decisive=count == 1, strategy=strategy)
    results = yield from _play(count, rubric)
    estimates = {name: estimate(_values(results, name)) for name in range(count)}
    order = sorted(estimates, key=lambda name: -estimates[name][0])
    standings = tuple(
        Standing(
            name=name,
            place=place,
            score=estimates[name][0],
            interval=interval(*estimates[name]),
            criteria={each: fmean(_values(results, name, name=each)) for each in rubric.shares},
            analysis=next(each for key, each in results.items() if key[0] == name)[0].analysis,
        )
        for place, name in enumerate(order, 1)
    )
    matches = tuple(
        Match(
            a=a,
            b=b,
            a_value=fmean(_values(results, a, b)),
            b_value=fmean(_values(results, b, a)),
            samples=2 * len(rubric.criteria),
        )
        for a, b in combinations(range(count), 2)
    )
    decisive = standings[0].interval[0] > standings[1].interval[1]
    return Ranking(ranking=standings, decisive=decisive, strategy=strategy, matches=matches)
