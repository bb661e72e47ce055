import re
from dataclasses import replace

import pytest

from pytest_verifier.evidence.case import Case, Passage
from pytest_verifier.evidence.markup import IMAGE_MARK
from pytest_verifier.evidence.transcript import Image
from pytest_verifier.models import prompts
from pytest_verifier.models.base import Question
from pytest_verifier.models.prompts import wording_digest, write_prompt
from pytest_verifier.scoring.scale import letter_value, letters
from tests.support.services import question


def blocks(prompt):
    return re.findall(r"^<(\w+)>", f"{prompt.system}\n{prompt.text}", re.MULTILINE)


def shared_prefixes(prompt):
    ends = [at + 1 for at, part in enumerate(prompt.parts) if part.shared]
    return ["".join(part.content for part in prompt.parts[:end]) for end in ends]


def test_what_varies_least_comes_first():
    case = Case(Passage("t"), (Passage("a"), Passage("b")), Passage("c"), Passage("r"))
    prompt = write_prompt(Question(case, "k", note="n", analysis="why"))
    order = "task context reference output_A output_B note criterion analysis"
    assert blocks(prompt) == order.split()
    assert blocks(write_prompt(question())) == ["task", "output", "criterion"]


def test_criteria_and_stages_share_all_of_the_evidence():
    asked = question(note="Be strict.")
    variants = [
        write_prompt(asked),
        write_prompt(asked, scoring=False),
        write_prompt(replace(asked, analysis="Fine.")),
        write_prompt(replace(asked, criterion="Is polite")),
    ]
    assert len({prompt.text for prompt in variants}) == 4
    ((_, prefix),) = {(prompt.system, shared_prefixes(prompt)[-1]) for prompt in variants}
    assert prefix.endswith("Be strict.\n</note>\n\n")


def test_only_a_scoring_prompt_asks_for_a_score():
    assert "<score> X </score>" in write_prompt(question()).text
    assert "<score_B> X </score_B>" in write_prompt(question("4", "5")).text
    assert "<score" not in write_prompt(question(), scoring=False).text


def test_a_longer_run_extends_the_prompt_of_a_shorter_one():
    steps = [f"step {number} {'x' * 900}" for number in range(40)]
    short, long = (write_prompt(question("\n".join(steps[:n]), unfinished=True)) for n in (25, 40))
    assert long.text.startswith(short.text.partition("\n</output>")[0])
    assert "pass now?" in long.text
    reusable = set(shared_prefixes(short)) & set(shared_prefixes(long))
    assert max(map(len, reusable)) > len(short.text) - prompts.STRETCH


def test_an_image_stands_at_its_mark():
    image = Image(b"png", "image/png")
    case = Case(Passage("t"), (Passage(f"before{IMAGE_MARK}after", (image,)),))
    contents = [part.content for part in write_prompt(Question(case, "k")).parts]
    at = contents.index(image)
    assert contents[at - 1].endswith(IMAGE_MARK)
    assert contents[at + 1].startswith("after")


@pytest.mark.parametrize("granularity", range(2, 21))
def test_only_letters_that_pass_by_default_stand_for_shown_success(granularity):
    system = write_prompt(question(granularity=granularity)).system
    bands = re.findall(r"^- ((?:[A-T], )*[A-T]): (.*)", system, re.MULTILINE)
    meanings = {letter: words for band, words in bands for letter in band.split(", ")}
    assert "".join(meanings) == letters(granularity)
    for letter, words in meanings.items():
        passes = round(letter_value(letter, granularity), 9) >= 0.8
        assert ("evidence shows" in words) == passes


@pytest.mark.parametrize("name", ["_PAIR", "_UNFINISHED", "_ANALYSE", "_NO_SCORE", "_ONLY_SCORE"])
def test_the_digest_follows_the_wording(monkeypatch, name):
    before = wording_digest()
    monkeypatch.setattr(prompts, name, getattr(prompts, name) + "!")
    assert wording_digest.__wrapped__() != before
