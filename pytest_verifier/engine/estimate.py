"""What a job would cost, found without calling a model."""

from __future__ import annotations

import math
from dataclasses import dataclass

from pytest_verifier.engine.briefing import Briefing
from pytest_verifier.engine.jobs import CompareGoal, Job, RankGoal
from pytest_verifier.engine.judge import Judge
from pytest_verifier.engine.prices import PROMPT_TOKENS, price
from pytest_verifier.scoring import repeats, tournament
from pytest_verifier.scoring.results import Usage

REPLY_TOKENS = (100, 800)
"""A brief analysis and a long one."""


@dataclass(frozen=True)
class Estimate:
    """The least and the most, with no retries and nothing in the store. Estimates add up."""

    samples: tuple[int, int] = (0, 0)
    calls: tuple[int, int] = (0, 0)
    cost: tuple[float, float] | None = (0.0, 0.0)
    """US dollars; None if the model has no known price."""

    def __add__(self, other: Estimate) -> Estimate:
        cost = None
        if self.cost and other.cost:
            cost = (self.cost[0] + other.cost[0], self.cost[1] + other.cost[1])
        return Estimate(
            (self.samples[0] + other.samples[0], self.samples[1] + other.samples[1]),
            (self.calls[0] + other.calls[0], self.calls[1] + other.calls[1]),
            cost,
        )

    def __str__(self) -> str:
        cost = "no known price"
        if self.cost:
            cost = f"about ${self.cost[0]:.4f} to ${self.cost[1]:.4f}"
        return (
            f"{self.calls[0]:,} to {self.calls[1]:,} calls for {self.samples[0]:,} to "
            f"{self.samples[1]:,} samples; {cost}. Stored readings would make it less."
        )


def estimate(job: Job, judge: Judge) -> Estimate:
    briefing = Briefing(job, judge)
    goal, rubric, policy = job.goal, job.rubric, briefing.policy
    count = len(set(briefing.originals))
    paired = isinstance(goal, RankGoal | CompareGoal) and count > 1
    if paired and (judge.model.judges_pairs or not judge.deterministic):
        how = goal if isinstance(goal, RankGoal) else RankGoal((), "ppt", 2, 0)
        pairs = tournament.sample_range(
            count, rubric, policy, strategy=how.strategy, pivots=how.pivots
        )
        least, most = (each * (1 if judge.model.judges_pairs else 2) for each in pairs)
    else:
        least, most = (count * each for each in repeats.sample_range(rubric, policy))
    fewest_calls = min(least, math.ceil(least / min(judge.samples_per_call, policy.repeats)))
    prompt = briefing.largest_prompt + PROMPT_TOKENS
    low = _cost(judge, fewest_calls, least, prompt, REPLY_TOKENS[0])
    high = _cost(judge, most, most, prompt, REPLY_TOKENS[1])
    stages = len(judge.models)
    return Estimate(
        (least * stages, most * stages),
        (fewest_calls * stages, most * stages),
        None if low is None or high is None else (low, high),
    )


def _cost(judge: Judge, calls: int, samples: int, prompt: int, reply: int) -> float | None:
    # One request is priced at a time, since some prices rise with the size of a request.
    each = Usage(input_tokens=prompt, output_tokens=reply * samples // max(calls, 1))
    total = sum((Usage(cost=price(model, each)) for model in judge.models), Usage()).cost
    return None if total is None else total * calls
