from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_verifier import InputError
from pytest_verifier.engine.rubric_file import RubricFile
from pytest_verifier.engine.rubrics import built_in_files, load_rubric

TONE = """\
note: Readers are Größe-conscious 顧客.
criteria:
  polite:
    description: Is polite.
    weight: 3
    minimum: 0.7

  no: Says no when it must.
"""


def from_text(text):
    Path("rubric.yaml").write_text(text, encoding="utf-8")
    return load_rubric("rubric.yaml")


def test_the_built_in_rubrics_have_two_to_four_criteria_that_say_high_and_low():
    names = {
        "coding-agent",
        "patch",
        "tool-agent",
        "grounded",
        "correct",
        "instructions",
        "support",
    }
    assert built_in_files().keys() == names
    for rubric in map(load_rubric, names):
        assert 2 <= len(rubric.criteria) <= 4
        assert "outrank" in rubric.note
        assert all("high" in c.description and "low" in c.description for c in rubric.criteria)


@pytest.mark.parametrize(
    "saved",
    [
        TONE.encode("utf-8-sig"),
        TONE.replace("\n", "\r\n").encode("utf-16"),
        TONE.replace("weight", "Weight").replace("criteria", "CRITERIA").encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    Path("rubric.yaml").write_bytes(saved)
    rubric = load_rubric(Path("rubric.yaml"))
    assert rubric == from_text(TONE)
    assert rubric.shares == {"polite": 0.75, "no": 0.25}
    assert rubric.criteria[0].minimum == 0.7


def test_extends_adds_changes_and_drops():
    rubric = from_text(
        "extends: coding-agent\nnote: Mine.\ndrop: output\n"
        "criteria: {failures: {minimum: 0.9}, tidy: Leaves no mess.}"
    )
    parent = load_rubric("coding-agent")
    assert list(rubric.shares) == ["specification", "failures", "tidy"]
    assert rubric.criteria[1].description == parent.criteria[2].description
    assert rubric.criteria[1].minimum == 0.9
    assert rubric.note == f"{parent.note}\n\nMine."
    assert rubric.digest != parent.digest


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("criteria:\n  a:\n    wieght: 2", r"line 3, criteria\.a: .*Did you mean 'weight'"),
        ("criteria:\n  a: {description: x, weight: 0}", r"line 2, criteria\.a: .*above 0"),
        ("criteria:\n  a: {description: x, minimum: 70%}", r"criteria\.a\.minimum: .*0\.5"),
        ("criteria:\n  a: {description: x, weight: nan}", "above 0"),
        ("criteria:\n  a: x\n  a: y", "line 3.*twice"),
        ("criteria:\n  a:", "'description' must be"),
        ("extends: rubric.yaml", "extends itself"),
        ("extends: coding_agent", "extends: .*Did you mean 'coding-agent'"),
        ("criteria:\n\ta: x", "not valid YAML.*line 2"),
        ("", "is empty"),
        pytest.param("[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * 200_000, "shorten it", id="long"),
    ],
)
def test_errors_give_the_file_the_key_and_the_fix(text, message):
    with pytest.raises(InputError, match=rf"rubric\.yaml.*{message}"):
        from_text(text)


@pytest.mark.parametrize(
    "text", ["codingagent", "Coding Agent", "polite", "my/tone.yml", "a b.yaml"]
)
def test_a_name_or_path_that_matches_nothing_is_no_criterion(text):
    with pytest.raises(InputError, match=r"No built-in rubric|no rubric file"):
        load_rubric(text)


@pytest.mark.parametrize(
    ("criteria", "names"),
    [
        ("Is polite", ["Is polite"]),
        ("Polite.", ["Polite."]),
        ("丁寧である", ["丁寧である"]),
        (["grounded", "Is brief"], ["supported", "consistent", "Is brief"]),
        ({"tone": "polite"}, ["tone"]),
    ],
)
def test_other_spellings(criteria, names):
    assert list(load_rubric(criteria).shares) == names


PIECES = [
    "criteria:",
    "a:",
    "- ",
    "weight: ",
    "1",
    "\n",
    "  ",
    "&x ",
    "*x",
    "{",
    "}",
    "drop: ",
    "? ",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=15).map("".join))
def test_any_text_gives_a_rubric_or_a_clear_error(text):
    try:
        rubric = RubricFile(Path("r.yaml"), text).rubric(load_rubric)
    except InputError as error:
        assert str(error).startswith("r.yaml")
    else:
        assert sum(rubric.shares.values()) == pytest.approx(1)
