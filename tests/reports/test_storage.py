import json
import os
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

from pytest_verifier.errors import InputError
from pytest_verifier.reports import overview
from pytest_verifier.reports.merging import merge_records
from pytest_verifier.reports.storage import (
    read_record,
    test_from_json,
    to_json,
    write_record,
)
from pytest_verifier.scoring.baseline import BaselineChange
from tests.reports.records import VERSION_1, case, everything, poisoned, run, score


def within(old, new):
    """Whether `new` holds all of `old`. Later releases may add fields."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


def test_a_version_1_record_opens_whole():
    record = read_record(VERSION_1)
    assert within(json.loads(VERSION_1.read_text()), to_json(record))
    assert record.tests[0].scores[0].criteria["polite"].value == pytest.approx(0.95)
    assert record.baseline and record.branches and record.calibration


def test_any_text_survives_a_round_trip(tmp_path):
    record, path = poisoned(everything()), tmp_path / "new" / "folder" / "run.json"
    write_record(record, path)
    assert read_record(path).tests[0].message.startswith(everything().tests[0].message)
    assert to_json(read_record(path)) == to_json(record)
    assert [each.name for each in path.parent.iterdir()] == ["run.json"]


def test_a_test_crosses_between_processes_as_plain_data():
    for test in poisoned(everything()).tests:
        sent = json.dumps(to_json(test), ensure_ascii=False).encode()
        assert to_json(test_from_json(json.loads(sent))) == to_json(test)


def test_candidates_keep_the_type_of_their_names():
    test = next(test for test in everything().tests if test.rankings)
    ranking = test.rankings[0]
    named = tuple(replace(ranking.ranking[0], name=name) for name in (1, "1"))
    test = replace(test, rankings=(replace(ranking, ranking=named),))
    assert test_from_json(to_json(test)).rankings[0].order == [1, "1"]


def test_the_json_carries_the_total_usage():
    usage = to_json(run(case("a", score()), case("b", score())))["usage"]
    assert (usage["calls"], usage["cost"]) == (4, 0.004)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_saved_again_on_windows_is_the_same(tmp_path, encoding):
    text = json.dumps(to_json(everything()), indent=2).replace("\n", "\r\n")
    (tmp_path / "run.json").write_bytes(text.encode(encoding))
    assert to_json(read_record(tmp_path / "run.json")) == to_json(everything())


GOOD = json.dumps(to_json(run(case("a", score(0.9)))))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "damaged or is no run record"),
        (GOOD[:200], "damaged or is no run record"),
        ("[" * 100_000, "damaged or is no run record"),
        ("[]", "JSON, but no run record"),
        ('{"version": 3, "tests": []}', "JSON, but no run record"),
        (GOOD.replace('"version": 1', '"version": 2'), "version 2.*Upgrade"),
        (GOOD.replace('"finished"', '"other"'), "finished is missing"),
        (GOOD.replace('"outcome": "passed"', '"outcome": "fine"'), "at tests.0.outcome"),
        (GOOD.replace('"value": 0.9', '"value": NaN'), "damaged run record"),
        (GOOD.replace('"value": 0.9', '"value": -0.9'), "a score of .* is impossible"),
        (GOOD.replace('"granularity": 20', '"granularity": 0'), "a score of .* is impossible"),
        (GOOD.replace('"calls": 2', '"calls": ' + "9" * 400), "a number is too long"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_file_gets_a_clear_error(tmp_path, text, said):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(InputError, match=f"run.json.*{said}"):
        read_record(tmp_path / "run.json")


@pytest.mark.parametrize(
    "place",
    [
        ("branches", "ranking"),
        ("branches", "score", "criteria"),
        ("branches", "ranking", 0, "standing", "criteria"),
        ("calibration", "intervals"),
        ("tests", 6, "progress", 0, "checkpoints"),
    ],
)
def test_a_record_that_lost_a_part_is_damaged(tmp_path, place):
    data = json.loads(VERSION_1.read_text())
    reduce(getitem, place, data).clear()
    (tmp_path / "run.json").write_text(json.dumps(data))
    with pytest.raises(InputError, match="is impossible"):
        read_record(tmp_path / "run.json")


def test_a_missing_file_gets_a_clear_error(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent\.json"):
        read_record(tmp_path / "absent.json")


def test_a_failed_write_leaves_the_old_record(tmp_path, monkeypatch):
    def disk_full(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    write_record(run(commit="old"), tmp_path / "run.json")
    monkeypatch.setattr(Path, "write_bytes", disk_full)
    with pytest.raises(InputError, match="No space left"):
        write_record(run(commit="new"), tmp_path / "run.json")
    assert read_record(tmp_path / "run.json").commit == "old"
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_record(run(commit="piped"), pipe)
        assert json.load(reader)["commit"] == "piped"


def test_a_test_that_failed_in_one_shard_stays_failed():
    good, bad = run(case("a", score(0.9)), case("b", score())), run(case("a", score(0.2)))
    merged = merge_records([bad, good])
    assert overview.outcome(merged) == "failed"
    assert [(test.outcome, test.shard) for test in merged.tests] == [
        ("failed", 1),
        ("passed", 2),
        ("passed", None),
    ]
    assert merged.usage.calls == 6


@pytest.mark.parametrize(
    ("odd", "said"),
    [
        ({"finished": False, "exit_status": None}, "did not finish"),
        ({"exit_status": 5}, "exit status 5"),
        ({"commit": "def"}, "different commits: abc, def"),
        ({"commit": None}, "different commits: abc, unknown"),
    ],
)
def test_a_merge_hides_no_odd_shard(odd, said):
    usual = run(case("a", score()), commit="abc")
    merged = merge_records([merge_records([usual, replace(usual, **odd)]), usual])
    assert said in " ".join(overview.problems(merged))
    assert overview.outcome(merged) != "passed"


def test_a_merge_keeps_a_failed_baseline_and_misses_only_what_no_shard_ran():
    def shard(name, failed, missing):
        change = BaselineChange(status="compared", failed=failed, reason=name, missing=missing)
        return run(case(name, score(), id=name), baseline=change)

    merged = merge_records([shard("a", False, ("b", "gone")), shard("b", True, ("a", "gone"))])
    assert merged.baseline.failed
    assert (merged.baseline.reason, merged.baseline.missing) == ("Shard 2: b Shard 1: a", ("gone",))


def test_what_cannot_be_merged_is_refused():
    with pytest.raises(InputError, match="no run record"):
        merge_records([])
    with pytest.raises(InputError, match="one at a time"):
        merge_records([everything(), everything()])
