"""Turns a call's arguments into a job: reads and masks the inputs, and resolves the settings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast, get_args

from pytest_verifier.engine.jobs import (
    CompareGoal,
    Goal,
    Job,
    ProgressGoal,
    RankGoal,
    ScoreGoal,
    is_unfinished,
)
from pytest_verifier.engine.options import Options, ProgressOptions, RankOptions, ScoreOptions
from pytest_verifier.engine.rubrics import load_rubric
from pytest_verifier.engine.runtime import Runtime
from pytest_verifier.errors import InputError, suggestion
from pytest_verifier.evidence.masking import Masker
from pytest_verifier.evidence.reading import read
from pytest_verifier.evidence.transcript import Step, Transcript
from pytest_verifier.scoring.plan import Policy
from pytest_verifier.scoring.progress import spread
from pytest_verifier.scoring.results import Method, Strategy
from pytest_verifier.scoring.rubric import Criterion, Rubric
from pytest_verifier.settings import DEFINITIONS, Settings, from_arguments

DEFAULT_CHECKPOINTS = 12
PROGRESS_RUBRIC = Rubric(
    "progress",
    [
        Criterion(
            "progress",
            "If the work stopped here, would the task's checks pass? Score high only where the "
            "steps so far show the required result in place. Plans, intentions and claims count "
            "for nothing; parts of the result that are shown to work count in proportion.",
        )
    ],
    needs=["task"],
)


@dataclass(frozen=True)
class Intake:
    runtime: Runtime
    settings: Settings
    folders: Sequence[Path] = ()
    """Where a relative rubric path is looked for, before the project's root."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Paths that differ from machine to machine, and the names that stand for them."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Inputs for calls that give none."""
    checks_needs: bool = True

    def score(self, output: object, options: Mapping[str, Any], goal: ScoreGoal) -> Job:
        call = _Call(self, "score", ScoreOptions, options)
        return call.job(goal, [call.read(output, options.get("output_images"))])

    def compare(self, a: object, b: object, options: Mapping[str, Any]) -> Job:
        call = _Call(self, "compare", Options, options)
        return call.job(CompareGoal(), call.read_each({0: a, 1: b}))

    def rank(self, candidates: object, options: Mapping[str, Any]) -> Job:
        call = _Call(self, "rank", RankOptions, options)
        if isinstance(candidates, list | tuple):
            candidates = dict(enumerate(candidates))
        if not isinstance(candidates, Mapping) or not all(
            isinstance(key, int | str) for key in candidates
        ):
            raise InputError("rank() takes a list of candidates, or a dict of them by name.")
        strategy = options.get("strategy", "ppt")
        if strategy not in get_args(Strategy):
            advice = suggestion(str(strategy), get_args(Strategy))
            raise InputError(f"There is no strategy {strategy!r}. {advice}")
        # Plain values: the helper process cannot import a test's own classes, such as an enum.
        names = tuple(_plain(key) if isinstance(key, str) else int(key) for key in candidates)
        pivots, seed = call.count("pivots", 2), call.count("seed", 0, least=0)
        goal = RankGoal(names, cast(Strategy, _plain(strategy)), pivots, seed)
        return call.job(goal, call.read_each(candidates))

    def progress(self, run: object, options: Mapping[str, Any]) -> Job:
        call = _Call(self, "progress", ProgressOptions, options)
        if isinstance(run, list | tuple) and all(isinstance(step, str) for step in run):
            run = Transcript("steps", tuple(Step("assistant", text) for text in run)) if run else ""
        whole = call.read(run, options.get("output_images"))
        acted = [
            number
            for number, step in enumerate(whole.steps, 1)
            if step.role == "assistant" and (step.text or step.calls or step.images)
        ]
        if not acted:
            raise InputError("The run has no step of the agent's; pass a transcript or a list.")
        # What follows the agent's last step, such as a tool's output, belongs to the ending.
        ends = [
            *spread(acted, call.count("checkpoints", DEFAULT_CHECKPOINTS))[:-1],
            len(whole.steps),
        ]
        return call.job(ProgressGoal(tuple(ends)), [whole.prefix(end) for end in ends])

    def step(self, run: Transcript, options: Mapping[str, Any]) -> Job:
        """The job that scores a live run as it stands."""
        return _Call(self, "tracker", Options, options).job(ScoreGoal(unfinished=True), [run])

    @property
    def masker(self) -> Masker:
        masker = self.runtime.masker
        return masker.with_aliases(self.aliases) if self.aliases else masker

    def read(self, source: object, images: Any, masker: Masker) -> Transcript:
        return masker.transcript(read(source, images=images, readers=[self.runtime.hooks.read]))


class _Call:
    def __init__(self, intake: Intake, name: str, known: type, options: Mapping[str, Any]) -> None:
        for key in options.keys() - known.__annotations__.keys():
            advice = suggestion(key, known.__annotations__)
            if key in DEFINITIONS:
                advice = "It holds for a whole run; set it there, or on Verifier()."
            raise InputError(f"{name}() takes no {key!r}. {advice}")
        given = {key: value for key, value in options.items() if key in DEFINITIONS}
        self.settings = intake.settings.overlaid(from_arguments(given, name))
        self._intake = intake
        self._options = {**intake.defaults, **options}
        self._masker = intake.masker

    def count(self, option: str, default: int, least: int = 1) -> int:
        value = self._options.get(option, default)
        if not isinstance(value, int) or value < least:
            raise InputError(f"{option} must be a whole number, at least {least}, not {value!r}.")
        return int(value)

    def read(self, source: object, images: Any = None) -> Transcript:
        return self._intake.read(source, images, self._masker)

    def read_each(self, outputs: Mapping[Any, object]) -> list[Transcript]:
        images = self._options.get("output_images") or {}
        images = (
            dict(zip(outputs, images, strict=False)) if _same_count(images, outputs) else images
        )
        if not isinstance(images, Mapping) or not images.keys() <= outputs.keys():
            raise InputError(
                "output_images needs one entry for each output, or a dict with the outputs' keys."
            )
        return [self.read(output, images.get(key)) for key, output in outputs.items()]

    def job(self, goal: Goal, outputs: Sequence[Transcript]) -> Job:
        settings, runtime = self.settings, self._intake.runtime
        model = runtime.model(settings)
        task = self._options.get("task")
        if task is None:
            task = next((output.prompt for output in outputs if output.prompt), "")
        given = {
            "task": self.read(task, self._options.get("images")),
            "context": self._optional("context"),
            "reference": self._optional("reference"),
        }
        if is_unfinished(goal) and self._options.get("criteria") is None:
            rubric = PROGRESS_RUBRIC
        else:
            rubric = self._rubric(
                _default_rubric(given, outputs) if settings.criteria is None else settings.criteria
            )
        for need in rubric.needs if outputs and self._intake.checks_needs else ():
            # An empty context is a real case: the search found nothing.
            if not (given[need] if need == "context" else _has_content(given[need])):
                raise InputError(
                    f"The rubric {rubric.name!r} judges against the {need}, and none was given. "
                    f"Pass {need}=... (--{need} on the command line), or other criteria."
                )
        assert given["task"]
        return Job(
            goal=goal,
            name=self._masker.text(str(self._options.get("name", ""))),
            model=model,
            analyst=runtime.model(settings, analyst=True) if settings.analyst else None,
            method=_method(settings),
            timeout=settings.timeout,
            context_tokens=settings.context_tokens,
            granularity=settings.granularity,
            rubric=rubric,
            policy=_policy(goal, settings),
            task=given["task"],
            outputs=tuple(outputs),
            context=given["context"],
            reference=given["reference"],
        )

    def _optional(self, option: str) -> Transcript | None:
        source = self._options.get(option)
        if isinstance(source, list | tuple) and source and all(map(_is_document, source)):
            documents = [self.read(each) for each in source]
            if all(document.format == "text" for document in documents):
                source = "\n\n".join(step.text for each in documents for step in each.steps)
            else:
                source = Transcript("data", tuple(s for each in documents for s in each.steps))
        return None if source is None else self.read(source)

    def _rubric(self, criteria: object) -> Rubric:
        project, mask = self._intake.runtime.project, self._masker.text
        rubric = load_rubric(criteria, *self._intake.folders, project.root, read=project.read)
        masked = [
            Criterion(mask(_plain(c.name)), mask(_plain(c.description)), c.weight, c.minimum)
            for c in rubric.criteria
        ]
        return Rubric(_plain(rubric.name), masked, mask(_plain(rubric.note)), rubric.needs)


def _plain(text: str) -> str:
    return str.__str__(text)


def _is_document(source: object) -> bool:
    return isinstance(source, str | Path)


def _same_count(images: object, outputs: Mapping[Any, object]) -> bool:
    return isinstance(images, list | tuple) and len(images) == len(outputs)


def _has_content(transcript: Transcript | None) -> bool:
    steps = transcript.steps if transcript else ()
    return any(step.text.strip() or step.calls or step.images for step in steps)


def _default_rubric(given: Mapping[str, Transcript | None], outputs: Sequence[Transcript]) -> str:
    if given["reference"]:
        return "correct"
    if given["context"]:
        return "grounded"
    used_tools = any(step.calls for output in outputs for step in output.steps)
    return "coding-agent" if used_tools else "instructions"


def _policy(goal: Goal, settings: Settings) -> Policy:
    is_curve = isinstance(goal, ProgressGoal)
    # With no line to clear, a value may be compared with anything.
    is_open = isinstance(goal, ScoreGoal) and not (goal.gated or settings.has_own_threshold)
    return Policy(
        threshold=0.0 if is_curve else settings.threshold,
        repeats=settings.repeats,
        adaptive=settings.adaptive,
        precise=is_curve or is_open,
        strict=settings.strict,
        sampled=settings.method == "sampled",
    )


def _method(settings: Settings) -> Method:
    if settings.method == "sampled":
        if settings.analyst:
            raise InputError(
                "An analyst is for a model with logprobs, and method = sampled for one without. "
                "Remove one of the two settings."
            )
        return "sampled"
    return "two-stage" if settings.analyst else "logprobs"
