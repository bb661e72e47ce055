"""Runs an engine in a helper process, out of reach of the tests' mocks, clocks and log capture.

The two processes exchange pickles over the helper's standard input and output. The helper ends
when its input does, so it never outlives its parent.
"""

from __future__ import annotations

import itertools
import os
import pickle
import sys
import threading
import traceback
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from subprocess import PIPE, Popen
from typing import IO

from pytest_verifier.engine.core import EngineConfig
from pytest_verifier.engine.jobs import Job, Outcome
from pytest_verifier.engine.thread import ThreadRunner
from pytest_verifier.errors import InputError, NoVerdict

_START = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from pytest_verifier.engine.helper import serve; serve()"
)


class HelperRunner:
    def __init__(self, config: EngineConfig, stderr: int | None) -> None:
        self._process = Popen(
            # -P keeps modules in the working directory from standing in for ours.
            [sys.executable, "-P", "-c", _START, str(Path(__file__).parents[2])],
            stdin=PIPE,
            stdout=PIPE,
            stderr=stderr,
            env=config.environ,
            start_new_session=True,  # Ctrl-C is the parent's to handle.
        )
        assert self._process.stdin
        assert self._process.stdout
        self._input = self._process.stdin
        self._numbers = itertools.count()
        self._pending: dict[int, Future[Outcome]] = {}
        self._sending = threading.Lock()
        self._ended: NoVerdict | None = None
        self._send(config)
        self._reader = threading.Thread(
            target=self._receive, args=[self._process.stdout], daemon=True
        )
        self._reader.start()

    def start(self, job: Job) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        future.set_running_or_notify_cancel()
        try:
            packed = pickle.dumps(job)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise _not_plain(error) from None
        number = next(self._numbers)
        self._pending[number] = future
        self._send((number, packed))
        if self._ended:
            self._finish(number, Outcome(error=self._ended))
        return future

    def close(self) -> None:
        self._process.kill()
        self._reader.join()
        with suppress(OSError):
            self._input.close()

    def _send(self, message: object) -> None:
        # If the helper is gone, `_receive` says so to all who wait.
        with self._sending, suppress(OSError, ValueError):
            _write(self._input, message)

    def _receive(self, output: IO[bytes]) -> None:
        with output, suppress(Exception):  # However it ends, those who wait must hear of it.
            while True:
                self._finish(*pickle.load(output))
        self._process.kill()
        self._ended = NoVerdict(
            f"The process that calls the model ended with status {self._process.wait()}; it may "
            "have run out of memory. Run again; stored readings cost nothing."
        )
        for number in list(self._pending):
            self._finish(number, Outcome(error=self._ended))

    def _finish(self, number: int, outcome: Outcome) -> None:
        if future := self._pending.pop(number, None):
            future.set_result(outcome)


def _not_plain(error: Exception) -> InputError:
    return InputError(f"A transcript or rubric holds more than plain text and numbers: {error}")


def _write(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def serve() -> None:
    # Whatever a library prints must not land among the pickles.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    replying = threading.Lock()

    def reply(number: int, future: Future[Outcome]) -> None:
        if error := future.exception():
            details = "".join(traceback.format_exception(error))
            outcome = Outcome(error=NoVerdict(f"pytest-llm-verifier has a fault:\n{details}"))
        else:
            outcome = future.result()
        with replying, suppress(OSError):
            _write(output, (number, outcome))

    with suppress(EOFError, pickle.UnpicklingError):
        runner = ThreadRunner(pickle.load(sys.stdin.buffer))
        while True:
            number, packed = pickle.load(sys.stdin.buffer)
            try:
                future = runner.start(pickle.loads(packed))
            except (ImportError, AttributeError) as error:
                future = Future()
                future.set_result(Outcome(error=_not_plain(error)))
            future.add_done_callback(partial(reply, number))
    os._exit(0)
