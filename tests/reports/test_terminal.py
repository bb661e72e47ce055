import re
from dataclasses import replace

import pytest
from rich.cells import cell_len

from pytest_verifier.reports import terminal
from pytest_verifier.reports.canvas import Canvas
from pytest_verifier.scoring.progress import Progress
from pytest_verifier.scoring.results import Checkpoint
from tests.reports.records import CUT, case, everything, large_run, poisoned, run, score

PLAIN = {"width": 100, "color": False, "encoding": "ascii"}
COLOUR = re.compile(r"\x1b\[[\d;]*m")


def summary(record, **options):
    return terminal.summary(record, **PLAIN | options)


def all_texts(record, **options):
    texts = [terminal.summary(record, **options)]
    for test in record.tests:
        texts += [terminal.score_text(each, **options) for each in test.scores]
        texts += [terminal.ranking_text(each, **options) for each in test.rankings]
        texts += [terminal.progress_text(each, **options) for each in test.progress]
    return "\n".join(texts)


def test_failures_come_first_then_borderlines():
    tests = case("good", score(0.99)), case("close", score([0.7, 0.92])), case("bad", score(0.1))
    rows = [line.split() for line in summary(run(*tests)).splitlines()[1:4]]
    assert [(row[0], row[1].split("::")[1], row[2]) for row in rows] == [
        ("FAIL", "bad", "0.10"),
        ("pass?", "close", "0.81"),
        ("pass", "good", "0.99"),
    ]
    assert rows[0][-4:] == ["0.80", "2", "2.2k", "$0.0020"]


@pytest.mark.parametrize(
    ("value", "interval", "drawn"),
    [
        (0.3, (0.2, 0.5), "..=o==..|.."),
        (0.79, (0.6, 0.9), "......=o|=."),
        (0.8, (0.8, 0.8), "........|o."),
    ],
)
def test_the_value_is_drawn_on_its_side_of_the_threshold(value, interval, drawn):
    assert Canvas(80, False, "ascii").bar(value, interval, 0.8, 11, "") == drawn


def test_a_score_just_under_the_threshold_is_not_shown_as_reaching_it():
    assert " 0.799 " in summary(run(case("a", score(0.79996))))


def test_a_good_score_does_not_hide_a_failed_test():
    text = summary(run(case("a", score(0.99), outcome="failed"), case("b", outcome="error")))
    assert text.splitlines()[1].startswith("FAIL")
    assert "Failed with no score: tests/test_bot.py::b" in text


def test_a_shared_cause_is_printed_once():
    tests = [case(f"t{n}", outcome="no-verdict", message="The key is wrong.") for n in range(300)]
    text = summary(run(*tests))
    assert text.count("The key is wrong.") == 1
    assert "and 299 more" in text and "No verdict: 300 tests" in text


def test_a_large_run_is_folded_unless_verbose():
    record = large_run(500)
    text = summary(record)
    assert len(text.splitlines()) < 90
    assert "20 more failed" in text and "438 more passed" in text
    assert summary(record, verbose=True).count("::test_") == 500


def test_cut_evidence_is_noted_even_on_a_folded_row():
    cut = case("last", score(1.0, evidence=(CUT,)))
    assert "12,345 characters were cut" in summary(run(*large_run(50).tests, cut))


def test_the_summary_covers_every_kind_of_result():
    text = " ".join(summary(everything()).split())
    for part in (
        "2 of 3 runs passed; 2 must. Standard deviation: agent 0.26, verifier 0.03.",
        "0.93 -> 0.60 (-0.33) tests/test_bot.py::test_refund",
        "Missing: tests/test_bot.py::test_removed",
        "leads 3 candidates",
        "peak 0.94 at step 6",
        "AUC 0.9",
    ):
        assert part in text


@pytest.mark.parametrize(("width", "encoding"), [(80, "utf-8"), (80, "ascii"), (45, "cp1252")])
def test_hostile_text_fits_the_terminal_and_cannot_act(width, encoding):
    text = all_texts(poisoned(everything()), width=width, color=False, encoding=encoding)
    text.encode(encoding)
    assert max(map(cell_len, text.splitlines())) <= width
    assert not re.search(r"[\x00-\x09\x0b-\x1f\u202e]|##\[|^\s*::", text, re.MULTILINE)


def test_wrapping_cannot_start_a_line_with_a_command():
    text = terminal.score_text(score(0.1, analysis="::error::x " * 40), **PLAIN)
    assert not re.search(r"^\s*::", text, re.MULTILINE)


def test_colour_changes_nothing_else():
    coloured = all_texts(everything(), **PLAIN | {"color": True})
    assert COLOUR.search(coloured)
    plain = all_texts(everything(), **PLAIN)
    assert COLOUR.sub("", coloured).split() == plain.split()


@pytest.mark.parametrize("steps", [1, 2, 300])
def test_a_curve_of_any_length_is_drawn(steps):
    checkpoints = [
        Checkpoint(step=n, summary="ls", value=n / steps, interval=(0, 1))
        for n in range(1, steps + 1)
    ]
    progress = replace(Progress.along(checkpoints), evidence=(CUT,))
    text = terminal.progress_text(progress, **PLAIN)
    assert text.startswith("1.0 |") and text.splitlines()[0].endswith("#")
    assert max(map(len, text.splitlines())) <= 100
    assert "characters were cut" in text
