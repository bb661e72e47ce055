"""Samples and wrong verdicts, adaptive against the paper's fixed K, and the intervals' coverage."""

from __future__ import annotations

import random
from dataclasses import dataclass, field
from functools import cache
from statistics import fmean

from benchmarks.bench import Bench
from benchmarks.figures import Figures, Target, paired_points, table
from benchmarks.worlds import REGIMES, SIMULATED, THRESHOLD, passes, suite_output
from pytest_verifier.scoring.plan import Ask, Policy
from pytest_verifier.scoring.repeats import score_plan
from tests.support.simulated_noise import Noise
from tests.support.simulated_plans import play, rubric_of, value_of

FIXED = (1, 2, 4, 8)
POLICY = Policy(threshold=THRESHOLD)
OUTPUTS = {1: 20_000, 3: 6_000}
"""Outputs in each regime, by the number of criteria."""


@dataclass
class Suite:
    criteria: int
    wrong: list[bool] = field(default_factory=list)
    wrong_at: dict[int, list[bool]] = field(default_factory=lambda: {k: [] for k in FIXED})
    samples: list[int] = field(default_factory=list)
    rounds: list[int] = field(default_factory=list)
    covered: list[bool] = field(default_factory=list)
    borderline: list[bool] = field(default_factory=list)

    def add(self, regime: str, seed: int) -> None:
        """Every rule reads the same readings."""
        world, rubric = suite_output(regime, self.criteria, seed), rubric_of(self.criteria)
        judge = cache(world.judge)
        truth = passes(world.truths[0])
        values = [
            [value_of(judge(Ask((0,), name, n))[0]) for n in range(8)] for name in rubric.shares
        ]
        for repeats, wrong in self.wrong_at.items():
            wrong.append(passes([fmean(each[:repeats]) for each in values]) != truth)
        played = play(score_plan(rubric, POLICY), judge)
        low, high = played.result.interval
        self.wrong.append(played.result.passed != truth)
        self.samples.append(len(played.asks))
        self.rounds.append(len(played.rounds))
        self.covered.append(low <= round(world.long_run(), 12) <= high)
        self.borderline.append(played.result.borderline)

    @property
    def saving(self) -> float:
        return 8 * self.criteria / fmean(self.samples)

    @property
    def cost(self) -> str:
        return f"{fmean(self.samples):.2f} ({self.saving:.2f}x fewer)"

    @property
    def extra_points(self) -> float:
        return 100 * (fmean(self.wrong) - fmean(self.wrong_at[8]))

    def cells(self) -> list[str]:
        return [
            self.cost,
            f"{fmean(self.rounds):.2f}",
            f"{fmean(self.wrong):.2%}",
            f"{fmean(self.wrong_at[8]):.2%}",
            f"{fmean(self.borderline):.1%}",
            f"{fmean(self.covered):.1%}",
        ]

    def points(self) -> dict[str, object]:
        return {
            "fixed": [(k * self.criteria, 100 - 100 * fmean(self.wrong_at[k])) for k in FIXED],
            "adaptive": (fmean(self.samples), 100 - 100 * fmean(self.wrong)),
        }


def measure(bench: Bench) -> Figures:
    suites = {(regime, criteria): Suite(criteria) for regime in REGIMES for criteria in OUTPUTS}
    for (regime, criteria), suite in suites.items():
        for seed in bench.seeds(OUTPUTS[criteria]):
            suite.add(regime, seed)
    panels = {
        f"A verdict on {_criteria(count)}": {
            each: suites[each, count].points() for each in SIMULATED
        }
        for count in OUTPUTS
    }
    bench.plot(
        "gate-accuracy.png",
        panels=panels,
        fixed_label="fixed K = 1, 2, 4, 8",
        accuracy_label="Right verdicts (%)",
    )
    headings = ["Regime", "Criteria", "Samples", "Rounds", "Wrong", "Wrong at K = 8"]
    details = table(
        [*headings, "Borderline", "Interval covers"],
        ([*key, *suite.cells()] for key, suite in suites.items()),
    )
    return Figures(_targets(suites), f"{details}\n\n{_coverage_by_level(bench)}")


def _criteria(count: int) -> str:
    return "1 criterion" if count == 1 else f"{count} criteria"


def _targets(suites: dict[tuple[str, int], Suite]) -> list[Target]:
    targets = [
        Target(
            f"Samples a verdict, typical suite, {_criteria(criteria)}",
            f"{suite.cost}; {fmean(suite.wrong):.2%} wrong",
            f"fixed K = 8: {8 * criteria}; {fmean(suite.wrong_at[8]):.2%} wrong",
            "3x fewer; wrong within 0.3 points",
            suite.saving >= 3 and suite.extra_points <= 0.3,
        )
        for (regime, criteria), suite in suites.items()
        if regime == "typical"
    ]
    (regime, _), worst = max(suites.items(), key=lambda item: item[1].extra_points)
    points = paired_points(worst.wrong, worst.wrong_at[8])
    return [
        *targets,
        Target(
            "Wrong verdicts, worst regime",
            f"{points} points ({regime})",
            "fixed K = 8",
            "within 0.3 points",
            worst.extra_points <= 0.3,
        ),
    ]


def _coverage_by_level(bench: Bench) -> str:
    """Coverage for outputs that all sit at one level; early stopping hurts most at the line."""
    noise, rubric, rng = Noise(), rubric_of(1), random.Random(bench.seed)
    levels = (-3, -1, 0, 0.5, 1.03, 1.5, 2, 3, 4)

    def coverage(level: float, policy: Policy) -> str:
        mean = noise.long_run(level)
        scores = (
            play(score_plan(rubric, policy), lambda ask: [noise.disturb(level, rng)]).result
            for _ in range(bench.size(1_500))
        )
        return f"{fmean([score.interval[0] <= mean <= score.interval[1] for score in scores]):.0%}"

    policies = {
        "Adaptive": POLICY,
        "Fixed K = 8": Policy(adaptive=False),
        "Fixed K = 1": Policy(repeats=1),
    }
    return table(
        ["Coverage at a long-run mean of", *(f"{noise.long_run(level):.2f}" for level in levels)],
        ([name, *(coverage(level, each) for level in levels)] for name, each in policies.items()),
    )
