import json
from pathlib import Path

import pytest

from pytest_verifier.reports.storage import read_record, write_record
from tests.reports.records import VERSION_1, case, everything, run, score


def saved(name, *values, **overrides):
    write_record(run(*(case(f"t{n}", score(v)) for n, v in enumerate(values)), **overrides), name)
    return name


def test_it_writes_every_format_even_for_a_failed_run(cli):
    files = ["--html", "out/r.html", "--markdown", "out/r.md", "--junit", "out/r.xml"]
    result = cli("report", VERSION_1, *files)
    assert result.exit_code == 1
    assert "FAIL" in result.output
    assert all("test_refund" in Path(name).read_text("utf-8") for name in files[1::2])


@pytest.mark.parametrize(
    ("value", "overrides", "status"), [(0.99, {}, 0), (0.1, {}, 1), (0.99, {"finished": False}, 3)]
)
def test_the_exit_status_is_that_of_the_merged_run(cli, value, overrides, status):
    shards = saved("a.json", 0.99), saved("b.json", value, **overrides)
    result = cli("report", *shards, "--format", "json", "--report", "all.json")
    assert result.exit_code == status
    assert len(json.loads(result.stdout)["tests"]) == len(read_record("all.json").tests) == 2


def test_a_commands_record_is_shown_as_that_command_shows_it(cli):
    write_record(run(branches=everything().branches), "rank.json")
    write_record(run(calibration=everything().calibration), "calibrate.json")
    ranked = cli("report", "rank.json", "--markdown", "r.md", "--junit", "r.xml")
    assert ranked.output.startswith("Merge agent/")
    assert "Merge" in Path("r.md").read_text("utf-8").splitlines()[0]
    assert 'name="recommendation"' in Path("r.xml").read_text("utf-8")
    assert "Brier score" in cli("report", "calibrate.json").output


def test_a_record_named_twice_counts_once(cli):
    result = cli("report", saved("a.json", 0.99), "./a.json", "--format", "json")
    assert len(json.loads(result.stdout)["tests"]) == 1


def test_a_fall_against_the_baseline_fails(cli):
    arguments = saved("now.json", *[0.88] * 30), "--baseline", saved("main.json", *[0.99] * 30)
    fell = cli("report", *arguments)
    assert (fell.exit_code, "0.99 -> 0.88" in fell.output) == (1, True)
    assert cli("report", *arguments, "--tolerance", "0.2").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["absent.json"], "does not exist"),
        (["other.json"], "no run record"),
        (["a.json", "--html", "a.json"], "would overwrite"),
        (["a.json", "--tolerance", "0.1"], "needs a baseline"),
        (["a.json", "--baseline", "a.json", "--tolerance", "5"], "from 0 to 1"),
        (["a.json", "--html", "other.json/r.html"], "Cannot write"),
    ],
)
def test_wrong_input_exits_with_2(cli, arguments, said):
    saved("a.json", 0.99)
    Path("other.json").write_text("{}")
    result = cli("report", *arguments)
    assert result.exit_code == 2
    assert said in result.output


def test_a_page_never_replaces_the_baseline(cli):
    main = saved("main.json", 0.99)
    result = cli("report", saved("now.json", 0.99), "--baseline", main, "--html", main)
    assert result.exit_code == 2 and read_record(main).tests
