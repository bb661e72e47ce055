"""Whole pytest runs by the wall clock: judged, replayed, and not using us at all."""

from __future__ import annotations

import os
import platform
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bench import Bench, clean_environment
from benchmarks.figures import Figures, Target, table
from benchmarks.server import MODEL, PeerServer
from tests.support.simulated_noise import suite_quality

OURS = """
from pytest_verifier import verify

@verify(criteria="Answers the question correctly.", threshold=0.7)
@pytest.mark.parametrize("reply", REPLIES)
def test_reply(verifier, reply):
    verifier.submit(reply, task="Where is my order?")
"""
DEEPEVALS = """
import os
from deepeval import assert_test
from deepeval.metrics import GEval
from deepeval.models import OpenAIModel
from deepeval.test_case import LLMTestCase, SingleTurnParams

judge = OpenAIModel("gpt-4o", api_key="simulated", base_url=os.environ["VERIFIER_BASE_URL"])
judge.model_data.supports_log_probs = True

@pytest.mark.parametrize("reply", REPLIES)
def test_reply(reply):
    metric = GEval(
        name="correct",
        evaluation_steps=["Answers the question correctly."],
        evaluation_params=[SingleTurnParams.INPUT, SingleTurnParams.ACTUAL_OUTPUT],
        model=judge,
        threshold=0.7,
    )
    assert_test(LLMTestCase(input="Where is my order?", actual_output=reply), [metric])
"""
PLAIN = """
@pytest.mark.parametrize("reply", REPLIES)
def test_reply(reply):
    assert reply
"""
REPORT_SDKS = """
import sys

def pytest_unconfigure():
    print("SDKs:", sorted({"openai", "google.genai", "httpx", "httpx2"} & set(sys.modules)))
"""
TRIES = 7


@dataclass
class Suite:
    folder: Path
    tests: int
    output: str = ""

    def seconds(self, python: Path | str, *arguments: str, **environment: str) -> float:
        command = [python, "-m", "pytest", "-q", "--tb=short", *arguments]
        start = time.perf_counter()
        done = subprocess.run(
            command, cwd=self.folder, env=clean_environment(**environment), capture_output=True
        )
        elapsed = time.perf_counter() - start
        self.output = (done.stdout + done.stderr).decode()
        # A run that broke, or whose every test failed, would be quick for the wrong reason.
        summary = re.findall(r"^(?:(\d+) failed, )?(\d+) passed.* in ", self.output, re.MULTILINE)
        failed, passed = (int(n or 0) for n in summary[-1]) if summary else (0, 0)
        if done.returncode > 1 or failed + passed != self.tests or failed > passed:
            raise RuntimeError(f"The suite did not run as it should:\n{self.output[-3000:]}")
        return elapsed


@contextmanager
def _suite(source: str, qualities: Sequence[float]) -> Iterator[Suite]:
    replies = [f"Reply {number}: quality={each:.3f}" for number, each in enumerate(qualities)]
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "pytest.ini").write_text("[pytest]\n")
        (folder / "conftest.py").write_text(REPORT_SDKS)
        (folder / "test_suite.py").write_text(f"import pytest\nREPLIES = {replies!r}\n{source}")
        yield Suite(folder, len(replies))


def _quickest(bench: Bench, *runs: Callable[[], float]) -> list[float]:
    """The runs take turns, so that a busy moment falls on all alike."""
    turns = [[run() for run in runs] for _ in range(bench.size(TRIES))]
    return [min(times) for times in zip(*turns, strict=True)]


def _machine() -> str:
    return (
        f"Measured on {platform.system()} {platform.machine()} with {os.cpu_count()} cores and "
        f"Python {platform.python_version()}, at a load average of {os.getloadavg()[0]:.1f}."
    )


def overlapped(bench: Bench) -> Figures:
    rng = random.Random(bench.seed)
    qualities = [suite_quality(rng) for _ in range(bench.size(200))]
    deepeval = [DEEPEVALS, bench.peer_python, "-p", "deepeval"]
    runs = {
        "Ours": ({}, OURS, sys.executable, "-p", "verifier"),
        "Ours, on a server without `n`": ({"most_n": 1}, OURS, sys.executable, "-p", "verifier"),
        "deepeval": ({}, *deepeval),
        "deepeval, `-n 2`": ({}, *deepeval, "-p", "xdist", "-n", "2"),
    }
    times, rows = [], []
    for name, (options, source, *command) in runs.items():
        server = PeerServer(seed=bench.seed, latency=1.0, keep_log=False, **options)
        with server, _suite(source, qualities) as suite:
            times.append(
                suite.seconds(*command, VERIFIER_MODEL=MODEL, VERIFIER_BASE_URL=server.url)
            )
        rows.append([name, f"{times[-1]:.1f}", server.counts.answered, server.counts.samples])
    ours, _, alone, parallel = times
    target = Target(
        "200 one-criterion tests, 1 s a call",
        f"{ours:.1f} s ({alone / ours:.0f}x and {parallel / ours:.0f}x faster)",
        f"deepeval: {alone:.0f} s; {parallel:.0f} s with `-n 2`",
        "15x and 8x faster",
        alone >= 15 * ours and parallel >= 8 * ours,
    )
    details = table(["Run", "Seconds", "Requests", "Samples"], rows)
    return Figures([target], f"{details}\n\n{_machine()}")


def unused(bench: Bench) -> Figures:
    with _suite(PLAIN, [0.0] * bench.size(200)) as suite:
        off, on, peer_off, peer_on = _quickest(
            bench,
            lambda: suite.seconds(sys.executable),
            lambda: suite.seconds(sys.executable, "-p", "verifier"),
            lambda: suite.seconds(bench.peer_python),
            lambda: suite.seconds(bench.peer_python, "-p", "deepeval"),
        )
    target = Target(
        "A suite that does not use the plugin",
        f"{on / off:.2f}x",
        f"deepeval: {peer_on / peer_off:.1f}x",
        "at most 1.1x",
        on <= 1.1 * off,
    )
    rows = [["Ours", f"{off:.3f}", f"{on:.3f}"], ["deepeval", f"{peer_off:.3f}", f"{peer_on:.3f}"]]
    details = table(["Plugin", "Off (s)", "On (s)"], rows)
    return Figures([target], f"{details}\n\n{_machine()}")


def replayed(bench: Bench) -> Figures:
    qualities = [8.0] * bench.size(1_000)
    server = PeerServer(seed=bench.seed, keep_log=False)
    with server, _suite(OURS, qualities) as judged, _suite(PLAIN, qualities) as plain:

        def run(mode: str) -> float:
            settings = {"VERIFIER_MODEL": MODEL, "VERIFIER_BASE_URL": server.url}
            return judged.seconds(sys.executable, "-p", "verifier", VERIFIER_MODE=mode, **settings)

        run("live")
        recorded = server.counts.requests
        bare, replay = _quickest(
            bench, lambda: plain.seconds(sys.executable), lambda: run("replay")
        )
    requests = server.counts.requests - recorded
    sdks = re.findall(r"SDKs: \[(.*)\]", judged.output)[-1] or "no SDK"
    target = Target(
        "1,000 tests replayed from the store",
        f"{replay / bare:.1f}x; {sdks} imported",
        "the same tests without a verifier",
        "at most 4x; no SDK imported",
        replay <= 4 * bare and sdks == "no SDK" and not requests,
    )
    details = table(
        ["Without a verifier (s)", "Replayed (s)", "Requests"],
        [[f"{bare:.2f}", f"{replay:.2f}", requests]],
    )
    return Figures([target], f"{details}\n\n{_machine()}")
