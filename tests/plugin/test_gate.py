import xml.etree.ElementTree as ElementTree

import pytest


def outcomes(suite):
    return {name: test["outcome"] for name, test in suite.tests.items()}


def test_the_marker_gates_every_score_check_and_submit(suite):
    suite.write("""
        pytestmark = verify(threshold=0.8)
        def test_submit_good(verifier): verifier.submit("good")
        def test_submit_bad(verifier): verifier.submit("bad")
        def test_score_bad(verifier): verifier.score("bad")
        def test_exempt(verifier): assert not verifier.score("bad", gate=False)
        def test_caught(verifier):
            with pytest.raises(AssertionError):
                verifier.check("bad")
        def test_nothing(verifier): pass
        def test_no_fixture(): pass
        def test_rank(verifier): assert verifier.rank(["bad", "fair"]).best == 1
    """)
    suite.run()
    passed = {name for name, outcome in outcomes(suite).items() if outcome == "passed"}
    assert passed == {"test_submit_good", "test_exempt", "test_rank"}
    assert len(suite.tests) == 8
    assert "judged nothing" in suite.tests["test_no_fixture"]["message"]


def test_without_the_marker_only_check_and_submit_fail(suite):
    suite.write("""
        def test_score(verifier): assert verifier.score("bad") < verifier.score("good")
        def test_check(verifier): verifier.check("bad")
        def test_submit(verifier): verifier.submit("bad")
        def test_negative(verifier):
            with pytest.raises(AssertionError):
                verifier.check("bad")
    """)
    suite.run()
    assert list(outcomes(suite).values()) == ["passed", "failed", "failed", "passed"]
    assert not suite.tests["test_negative"]["scores"][0]["gated"]
    assert [score["name"] for score in suite.tests["test_score"]["scores"]] == ["", "#2"]


def test_the_nearest_setting_wins(suite, monkeypatch):
    suite.ini(model="fake", criteria="Is right.", threshold=0.1)
    suite.write("""
        def test_plain(verifier): verifier.score("good")
        @verify(threshold=0.4, task="Say it.")
        class TestClass:
            def test_inherits(self, verifier): verifier.score("good")
            @verify(threshold=0.5)
            @pytest.mark.parametrize("n", [1, pytest.param(2, marks=verify(threshold=0.6))])
            def test_own(self, verifier, n): assert verifier.score("good").task == "Say it."
            def test_call(self, verifier): verifier.score("good", threshold=0.7)
    """)

    def thresholds(*arguments):
        assert suite.run(*arguments).ret == 0
        return [test["scores"][0]["threshold"] for test in suite.tests.values()]

    assert thresholds() == [0.1, 0.4, 0.5, 0.6, 0.7]
    monkeypatch.setenv("VERIFIER_THRESHOLD", "0.2")
    assert thresholds() == [0.2, 0.4, 0.5, 0.6, 0.7]
    assert thresholds("--verifier-threshold", "0.3") == [0.3, 0.4, 0.5, 0.6, 0.7]


@pytest.mark.parametrize("call", ["check", "submit"])
def test_a_failure_teaches_and_shows_none_of_our_code(suite, call):
    suite.write(f"def test_it(verifier):\n    verifier.{call}('bad')")
    result = suite.run()
    result.stdout.fnmatch_lines(
        ["*Score 0.10*threshold of 0.80*", "*Is right*", "*It invents a refund.*", "test_it.py:4*"]
    )
    result.stdout.no_fnmatch_line("*pytest_verifier/*")
    result.stdout.no_fnmatch_line("*pluggy/*")


def test_no_verdict_is_never_a_pass_a_skip_or_an_expected_failure(suite):
    suite.write("""
        @pytest.mark.xfail
        def test_check(verifier): verifier.check("outage")
        @pytest.mark.xfail
        def test_submit(verifier): verifier.submit("outage")
        @pytest.mark.xfail
        def test_wrapped(verifier):
            try: verifier.score("outage")
            except NoVerdict: raise RuntimeError
        @verify
        def test_swallowed(verifier):
            try: verifier.score("outage")
            except Exception: pass
        @verify
        def test_turned_into_a_skip(verifier):
            try: verifier.score("outage")
            except NoVerdict: pytest.skip("later")
    """)
    result = suite.run("-rN")
    result.assert_outcomes(failed=5)
    assert set(outcomes(suite).values()) == {"no-verdict"}
    failures = result.stdout.str().split("= verifier =")[0]
    assert failures.count("The server is down.") == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [({}, "verifier_model = "), ({"model": "openai:gpt-6-luna"}, "OPENAI_API_KEY")],
)
def test_a_missing_model_or_key_fails_under_xfail(suite, settings, message):
    suite.ini(criteria="Is right.", **settings)
    suite.write("@pytest.mark.xfail\ndef test_it(verifier): verifier.submit('good')")
    result = suite.run()
    assert result.ret == 1
    assert message in suite.tests["test_it"]["message"]


@pytest.mark.parametrize(
    ("marker", "message"),
    [
        ("treshold=0.5", "Did you mean 'threshold'"),
        ("threshold=80", "must be a number from 0 to 1"),
        ("runs=0", "must be a whole number"),
        ("mode='off'", "whole run"),
    ],
)
def test_a_wrong_marker_is_an_error_before_the_body_runs(suite, marker, message):
    suite.write(f"@pytest.mark.xfail\n@verify({marker})\ndef test_it(verifier): open('ran', 'w')")
    assert suite.run().ret == 1
    assert message in suite.tests["test_it"]["message"]
    assert not (suite.path / "ran").exists()


def test_a_wrong_setting_is_a_usage_error(suite):
    suite.ini(model="fake", treshold=0.5)
    suite.write("def test_it(verifier): pass")
    result = suite.run()
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*verifier_treshold in tox.ini*Did you mean 'threshold'*"])


def test_a_switch_leaves_the_next_argument_alone(suite):
    suite.write("""
        def test_it(verifier):
            assert verifier.settings.strict and not verifier.settings.adaptive
    """)
    for switch in ("--verifier-no-adaptive", "--verifier-adaptive=false"):
        suite.run(switch, "--verifier-strict", "test_it.py").assert_outcomes(passed=1)


def test_a_fixture_requested_late_or_used_in_teardown_still_gates(suite):
    suite.write("def test_it(request): request.getfixturevalue('verifier').submit('bad')")
    suite.run().assert_outcomes(failed=1)
    suite.write("""
        @pytest.fixture
        def judged(verifier):
            yield
            verifier.submit("bad")
        def test_it(judged): pass
    """)
    suite.run().assert_outcomes(passed=1, errors=1)


def test_unittest_classes_are_gated(suite):
    suite.write("""
        import unittest
        @verify
        class TestIt(unittest.TestCase):
            @pytest.fixture(autouse=True)
            def _take(self, verifier): self.verifier = verifier
            def test_bad(self): self.verifier.submit("bad")
            def test_good(self): self.verifier.submit("good")
            def test_skipped(self): self.skipTest("no")
    """)
    suite.run().assert_outcomes(passed=1, failed=1, skipped=1)


def test_a_rubric_file_is_found_beside_the_test(suite):
    folder = suite.pytester.mkdir("bots")
    (folder / "tone.yaml").write_text("criteria: {kind: Is kind.}")
    (folder / "test_bot.py").write_text(
        "def test_it(verifier): assert verifier.check('good', criteria='tone.yaml').rubric"
    )
    suite.run().assert_outcomes(passed=1)


def test_numbers_work_in_pyproject(suite):
    (suite.path / "tox.ini").unlink()
    suite.pytester.makepyprojecttoml(
        '[tool.pytest.ini_options]\nverifier_model = "fake"\nverifier_threshold = 0.7\n'
        'verifier_criteria = ["Is kind", "Is brief"]\nverifier_strict = true'
    )
    suite.write("def test_it(verifier): assert len(verifier.check('fair').criteria) == 2")
    suite.run().assert_outcomes(passed=1)


@pytest.mark.parametrize("workers", [[], ["-n2"]])
def test_scores_reach_junit_and_the_record(suite, workers):
    suite.write("""
        def test_good(verifier): verifier.submit("good")
        def test_bad(verifier): verifier.submit("bad")
        def test_unrelated(): pass
        def test_unrelated_failure(): assert 0
    """)
    result = suite.run(
        "--junitxml=junit.xml", *workers, plugins=["xdist"], subprocess=bool(workers)
    )
    root = ElementTree.parse(suite.path / "junit.xml").getroot()
    properties = {p.get("name"): p.get("value") for p in root.findall("testsuite/properties/*")}
    assert properties["test_it.py::test_good::verifier.score"] == "0.9500"
    assert properties["test_it.py::test_bad::verifier.verdict"] == "failed"
    assert not root.findall(".//testcase/properties")
    assert outcomes(suite) == {
        "test_good": "passed",
        "test_bad": "failed",
        "test_unrelated_failure": "failed",
    }
    assert (suite.record["finished"], suite.record["exit_status"]) == (True, 1)
    result.stdout.fnmatch_lines(["*= verifier =*", "*test_bad*"])


def test_a_run_that_dies_or_stops_early_leaves_an_unfinished_record(suite):
    suite.write("def test_it(verifier): verifier.check('good')")
    suite.pytester.run("git", "init", "-q")
    suite.pytester.run(
        "git", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "--allow-empty", "-m", "a"
    )
    suite.run()
    assert suite.record["finished"]
    assert suite.record["commit"] == suite.pytester.run("git", "rev-parse", "HEAD").outlines[0]
    suite.write("import os\ndef test_it(verifier): os._exit(0)")
    suite.run(subprocess=True)
    assert (suite.record["finished"], suite.record["exit_status"]) == (False, None)
    suite.write("def test_a(): assert 0\ndef test_b(): pass")
    suite.run("-x")
    assert not suite.record["finished"]


def test_a_fall_against_the_baseline_fails_a_run_whose_tests_pass(suite):
    source = """
        @verify(threshold=0.5)
        @pytest.mark.parametrize("n", range(10))
        def test_it(verifier, n): verifier.submit("{}")
    """
    suite.write(source.format("good"))
    assert suite.run("--verifier-baseline=main.json").ret == 0
    (suite.path / "record.json").rename(suite.path / "main.json")
    suite.write(source.format("fair"))
    result = suite.run("--verifier-baseline=main.json", "--verifier-html=page.html")
    result.assert_outcomes(passed=10)
    assert result.ret == suite.record["exit_status"] == 1
    assert "test_it" in (suite.path / "page.html").read_text()
    assert suite.run("--verifier-baseline=record.json").ret == pytest.ExitCode.USAGE_ERROR
    assert suite.record["finished"]


def test_a_suite_that_does_not_use_us_pays_nothing(suite):
    (suite.path / "conftest.py").unlink()
    suite.pytester.makepyfile("""
        import os, pytest, sys, threading
        @pytest.fixture
        def verifier(): return "the suite's own"
        def test_it(verifier):
            heavy = {"openai", "yaml", "rich", "pydantic", "httpx2", "google", "click", "jinja2"}
            assert not heavy & set(sys.modules)
            assert not [name for name in sys.modules if name.startswith("pytest_verifier.engine")]
            assert threading.active_count() == 1
            assert not [name for name in os.environ if "VERIFIER" in name]
    """)
    result = suite.pytester.runpytest_subprocess("-pverifier", "-q")
    result.assert_outcomes(passed=1)
    assert "verifier" not in result.stdout.str()
    assert not (suite.path / ".verifier_cache").exists()


def test_a_path_that_hides_the_configuration_from_pytest_is_explained(suite, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    suite.write("def test_it(verifier): pass")
    result = suite.pytester.runpytest("-pno:asyncio", "--verifier-store", tmp_path)
    result.stderr.fnmatch_lines([f"*Write --verifier-store={tmp_path}."])


def test_no_route_lets_a_failed_or_missing_verdict_pass(suite):
    suite.write("""
        import asyncio, os
        @pytest.fixture
        def marked_late(request): request.applymarker(verify(threshold=0.9))
        @pytest.fixture
        def scores_in_teardown(verifier):
            yield
            verifier.score("bad")
        class Slow(FakeModel):
            async def ask(self, question, samples): await asyncio.sleep(60)
        codes = iter([1, 1, 0])

        def test_gate_argument(verifier): verifier.score("bad", gate=True)
        def test_gate_none(verifier): verifier.submit("bad", gate=None)
        def test_late_marker(verifier, marked_late): verifier.score("bad")
        @verify
        def test_teardown(verifier, scores_in_teardown): verifier.score("good")
        @verify(runs=3)
        def test_exit(verifier):
            verifier.submit("good")
            if next(codes): raise SystemExit(1)
        @verify(model=Slow())
        def test_cancelled(verifier):
            with pytest.raises(TimeoutError):
                asyncio.run(asyncio.wait_for(verifier.acheck("good"), 0.01))
        def test_wrong_input_skipped(verifier):
            try: verifier.check("good", criteria="no-such-rubric")
            except VerifierError: pytest.skip("no verifier")
        @pytest.mark.filterwarnings("ignore::DeprecationWarning")
        def test_child(verifier):
            if not os.fork():
                try: verifier.submit("bad")
                except AssertionError: os._exit(1)
                finally: os._exit(0)
            assert os.wait()[1] == 0
    """)
    suite.run()
    assert outcomes(suite) == {
        "test_gate_argument": "failed",
        "test_gate_none": "failed",
        "test_late_marker": "failed",
        "test_teardown": "error",
        "test_exit": "failed",
        "test_cancelled": "no-verdict",
        "test_wrong_input_skipped": "error",
        "test_child": "failed",
    }


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
def test_a_subtest_does_not_end_the_test(suite):
    suite.write("""
        @verify
        def test_it(verifier, subtests):
            with subtests.test(): pass
            with subtests.test(): verifier.check("good")
    """)
    assert suite.run().ret == 0


def test_wider_fixtures_share_the_runs_options_and_reports(suite):
    suite.write("""
        @pytest.fixture(scope="module")
        def draft(session_verifier): return session_verifier.score("fair")
        @verify
        def test_first(verifier, draft): assert verifier.score("good") - draft > 0 and draft.passed
        @verify
        def test_only_shared(session_verifier): session_verifier.check("good")
    """)
    suite.run("--verifier-threshold=0.7").assert_outcomes(passed=1, failed=1)
    scores = suite.tests["test_first"]["scores"]
    assert [(s["name"], s["gated"]) for s in scores] == [("shared #1", False), ("", True)]
    assert "judged nothing" in suite.tests["test_only_shared"]["message"]


def test_an_interrupted_test_is_not_recorded_as_passed(suite):
    suite.write("""
        def test_first(verifier): verifier.check("good")
        def test_second(verifier): pytest.exit("enough", returncode=0)
    """)
    suite.run()
    assert (list(suite.tests), suite.record["finished"]) == (["test_first"], False)


def test_secrets_in_names_and_assertions_stay_out_of_the_record(suite):
    suite.write("""
        def test_it(verifier, monkeypatch):
            secret = "9f8e7d6c" + "5b4a3-hunter"
            monkeypatch.setenv("APP_TOKEN", secret)
            assert verifier.rank({secret: "good", "other": "bad"}).best == secret
            assert {"password": secret} == {}, secret
    """)
    suite.run()
    assert suite.tests["test_it"]["message"].startswith("[masked secret]")
    assert "hunter" not in (suite.path / "record.json").read_text()
