"""Plays a job's plan before a judge, and labels the result."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from pytest_verifier.engine.briefing import Briefing
from pytest_verifier.engine.channel import Tab
from pytest_verifier.engine.jobs import (
    CompareGoal,
    ProgressGoal,
    RankGoal,
    ScoreGoal,
    is_unfinished,
)
from pytest_verifier.engine.judge import Prefix, gather_all
from pytest_verifier.evidence.transcript import Step
from pytest_verifier.models.base import Question
from pytest_verifier.scoring.plan import Ask, Plan, Result
from pytest_verifier.scoring.progress import Progress
from pytest_verifier.scoring.repeats import score_plan
from pytest_verifier.scoring.results import Checkpoint, Judged, Ranking, Score
from pytest_verifier.scoring.scale import Sample
from pytest_verifier.scoring.tournament import compare_plan, rank_plan

TASK_EXCERPT = 2000
STEP_SUMMARY = 160


class Hearing:
    def __init__(self, briefing: Briefing, tab: Tab) -> None:
        self._briefing = briefing
        self._job = job = briefing.job
        self._judge = briefing.judge
        self._policy = briefing.policy
        self._tab = tab
        self._descriptions = {each.name: each.description for each in job.rubric.criteria}
        self._repeats: defaultdict[tuple[int, str], Iterator[int]] = defaultdict(count)
        self._prefixes: dict[tuple[int, ...], Prefix] = {}
        # Each prefix of a run extends the last, so they fill the server's cache in turn.
        self._shared_warming = asyncio.Lock() if isinstance(job.goal, ProgressGoal) else None

    async def result(self) -> Judged:
        job, goal = self._job, self._job.goal
        result: Judged
        if isinstance(goal, ScoreGoal):
            result = replace(await self._score(0), gated=goal.gated)
        elif isinstance(goal, CompareGoal):
            result = await self._compare()
        elif isinstance(goal, RankGoal):
            result = await self._rank(goal)
        else:
            result = await self._progress(goal)
        return replace(
            result,
            name=job.name,
            model=self._judge.name,
            method=job.method,
            rubric=job.rubric.name,
            rubric_digest=job.rubric.digest,
            granularity=self._judge.model.granularity or job.granularity,
            task=self._briefing.case.task.text[:TASK_EXCERPT],
            evidence=self._briefing.evidence,
            usage=self._tab.usage,
        )

    async def _score(self, output: int) -> Score:
        return await self._play(score_plan(self._job.rubric, self._policy), [output])

    async def _compare(self) -> Judged:
        return await self._play(
            compare_plan(self._job.rubric, self._policy), self._briefing.originals
        )

    async def _rank(self, goal: RankGoal) -> Ranking:
        originals = self._briefing.originals
        distinct = sorted(set(originals))
        plan = rank_plan(
            len(distinct),
            self._job.rubric,
            self._policy,
            strategy=goal.strategy,
            pivots=goal.pivots,
            seed=goal.seed,
        )
        return _with_names(await self._play(plan, distinct), goal, originals)

    async def _progress(self, goal: ProgressGoal) -> Progress:
        scores = await gather_all(map(self._score, range(len(goal.steps))))
        return Progress.along(
            [
                checkpoint(step, prefix.steps[-1], score)
                for step, prefix, score in zip(goal.steps, self._job.outputs, scores, strict=True)
            ]
        )

    async def _play(self, plan: Plan[Result], outputs: list[int]) -> Result:
        """`outputs` maps the plan's numbers to the job's."""
        samples: Any = None
        while True:
            try:
                asks = plan.send(samples)
            except StopIteration as finished:
                result: Result = finished.value
                return result
            samples = await self._round(
                [ask._replace(outputs=tuple(outputs[i] for i in ask.outputs)) for ask in asks]
            )

    async def _round(self, asks: list[Ask]) -> list[Sample]:
        parts = [self._parts(ask) for ask in asks]
        wanted: defaultdict[tuple[tuple[int, ...], str], list[int]] = defaultdict(list)
        for part in (part for each in parts for part in each):
            wanted[part.outputs, part.criterion].append(part.repeat)
        answers = await gather_all(self._samples(*key, repeats) for key, repeats in wanted.items())
        taken = {
            Ask(*key, repeat): sample
            for (key, repeats), samples in zip(wanted.items(), answers, strict=True)
            for repeat, sample in zip(repeats, samples, strict=True)
        }
        return [tuple(reading for part in each for reading in taken[part]) for each in parts]

    def _parts(self, ask: Ask) -> list[Ask]:
        """The asks that the model gets: a pair may be judged as two single readings."""
        repeat = 0 if self._judge.deterministic else ask.repeat
        if self._judge.model.judges_pairs and len(set(ask.outputs)) == len(ask.outputs):
            return [Ask(ask.outputs, ask.criterion, repeat)]
        if len(set(ask.outputs)) < 2 or self._judge.deterministic:
            return [Ask((output,), ask.criterion, repeat) for output in ask.outputs]
        # Each match gets fresh readings; shared ones would look free of noise.
        return [
            Ask((output,), ask.criterion, next(self._repeats[output, ask.criterion]))
            for output in ask.outputs
        ]

    async def _samples(
        self, outputs: tuple[int, ...], criterion: str, repeats: list[int]
    ) -> list[Sample]:
        if outputs not in self._prefixes:
            case = self._briefing.case_of(outputs)
            self._prefixes[outputs] = Prefix(case, self._shared_warming or asyncio.Lock())
        job, prefix = self._job, self._prefixes[outputs]
        unfinished = is_unfinished(job.goal)
        question = Question(
            prefix.case, self._descriptions[criterion], job.rubric.note, job.granularity, unfinished
        )
        return await self._judge.samples(prefix, question, repeats, self._tab)


def checkpoint(number: int, step: Step, score: Score) -> Checkpoint:
    calls = [f"{call.name} {call.arguments[:STEP_SUMMARY]}" for call in step.calls]
    summary = " ".join(" ".join([step.text[:STEP_SUMMARY], *calls]).split())
    weakest = min(score.criteria.values(), key=lambda criterion: criterion.value)
    return Checkpoint(
        step=number,
        summary=summary[:STEP_SUMMARY],
        value=score.value,
        interval=score.interval,
        analysis=weakest.analysis,
    )


def _with_names(ranking: Ranking, goal: RankGoal, originals: list[int]) -> Ranking:
    """Name the distinct candidates, and put each copy beside its original."""
    copies: dict[int, list[int]] = {original: [] for original in sorted(set(originals))}
    for position, original in enumerate(originals):
        copies[original].append(position)
    groups = [[goal.names[position] for position in group] for group in copies.values()]
    standings: list[Any] = []
    for standing in ranking.ranking:
        first, *others = groups[int(standing.name)]
        placed = replace(standing, name=first, place=len(standings) + 1)
        standings += [placed, *(replace(placed, name=name, same_as=first) for name in others)]
    matches = tuple(
        replace(match, a=groups[int(match.a)][0], b=groups[int(match.b)][0])
        for match in ranking.matches
    )
    named = replace(ranking, ranking=tuple(standings), matches=matches)
    return replace(named, decisive=False) if named.all_identical else named
