"""Compare two outputs, or rank many: who plays whom, how often, and the standings."""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pytest_verifier.scoring import repeats
from pytest_verifier.scoring.games import Games, Pair
from pytest_verifier.scoring.plan import Plan, Policy
from pytest_verifier.scoring.results import Comparison, Ranking, Score, Standing, Strategy
from pytest_verifier.scoring.rubric import Rubric
from pytest_verifier.scoring.strengths import Strengths
from pytest_verifier.scoring.uncertainty import Estimate, weighted_sum

LEAD = 2.2
"""Standard errors that make a lead decisive. It exceeds 1.96 because we look more than once."""
LEAST_GAMES = 4
"""Where few pairs play, each plays several games at once: it saves rounds, and shows the noise."""
CROWD = 4
"""If this many, and half the field, still contend when the rounds are over, play on."""


class _Outcome(NamedTuple):
    scores: list[Estimate]
    order: list[int]
    decisive: bool
    finalists: Sequence[int]
    """The candidates that did not leave the contest early."""


class _Race:
    """Who still contends after the games so far, and which of them would play next."""

    def __init__(self, games: Games, policy: Policy, pivots: int) -> None:
        self.strengths = Strengths(games, policy)
        leader, *rivals = self.order = _best_first(self.strengths.scores)
        close = [each for each in rivals if not self.strengths.leads(leader, each, LEAD)]
        self.contenders = [leader, *close]
        self.pairs = _pivot_pairs(self.contenders, pivots)


def compare_plan(rubric: Rubric, policy: Policy) -> Plan[Comparison]:
    """Judge outputs 0 and 1 equally often in each slot order."""
    games = Games(rubric)
    most = _duel_games(policy)
    played = _opening_games(2, policy) if policy.adaptive else most
    while True:
        yield from games.play([(0, 1)], until=played)
        gap = games.gap(0, 1, policy, LEAD)
        low, high = gap.interval
        decisive = low > 0 or high < 0
        if decisive or played == most:
            break
        played = min(most, 2 * played)
    a, b = games.value(0, 1), games.value(1, 0)
    first, second = games.criteria(0), games.criteria(1)
    return Comparison(
        a=a,
        b=b,
        interval=(low, high),
        decisive=decisive,
        winner=None if a == b else "a" if a > b else "b",
        criteria={name: (first[name], second[name]) for name in rubric.shares},
        # From a sample with `a` in slot A, so that its words mean what the caller's do.
        analysis=games.telling_side(0, 1, ahead=a >= b, slot=0).reading.analysis,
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
    """Rank the candidates 0 to `count - 1`."""
    if count == 0:
        return Ranking(ranking=(), decisive=False, strategy=strategy)
    if count == 1:
        return _alone((yield from repeats.score_plan(rubric, policy)), strategy)
    games = Games(rubric)
    field = random.Random(seed).sample(range(count), count)
    ring = list(zip(field, field[1:] + field[:1], strict=True))
    if strategy == "round-robin":
        pivots = count
    play = _adaptive if policy.adaptive else _fixed
    outcome = yield from play(games, policy, ring, strategy, pivots)
    return Ranking(
        ranking=tuple(_standing(games, outcome, index) for index in range(count)),
        decisive=outcome.decisive,
        strategy=strategy,
        matches=games.matches(),
    )


def sample_range(
    count: int, rubric: Rubric, policy: Policy, *, strategy: Strategy = "ppt", pivots: int = 2
) -> tuple[int, int]:
    """Bounds on the samples that `rank_plan` takes. Those for 2 hold for `compare_plan` too."""
    if count < 2:
        return repeats.sample_range(rubric, policy) if count else (0, 0)
    everyone = math.comb(count, 2)
    if strategy == "round-robin":
        pivots = count
    staged = _count_pivot_pairs(count, pivots)
    opening = min(count, everyone) if strategy == "ppt" else everyone
    each = _pair_games(count, policy)
    if policy.adaptive:
        least = opening * _opening_games(count, policy)
        most = min(everyone * each, least + _pivot_rounds(policy) * max(staged, LEAST_GAMES))
        most = max(most, _overtime_games(count, policy, pivots))
    else:
        least, most = (pairs * each for pairs in _fixed_pairs(count, pivots))
    return least * len(rubric.criteria), most * len(rubric.criteria)


def _alone(score: Score, strategy: Strategy) -> Ranking:
    """With nobody to meet, a candidate's standing is its own score."""
    standing = Standing(
        name=0,
        place=1,
        score=score.value,
        interval=score.interval,
        criteria={name: criterion.value for name, criterion in score.criteria.items()},
        analysis=min(score.criteria.values(), key=lambda criterion: criterion.value).analysis,
    )
    return Ranking(ranking=(standing,), decisive=True, strategy=strategy)


def _fixed(
    games: Games, policy: Policy, ring: list[Pair], strategy: Strategy, pivots: int
) -> Plan[_Outcome]:
    """The paper's tournament: a ring, then everyone against its leaders, by mean soft win."""
    names = range(len(ring))
    each = _pair_games(len(ring), policy)
    yield from games.play(_opening(ring, strategy), until=each)
    counted = ring if strategy == "ppt" else []
    seeding = _best_first(_soft_wins(games, policy, ring))
    stage = _pivot_pairs(seeding, pivots)
    yield from games.play(stage, until=each)
    scores = _soft_wins(games, policy, counted + stage)
    leader, *rivals = order = _best_first(scores)
    strengths = Strengths(games, policy)
    decisive = all(strengths.leads(leader, rival, LEAD) for rival in rivals)
    return _Outcome(scores, order, decisive, names)


def _adaptive(
    games: Games, policy: Policy, ring: list[Pair], strategy: Strategy, pivots: int
) -> Plan[_Outcome]:
    """A ring, then pivot rounds among those whom the leader does not yet clearly lead."""
    most = _pair_games(len(ring), policy)
    yield from games.play(_opening(ring, strategy), until=_opening_games(len(ring), policy))
    finalists: list[int] = []
    race = _Race(games, policy, pivots)
    for _ in range(_pivot_rounds(policy)):
        unfinished = [pair for pair in race.pairs if games.between(*pair) < most]
        if not unfinished:
            break
        yield from games.play(unfinished, until=most, more=max(1, LEAST_GAMES // len(unfinished)))
        finalists, race = race.contenders, _Race(games, policy, pivots)
    if len(race.contenders) >= max(CROWD, len(ring) / 2):
        # Readings too noisy to thin the field get the games that the fixed form would take.
        allowed = _overtime_games(len(ring), policy, pivots)
        while 0 < len(race.pairs) <= (spare := allowed - games.played.total()):
            more = min(spare // len(race.pairs), max(2, most // len(race.pairs)))
            yield from games.play(race.pairs, until=allowed, more=more)
            finalists, race = race.contenders, _Race(games, policy, pivots)
    exact = len(ring) == 2 or race.strengths.variance == 0
    finalists = race.order if exact else finalists + race.contenders
    return _Outcome(race.strengths.scores, race.order, len(race.contenders) == 1, finalists)


def _opening(ring: list[Pair], strategy: Strategy) -> list[Pair]:
    """The ring comes first in any case: it puts each candidate once in each slot."""
    return ring if strategy == "ppt" else ring + _pivot_pairs(range(len(ring)), len(ring))


def _pivot_pairs(order: Sequence[int], pivots: int) -> list[Pair]:
    """Each of the first `pivots` candidates against all that follow it."""
    return [(pivot, rest) for at, pivot in enumerate(order[:pivots]) for rest in order[at + 1 :]]


def _count_pivot_pairs(count: int, pivots: int) -> int:
    """All pairs but those that hold no pivot."""
    return math.comb(count, 2) - math.comb(max(0, count - pivots), 2)


def _opening_games(count: int, policy: Policy) -> int:
    """The games of each pair in the first adaptive round."""
    return min(LEAST_GAMES, _pair_games(count, policy)) if count == 2 else 1


def _pivot_rounds(policy: Policy) -> int:
    return max(1, policy.repeats - 1)


def _overtime_games(count: int, policy: Policy, pivots: int) -> int:
    """The most games in all, once a contest has gone past its rounds."""
    if count < CROWD or policy.deterministic:
        return 0
    return _fixed_pairs(count, pivots)[1] * policy.repeats


def _fixed_pairs(count: int, pivots: int) -> tuple[int, int]:
    """The fewest and the most pairs that meet in the paper's tournament."""
    staged = _count_pivot_pairs(count, pivots)
    # The pivots have from pivots + 1 to 2 * pivots of the ring's pairs, which play only once.
    fewest, most = staged + max(0, count - 2 * pivots), staged + max(0, count - pivots - 1)
    return min(math.comb(count, 2), fewest), min(math.comb(count, 2), most)


def _duel_games(policy: Policy) -> int:
    """With nobody else to even it out, slot bias cancels only over an even number of games."""
    return 2 if policy.deterministic else max(2, policy.repeats // 2 * 2)


def _pair_games(count: int, policy: Policy) -> int:
    """The most games of one pair."""
    return _duel_games(policy) if count == 2 or policy.deterministic else policy.repeats


def _soft_wins(games: Games, policy: Policy, comparisons: Sequence[Pair]) -> list[Estimate]:
    """Each candidate's mean of `sigmoid(its reading - its opponent's)` over its comparisons."""
    opponents: list[Counter[int]] = [Counter() for _ in games.sides]
    for a, b in comparisons:
        opponents[a][b] += 1
        opponents[b][a] += 1
    return [
        weighted_sum(
            (times / met.total(), _soft_win(games.gap(name, other, policy)))
            for other, times in met.items()
        )
        for name, met in enumerate(opponents)
    ]


def _soft_win(gap: Estimate) -> Estimate:
    return Estimate.within(*(1 / (1 + math.exp(-each)) for each in (gap.value, *gap.interval)))


def _best_first(scores: Sequence[Estimate]) -> list[int]:
    return sorted(range(len(scores)), key=lambda name: -scores[name].value)


def _standing(games: Games, outcome: _Outcome, index: int) -> Standing:
    name = outcome.order[index]
    return Standing(
        name=name,
        place=index + 1,
        score=outcome.scores[name].value,
        interval=outcome.scores[name].interval,
        criteria=games.criteria(name),
        analysis=_analysis(games, outcome.order, name),
        approximate=name not in outcome.finalists,
    )


def _analysis(games: Games, order: list[int], name: int) -> str:
    """The model's words on this candidate and the best one that it met, with a key to them."""
    rival = next(each for each in order if games.between(name, each))
    side = games.telling_side(name, rival, ahead=order.index(name) < order.index(rival))
    if not side.reading.analysis:
        return ""
    own, other = ("A", "B") if side.slot == 0 else ("B", "A")
    who = "the top-scoring one" if rival == order[0] else "a rival"
    # The key comes last, since reports keep the end of a long analysis.
    return f"{side.reading.analysis} (On {side.criterion}; {own} is this candidate, {other} {who}.)"
