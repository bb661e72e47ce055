"""Limits the requests in flight to one server."""

from __future__ import annotations

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

RECOVERY_PER_SUCCESS = 0.5


class Throttle:
    """Halves its limit when the server is overloaded, and regains it with each success."""

    def __init__(self, ceiling: int) -> None:
        self._ceiling = ceiling
        self.limit = float(ceiling)
        self._in_flight = 0
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._tickets = itertools.count()
        self._slowdowns = 0

    @asynccontextmanager
    async def slot(self, priority: int) -> AsyncIterator[int]:
        """The lowest priority goes first, so that the oldest verdicts finish first.

        Gives the value to pass to `slow_down`.
        """
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (priority, next(self._tickets), turn))
        self._admit()
        try:
            await turn
            yield self._slowdowns
        finally:
            if not turn.cancelled():
                self._in_flight -= 1
                self._admit()

    def slow_down(self, slowdowns_when_sent: int) -> None:
        # Requests that were sent together are refused together; that is one signal, not many.
        if slowdowns_when_sent == self._slowdowns:
            self._slowdowns += 1
            self.limit = max(1.0, min(self.limit, self._in_flight) / 2)

    def speed_up(self) -> None:
        self.limit = min(self._ceiling, self.limit + RECOVERY_PER_SUCCESS)

    def _admit(self) -> None:
        while self._waiting and self._in_flight < int(self.limit):
            *_, turn = heapq.heappop(self._waiting)
            if not turn.cancelled():
                self._in_flight += 1
                turn.set_result(None)
