"""The `verifier` fixture."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, Unpack

from pytest_verifier.engine.intake import Intake
from pytest_verifier.engine.jobs import Job, Outcome, ScoreGoal
from pytest_verifier.engine.options import ScoreOptions
from pytest_verifier.engine.tracker import Tracker
from pytest_verifier.engine.verifier import Verifier
from pytest_verifier.plugin.trial import Call, Trial, wait_for_any


class VerifierFixture(Verifier):
    """A `Verifier` whose results belong to one test."""

    def __init__(
        self, trial: Trial, intake: Callable[[], Intake], file: str, notify: Callable[[], None]
    ) -> None:
        self._trial = trial
        self._attempt = trial.attempt
        self._current_intake = intake
        self._file = file
        self._notify = notify

    def submit(self, output: object, **options: Unpack[ScoreOptions]) -> None:
        """Like `check`, but the test goes on, and the verdict becomes its outcome on arrival."""
        __tracebackhide__ = True
        job = self._score_job(output, options, checked=True)
        if not self._attempt.ended:
            self._start(job, submitted=True)
        elif (score := self._wait(job)).gated:
            # From a fixture's teardown, it is too late to hand over.
            self._checked(score)

    async def asubmit(self, output: object, **options: Unpack[ScoreOptions]) -> None:
        __tracebackhide__ = True
        self.submit(output, **options)

    def tracker(self, task: object, **options: Any) -> Tracker:
        self._trial.trackers.append(tracker := super().tracker(task, **options))
        return tracker

    def close(self) -> None:
        """The connections are the whole run's, and close with it."""

    @property
    def _intake(self) -> Intake:
        return self._current_intake()

    def _score_job(self, output: object, options: Mapping[str, Any], checked: bool = False) -> Job:
        job = super()._score_job(output, options, checked or self._trial.marker.present)
        position = len(self._attempt.calls) + 1
        return job if job.name or position == 1 else replace(job, name=f"#{position}")

    def _start(self, job: Job, submitted: bool = False) -> Future[Outcome]:
        runtime = self._intake.runtime
        future = runtime.start(job)
        gated = isinstance(job.goal, ScoreGoal) and job.goal.gated
        self._attempt.calls.append(
            Call(
                future,
                self._calling_line(),
                gates=gated and (submitted or self._trial.marker.present),
                submitted=submitted,
                is_step=isinstance(job.goal, ScoreGoal) and job.goal.unfinished,
                load=len(job.rubric.criteria) / runtime.concurrency(job),
                isolated=runtime.is_isolated(job),
            )
        )
        return future

    def _outcome(self, future: Future[Outcome]) -> Outcome:
        wait_for_any([future], self._notify)
        return future.result()

    def _calling_line(self) -> int | None:
        frame = inspect.currentframe()
        while frame and frame.f_code.co_filename != self._file:
            frame = frame.f_back
        return frame.f_lineno if frame else None
