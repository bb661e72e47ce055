import shutil

import pytest

USES_PATHS = """
    import sys
    @pytest.mark.parametrize("n", range(3))
    def test_it(verifier, tmp_path, n):
        verifier.submit(f"quality=9 wrote {tmp_path / 'out.txt'} from {__file__}, run {n}")
"""


def test_recordings_replay_elsewhere_with_no_network_and_no_sdk(suite, server, tmp_path):
    suite.use(server, store="recordings")
    suite.write(USES_PATHS + "\n    def test_light(): assert 'openai' not in sys.modules")
    suite.run("-k", "not light").assert_outcomes(passed=3)
    recorded = [test["scores"][0]["value"] for test in suite.tests.values()]
    assert not (suite.path / "recordings/.gitignore").exists()
    requests = server.counts.requests

    elsewhere = shutil.copytree(suite.path, tmp_path / "another" / "machine")
    result = suite.run(
        "--verifier-mode=replay", f"--basetemp={tmp_path / 'base'}", elsewhere, subprocess=True
    )
    result.assert_outcomes(passed=4)
    assert [test["scores"][0]["value"] for test in suite.tests.values()] == recorded
    assert server.counts.requests == requests

    suite.write(USES_PATHS.replace("wrote", "deleted"))
    suite.run("--verifier-mode=replay").assert_outcomes(failed=3)
    assert "VERIFIER_MODE=live" in suite.tests["test_it[0]"]["message"]


def test_only_a_whole_passing_run_prunes(suite, server):
    suite.use(server, store="recordings")
    suite.write(USES_PATHS)
    suite.run()

    def questions(*arguments):
        suite.run("--verifier-prune", "--verifier-mode=replay", *arguments)
        return len(list(suite.path.glob("recordings/*/*")))

    assert questions("-k", "0") == questions("test_it.py::test_it[0]") == 3
    suite.write(USES_PATHS.replace("range(3)", "[0, pytest.param(1, marks=pytest.mark.skip)]"))
    assert questions() == 3
    suite.write(USES_PATHS.replace("range(3)", "[0, 'unrecorded']"))
    assert questions() == 3
    suite.write(USES_PATHS + "        pytest.exit('enough', returncode=0)")
    assert questions() == 3
    suite.write(USES_PATHS.replace("range(3)", "[0]"))
    assert questions() == 1
    assert suite.record["exit_status"] == 0


def test_a_fixture_can_name_the_server_but_not_replace_the_key(suite, server, monkeypatch):
    monkeypatch.setenv("VERIFIER_API_KEY", "the-real-key-0123")
    suite.ini(model="openai:simulated", criteria="Is right.")
    suite.write(f"""
        def test_it(verifier, monkeypatch):
            monkeypatch.setenv("VERIFIER_BASE_URL", {server.url!r})
            monkeypatch.setenv("VERIFIER_API_KEY", "the-dummy-key-4567")
            verifier.check("quality=9 the-real-key-0123 the-dummy-key-4567")
    """)
    suite.run().assert_outcomes(passed=1)
    assert server.log[0].headers["authorization"] == "Bearer the-real-key-0123"
    assert "-key-" not in server.log[0].text + (suite.path / "record.json").read_text()


@pytest.mark.real
def test_the_call_limit_holds_across_xdist_workers(suite, server):
    suite.use(server, max_calls=7, repeats=1)
    suite.write(USES_PATHS.replace("range(3)", "range(20)"))
    suite.run("-n2", plugins=["xdist"], subprocess=True).assert_outcomes(passed=7, failed=13)
    assert server.counts.requests == suite.record["usage"]["calls"] == 7
