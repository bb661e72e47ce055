import re
import signal
import subprocess
import sys
import time
import xml.etree.ElementTree as ElementTree

import pytest

MIXED = """
    import asyncio, unittest
    @pytest.fixture(autouse=True)
    def note(request):
        with open("bodies", "a") as log: log.write(request.node.name + "\\n")
    @pytest.fixture
    def bad_teardown():
        yield
        raise RuntimeError("teardown")
    @pytest.fixture
    def bad_setup(): raise RuntimeError("setup")
    @pytest.fixture
    def anyio_backend(): return "asyncio"

    def test_pass(verifier): verifier.submit("quality=9 a")
    def test_fail(verifier):
        print("said by the body")
        verifier.submit("quality=-9 b")
    def test_plain(): pass
    def test_plain_failure(): assert 0
    @pytest.mark.xfail
    def test_xfail(verifier): verifier.submit("quality=-9 c")
    @pytest.mark.xfail(strict=True)
    def test_strict_xfail(verifier): verifier.submit("quality=-9 d")
    @pytest.mark.xfail(strict=True)
    def test_strict_xpass(verifier): verifier.submit("quality=9 e")
    @pytest.mark.xfail(raises=KeyError)
    def test_other_exception(verifier): verifier.submit("quality=-9 f")
    def test_skip_wins(verifier):
        verifier.submit("quality=-9 g")
        pytest.skip("later")
    def test_body_wins(verifier):
        verifier.submit("quality=9 h")
        raise KeyError("body")
    def test_teardown(verifier, bad_teardown): verifier.submit("quality=-9 i")
    def test_setup(verifier, bad_setup): pass
    @pytest.mark.asyncio
    async def test_asyncio(verifier):
        await verifier.asubmit("quality=-9 j")
        await verifier.acheck("quality=9 k")
    @pytest.mark.anyio
    async def test_anyio(verifier): verifier.submit("quality=9 l")
    class TestOld(unittest.TestCase):
        def test_unit(self): self.assertTrue(False)
    tries = iter(["quality=-9 m", "quality=9 n"])
    @pytest.mark.flaky(reruns=1)
    def test_rerun(verifier): verifier.submit(next(tries))
    @verify(runs=2)
    def test_runs(verifier): verifier.submit("quality=-9 o")
    def test_last(verifier): verifier.submit("quality=-9 p")
"""


def observed(suite, *arguments):
    (suite.path / "bodies").write_text("")
    result = suite.run(
        "-v",
        "--junitxml=junit.xml",
        "--cache-clear",
        "--verifier-mode=off",
        *arguments,
        plugins=["asyncio", "anyio", "rerunfailures"],
    )
    junit = ElementTree.parse(suite.path / "junit.xml")
    cases = [ElementTree.tostring(case).decode() for case in junit.iter("testcase")]
    return {
        "status": result.ret,
        "output": re.sub(r"0x\w+|\d+\.\d+s", "", result.stdout.str().split("= verifier =")[0]),
        "counts": result.parseoutcomes(),
        "junit": [re.sub(r'time="[^"]*"|0x\w+', "", case) for case in cases],
        "last failed": (suite.path / ".pytest_cache/v/cache/lastfailed").read_text(),
        "bodies": (suite.path / "bodies").read_text(),
        "record": [(t["id"], t["outcome"], t["scores"]) for t in suite.record["tests"]],
    }


@pytest.mark.parametrize(
    "arguments", [[], ["--maxfail=6"], pytest.param(["-x"], marks=pytest.mark.real)]
)
def test_an_overlapped_run_equals_a_blocking_one(suite, server, arguments):
    server.latency = 0.02
    suite.use(server, repeats=1)
    suite.write(MIXED)
    blocking = observed(suite, "--verifier-no-overlap", *arguments)
    server._answered.clear()
    peak_when_blocking, server.counts.peak_in_flight = server.counts.peak_in_flight, 0
    assert observed(suite, *arguments) == blocking
    if not arguments:
        assert server.counts.peak_in_flight > peak_when_blocking
        counts = {"failed": 10, "passed": 4, "skipped": 1, "xfailed": 2, "errors": 2, "rerun": 1}
        assert counts.items() <= blocking["counts"].items()


def test_later_tests_neither_disturb_nor_see_a_pending_verdict(suite, server):
    server.latency = 0.3
    suite.use(server)
    suite.write("""
        import logging, os, socket, time
        from unittest import mock
        def test_first(verifier): verifier.submit("quality=9")
        def test_hostile(verifier, caplog, request):
            assert request.session.testsfailed == 0 and not os.path.exists("reported")
            caplog.set_level(logging.DEBUG)
            with (
                mock.patch.object(socket, "socket", side_effect=AssertionError) as connect,
                mock.patch.dict(os.environ, {"HTTP_PROXY": "http://127.0.0.1:9"}, clear=True),
                mock.patch("time.monotonic", return_value=0),
                mock.patch("time.time", return_value=0),
            ):
                verifier.check("quality=9 too")
            assert not caplog.records and not connect.called
    """)
    suite.pytester.makeconftest(
        "def pytest_runtest_logfinish(): open('reported', 'w').close()",
    )
    suite.run(subprocess=True).assert_outcomes(passed=2)


def test_a_test_can_ask_to_block(suite, server):
    suite.use(server)
    suite.write("""
        @verify(overlap=False)
        def test_first(verifier): verifier.submit("quality=-9")
        def test_sees_the_failure(request): assert request.session.testsfailed == 1
    """)
    suite.run().assert_outcomes(passed=1, failed=1)


@pytest.mark.parametrize("switch", ["--verifier-overlap", "--verifier-no-overlap"])
def test_a_time_limit_covers_the_verdict(suite, server, switch):
    server.latency = 30
    suite.use(server)
    suite.write("""
        @pytest.mark.xfail
        @pytest.mark.timeout(0.6)
        def test_slow(verifier): verifier.submit("quality=9")
        def test_next(): pass
    """)
    suite.run(switch, plugins=["timeout"]).assert_outcomes(passed=1, failed=1)
    assert "Timeout" in suite.tests["test_slow"]["message"]


def test_a_long_wait_shows_progress(suite, server, monkeypatch):
    monkeypatch.setattr("pytest_verifier.plugin.trial.FIRST_NOTICE_SECONDS", 0.05)
    server.latency = 0.1
    suite.use(server)
    suite.write("def test_it(verifier): verifier.submit('quality=9')")
    suite.run().stdout.fnmatch_lines(["verifier: waiting for 1 verdict"])


def test_a_dead_helper_is_no_verdict(suite, server):
    server.latency = 30
    suite.use(server)
    suite.write("""
        def test_first(verifier):
            verifier.submit("quality=9")
            for runner in verifier._intake.runtime._runners.values(): runner._process.kill()
        def test_second(verifier): verifier.submit("quality=9")
    """)
    suite.run()
    assert [test["outcome"] for test in suite.tests.values()] == ["no-verdict"] * 2


def test_ctrl_c_reports_what_is_judged_and_omits_the_rest(suite, server):
    suite.use(server)
    suite.write("""
        def test_judged(verifier): verifier.check("quality=9")
        def test_unjudged(verifier): verifier.submit("quality=9", base_url=SLOW)
        def test_plain(): open("ready", "w").close()
    """)
    with type(server)(latency=60) as slow:
        source = suite.path / "test_it.py"
        source.write_text(f"SLOW = {slow.url!r}\n" + source.read_text())
        process = suite.pytester.popen(
            [sys.executable, "-m", "pytest", *suite.arguments()],
            stdin=subprocess.DEVNULL,
            # A background job inherits SIGINT as ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
        while not (slow.counts.requests and (suite.path / "ready").exists()):
            assert process.poll() is None
            time.sleep(0.02)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=20)
    assert process.returncode == pytest.ExitCode.INTERRUPTED
    assert b"2 passed" in output
    assert not suite.record["finished"]
    assert list(suite.tests) == ["test_judged"]


@pytest.mark.real
def test_a_time_limit_does_not_count_the_wait_behind_other_tests(suite, server):
    server.latency, server.ignores_n = 0.1, True
    suite.use(server, adaptive=False, concurrency=8)
    suite.write("""
        def test_start(verifier): verifier.check("quality=9")
        @pytest.mark.timeout(3)
        @pytest.mark.parametrize("n", range(8))
        def test_it(verifier, n): verifier.submit(f"quality=9 {n}", repeats=40)
    """)
    suite.run(plugins=["timeout"]).assert_outcomes(passed=9)


def test_a_conftest_that_acts_on_outcomes_turns_overlap_off_and_is_told(suite, server):
    suite.use(server)
    suite.pytester.makeconftest("""
        def pytest_runtest_makereport(item, call):
            if call.excinfo: item.funcargs["browser"].append("screenshot")
    """)
    suite.write("""
        @pytest.fixture
        def browser():
            yield (actions := [])
            assert actions == ["screenshot"]
        def test_it(verifier, browser): verifier.submit("quality=-9")
    """)
    result = suite.run()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["verifier: tests wait*conftest.py implements*"])


def test_a_tests_own_classes_and_mocks_do_not_break_the_helper(suite, server):
    suite.use(server)
    suite.write("""
        from enum import StrEnum
        from unittest import mock
        class Agent(StrEnum):
            OLD = "old"
            NEW = "new"
        def test_it(verifier):
            candidates = {Agent.OLD: "quality=-9", Agent.NEW: "quality=9"}
            with mock.patch("subprocess.Popen"):
                assert verifier.rank(candidates, criteria={"fresh": Agent.NEW}).best == Agent.NEW
    """)
    suite.run().assert_outcomes(passed=1)
