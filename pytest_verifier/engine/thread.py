"""Runs an engine on a background event loop, so that any caller can wait for it."""

from __future__ import annotations

import asyncio
import contextvars
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from pytest_verifier.engine.core import Engine, EngineConfig
from pytest_verifier.engine.jobs import Job, Outcome

CLOSE_SECONDS = 2.0
_THREAD_NAME = "pytest-verifier"

Value = TypeVar("Value")


_loops: dict[int, asyncio.AbstractEventLoop] = {}
"""One for each process, since a forked child does not inherit the thread."""


def _loop() -> asyncio.AbstractEventLoop:
    if os.getpid() not in _loops:
        loop = asyncio.new_event_loop()
        # Threads that get here together must end up with the same loop.
        if _loops.setdefault(os.getpid(), loop) is loop:
            threading.Thread(target=loop.run_forever, name=_THREAD_NAME, daemon=True).start()
        else:
            loop.close()
    return _loops[os.getpid()]


def in_background(coroutine: Coroutine[Any, Any, Value]) -> Future[Value]:
    # An empty context, or libraries would take the caller's trio loop or tracing span for ours.
    return contextvars.Context().run(asyncio.run_coroutine_threadsafe, coroutine, _loop())


class ThreadRunner:
    def __init__(self, config: EngineConfig) -> None:
        self._engine = Engine(config)
        self._running: set[Future[Outcome]] = set()

    def start(self, job: Job) -> Future[Outcome]:
        future = in_background(self._engine.run(job))
        self._running.add(future)
        future.add_done_callback(self._running.discard)
        return future

    def close(self) -> None:
        for future in list(self._running):
            future.cancel()
        closing = in_background(self._engine.aclose())
        # The garbage collector may close a verifier on the loop's own thread.
        if threading.current_thread().name != _THREAD_NAME:
            wait([closing], CLOSE_SECONDS)
