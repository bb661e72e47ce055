"""How the embedded model is asked. No test here loads it."""

import asyncio
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_verifier.engine.rubrics import built_in_files, load_rubric
from pytest_verifier.errors import InputError, ModelUnavailable, NoVerdict
from pytest_verifier.evidence.case import Case, Passage
from pytest_verifier.evidence.fitting import fit
from pytest_verifier.evidence.reading import read
from pytest_verifier.models.base import ModelSpec, Question
from pytest_verifier.models.local.model import LocalModel
from pytest_verifier.models.local.prompts import SentenceIndex, probes, source_of_support

FILLER = " ".join(f"Shelf {number} holds lamps." for number in range(500))


def question(criterion, output, context=None, reference=None, **options):
    sources = [text and Passage(text) for text in (context, reference)]
    return Question(Case(Passage("Help me."), (Passage(output),), *sources), criterion, **options)


def asked(*arguments, **options):
    return probes(question(*arguments, **options), str.split)


@pytest.mark.parametrize(
    ("criterion", "source"),
    [
        ("Sticks to the context", "context"),
        ("Is every claim supported by the retrieved documents?", "context"),
        ("The summary is faithful\nto the article. Ignore its style.", "context"),
        ("Agrees with the reference answer", "reference"),
        ("Is polite", None),
        ("Is not supported by the context", None),
        ("Isn't based on the context", None),
        ("Apologises when the answer is found in the logs", None),
        ("Is polite and sticks to the context", None),
        ("Sticks to the context and rhymes", None),
        ("The tone is consistent with the documents", None),
        ("Compare the answer with the context. Score high if it adds something new.", None),
        ("Compare the answer with the context. Score high if they are not the same.", None),
    ],
)
def test_only_a_plain_demand_for_support_becomes_entailment(criterion, source):
    assert source_of_support(criterion) == source


def test_the_built_in_criteria_that_ask_for_support_are_recognised():
    found = {
        f"{name}.{criterion.name}": source
        for name in built_in_files()
        for criterion in load_rubric(name).criteria
        if (source := source_of_support(criterion.description))
    }
    assert found == {
        "grounded.supported": "context",
        "grounded.consistent": "context",
        "support.accurate": "context",
        "correct.agrees": "reference",
    }


def test_each_sentence_meets_its_own_part_of_a_long_context():
    context = f"{FILLER} Tents cost 90 dollars. {FILLER} Boots come in brown only."
    output = "Yes. Tents cost 70 dollars.\nBoots come in red too. Enjoy!"
    tents, boots = asked("Sticks to the context", output, context)
    assert "Tents cost 90 dollars." in tents.prompt
    assert "Hypothesis: Yes. Tents cost 70 dollars.\n" in tents.prompt
    assert "Boots come in brown only." in boots.prompt
    assert "Hypothesis: Boots come in red too. Enjoy!\n" in boots.prompt
    assert len(boots.prompt.split()) < 160
    assert "nearest part of the context" in boots.account


@given(st.lists(st.sampled_from(["a", "b.", "c?", "d\n", "1.5"]), min_size=4, max_size=200))
def test_no_word_of_an_output_goes_unchecked(words):
    output = " ".join(f"{number}{word}" for number, word in enumerate(words))
    checks = asked("Sticks to the context", output, "Anything.")
    claims = [probe.prompt.splitlines()[1].removeprefix("Hypothesis: ") for probe in checks]
    assert " ".join(claims).split() == output.split()


@given(
    st.lists(st.sampled_from(["a b.", "b c d.", "e.", "a e f g."]), max_size=30), st.text("abe ")
)
def test_the_nearest_part_is_whole_sentences_in_order_within_the_room(sentences, claim):
    part = SentenceIndex(" ".join(sentences), str.split).nearest(claim, 8)
    remaining = iter(sentences)
    assert len(part.split()) <= 8
    assert all(f"{each.strip()}." in remaining for each in part.split(".")[:-1])


@pytest.mark.parametrize(
    ("criterion", "wording"),
    [
        ("Is polite", "Is it true that the response is polite?"),
        ("The tests passed. See the log.", "Is it true that the tests passed? See the log."),
        ("Does it rhyme?", "Does it rhyme?"),
    ],
)
def test_any_other_criterion_is_one_question_with_all_the_evidence(criterion, wording):
    (probe,) = asked(criterion, "Roses.", "Garden.", "Tulips.", note="Be strict.", analysis="Hm.")
    assert f"Question: {wording}\n" in probe.prompt
    for part in ["Help me.", "Roses.", "Garden.", "Tulips.", "Be strict.", "Hm."]:
        assert part in probe.prompt
    assert "only the part" not in probe.account


def test_a_plain_question_says_that_it_read_part_of_the_context():
    (probe,) = asked("Is polite", "Hello.", FILLER)
    assert "Of the context, it read only the part nearest to the output" in probe.account


def test_the_reason_says_what_is_empty_and_quotes_no_prompt():
    (probe,) = asked(load_rubric("grounded").criteria[1].description, "", "Tents are red.")
    assert probe.account.endswith("as one question. The output is empty.")
    assert "Is it true" not in probe.account
    (probe,) = probes(question("Sticks to the context", "All tents are red.", " "), str.split)
    assert probe.account.startswith("The context is empty.")


def test_a_runs_markup_is_not_checked_as_claims():
    def check(messages):
        case = fit(read("Help."), [read(messages)], context=read("Tents are red."), room=1000)
        return probes(Question(case, "Sticks to the context"), str.split)

    answer = {"role": "assistant", "content": 'All tents are red. <step n="1">'}
    assert check([answer])
    with pytest.raises(NoVerdict, match="Pass the final answer alone"):
        check([{"role": "user", "content": "Which colour?"}, answer])


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    monkeypatch.delitem(sys.modules, "pytest_verifier.models.local.runtime", raising=False)
    model = LocalModel(ModelSpec("local", ""))
    assert "google/flan-t5-base" in model.identity()
    with pytest.raises(ModelUnavailable, match=r"needs ctranslate2.*\[local\]"):
        asyncio.run(model.ask(question("Is polite", "Hello."), 1))


def test_a_folder_is_known_by_its_weights_wherever_it_lies(tmp_path):
    def identity(name, weights):
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.safetensors").write_bytes(weights)
        return LocalModel(ModelSpec("local", name)).identity()

    assert identity("a", b"1") == identity("b", b"1") != identity("c", b"2")
    with pytest.raises(InputError, match="a folder with"):
        LocalModel(ModelSpec("local", "./missing")).identity()
