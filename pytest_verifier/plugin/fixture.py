"""The `verifier` and `session_verifier` fixtures."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, Unpack

from pytest_verifier.engine.intake import Intake
from pytest_verifier.engine.jobs import Job, Outcome, RankGoal, ScoreGoal
from pytest_verifier.engine.options import ScoreOptions
from pytest_verifier.engine.runtime import Runtime
from pytest_verifier.engine.tracker import Tracker
from pytest_verifier.engine.verifier import Verifier
from pytest_verifier.models.base import Model
from pytest_verifier.plugin.trial import Call, Trial, wait_for_any
from pytest_verifier.scoring.results import Score


class SessionVerifier(Verifier):
    """Uses the run's settings, store and budget. Its results go to the test that is running."""

    _is_shared = True

    def __init__(
        self, runtime: Runtime, trial: Callable[[], Trial], intake: Callable[[], Intake]
    ) -> None:
        self._runtime = runtime
        self._trial = trial
        self._current_intake = intake

    def tracker(self, task: object, **options: Any) -> Tracker:
        self._trial().trackers.append(tracker := super().tracker(task, **options))
        return tracker

    def close(self) -> None:
        """The connections are the whole run's, and close with it."""

    @property
    def _intake(self) -> Intake:
        return self._current_intake()

    def _score_job(self, output: object, options: Mapping[str, Any], checked: bool = False) -> Job:
        job = super()._score_job(output, options, checked)
        return job if job.name else replace(job, name=self._next_name())

    def _next_name(self) -> str:
        return f"shared #{sum(call.shared for call in self._trial().attempt.calls) + 1}"

    def _start(self, job: Job, submitted: bool = False) -> Future[Outcome]:
        runtime, trial = self._runtime, self._trial()
        goal = job.goal if isinstance(job.goal, ScoreGoal) else ScoreGoal()
        call = Call(
            runtime.start(job),
            _calling_line(trial.file),
            binding=goal.binding and not trial.attempt.ended,
            submitted=submitted,
            shared=self._is_shared,
            is_step=goal.unfinished,
            load=len(job.rubric.criteria) / (runtime.settings.concurrency or Model.concurrency),
            isolated=runtime.is_isolated(job),
            mask=runtime.masker.text if isinstance(job.goal, RankGoal) else str,
        )
        trial.attempt.calls.append(call)
        return call.future

    def _outcome(self, future: Future[Outcome]) -> Outcome:
        wait_for_any([future], self._trial().notify)
        return future.result()


class VerifierFixture(SessionVerifier):
    """A `Verifier` whose verdicts belong to one test."""

    _is_shared = False

    def __init__(self, runtime: Runtime, trial: Trial, intake: Callable[[], Intake]) -> None:
        super().__init__(runtime, lambda: trial, intake)
        self._process_id = os.getpid()

    def submit(self, output: object, **options: Unpack[ScoreOptions]) -> None:
        """Like `check`, but the test goes on, and the verdict becomes its outcome on arrival."""
        __tracebackhide__ = True
        job = self._score_job(output, {**options, "gate": options.get("gate") is not False})
        if self._is_too_late:
            self._wait(job)
        else:
            self._start(job, submitted=True)

    async def asubmit(self, output: object, **options: Unpack[ScoreOptions]) -> None:
        __tracebackhide__ = True
        self.submit(output, **options)

    @property
    def _is_too_late(self) -> bool:
        """In a fixture's teardown or a forked child, the test's outcome cannot wait for us."""
        return self._trial().attempt.ended or os.getpid() != self._process_id

    def _score_job(self, output: object, options: Mapping[str, Any], checked: bool = False) -> Job:
        if options.get("gate") is None and self._trial().marker.present:
            options = {**options, "gate": True}
        return super()._score_job(output, options, checked)

    def _next_name(self) -> str:
        earlier = len(self._trial().attempt.own_calls)
        return f"#{earlier + 1}" if earlier else ""

    def _unwrap(self, outcome: Outcome) -> Any:
        __tracebackhide__ = True
        result = super()._unwrap(outcome)
        if self._is_too_late and isinstance(result, Score) and result.gated:
            self._checked(result)
        return result


def _calling_line(file: str) -> int | None:
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename != file:
        frame = frame.f_back
    return frame.f_lineno if frame else None
