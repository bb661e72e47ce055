"""How often the baseline gate is wrong, on the simulated verifier's typical suite.

`pytest -m real -s tests/reports/test_baseline_simulation.py` prints the figures in the docs.
"""

import random
from dataclasses import replace
from statistics import fmean

import pytest

from pytest_verifier.scoring.baseline import compare_to_baseline
from pytest_verifier.scoring.plan import Policy
from pytest_verifier.scoring.repeats import score_plan
from tests.support.simulated_noise import CRITERION_SD, Noise, suite_quality
from tests.support.simulated_plans import play, rubric_of

FALL = 0.1
QUALITY_LOST = 1.40
"""Taken from every output, this lowers the mean score by about `FALL`."""


class Simulation:
    """Scoring is slow, so pools of outputs are scored once and each suite is drawn from them."""

    def __init__(self, pool_size, seed):
        self.rng = rng = random.Random(seed)
        typical = [suite_quality(rng) + rng.gauss(0, CRITERION_SD) for _ in range(pool_size)]
        bad = [rng.gauss(-1.5, 1.3) + rng.gauss(0, CRITERION_SD) for _ in range(pool_size // 4)]
        self.baseline = self.scored(typical, adaptive=False)
        self.unchanged = self.scored(typical)
        self.all_worse = self.scored([level - QUALITY_LOST for level in typical])
        broken = self.scored(bad)
        wanted = mean(self.baseline) - FALL
        odds = (mean(self.unchanged) - wanted) / (wanted - mean(broken))
        self.some_broken = self.unchanged + broken[: round(odds * pool_size)]

    def scored(self, levels, adaptive=True):
        rubric, policy, noise = rubric_of(1), Policy(threshold=0.7, adaptive=adaptive), Noise()

        def score(level):
            played = play(score_plan(rubric, policy), lambda _: [noise.disturb(level, self.rng)])
            return replace(played.result, gated=True)

        return [score(level) for level in levels]

    def failure_rate(self, pool, trials, tests=200, runs=1):
        def suite(scores):
            drawn = self.rng.choices(scores, k=tests * runs)
            return {str(test): drawn[test::tests] for test in range(tests)}

        return fmean(
            compare_to_baseline(suite(pool), suite(self.baseline), 0.02).failed
            for _ in range(trials)
        )


def mean(scores):
    return fmean(score.value for score in scores)


def test_a_short_simulation_tells_a_fall_from_noise():
    simulation = Simulation(600, seed=1)
    assert simulation.failure_rate(simulation.unchanged, 60) < 0.1
    assert simulation.failure_rate(simulation.all_worse, 30) > 0.75


@pytest.fixture(scope="module")
def simulation():
    return Simulation(20_000, seed=2)


@pytest.mark.real
@pytest.mark.parametrize(("tests", "runs"), [(200, 1), (20, 1), (3, 1), (20, 3)])
def test_an_unchanged_suite_rarely_fails(simulation, tests, runs):
    rate = simulation.failure_rate(simulation.unchanged, 5_000, tests, runs)
    print(f"\n{tests} tests, {runs} runs, unchanged: {rate:.2%} fail")
    # The rule allows 2% in all, and so many trials measure that to within half a point.
    assert rate < (0.02 if runs == 1 else 0.025)


@pytest.mark.real
@pytest.mark.parametrize("how", ["all_worse", "some_broken"])
def test_a_fall_of_a_tenth_is_caught(simulation, how):
    pool = getattr(simulation, how)
    fall = mean(simulation.baseline) - mean(pool)
    rates = {tests: simulation.failure_rate(pool, 2_000, tests) for tests in (200, 50)}
    print(f"\n{how}, a fall of {fall:.3f}: caught, by suite size, in {rates}")
    assert fall == pytest.approx(FALL, abs=0.003)
    assert rates[200] > 0.9
