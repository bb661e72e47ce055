"""A model for unit tests of code that uses a verifier."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from pytest_verifier.errors import InputError
from pytest_verifier.models.base import Answer, Model, Question
from pytest_verifier.scoring.scale import Reading

Scores = float | Mapping[str, float] | Callable[[str, str], float]


class FakeModel(Model):
    """Gives the scores that you tell it to, with no network and no store.

    `scores` is one number; or a dict from a piece of an output's text to its score, where the
    first match counts; or a function of the output's text and the criterion, which may raise
    `NoVerdict` to play an outage.
    """

    name = "fake"
    deterministic = True
    free = True
    stored = False
    takes_images = True

    def __init__(self, scores: Scores = 1.0, reason: str = "") -> None:
        self._scores = scores
        self._reason = reason
        self.questions: list[Question] = []
        """Everything that it was asked, in order."""

    async def ask(self, question: Question, samples: int) -> Answer:
        self.questions.append(question)
        values = [self._value(each.text, question.criterion) for each in question.case.outputs]
        sample = tuple(Reading.of_value(v, question.granularity, self._reason) for v in values)
        return Answer([sample] * samples)

    def _value(self, output: str, criterion: str) -> float:
        if callable(self._scores):
            return self._scores(output, criterion)
        if not isinstance(self._scores, Mapping):
            return self._scores
        for piece, value in self._scores.items():
            if piece in output:
                return value
        raise InputError(
            f"FakeModel has no score for {output[:80]!r}. Add a piece of it as a key; the key '' "
            "matches everything."
        )
