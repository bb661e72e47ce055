import pytest


def test_a_test_runs_several_times_for_one_verdict(suite):
    suite.write("""
        made = []
        @pytest.fixture(scope="module")
        def shared():
            made.append("module")
            return iter(["good", "good", "bad", "good", "good"] * 2)
        @pytest.fixture
        def fresh():
            made.append("function")
            return []

        class TestAgent:
            @verify(runs=5, min_pass_rate=0.8)
            def test_enough(self, verifier, shared, fresh):
                assert not fresh and not hasattr(self, "used")
                fresh.append(1)
                self.used = True
                verifier.check(next(shared))

        @verify(runs=5)
        def test_all(verifier, shared): verifier.submit(next(shared))

        def test_fixtures(): assert made == ["module"] + ["function"] * 5
    """)
    suite.run().assert_outcomes(passed=2, failed=1)
    runs = suite.tests["TestAgent::test_enough"]["runs"]
    assert (runs["count"], runs["passed"]) == (5, 4)
    assert runs["values"] == [0.95, 0.95, 0.1, 0.95, 0.95]
    assert runs["agent_deviation"] == pytest.approx(0.38, abs=0.001)
    assert runs["verifier_deviation"] == 0
    assert suite.tests["test_all"]["message"].startswith("4 of 5 runs passed")


def test_an_outage_skip_or_broken_fixture_in_one_run_is_not_outvoted(suite):
    suite.write("""
        pytestmark = verify(runs=4, min_pass_rate=0.5)
        submitted, checked, skipping, broken = (iter([0, 1, 0, 0]) for _ in range(4))
        @pytest.fixture
        def flaky_setup(): assert not next(broken)

        def test_submit(verifier): verifier.submit("outage" if next(submitted) else "good")
        def test_check(verifier): verifier.check("outage" if next(checked) else "good")
        def test_skip(verifier):
            if next(skipping): pytest.skip("not today")
            verifier.submit("good")
        def test_setup(verifier, flaky_setup): verifier.submit("good")
    """)
    suite.run()
    outcomes = [test["outcome"] for test in suite.tests.values()]
    assert outcomes == ["no-verdict", "no-verdict", "skipped", "failed"]
    assert "setup of run 2" in suite.tests["test_setup"]["message"]


def test_a_crash_in_a_run_keeps_its_type_and_traceback(suite):
    suite.write("""
        @pytest.mark.xfail(raises=AssertionError)
        @verify(runs=2)
        def test_it(verifier): {}["missing"]
    """)
    result = suite.run()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(['>*{}[[]"missing"]', "E*0 of 2 runs passed*"])


def test_runs_work_in_async_tests_and_with_a_noisy_verifier(suite, server):
    suite.use(server)
    suite.write("""
        count = iter(range(9))
        @pytest.mark.asyncio
        @verify(runs=3)
        async def test_it(verifier): await verifier.asubmit(f"quality=6 run {next(count)}")
    """)
    suite.run(plugins=["asyncio"]).assert_outcomes(passed=1)
    runs = suite.tests["test_it"]["runs"]
    assert runs["count"] == 3
    assert runs["verifier_deviation"] > 0
