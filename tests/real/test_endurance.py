"""Large suites, a failing server and a killed run."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.simulated import SimulatedServer

pytestmark = [
    pytest.mark.real,
    pytest.mark.timeout(600),
    pytest.mark.skipif(sys.platform != "linux", reason="reads /proc"),
]

SUITE = """
import os, random, pytest

@pytest.mark.parametrize("n", range(int(os.environ["COUNT"])))
def test_it(verifier, n):
    chance = random.Random(n)
    quality = chance.gauss(3.7, 1.0) if chance.random() < 0.88 else chance.gauss(-1.5, 1.3)
    padding = "a line of a log\\n" * int(os.environ.get("LINES_EACH", 0))
    output = f"quality={quality:.3f} output {n} {padding}"
    verifier.submit(output, criteria="Is right.", threshold=0.7)

def test_last(verifier):
    [helper] = verifier._intake.runtime._runners.values()
    statuses = [open(f"/proc/{pid}/status").read() for pid in ("self", helper._process.pid)]
    peaks = [int(status.split("VmHWM:")[1].split()[0]) for status in statuses]
    open("kilobytes", "w").write(str(sum(peaks)))
"""


def start(server, count, *options, **variables):
    Path("test_suite.py").write_text(SUITE)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-pno:asyncio",
        "--tb=no",
        "--verifier-report=record.json",
    ]
    environ = {"VERIFIER_MODEL": "openai:simulated", "VERIFIER_BASE_URL": server.url}
    environ |= {"COUNT": str(count), **variables}
    return subprocess.Popen([*command, *options], env=environ, stdout=subprocess.DEVNULL)


def verdicts(process):
    assert process.wait() == 1
    tests = json.loads(Path("record.json").read_text())["tests"]
    return {test["id"]: (test["outcome"], test["scores"][0]["value"]) for test in tests[:-1]}


def test_500_tests_reach_a_clean_runs_verdicts_when_three_calls_in_ten_fail():
    options = ["--verifier-mode=off", "--verifier-timeout=3"]
    with SimulatedServer() as server:
        clean = verdicts(start(server, 500, *options))
    with SimulatedServer(fault_rate=0.3) as server:
        assert verdicts(start(server, 500, *options)) == clean
    assert len(clean) == 500
    assert {request.fault for request in server.log} == {None, "429", "500", "reset", "stall"}


def test_after_a_kill_the_rerun_asks_only_for_what_is_missing():
    def stored():
        return len(list(Path(".verifier_cache").rglob("*.json")))

    with SimulatedServer(latency=0.2) as server:
        process = start(server, 300, "--verifier-concurrency=8")
        while stored() < 100:
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
        process.wait()
        time.sleep(1)
        kept, paid = stored(), server.counts.samples
        assert not json.loads(Path("record.json").read_text())["finished"]
        assert len(verdicts(start(server, 300))) == 300
        assert 0 < server.counts.samples - paid == stored() - kept
    assert json.loads(Path("record.json").read_text())["usage"]["reused"] == kept


def test_memory_grows_with_the_results_and_not_with_the_evidence():
    """Each output has 64 KB; a result keeps 4 KB of it."""

    def kilobytes(count):
        with SimulatedServer(keep_log=False) as server:
            assert len(verdicts(start(server, count, LINES_EACH="4000"))) == count
        return int(Path("kilobytes").read_text())

    growth = (kilobytes(5000) - kilobytes(500)) / 4500
    print(f"{growth:.1f} KB a test")
    assert 0 < growth < 30
