"""One test's dealings with the verifier, and the verdict that they add up to."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import pytest

from pytest_verifier.engine.jobs import Outcome
from pytest_verifier.engine.tracker import Tracker
from pytest_verifier.errors import NoVerdict, VerifierError
from pytest_verifier.plugin.marker import Marker
from pytest_verifier.reports.explain import explain_failure
from pytest_verifier.reports.record import Runs, TestRecord
from pytest_verifier.scoring.progress import Progress
from pytest_verifier.scoring.results import Comparison, Ranking, Score, Usage
from pytest_verifier.scoring.variance import run_mean, runs_needed, split_variance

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
    binding: bool
    """Its failure fails the test, whatever the body does about it."""
    submitted: bool
    shared: bool
    """Made through `session_verifier`, so it falls to this test only by the order of the run."""
    is_step: bool
    """A tracker's update, which is reported as a part of its curve."""
    load: float
    """The share of the model's concurrency that it takes."""
    isolated: bool
    mask: Callable[[str], str]
    """For a ranking's names; it knows the secrets of the moment when the call was made."""

    @property
    def outcome(self) -> Outcome:
        """Empty while it is not there."""
        if self.future.cancelled():
            return Outcome(error=NoVerdict("The call was cancelled before its verdict arrived."))
        return self.future.result() if self.future.done() else Outcome()


@dataclass
class Attempt:
    """One run of the test's body."""

    calls: list[Call] = field(default_factory=list)
    exception: BaseException | None = None
    ended: bool = False

    @property
    def own_calls(self) -> list[Call]:
        return [call for call in self.calls if not call.shared]

    def results(self, kind: type[Result]) -> list[Result]:
        results = (call.outcome.result for call in self.calls if not call.is_step)
        return [result for result in results if isinstance(result, kind)]

    def failure(self, marked: bool) -> GateFailed | None:
        if self.exception:
            return GateFailed(f"{type(self.exception).__name__}: {self.exception}")
        if marked and not self.own_calls:
            return GateFailed(NOTHING_JUDGED)
        judged = (call for call in self.calls if call.binding and call.outcome.result is not None)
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
    def __init__(self, item: pytest.Item, notify: Callable[[], None]) -> None:
        """`notify` tells the user that a wait is still going on."""
        self._item = item
        self._marker = Marker.of(item)
        self._marks = len(item.own_markers)
        self.file = str(item.path)
        self.notify = notify
        self.attempts = [Attempt()]
        self.trackers: list[Tracker] = []
        self.may_defer = False
        """Its verdict may be reported after the tests that follow have begun."""
        self.deferred = False
        self.cut_short: BaseException | None = None
        """What ended the test before a verdict could count: the body's own failure, or a skip."""
        self.passed = True
        self.time_limit: float | None = None
        self._expired: Future[None] = Future()
        self._timer: threading.Timer | None = None

    @property
    def marker(self) -> Marker:
        """A fixture or the body may apply one while the test runs."""
        if len(self._item.own_markers) != self._marks:
            self._marker, self._marks = Marker.of(self._item), len(self._item.own_markers)
        return self._marker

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

    def defer(self) -> bool:
        """Decide, at the end of the body, whether to report the test later."""
        pending = self.pending
        self.deferred = self.may_defer and bool(pending) and all(c.isolated for c in pending)
        if self.deferred:
            self.stop_timer()  # The wait behind other tests is not this one's to answer for.
        return self.deferred

    def start_timer(self) -> None:
        """Apply the test's time limit to its verdict. A timer ignores clocks that tests freeze."""

        def expire() -> None:
            if self.pending or not self.attempt.ended:
                self._expired.set_result(None)

        if self.time_limit and self._timer is None and not self.timed_out:
            self._timer = threading.Timer(self.time_limit, expire)
            self._timer.daemon = True
            self._timer.start()

    def stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def next_arrivals(self) -> list[Future[Any]]:
        """Futures of which one must finish before anything about this trial can change."""
        pending = self.pending
        return [self._expired, *(call.future for call in pending)] if pending else []

    def wait(self) -> None:
        while futures := self.next_arrivals():
            wait_for_any(futures, self.notify)

    def conclude(self) -> None:
        """Wait for the verdicts, and raise what the test must fail with."""
        __tracebackhide__ = True
        self.wait()
        if self.timed_out:
            raise NoVerdict(f"Timeout (>{self.time_limit}s) before the verdict; raise the limit.")
        for call in self.calls:
            if call.binding or call.submitted:
                call.outcome.unwrap()
        failures = self._failures()
        if len(failures) > 1:
            self._conclude_runs(failures)
        elif failures[0]:
            raise failures[0]

    def _conclude_runs(self, failures: list[GateFailed | None]) -> None:
        __tracebackhide__ = True
        passed = failures.count(None)
        needed = runs_needed(len(failures), self.marker.min_pass_rate)
        if passed >= needed:
            return
        runs_with: dict[str, list[str]] = {}
        for number, failure in enumerate(failures, 1):
            if failure:
                runs_with.setdefault(str(failure), []).append(str(number))
        details = [f"Run {', '.join(runs)}: {text}" for text, runs in runs_with.items()]
        summary = "\n\n".join(
            [f"{passed} of {len(failures)} runs passed; {needed} must.", *details]
        )
        for error in (attempt.exception for attempt in self.attempts):
            # A crash keeps its type and its traceback.
            if error and not isinstance(error, AssertionError):
                error.add_note(summary)
                raise error
        raise GateFailed(summary)

    def record(self, test: TestRecord) -> TestRecord:
        """The test's record, with this trial's results in it."""

        def results(kind: type[Result]) -> tuple[Result, ...]:
            return tuple(result for attempt in self.attempts for result in attempt.results(kind))

        # A failed check in a passing test was a negative example, and a shared score is not
        # this test's to keep against a baseline.
        excused = self.passed and len(self.attempts) == 1
        scores = tuple(
            replace(score, gated=False) if call.shared or (excused and not score) else score
            for call in self.calls
            if isinstance(score := call.outcome.result, Score) and not call.is_step
        )
        return replace(
            test,
            scores=scores,
            comparisons=results(Comparison),
            rankings=tuple(
                _with_masked_names(ranking, call.mask)
                for call in self.calls
                if isinstance(ranking := call.outcome.result, Ranking)
            ),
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


def _with_masked_names(ranking: Ranking, mask: Callable[[str], str]) -> Ranking:
    """The caller gets its own keys back, but a report must not show a secret among them."""

    def masked(key: Any) -> Any:
        return mask(key) if isinstance(key, str) else key

    standings = (
        replace(s, name=masked(s.name), same_as=masked(s.same_as)) for s in ranking.ranking
    )
    matches = (replace(match, a=masked(match.a), b=masked(match.b)) for match in ranking.matches)
    return replace(ranking, ranking=tuple(standings), matches=tuple(matches))


def wait_for_any(futures: list[Future[Any]], notify: Callable[[], None]) -> None:
    seconds = FIRST_NOTICE_SECONDS
    try:
        while not wait(futures, seconds, FIRST_COMPLETED).done:
            notify()
            seconds = NOTICE_SECONDS
    except pytest.fail.Exception as timeout:
        # pytest-timeout's own failure would be absorbed by xfail.
        raise NoVerdict(f"{timeout} It came before the verdict; raise the limit.") from None
