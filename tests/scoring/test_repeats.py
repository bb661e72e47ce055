import random
from collections import Counter
from itertools import cycle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_verifier.scoring.plan import Policy
from pytest_verifier.scoring.repeats import PRECISE_WIDTH, sample_range, score_plan
from pytest_verifier.scoring.rubric import Criterion, Rubric
from pytest_verifier.scoring.scale import Reading
from tests.scoring.strategies import policies, rubrics, values
from tests.support.simulated_noise import Noise, Output, suite_quality
from tests.support.simulated_plans import noisy_judge, play, rubric_of


def score(*scripts, rubric=None, **policy):
    """Each criterion's readings go round its script."""
    rubric = rubric or rubric_of(len(scripts))
    readings = dict(zip(rubric.shares, map(cycle, scripts), strict=True))
    return play(score_plan(rubric, Policy(**policy)), lambda ask: [next(readings[ask.criterion])])


def spent(played):
    return list(Counter(ask.criterion for ask in played.asks).values())


@pytest.mark.parametrize(("value", "passed"), [(0.99, True), (0.1, False)])
def test_a_clear_verdict_takes_two_readings_in_one_round(value, passed):
    played = score([value])
    assert (len(played.asks), len(played.rounds)) == (2, 1)
    assert (played.result.passed, played.result.borderline) == (passed, False)


def test_readings_at_the_line_get_every_repeat_and_stay_borderline():
    played = score([0.72, 0.68, 0.71], threshold=0.7)
    assert [len(asks) for asks in played.rounds] == [2, 1, 2, 3]
    assert played.result.borderline
    assert played.result.passed
    assert not score([0.72, 0.68, 0.71], threshold=0.7, strict=True).result.passed


def test_strict_leaves_a_settled_pass_alone():
    assert score([0.99], strict=True).result.passed


def test_a_steady_model_settles_a_narrow_lead():
    result = score([0.85, 0.86]).result
    assert result.passed
    assert not result.borderline


def test_one_stray_reading_does_not_decide():
    assert score([0.0] + [1.0] * 7).result.passed


def test_a_criterion_that_alone_fails_on_two_bare_letters_is_read_again():
    assert score([1.0], [1.0], [0.0, 0.0] + [1.0] * 6).result.passed
    assert spent(score([1.0], [1.0], [0.0])) == [2, 2, 3]
    assert spent(score([1.0], [0.0], [0.0])) == [2, 2, 2]


def test_the_mean_is_weighted():
    rubric = Rubric("r", [Criterion("a", "A.", weight=3), Criterion("b", "B.")])
    assert score([1.0], [0.6], rubric=rubric).result.value == 0.9


def test_good_criteria_do_not_hide_a_broken_one():
    result = score([1.0], [1.0], [1.0], [1.0], [0.1]).result
    assert result.value > result.threshold
    assert (result.passed, result.borderline) == (False, False)


def test_a_value_exactly_at_the_threshold_passes():
    assert score([0.8], [0.8], [0.8]).result.passed


def test_only_the_criterion_near_its_minimum_is_repeated():
    played = score([1.0], [1.0], [0.45, 0.6], threshold=0.6)
    assert spent(played) == [2, 2, 8]
    assert played.result.borderline


def test_a_criterion_with_little_weight_rests_while_the_mean_is_in_doubt():
    rubric = Rubric("r", [Criterion("a", "A.", weight=50), Criterion("b", "B.", minimum=0)])
    assert spent(score([0.7, 0.9], [0.7, 0.9], rubric=rubric)) == [8, 2]


def test_a_sure_failure_stops_the_spending_on_other_doubts():
    played = score([0.02], [0.45, 0.55])
    assert spent(played) == [2, 2]
    assert not played.result.borderline


def test_a_precise_score_goes_on_after_its_verdict_is_settled():
    assert spent(score([0.3, 0.32])) == [2]
    precise = score([0.3, 0.32], precise=True, repeats=100)
    low, high = precise.result.interval
    assert 2 < len(precise.asks) < 100
    assert high - low <= PRECISE_WIDTH


def test_without_adaptive_every_repeat_is_taken_at_once():
    played = score([1.0], [0.0], adaptive=False, repeats=5)
    assert (spent(played), len(played.rounds)) == ([5, 5], 1)


@pytest.mark.parametrize("adaptive", [True, False])
def test_a_deterministic_model_is_asked_once_whatever_its_scale(adaptive):
    played = score([Reading.of_value(0.81, 2)], deterministic=True, adaptive=adaptive, strict=True)
    assert spent(played) == [1]
    assert played.result.interval == (0.81, 0.81)
    assert played.result.passed


def test_one_reading_gives_a_wide_interval():
    low, high = score([0.7], repeats=1).result.interval
    assert low < 0.35
    assert high > 0.9


@pytest.mark.parametrize(("granularity", "low"), [(2, 0.75), (5, 0.92), (20, 0.97)])
def test_letters_that_all_agree_leave_room_for_others(granularity, low):
    letter = Reading({"A": 1.0}, granularity)
    assert score([letter], sampled=True, adaptive=False).result.interval[0] < low


def test_a_criterion_reports_its_readings_and_the_most_typical_reason():
    readings = [
        Reading({"A": 1.0}, 3, 0.9, "generous"),
        Reading({"A": 0.4, "B": 0.6}, 3, 0.6, "typical"),
        Reading({"C": 1.0}, 3, 0.9, "harsh"),
    ]
    criterion = score(readings, repeats=3, adaptive=False).result.criteria["c0"]
    assert criterion.analysis == "typical"
    assert criterion.readings == (1.0, 0.7, 0.0)
    assert criterion.top_values == (1.0, 0.5, 0.0)
    assert criterion.distribution == pytest.approx({"A": 1.4 / 3, "B": 0.2, "C": 1 / 3})
    assert criterion.coverage == pytest.approx(0.8)


@given(rubrics, policies, st.lists(values, min_size=1, max_size=9))
def test_any_readings_give_a_consistent_score(rubric, policy, script):
    readings = cycle(script)
    played = play(score_plan(rubric, policy), lambda ask: [next(readings)])
    result, (least, most) = played.result, sample_range(rubric, policy)
    assert least <= len(set(played.asks)) == len(played.asks) <= most
    for each in (result, *result.criteria.values()):
        low, high = each.interval
        assert 0 <= low <= each.value <= high <= 1
        assert (low == high) == policy.deterministic
    reaches = result.value >= policy.threshold and all(c.passed for c in result.criteria.values())
    assert result.passed == (reaches and not (policy.strict and result.borderline))
    if result.borderline:
        assert max(spent(played)) == policy.repeats


@pytest.mark.parametrize("regime", ["typical", "saturated", "one-hot"])
def test_intervals_cover_the_long_run_mean_despite_early_stopping(regime):
    rng, noise, covered, samples, count = random.Random(5), Noise(regime), 0, 0, 800
    for index in range(count):
        output = Output(str(index), suite_quality(rng))
        plan = score_plan(rubric_of(1), Policy(threshold=0.7))
        played = play(plan, noisy_judge(noise, [output], rng))
        low, high = played.result.interval
        covered += low <= noise.long_run(noise.level(output, "c0")) <= high
        samples += len(played.asks)
    assert covered / count > 0.94
    assert samples / count < 3.3
