"""Reading the score out of a reply."""

import math
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_verifier.models.replies import Completion, LogprobsMissing, read_analysis, read_sample
from pytest_verifier.scoring.scale import ALPHABET, Unreadable, letter_value
from tests.support.services import question, text_of, token, tokens

SPLIT = {" A": 0.75, " T": 0.25}


def read(*pieces, text=None, asked=None, sampled=False, **fields):
    reply = tokens(*pieces)
    completion = Completion(text_of(reply) if text is None else text, reply, **fields)
    sample = read_sample(completion, asked or question(), sampled=sampled)
    return sample if len(sample) > 1 else sample[0]


def read_alternatives(alternatives, logprob=-0.1):
    top = [{"token": text, "logprob": value} for text, value in alternatives]
    reply = [token("<score>"), {"token": " A", "logprob": logprob, "top_logprobs": top}]
    return read_sample(Completion("<score> A", reply), question(), sampled=False)[0]


@pytest.mark.parametrize("written", [" A", " The"])
def test_a_word_is_not_its_first_letter(written):
    alternatives = {written: 0} | {" A": 0.5, " The": 0.3, " B": 0.2}
    reading = read("<score>", alternatives, " </score>")
    assert reading.value == pytest.approx(0.985, abs=5e-4)
    assert reading.coverage == pytest.approx(0.7)


@pytest.mark.parametrize("rest", ["cceptable", " good answer", "+", "-B"])
def test_a_letter_that_only_begins_what_was_written_is_no_score(rest):
    with pytest.raises(Unreadable, match="not one letter"):
        read("<score>", " A", rest, " </score>")


@pytest.mark.parametrize("other", ["A", "\nA", " a", "\u2581A", "\u0120A", "A</", " **A"])
def test_spellings_of_one_letter_add_up(other):
    assert read("<score>", {" A": 0.3, other: 0.3, " T": 0.4}, " </score>").value == 0.6


@pytest.mark.parametrize(
    "pieces",
    [
        ["<score", {">A": 0.75, ">T": 0.25}, "</score>"],
        ["<score", {">A": 0.6, ">T": 0.2, "A": 0.1, ">": 0.1}, "</score>"],
        ["<sc", {"ore> A": 0.75, "ore>T": 0.25}, " </score>"],
        ["<score>", {" ": 0.9, " K": 0.1}, {"A": 0.75, "T": 0.25}, " </score>"],
        ["<score>", "\n", "", SPLIT, "\n</score>"],
        ["**<score>", " **", {"A": 0.75, "T": 0.25}, "** </score>**"],
        ["<SCORE>", SPLIT, " </SCORE>"],
        ["Good. <score>", SPLIT],
        ["<score>", SPLIT, " </score>", "\nI hope that this helps."],
        ["It says <score>", {" T": 1}, " </score>, wrongly.\n<score>", SPLIT, " </score>"],
    ],
)
def test_the_distribution_is_taken_at_the_letter_of_the_last_tag(pieces):
    assert read(*pieces).value == pytest.approx(0.75)


@pytest.mark.parametrize("shown", ["", "Perhaps <score> T </score></think>"])
def test_thinking_is_neither_the_score_nor_the_analysis(shown):
    thinking = ["<think>", "Perhaps <score>", {" T": 1}, " </score>", "</think>"]
    answer = ["Right.\n<score>", SPLIT, " </score>"]
    reading = read(*thinking, *answer, text=shown + text_of(tokens(*answer)))
    assert (reading.value, reading.analysis) == (pytest.approx(0.75), "Right.")


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "It is fine.",
        "",
        "<think><score> A </score>",
        "<think><score> A </score></think>It is fine.",
        "It asks for <score> A </score>, which it does not deserve.",
        "<score> A </score>\n<score> </score>",
        "<score> A </score>\n<score> excellent </score>",
        "<score> A </score>\n<score> " + "long " * 20,
        "<score> X </score>",
        "<score_A> A </score_A>",
    ],
)
def test_a_reply_without_a_score_of_its_own_is_unreadable(text, sampled):
    with pytest.raises(Unreadable):
        read(*text or " ", sampled=sampled)


@pytest.mark.parametrize("missing", [-9999.0, None, math.nan, -math.inf, math.inf, "-0.1"])
def test_missing_logprobs_are_left_out(missing):
    reading = read_alternatives([(" A", math.log(0.8)), (" T", missing)])
    assert (reading.value, reading.coverage) == (1, pytest.approx(0.8))


def test_the_written_letter_counts_where_the_alternatives_omit_it():
    reading = read_alternatives([(" T", math.log(0.6))], logprob=math.log(0.2))
    assert reading.value == pytest.approx(0.25)


@pytest.mark.parametrize(("before", "drawn"), [("<score>", " A"), ("<score", ">A")])
def test_alternatives_may_be_spelled_without_what_precedes_the_letter(before, drawn):
    letter = token("A", {"A": 0.75, "T": 0.25}) | {"token": drawn}
    completion = Completion(before + drawn, [token(before), letter])
    assert read_sample(completion, question(), sampled=False)[0].value == pytest.approx(0.75)


def test_values_that_are_no_distribution_are_unreadable():
    with pytest.raises(Unreadable, match="more than 1"):
        read_alternatives([(" A", 0), (" T", 1000)])


def test_letters_must_hold_half_of_the_probability():
    with pytest.raises(Unreadable, match="only 45%"):
        read("<score>", {" A": 0.45, " Good": 0.55}, " </score>")


def test_letters_beyond_the_scale_are_left_out():
    reading = read("<score>", {" A": 0.3, " B": 0.3, " C": 0.4}, asked=question(granularity=2))
    assert reading.value == 0.5
    with pytest.raises(Unreadable, match="A to B"):
        read("<score> C </score>", asked=question(granularity=2), sampled=True)


def test_a_written_letter_never_stands_in_for_a_distribution():
    with pytest.raises(LogprobsMissing):
        read(text="<score> A </score>")
    with pytest.raises(Unreadable, match="speculatively"):
        read_alternatives([], logprob=0)


def test_logprobs_of_other_text_give_no_score():
    with pytest.raises(Unreadable, match="do not cover"):
        read("<think><score>", {" A": 1}, " </score></think>", text="<score> T </score>")


@pytest.mark.parametrize(
    ("fields", "cause"), [({"cut": True}, "length limit"), ({"refusal": "SAFETY"}, "SAFETY")]
)
def test_a_tag_in_an_unfinished_reply_gives_no_score(fields, cause):
    with pytest.raises(Unreadable, match=cause):
        read("<score>", SPLIT, " </score>", **fields)


def test_a_pair_needs_both_scores():
    first, second = ["<score_A>", SPLIT, " </score_A> "], ["<score_B>", {" T": 1}, " </score_B>"]
    pair = question("4", "5")
    for pieces in (first + second, second + first):
        assert [each.value for each in read(*pieces, asked=pair)] == pytest.approx([0.75, 0])
    with pytest.raises(Unreadable, match="<score_B>"):
        read(*first, asked=pair)


def test_an_analysts_own_score_is_not_passed_on():
    assert read_analysis(Completion("<analysis>Wrong.</analysis>\n<score> T </score>")) == "Wrong."
    with pytest.raises(Unreadable, match="no analysis"):
        read_analysis(Completion("<score> T </score>"))


@given(st.text(), st.sampled_from(ALPHABET), st.sets(st.integers(1, 60)))
def test_the_score_survives_any_analysis_and_any_tokenisation(analysis, letter, cuts):
    text = f"Reason: {analysis}\n<score> {letter} </score>"
    edges = sorted({0, len(text), *(max(0, len(text) - cut) for cut in cuts)})
    pieces = [text[start:end] for start, end in pairwise(edges)]
    assert read(*pieces).value == pytest.approx(letter_value(letter, 20))
