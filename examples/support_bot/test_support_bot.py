import pytest
from support_bot import HANDOVER, SupportBot

from pytest_verifier import verify


def test_an_answer_keeps_to_its_article(verifier):
    """`check` raises unless the output passes."""
    question = "How long do I have to return an item?"
    reply = SupportBot().answer(question)

    verifier.check(
        reply.text, task=question, context=reply.source, criteria="Sticks to the context"
    )


@verify(criteria="grounded", threshold=0.8)
@pytest.mark.parametrize(
    "question",
    [
        "How long does standard shipping take?",
        "What does express shipping cost?",
        "Does the warranty cover a broken zip?",
    ],
    ids=["delivery", "express", "warranty"],
)
def test_common_questions(verifier, question):
    """`submit` returns at once. Its verdict becomes this test's outcome when it arrives."""
    reply = SupportBot().answer(question)

    verifier.submit(reply.text, task=question, context=reply.source)


@verify(criteria="grounded")
def test_other_words_pass_and_a_made_up_promise_is_caught(verifier):
    """The marker gates every score in its test, so a negative example says `gate=False`."""
    question = "Can I send back something that I have not used?"
    honest = "Unused items can be returned up to 30 days after delivery."
    made_up = f"{honest} We also pay the postage and send you a 20 dollar voucher."

    def score_of(text, **options):
        reply = SupportBot(write=lambda question, article: text).answer(question)
        return verifier.score(reply.text, task=question, context=reply.source, **options)

    good = score_of(honest, name="honest")
    bad = score_of(made_up, name="made up", gate=False)

    assert not bad.passed
    assert good.value - bad.value > 0.5


def test_an_unknown_topic_goes_to_a_person():
    """What a plain assertion can check needs no model."""
    assert SupportBot().answer("Who won yesterday's match?").text == HANDOVER
