"""The public calls. Each builds a job, and waits for it in the caller's way."""

from __future__ import annotations

import asyncio
import threading
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, Unpack, cast

from pytest_verifier.engine.briefing import Briefing
from pytest_verifier.engine.core import Engine
from pytest_verifier.engine.estimate import Estimate, estimate
from pytest_verifier.engine.intake import Intake
from pytest_verifier.engine.jobs import Job, Outcome, ScoreGoal
from pytest_verifier.engine.judge import Judge
from pytest_verifier.engine.options import Options, ProgressOptions, RankOptions, ScoreOptions
from pytest_verifier.engine.project import Project
from pytest_verifier.engine.run import Run
from pytest_verifier.engine.runtime import Runtime
from pytest_verifier.engine.tracker import Tracker
from pytest_verifier.evidence.case import Case
from pytest_verifier.reports.explain import explain_failure
from pytest_verifier.scoring.progress import Progress
from pytest_verifier.scoring.results import Comparison, Ranking, Score, Shown, Usage
from pytest_verifier.settings import Layer, Settings, from_arguments

Candidates = Sequence[object] | Mapping[str, object] | Mapping[int, object]


class Verifier:
    """Scores, compares and ranks outputs. Safe to share between threads and event loops.

    Takes any setting by keyword; the rest come from `VERIFIER_*` variables and then from the
    nearest pytest configuration.
    """

    usage = Usage()
    """All that this verifier has spent."""
    _counting = threading.Lock()

    def __init__(self, model: object = None, **settings: Any) -> None:
        self._open(Project.load(), from_arguments({"model": model, **settings}, "Verifier"))

    @classmethod
    def within(cls, project: Project, *layers: Layer, **settings: Any) -> Self:
        """A verifier for the given project, with layers of settings on top of its own."""
        verifier = cls.__new__(cls)
        verifier._open(project, *layers, from_arguments(settings, "Verifier"))
        return verifier

    def _open(self, project: Project, *layers: Layer) -> None:
        run = Run()
        runtime = Runtime(project, project.settings(*layers), run)
        inside = Path.cwd().is_relative_to(project.root)
        self._fixed_intake = Intake(runtime, runtime.settings, [Path.cwd()] if inside else [])
        weakref.finalize(self, runtime.close)
        weakref.finalize(self, run.clean_up)

    @property
    def _intake(self) -> Intake:
        return self._fixed_intake

    @property
    def settings(self) -> Settings:
        return self._intake.settings

    @property
    def project(self) -> Project:
        return self._intake.runtime.project

    def score(self, output: object, **options: Unpack[ScoreOptions]) -> Score:
        """Judge one output. Raises `NoVerdict` if the model cannot be reached or read."""
        __tracebackhide__ = True
        return cast(Score, self._wait(self._score_job(output, options)))

    async def ascore(self, output: object, **options: Unpack[ScoreOptions]) -> Score:
        __tracebackhide__ = True
        return cast(Score, await self._await(self._score_job(output, options)))

    def check(self, output: object, **options: Unpack[ScoreOptions]) -> Score:
        """Like `score`, but raises `AssertionError` unless the output passed."""
        __tracebackhide__ = True
        return self._checked(self._wait(self._score_job(output, options, checked=True)))

    async def acheck(self, output: object, **options: Unpack[ScoreOptions]) -> Score:
        __tracebackhide__ = True
        return self._checked(await self._await(self._score_job(output, options, checked=True)))

    def compare(self, a: object, b: object, **options: Unpack[Options]) -> Comparison:
        """Judge two outputs side by side, in both slot orders."""
        __tracebackhide__ = True
        return cast(Comparison, self._wait(self._intake.compare(a, b, options)))

    async def acompare(self, a: object, b: object, **options: Unpack[Options]) -> Comparison:
        __tracebackhide__ = True
        return cast(Comparison, await self._await(self._intake.compare(a, b, options)))

    def rank(self, candidates: Candidates, **options: Unpack[RankOptions]) -> Ranking:
        """Order candidates for one task, best first."""
        __tracebackhide__ = True
        return cast(Ranking, self._wait(self._intake.rank(candidates, options)))

    async def arank(self, candidates: Candidates, **options: Unpack[RankOptions]) -> Ranking:
        __tracebackhide__ = True
        return cast(Ranking, await self._await(self._intake.rank(candidates, options)))

    def progress(self, run: object, **options: Unpack[ProgressOptions]) -> Progress:
        """Score prefixes of a run, each without sight of what came later."""
        __tracebackhide__ = True
        return cast(Progress, self._wait(self._intake.progress(run, options)))

    async def aprogress(self, run: object, **options: Unpack[ProgressOptions]) -> Progress:
        __tracebackhide__ = True
        return cast(Progress, await self._await(self._intake.progress(run, options)))

    def tracker(self, task: object, **options: Any) -> Tracker:
        """Follow a live run; takes the options of `compare`."""
        return Tracker(self, {"task": task, **options})

    def estimate_score(self, output: object, **options: Unpack[ScoreOptions]) -> Estimate:
        """The range of calls and cost that `score` would take. Calls no model."""
        return self._estimate(self._score_job(output, options))

    def estimate_rank(self, candidates: Candidates, **options: Unpack[RankOptions]) -> Estimate:
        return self._estimate(self._intake.rank(candidates, options))

    def estimate_progress(self, run: object, **options: Unpack[ProgressOptions]) -> Estimate:
        return self._estimate(self._intake.progress(run, options))

    def evidence(self, output: object, **options: Unpack[Options]) -> tuple[Case, Shown]:
        """What the model would see of the output and its task. Calls no model."""
        job = replace(self._intake, checks_needs=False).score(output, options, ScoreGoal())
        briefing = Briefing(job, self._idle_judge(job))
        return briefing.case, briefing.evidence[0]

    def close(self) -> None:
        """Release connections. The verifier opens new ones if it is used again."""
        self._intake.runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _score_job(self, output: object, options: Mapping[str, Any], checked: bool = False) -> Job:
        gate = options.get("gate")
        goal = ScoreGoal(gated=checked if gate is None else bool(gate), binding=bool(gate))
        return self._intake.score(output, options, goal)

    def _checked(self, score: Score) -> Score:
        __tracebackhide__ = True
        if not score.passed:
            raise AssertionError(explain_failure(score))
        return score

    def _estimate(self, job: Job) -> Estimate:
        return estimate(job, self._idle_judge(job))

    def _idle_judge(self, job: Job) -> Judge:
        return Engine(self._intake.runtime.config).judge(job)

    def _start(self, job: Job) -> Future[Outcome]:
        return self._intake.runtime.start(job)

    def _wait(self, job: Job) -> Any:
        __tracebackhide__ = True
        future = self._start(job)
        try:
            return self._unwrap(self._outcome(future))
        finally:
            future.cancel()  # After Ctrl-C, spend no more.

    def _outcome(self, future: Future[Outcome]) -> Outcome:
        return future.result()

    async def _await(self, job: Job) -> Any:
        __tracebackhide__ = True
        future = self._start(job)
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            from anyio.to_thread import run_sync

            return self._unwrap(await run_sync(future.result, abandon_on_cancel=True))
        return self._unwrap(await asyncio.wrap_future(future))

    def _unwrap(self, outcome: Outcome) -> Any:
        __tracebackhide__ = True
        with self._counting:
            self.usage += outcome.usage
        return outcome.unwrap()
