"""One job before one judge: fits its evidence, plays its plan and labels the result."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from pytest_verifier.engine.channel import Tab
from pytest_verifier.engine.jobs import CompareGoal, Job, ProgressGoal, RankGoal, ScoreGoal
from pytest_verifier.engine.judge import Judge, Prefix, gather_all
from pytest_verifier.errors import InputError
from pytest_verifier.evidence.case import Case
from pytest_verifier.evidence.fitting import estimate_tokens, fit, shown
from pytest_verifier.evidence.transcript import Step
from pytest_verifier.models.base import Question
from pytest_verifier.scoring.plan import Ask, Plan, Result
from pytest_verifier.scoring.progress import Progress
from pytest_verifier.scoring.repeats import score_plan
from pytest_verifier.scoring.results import Checkpoint, Judged, Ranking, Score, Shown
from pytest_verifier.scoring.scale import Sample
from pytest_verifier.scoring.tournament import compare_plan, rank_plan

TASK_EXCERPT = 2000
STEP_SUMMARY = 160


class Hearing:
    def __init__(
        self, job: Job, judge: Judge, tab: Tab | None = None, room: int | None = None
    ) -> None:
        self._job = job
        self._judge = judge
        self._tab = tab or Tab(0)
        if room is None:
            room = job.context_tokens or judge.room
        self.policy = replace(job.policy, deterministic=judge.deterministic)
        self._descriptions = {each.name: each.description for each in job.rubric.criteria}
        self._rubric_tokens = estimate_tokens(job.rubric.note) + max(
            map(estimate_tokens, self._descriptions.values())
        )
        paired = isinstance(job.goal, CompareGoal | RankGoal) and judge.model.judges_pairs
        self.per_prompt = min(2 if paired else 1, len(job.outputs)) or 1
        self.case = self._fitted(room - self._rubric_tokens)
        self._repeats: defaultdict[tuple[int, str], Iterator[int]] = defaultdict(count)
        self._prefixes: dict[tuple[int, ...], Prefix] = {}
        # Each prefix of a run extends the last, so they fill the server's cache in turn.
        self._shared_warming = asyncio.Lock() if isinstance(job.goal, ProgressGoal) else None

    def _fitted(self, room: int) -> Case:
        job = self._job
        blind = next((model for model in self._judge.models if not model.takes_images), None)
        inputs = filter(None, [job.task, job.context, job.reference, *job.outputs])
        if blind and any(step.images for each in inputs for step in each.steps):
            raise InputError(f"{blind.name} takes no images. Use a model that does, or drop them.")
        # A prefix is fitted alone, so that not even its cuts depend on later steps.
        alone = isinstance(job.goal, ProgressGoal)
        cases = [
            fit(
                job.task,
                outputs,
                context=job.context,
                reference=job.reference,
                room=room,
                per_prompt=self.per_prompt,
                takes_images=blind is None,
            )
            for outputs in ([(each,) for each in job.outputs] if alone else [job.outputs])
        ]
        self._alone = cases if alone else None
        return replace(cases[-1], outputs=tuple(each for case in cases for each in case.outputs))

    @property
    def largest_prompt(self) -> int:
        """Tokens of evidence and rubric."""
        outputs = sorted(self.case.outputs, key=lambda passage: len(passage.text))
        largest = replace(self.case, outputs=tuple(outputs[-self.per_prompt :]))
        return Prefix(largest).tokens + self._rubric_tokens

    @property
    def originals(self) -> list[int]:
        """For each output, the position of the first one with the same evidence."""
        first: dict[object, int] = {}
        return [
            # Two outputs that differ only in what was cut are not the same.
            first.setdefault((passage, passage.omitted and output.steps), position)
            for position, (passage, output) in enumerate(
                zip(self.case.outputs, self._job.outputs, strict=True)
            )
        ]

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
            task=self.case.task.text[:TASK_EXCERPT],
            evidence=self.evidence,
            usage=self._tab.usage,
        )

    @property
    def evidence(self) -> tuple[Shown, ...]:
        notes = tuple(
            f"{passage.omitted:,} characters of the {name} were cut to fit the model's context."
            for name, passage in [
                ("context", self.case.context),
                ("reference", self.case.reference),
            ]
            if passage and passage.omitted
        )
        pairs = list(zip(self._job.outputs, self.case.outputs, strict=True))
        accounts = [shown(*pair) for pair in (pairs[-1:] if self._alone else pairs)]
        return tuple(
            replace(each, notes=each.notes + notes) if notes else each for each in accounts
        )

    async def _score(self, output: int) -> Score:
        return await self._play(score_plan(self._job.rubric, self.policy), [output])

    async def _compare(self) -> Judged:
        return await self._play(compare_plan(self._job.rubric, self.policy), self.originals)

    async def _rank(self, goal: RankGoal) -> Ranking:
        originals = self.originals
        distinct = sorted(set(originals))
        plan = rank_plan(
            len(distinct),
            self._job.rubric,
            self.policy,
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
            case = self._alone[outputs[0]] if self._alone else self.case
            case = replace(case, outputs=tuple(self.case.outputs[i] for i in outputs))
            self._prefixes[outputs] = Prefix(case, self._shared_warming or asyncio.Lock())
        job, prefix = self._job, self._prefixes[outputs]
        unfinished = bool(self._alone) or (isinstance(job.goal, ScoreGoal) and job.goal.unfinished)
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
    return replace(ranking, ranking=tuple(standings), matches=matches)
