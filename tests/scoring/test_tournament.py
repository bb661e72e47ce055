import math
import random
from collections import Counter
from itertools import cycle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_verifier.scoring.plan import Policy
from pytest_verifier.scoring.rubric import Criterion, Rubric
from pytest_verifier.scoring.scale import Reading
from pytest_verifier.scoring.tournament import compare_plan, rank_plan, sample_range
from tests.scoring.strategies import policies, rubrics, values
from tests.support.simulated_noise import Noise, Output, logistic
from tests.support.simulated_plans import noisy_judge, play, rubric_of

ONE = rubric_of(1)
FORMS = pytest.mark.parametrize("adaptive", [True, False])


def steady(levels, bias=0.0):
    """A judge without noise, which adds `bias` to the log-odds in slot A."""
    return lambda ask: [logistic(levels[ask.outputs[0]] + bias), logistic(levels[ask.outputs[1]])]


def rank(levels, bias=0.0, strategy="ppt", pivots=2, seed=0, **policy):
    options = {"strategy": strategy, "pivots": pivots, "seed": seed}
    return play(rank_plan(len(levels), ONE, Policy(**policy), **options), steady(levels, bias))


def pairs(asks):
    return {frozenset(ask.outputs) for ask in asks}


@pytest.mark.parametrize(("count", "pivots"), [(5, 2), (20, 2), (9, 1), (9, 3)])
@pytest.mark.parametrize("repeats", [1, 4])
def test_the_fixed_form_is_the_papers_tournament(count, pivots, repeats):
    levels = [random.Random(name).gauss(0, 1) for name in range(count)]
    played = rank(levels, pivots=pivots, adaptive=False, repeats=repeats)
    ring = [ask.outputs for ask in played.rounds[0][::repeats]]
    assert sorted(a for a, _ in ring) == sorted(b for _, b in ring) == list(range(count))

    def mean_soft_wins(comparisons):
        wins = [[] for _ in levels]
        for a, b in comparisons:
            wins[a].append(logistic(logistic(levels[a]) - logistic(levels[b])))
            wins[b].append(1 - wins[a][-1])
        return {name: sum(each) / len(each) for name, each in enumerate(wins)}

    seeding = mean_soft_wins(ring)
    leaders = sorted(seeding, key=seeding.get, reverse=True)[:pivots]
    stage = {frozenset((a, b)) for a in leaders for b in range(count) if a != b}
    assert len(ring) + len(stage) == count + pivots * (count - pivots) + math.comb(pivots, 2)
    assert pairs(played.rounds[1]) == stage - pairs(played.rounds[0])
    assert len(played.asks) == repeats * len(pairs(played.asks))
    assert played.result.scores == pytest.approx(mean_soft_wins([*ring, *stage]))


def test_the_repeats_of_a_pair_alternate_slots():
    orders = Counter(ask.outputs for ask in rank([0, 1, 2, 3, 4], adaptive=False).asks)
    assert set(orders.values()) == {4}
    assert all(order[::-1] in orders for order in orders)


@FORMS
def test_round_robin_plays_every_pair(adaptive):
    played = rank([0, 3, 1, 2, -1, 4], strategy="round-robin", adaptive=adaptive)
    assert len(pairs(played.rounds[0])) == len(played.result.matches) == 15
    assert played.result.order == [5, 1, 3, 2, 0, 4]


@FORMS
@pytest.mark.parametrize("count", [2, 3, 6])
def test_slot_bias_alone_makes_no_winner(adaptive, count):
    ranking = rank([0.3] * count, bias=2, adaptive=adaptive).result
    assert len(set(ranking.scores.values())) == 1
    assert not ranking.decisive


@FORMS
@pytest.mark.parametrize("seed", range(4))
def test_slot_bias_larger_than_the_gaps_does_not_hide_the_best(adaptive, seed):
    assert rank([0, 0.6, 0.2, -0.2, 0.1], bias=1.5, adaptive=adaptive, seed=seed).result.best == 1


def test_a_clear_winner_needs_only_the_ring():
    played = rank([0, -1, 5, 0.5, -2])
    assert (len(played.asks), played.result.best, played.result.decisive) == (5, 2, True)


def test_later_rounds_are_among_the_contenders_and_the_rest_are_approximate():
    played = rank([-4, 3, -5, 3.001, -4.5, -6])
    assert pairs(ask for asks in played.rounds[1:] for ask in asks) == {frozenset((1, 3))}
    assert not played.result.decisive
    assert [each.name for each in played.result.ranking if not each.approximate] == [3, 1]


def test_a_field_that_never_thins_plays_on_but_never_past_the_fixed_form():
    rubric, chance = rubric_of(1), random.Random(0)
    played = play(rank_plan(5, rubric, Policy()), lambda ask: [chance.choice([0, 1]) for _ in "ab"])
    assert not played.result.decisive
    assert 5 + 7 * 7 < len(played.asks) <= sample_range(5, rubric, Policy(adaptive=False))[1]


def test_a_judge_that_only_says_which_is_better_is_understood():
    def judge(ask):
        return [0.9, 0.1] if ask.outputs[0] > ask.outputs[1] else [0.1, 0.9]

    for seed in range(10):
        assert play(rank_plan(7, rubric_of(3), Policy(), seed=seed), judge).result.best == 6


def test_scores_crowded_near_one_still_rank():
    ranking = rank([5, 8, 6, 4.5]).result
    assert (ranking.order, ranking.decisive) == ([1, 2, 0, 3], True)


@given(st.lists(st.integers(-30, 30), min_size=2, max_size=12, unique=True), st.integers(0, 9))
def test_a_deterministic_model_gets_its_own_order_from_one_ring(tenths, seed):
    levels = [each / 10 for each in tenths]
    played = rank(levels, deterministic=True, seed=seed)
    assert played.result.scores == pytest.approx(dict(enumerate(map(logistic, levels))), abs=1e-6)
    assert (len(played.asks), played.result.decisive) == (len(levels), True)
    assert not any(standing.approximate for standing in played.result.ranking)


@FORMS
def test_weights_decide_between_specialists(adaptive):
    rubric = Rubric("r", [Criterion("a", "A."), Criterion("b", "B.", weight=4)])
    skill = {"a": [0.95, 0.3, 0.4], "b": [0.5, 0.8, 0.4]}
    plan = rank_plan(3, rubric, Policy(adaptive=adaptive))
    best = play(plan, lambda ask: [skill[ask.criterion][n] for n in ask.outputs]).result.ranking[0]
    assert (best.name, best.criteria) == (1, {"a": 0.3, "b": 0.8})


def test_the_seed_decides_the_ring():
    first, again, other = (rank(range(8), seed=seed).asks for seed in (1, 1, 2))
    assert first == again != other


def test_no_candidates_need_no_model():
    played = rank([])
    assert (played.rounds, played.result.best, played.result.decisive) == ([], None, False)


def test_a_lone_candidate_is_scored_alone():
    played = play(rank_plan(1, ONE, Policy()), lambda ask: [0.2 for _ in ask.outputs])
    assert (played.result.scores, played.result.decisive) == ({0: 0.2}, True)
    assert len(played.asks) == sample_range(1, ONE, Policy())[0]


def narrating(ask):
    a, b = ask.outputs
    return [Reading.of_value(0.1 + 0.2 * n, analysis=f"A={a} B={b}") for n in ask.outputs]


def test_an_analysis_says_which_slot_its_candidate_held():
    for standing in play(rank_plan(5, ONE, Policy()), narrating).result.ranking:
        slot = standing.analysis.split("; ")[1][0]
        assert f"{slot}={standing.name}" in standing.analysis
        assert ("top-scoring" in standing.analysis) == (
            standing.name != 4 and "=4" in standing.analysis
        )


def test_a_comparisons_analysis_has_a_in_slot_a():
    assert play(compare_plan(ONE, Policy()), narrating).result.analysis == "A=0 B=1"


@pytest.mark.parametrize("repeats", [1, 3, 8])
@FORMS
def test_a_comparison_uses_both_slots_equally(adaptive, repeats):
    played = play(compare_plan(ONE, Policy(repeats=repeats, adaptive=adaptive)), steady([0, 0], 3))
    orders = Counter(ask.outputs for ask in played.asks)
    assert orders[0, 1] == orders[1, 0] > 0
    assert (played.result.winner, played.result.decisive) == (None, False)


def test_a_clear_comparison_stops_early():
    played = play(compare_plan(ONE, Policy()), steady([-2, 2]))
    result = played.result
    assert (len(played.asks), result.winner, result.decisive) == (4, "b", True)
    assert (result.a, result.b) == pytest.approx((logistic(-2), logistic(2)))


@pytest.mark.parametrize(("count", "trials"), [(None, 600), (2, 600), (4, 60)])
def test_equals_are_seldom_told_apart(count, trials):
    rng, noise = random.Random(11), Noise()

    def judge(ask):
        return [noise.disturb(1.25, rng), noise.disturb(1, rng)]

    plans = (
        rank_plan(count, ONE, Policy(), seed=seed) if count else compare_plan(ONE, Policy())
        for seed in range(trials)
    )
    assert sum(play(plan, judge).result.decisive for plan in plans) / trials < 0.08


def test_samples_grow_about_linearly_with_the_field():
    rng = random.Random(3)
    outputs = [Output(str(name), rng.gauss(0, 1)) for name in range(199)] + [Output("best", 6)]
    played = play(rank_plan(200, ONE, Policy()), noisy_judge(Noise(), outputs, rng))
    assert played.result.best == 199
    assert len(played.asks) < 5 * len(outputs)


@given(
    rubrics,
    policies,
    st.integers(2, 7),
    st.sampled_from(["ppt", "round-robin"]),
    st.integers(1, 8),
    st.lists(values, min_size=1, max_size=9),
)
def test_any_readings_give_a_consistent_ranking(rubric, policy, count, strategy, pivots, script):
    readings, options = cycle(script), {"strategy": strategy, "pivots": pivots}
    plan = rank_plan(count, rubric, policy, **options)
    played = play(plan, lambda ask: [next(readings), next(readings)])
    ranking = played.result
    least, most = sample_range(count, rubric, policy, **options)
    assert least <= len(set(played.asks)) == len(played.asks) <= most
    assert sum(match.samples for match in ranking.matches) == len(played.asks)
    assert max(m.samples for m in ranking.matches) <= max(2, policy.repeats) * len(rubric.criteria)
    assert sorted(ranking.order) == list(range(count))
    scores = [standing.score for standing in ranking.ranking]
    assert scores == sorted(scores, reverse=True)
    assert not (ranking.decisive and scores[0] == scores[1])
    assert not ranking.ranking[0].approximate
    for standing in ranking.ranking:
        assert 0 <= standing.interval[0] <= standing.score <= standing.interval[1] <= 1


@given(rubrics, policies, st.lists(values, min_size=1, max_size=9))
def test_any_readings_give_a_consistent_comparison(rubric, policy, script):
    readings = cycle(script)
    played = play(compare_plan(rubric, policy), lambda ask: [next(readings), next(readings)])
    result, (least, most) = played.result, sample_range(2, rubric, policy)
    low, high = result.interval
    assert least <= len(played.asks) <= most
    assert -1 <= low <= result.a - result.b + 1e-9 <= high + 2e-9 <= 1 + 2e-9
    assert result.decisive == (not low <= 0 <= high)
    assert result.winner or not result.decisive
