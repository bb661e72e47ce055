"""Every request to one model passes here, to be throttled, retried, budgeted and counted."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from pytest_verifier.engine.budget import Budget
from pytest_verifier.engine.prices import highest_price, price
from pytest_verifier.engine.throttle import Throttle
from pytest_verifier.errors import (
    ContextOverflow,
    InputError,
    ModelUnavailable,
    NoVerdict,
    TransientFailure,
    VerifierError,
)
from pytest_verifier.models.base import Analysis, Answer, Model
from pytest_verifier.scoring.results import Usage

ATTEMPTS = 12
ATTEMPTS_BEFORE_ANY_ANSWER = 6
"""A wrong address should be reported quickly. Refusals for overload do not count."""
ATTEMPTS_AFTER_GIVING_UP = 2
JOBS_LOST_BEFORE_STOPPING = 3
"""One input that crashes a server must not end the run; several in a row mean that it is gone."""
FIRST_PAUSE = 0.2
LONGEST_PAUSE = 4.0
LONGEST_PAUSE_IF_OVERLOADED = 20.0
LONGEST_RETRY_AFTER = 120.0

Reply = TypeVar("Reply", Answer, Analysis)
_jitter = random.Random()


@dataclass
class Tab:
    """What one job has used."""

    priority: int
    usage: Usage = field(default_factory=Usage)
    keys: set[str] = field(default_factory=set)
    """The questions that it took from the store or added to it."""


class Channel:
    def __init__(
        self, model: Model, concurrency: int | None, timeout: float, budget: Budget | None
    ) -> None:
        self.model = model
        self._throttle = Throttle(concurrency or model.concurrency)
        self._timeout = timeout
        self._budget = budget
        self._reserving = asyncio.Lock()  # First come, first served.
        self._answers = 0
        self._jobs_lost: set[int] = set()
        self._unavailable: str | None = None

    async def send(
        self, request: Callable[[], Awaitable[Reply]], tab: Tab, tokens: int, samples: int = 1
    ) -> Reply:
        """Send the request, of about `tokens` tokens of evidence, until it is answered."""
        clock = asyncio.get_running_loop().time
        attempts = silent_attempts = 0
        silent_seconds = 0.0
        while True:
            async with self._throttle.slot(tab.priority) as slowdowns:
                answers, sent = self._answers, clock()
                try:
                    return await self._send_once(request, tab, tokens, samples)
                except TransientFailure as error:
                    failure = error
                attempts += 1
                waited = clock() - sent
                if failure.overloaded or waited >= self._timeout:
                    self._throttle.slow_down(slowdowns)
                silent_attempts += not failure.overloaded
                silent_seconds += waited
                if self._answers == answers and self._is_silent(silent_attempts, silent_seconds):
                    raise self._give_up(failure, tab)
                if attempts >= ATTEMPTS or (failure.retry_after or 0) > LONGEST_RETRY_AFTER:
                    raise self._give_up(failure, tab)
                # Pausing inside the slot keeps others from filling it with more failures.
                await asyncio.sleep(_pause(attempts, failure))
                if self._answers > answers:
                    silent_attempts, silent_seconds = 0, 0.0

    def _is_silent(self, attempts: int, seconds: float) -> bool:
        """Whether to stop retrying a request while no other is being answered either."""
        allowed, timeouts = (ATTEMPTS, 4) if self._answers else (ATTEMPTS_BEFORE_ANY_ANSWER, 2)
        if self._jobs_lost:
            allowed = ATTEMPTS_AFTER_GIVING_UP
        # Timeouts so short that more of them cost little are not counted.
        return attempts >= allowed or seconds >= max(timeouts * self._timeout, 60)

    def _give_up(self, failure: TransientFailure, tab: Tab) -> NoVerdict:
        message = f"{failure} Retries did not help."
        if (failure.retry_after or 0) > LONGEST_RETRY_AFTER:
            message = f"{failure} The server asks for a wait of minutes or more; run again later."
        self._jobs_lost.add(tab.priority)
        if len(self._jobs_lost) >= JOBS_LOST_BEFORE_STOPPING:
            self._unavailable = self._unavailable or message
        return NoVerdict(message)

    async def _send_once(
        self, request: Callable[[], Awaitable[Reply]], tab: Tab, tokens: int, samples: int
    ) -> Reply:
        if self._unavailable:
            raise ModelUnavailable(self._unavailable)
        reserved = await self._reserve(tokens, samples)
        # A request that breaks off may still be billed, so by default its reservation stays spent.
        cost, counts_as_call = reserved, True
        try:
            reply = await self._in_time(request)
        except VerifierError as error:
            if isinstance(error, ModelUnavailable):
                self._unavailable = self._unavailable or str(error)
            overloaded = isinstance(error, TransientFailure) and error.overloaded
            if overloaded or isinstance(error, ContextOverflow | ModelUnavailable):
                cost, counts_as_call = 0.0, False
            raise
        except Exception as error:
            raise NoVerdict(f"{self.model.name} raised {type(error).__name__}: {error}") from error
        else:
            generated = len(reply.samples) if isinstance(reply, Answer) else 1
            # A server that reports no tokens has not made the call free.
            known = self.model.free or reply.usage.input_tokens
            paid = price(self.model, reply.usage) if known else None
            tab.usage += replace(reply.usage, calls=1, samples=generated, cost=paid)
            cost = reserved if paid is None else paid
            self._answers += 1
            self._jobs_lost.clear()
            self._throttle.speed_up()
            return reply
        finally:
            if self._budget:
                self._budget.settle(reserved, cost, counts_as_call=counts_as_call)

    async def _in_time(self, request: Callable[[], Awaitable[Reply]]) -> Reply:
        try:
            async with asyncio.timeout(None if self.model.keeps_time else self._timeout):
                return await request()
        except TimeoutError:
            raise TransientFailure(
                f"{self.model.name} did not answer in {self._timeout:g} s; raise the timeout."
            ) from None

    async def _reserve(self, tokens: int, samples: int) -> float:
        if self._budget is None:
            return 0.0
        cost = 0.0 if self._budget.max_cost is None else highest_price(self.model, tokens, samples)
        if cost is None:
            raise InputError(
                f"max_cost cannot be held, because {self.model.name} has no known price. "
                "Set max_calls instead."
            )
        async with self._reserving:
            await self._budget.reserve(cost)
        return cost


def _pause(attempts: int, failure: TransientFailure) -> float:
    longest = LONGEST_PAUSE_IF_OVERLOADED if failure.overloaded else LONGEST_PAUSE
    backoff = min(FIRST_PAUSE * 2.0 ** (attempts - 1), longest) * _jitter.uniform(0.5, 1)
    return max(backoff, failure.retry_after or 0)
