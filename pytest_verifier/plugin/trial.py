"""One test's dealings with the verifier, and the verdict that they add up to."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import pytest

from pytest_verifier.engine.jobs import Outcome
from pytest_verifier.errors import VerifierError
from pytest_verifier.plugin.marker import Marker
from pytest_verifier.reports.explain import explain_failure
from pytest_verifier.reports.record import Runs, TestRecord
from pytest_verifier.scoring.progress import Progress
from pytest_verifier.scoring.results import Comparison, Ranking, Score, Usage
from pytest_verifier.scoring.variance import run_mean, split_variance

FIRST_NOTICE_SECONDS = 5.0
NOTICE_SECONDS = 15.0
NOTHING_JUDGED = (
    "The test is marked with verify, but it judged nothing. Take the `verifier` fixture and call "
    "its submit, check or score, or remove the marker."
)

Result = TypeVar("Result")


class GateFailed(AssertionError):
    """A failure found after the test's body ended, so it has no traceback of use."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class Call:
    future: Future[Outcome]
    line: int | None
    gates: bool
    """Its failure fails the test, whatever the body does about it."""
    submitted: bool
    is_step: bool
    """A tracker's update, which is reported as a part of its curve."""
    load: float
    """The share of the model's concurrency that it takes."""
    isolated: bool

    @property
    def outcome(self) -> Outcome:
        """Empty while it is not there."""
        arrived = self.future.done() and not self.future.cancelled()
        return self.future.result() if arrived else Outcome()


@dataclass
class Attempt:
    """One run of the test's body."""

    calls: list[Call] = field(default_factory=list)
    exception: BaseException | None = None
    ended: bool = False

    def results(self, kind: type[Result]) -> list[Result]:
        results = (call.outcome.result for call in self.calls if not call.is_step)
        return [result for result in results if isinstance(result, kind)]

    def failure(self, marked: bool) -> GateFailed | None:
        if self.exception:
            return GateFailed(f"{type(self.exception).__name__}: {self.exception}")
        if marked and not self.calls:
            return GateFailed(NOTHING_JUDGED)
        judged = (call for call in self.calls if call.gates and call.outcome.result is not None)
        failed = [call for call in judged if not call.outcome.result.passed]
        if not failed:
            return None
        messages = [explain_failure(call.outcome.result) for call in failed]
        if len(self.calls) > 1:
            messages = [
                f"{message}\nThat is the call at line {call.line}."
                for call, message in zip(failed, messages, strict=True)
            ]
        return GateFailed("\n\n".join(messages), failed[0].line)


class Trial:
    def __init__(self, marker: Marker, notify: Callable[[], None]) -> None:
        """`notify` tells the user that a wait is still going on."""
        self.marker = marker
        self.attempts = [Attempt()]
        self.may_defer = False
        """Its verdict may be reported after the tests that follow have begun."""
        self.must_block = False
        self.deferred = False
        self.is_rehearsal = False
        """The body is on one of the runs before its last."""
        self.cut_short: BaseException | None = None
        """What ended the test before a verdict could count: the body's own failure, or a skip."""
        self.passed = True
        self.trackers: list[Any] = []
        self._notify = notify
        self._expired: Future[float] = Future()
        self._timer: threading.Timer | None = None

    @property
    def attempt(self) -> Attempt:
        return self.attempts[-1]

    @property
    def calls(self) -> Iterator[Call]:
        return (call for attempt in self.attempts for call in attempt.calls)

    @property
    def pending(self) -> list[Call]:
        return [] if self.timed_out else [call for call in self.calls if not call.future.done()]

    @property
    def timed_out(self) -> bool:
        return self._expired.done()

    @property
    def errors(self) -> list[VerifierError]:
        return [error for call in self.calls if (error := call.outcome.error)]

    @property
    def errors_raised(self) -> list[VerifierError]:
        """Those that the body itself met."""
        return [
            error for call in self.calls if not call.submitted and (error := call.outcome.error)
        ]

    def defers(self) -> bool:
        """Decide, at the end of the body, whether to report the test later."""
        pending = self.pending
        safe = self.may_defer and not self.must_block and all(call.isolated for call in pending)
        self.deferred = safe and bool(pending) and not (self.cut_short and len(self.attempts) > 1)
        return self.deferred

    def expire_after(self, seconds: float) -> None:
        """Apply a test's time limit to its verdict. A timer ignores clocks that tests freeze."""

        def expire() -> None:
            if self.pending or not self.attempt.ended:
                self._expired.set_result(seconds)

        self.close()
        self._timer = threading.Timer(seconds, expire)
        self._timer.daemon = True
        self._timer.start()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def next_arrivals(self) -> list[Future[Any]]:
        """Futures of which one must finish before anything about this trial can change."""
        pending = self.pending
        return [self._expired, *(call.future for call in pending)] if pending else []

    def wait(self) -> None:
        while futures := self.next_arrivals():
            wait_for_any(futures, self._notify)

    def conclude(self) -> None:
        """Wait for the verdicts, and raise what the test must fail with."""
        __tracebackhide__ = True
        self.wait()
        if self.timed_out:
            pytest.fail(f"Timeout (>{self._expired.result()}s) before the verdict.", pytrace=False)
        for call in self.calls:
            if call.gates or call.submitted:
                call.outcome.unwrap()
        failures = self._failures()
        if len(failures) == 1:
            if failures[0]:
                raise failures[0]
            return
        passed, needed = failures.count(None), self.marker.min_pass_rate
        if passed / len(failures) < needed:
            heading = f"{passed} of {len(failures)} runs passed; min_pass_rate is {needed:g}."
            runs = [f"Run {n}: {failure}" for n, failure in enumerate(failures, 1) if failure]
            raise GateFailed("\n\n".join([heading, *runs]))

    def record(self, test: TestRecord) -> TestRecord:
        """The test's record, with this trial's results in it."""

        def results(kind: type[Result]) -> tuple[Result, ...]:
            return tuple(result for attempt in self.attempts for result in attempt.results(kind))

        scores = results(Score)
        if self.passed and len(self.attempts) == 1:
            # A failed check in a passing test was a negative example.
            scores = tuple(score if score else replace(score, gated=False) for score in scores)
        return replace(
            test,
            scores=scores,
            comparisons=results(Comparison),
            rankings=results(Ranking),
            progress=results(Progress) + tuple(t.progress for t in self.trackers if t.values),
            runs=self._runs(),
            usage=sum((call.outcome.usage for call in self.calls), Usage()),
        )

    def _failures(self) -> list[GateFailed | None]:
        return [attempt.failure(self.marker.present) for attempt in self.attempts]

    def _runs(self) -> Runs | None:
        if len(self.attempts) < 2 or self.errors or self.timed_out or self.cut_short:
            return None
        gated = ([s for s in attempt.results(Score) if s.gated] for attempt in self.attempts)
        runs = [scores for scores in gated if scores]
        agent, verifier = split_variance(runs)
        return Runs(
            count=len(self.attempts),
            passed=self._failures().count(None),
            min_pass_rate=self.marker.min_pass_rate,
            values=tuple(map(run_mean, runs)),
            agent_deviation=agent,
            verifier_deviation=verifier,
        )


def wait_for_any(futures: list[Future[Any]], notify: Callable[[], None]) -> None:
    seconds = FIRST_NOTICE_SECONDS
    while not wait(futures, seconds, FIRST_COMPLETED).done:
        notify()
        seconds = NOTICE_SECONDS
