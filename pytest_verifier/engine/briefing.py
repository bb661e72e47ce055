"""A job's evidence, fitted to one judge's context."""

from __future__ import annotations

from dataclasses import replace

from pytest_verifier.engine.jobs import CompareGoal, Job, ProgressGoal, RankGoal
from pytest_verifier.engine.judge import Judge, Prefix
from pytest_verifier.errors import InputError
from pytest_verifier.evidence.case import Case
from pytest_verifier.evidence.fitting import estimate_tokens, fit, shown
from pytest_verifier.scoring.results import Shown


class Briefing:
    def __init__(self, job: Job, judge: Judge, room: int | None = None) -> None:
        self.job = job
        self.judge = judge
        self.policy = replace(job.policy, deterministic=judge.deterministic)
        self._rubric_tokens = estimate_tokens(job.rubric.note) + max(
            estimate_tokens(criterion.description) for criterion in job.rubric.criteria
        )
        paired = isinstance(job.goal, CompareGoal | RankGoal) and judge.model.judges_pairs
        self._per_prompt = 2 if paired and len(job.outputs) > 1 else 1
        self._is_progress = isinstance(job.goal, ProgressGoal)
        if room is None:
            room = job.context_tokens or judge.room
        self._cases = self._fitted(room - self._rubric_tokens)
        outputs = tuple(output for case in self._cases for output in case.outputs)
        self.case = replace(self._cases[-1], outputs=outputs)
        """With all the outputs."""

    def case_of(self, outputs: tuple[int, ...]) -> Case:
        """What one prompt shows."""
        case = self._cases[outputs[0]] if self._is_progress else self.case
        return replace(case, outputs=tuple(self.case.outputs[index] for index in outputs))

    @property
    def largest_prompt(self) -> int:
        """Tokens of evidence and rubric."""
        outputs = sorted(self.case.outputs, key=lambda passage: len(passage.text))
        largest = replace(self.case, outputs=tuple(outputs[-self._per_prompt :]))
        return Prefix(largest).tokens + self._rubric_tokens

    @property
    def originals(self) -> list[int]:
        """For each output, the position of the first one with the same evidence."""
        first: dict[object, int] = {}
        pairs = zip(self.case.outputs, self.job.outputs, strict=True)
        return [
            # Two outputs that differ only in what was cut are not the same.
            first.setdefault((passage, passage.omitted and output.steps), position)
            for position, (passage, output) in enumerate(pairs)
        ]

    @property
    def evidence(self) -> tuple[Shown, ...]:
        sides = {"context": self.case.context, "reference": self.case.reference}
        notes = tuple(
            f"{passage.omitted:,} characters of the {name} were cut to fit the model's context."
            for name, passage in sides.items()
            if passage and passage.omitted
        )
        pairs = list(zip(self.job.outputs, self.case.outputs, strict=True))
        accounts = [shown(*pair) for pair in (pairs[-1:] if self._is_progress else pairs)]
        return tuple(replace(each, notes=each.notes + notes) for each in accounts)

    def _fitted(self, room: int) -> list[Case]:
        job = self.job
        blind = next((model for model in self.judge.models if not model.takes_images), None)
        inputs = filter(None, [job.task, job.context, job.reference, *job.outputs])
        if blind and any(step.images for each in inputs for step in each.steps):
            raise InputError(f"{blind.name} takes no images. Use a model that does, or drop them.")
        # A run's prefix is fitted alone, so that not even its cuts depend on later steps.
        groups = [(each,) for each in job.outputs] if self._is_progress else [job.outputs]
        return [
            fit(
                job.task,
                outputs,
                context=job.context,
                reference=job.reference,
                room=room,
                per_prompt=self._per_prompt,
                takes_images=blind is None,
            )
            for outputs in groups
        ]
