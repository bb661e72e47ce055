import asyncio
import json
import shutil
from pathlib import Path

import pytest

from pytest_verifier import InputError, NoVerdict, Reading
from pytest_verifier.engine.store import Store

STORE = Path(".verifier_cache")
FIXED = {"criteria": "Is right.", "adaptive": False}


def entries(folder=STORE):
    return sorted(folder.rglob("*.json"))


def readings(score):
    return score.criteria["Is right."].readings


def test_eight_repeats_are_eight_readings_and_are_paid_for_once(remote):
    first = remote(**FIXED).score("quality=1 a transcript")
    again = remote(**FIXED).score("quality=1 a transcript")
    assert len(set(readings(first))) == len(entries()) == 8
    assert readings(again) == readings(first)
    assert (again.usage.calls, again.usage.reused) == (0, 8)
    assert (STORE / ".gitignore").read_text() == "*\n"
    assert not any("a transcript" in entry.read_text() for entry in entries())


@pytest.mark.parametrize(
    "change",
    [
        {"criteria": "Is wrong."},
        {"model": "openai:another"},
        {"task": "Another."},
        {"context": "More."},
        {"granularity": 19},
        {"method": "sampled"},
    ],
)
def test_whatever_changes_the_question_makes_new_calls(remote, server, change):
    server.granularity = 19
    verifier = remote(**FIXED, repeats=1)
    verifier.score("quality=1")
    assert verifier.score("quality=1", threshold=0.1).usage.calls == 0
    assert verifier.score("quality=1", **change).usage.calls == 1


def test_an_edited_prompt_makes_new_calls(remote, monkeypatch):
    from pytest_verifier.models import prompts

    remote(**FIXED).score("quality=1")
    monkeypatch.setattr(prompts, "_ANALYSE", "Think briefly.")
    prompts.wording_digest.cache_clear()
    try:
        assert remote(**FIXED).score("quality=1").usage.reused == 0
    finally:
        prompts.wording_digest.cache_clear()


def test_other_candidates_in_the_same_positions_get_a_new_winner(remote):
    verifier = remote(criteria="Is right.")
    assert verifier.rank(["quality=6", "quality=-6"]).best == 0
    assert verifier.rank(["quality=-7", "quality=7"]).best == 1


def test_a_run_with_a_store_equals_one_without(remote, server):
    candidates = [f"quality={n / 2}" for n in range(4)]
    results = []
    for mode in ("off", "live", "replay"):
        server._answered.clear()
        verifier = remote(criteria="Is right.", mode=mode)
        results.append((verifier.score("quality=1.3").criteria, verifier.rank(candidates).ranking))
        assert bool(entries()) == (mode != "off")
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "",
        lambda text: "[]",
        lambda text: text.replace('"version": 1', '"version": 99'),
        lambda text: text.replace('"distribution": {', '"distribution": {"T": 7, '),
    ],
)
def test_a_damaged_entry_is_one_miss(remote, damage):
    remote(**FIXED).score("quality=3")
    entries()[3].write_text(damage(entries()[3].read_text()))
    assert remote(**FIXED).score("quality=3").usage.reused == 7
    assert remote(**FIXED, mode="replay").score("quality=3").usage.reused == 8


def test_entries_survive_a_windows_checkout(remote):
    recorded = remote(**FIXED).score("quality=1")
    for entry in entries():
        entry.write_bytes(entry.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert remote(**FIXED, mode="replay").score("quality=1") == recorded


def test_refresh_replaces_every_old_reading(remote):
    old = remote(**FIXED).score("quality=1")
    verifier = remote(**FIXED, mode="refresh", repeats=2)
    new = verifier.score("quality=1")
    assert not set(readings(old)) & set(readings(new))
    assert verifier.score("quality=1").usage.calls == 0
    assert len(entries()) == 2


def test_two_branches_recordings_merge_without_a_conflict(remote):
    first = remote(**FIXED, store="ours").score("quality=1")
    second = remote(**FIXED, store="theirs").score("quality=1")
    shutil.copytree("theirs", "ours", dirs_exist_ok=True)
    assert len(entries(Path("ours"))) == 16
    assert remote(**FIXED, store="ours", mode="replay").score("quality=1") == first != second


def test_identical_questions_in_flight_share_their_calls(remote, server):
    server.latency = 0.3
    verifier = remote(**FIXED, mode="off")

    async def main():
        return await asyncio.gather(*(verifier.ascore("quality=1") for _ in range(5)))

    assert len(set(map(readings, asyncio.run(main())))) == 1
    assert (server.counts.samples, verifier.usage.reused) == (8, 32)


def test_refitted_evidence_is_shortened_openly_and_replays(remote, server):
    server.context_tokens = 3000
    output = "quality=6 " + "".join(f"line {n} of a long log\n" for n in range(3000))
    score = remote(**FIXED).score(output)
    assert score.evidence[0].omitted > 0
    assert "cut to fit" in score.evidence[0].notes[0]
    assert remote(**FIXED).score(output).usage.reused == 8
    assert remote(**FIXED, mode="replay").score(output) == score
    with pytest.raises(NoVerdict, match="never shortened"):
        remote(**FIXED).score("x", task=output)


def test_a_store_that_cannot_be_written_says_so(remote):
    Path("file").write_text("")
    with pytest.raises(InputError, match="writable folder"):
        remote(**FIXED, store="file/below").score("quality=1")


def test_a_version_1_entry_opens_whole():
    reading = {
        "distribution": {"A": 0.75, "T": 0.25},
        "granularity": 20,
        "coverage": 0.9,
        "analysis": "Mostly right.",
    }
    entry = Path("ab", "c" * 30, f"0-{'1' * 20}.json")
    entry.parent.mkdir(parents=True)
    entry.write_text(json.dumps({"version": 1, "model": "openai:x", "readings": [reading]}))
    assert Store(Path()).samples("ab" + "c" * 30, [0], 1) == {0: (Reading(**reading),)}
