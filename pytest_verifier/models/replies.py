"""A generated reply becomes Readings: find the score's token, and read its alternatives."""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from pytest_verifier.evidence.cleaning import encodable
from pytest_verifier.models.base import Question
from pytest_verifier.models.prompts import SLOTS
from pytest_verifier.scoring.scale import Reading, Sample, Unreadable, letters

Token = Mapping[str, Any]
"""As Chat Completions gives it: `token`, `logprob`, and `top_logprobs` with the same two keys."""

_FILLER = " \t\r\n*`\"'[("
"""What may stand between a tag and its letter."""
_LETTER = re.compile(r"([A-Za-z])[\s*`\"'\]).]*(?:<.*)?", re.DOTALL)
_SCORE_TAG = re.compile(r"<score(?:_[AB])?>[^<>]{0,40}(?:</score(?:_[AB])?>|\Z)", re.IGNORECASE)
_ANALYSIS_TAG = re.compile(r"</?analysis>", re.IGNORECASE)
_WORD = re.compile(r"\w+")
_VOCABULARY_SPACES = str.maketrans("\u2581\u0120\u010a", "  \n")
"""Some servers return tokens as their vocabulary spells them."""
_FORMAT_REMEDY = "Use a model that follows the reply format; `pytest-verifier doctor` checks that."


class LogprobsMissing(Exception):
    """A whole reply came without the alternatives to its tokens."""


@dataclass(frozen=True)
class Completion:
    """One generated reply, in no provider's shape."""

    text: str
    tokens: Sequence[Token] = ()
    cut: bool = False
    """It hit the length limit."""
    refusal: str | None = None
    """Why the model or a filter declined."""

    @property
    def alternatives(self) -> int:
        """The most that any token came with."""
        tops = (token.get("top_logprobs") for token in self.tokens if isinstance(token, dict))
        return max((len(top) for top in tops if isinstance(top, list | dict)), default=0)


def read_analysis(completion: Completion) -> str:
    analysis = _without_tags(_answer(completion))
    if not analysis:
        raise Unreadable(f"The analyst wrote no analysis. {_FORMAT_REMEDY}")
    return analysis


def read_sample(completion: Completion, question: Question, *, sampled: bool) -> Sample:
    """Raises Unreadable, or LogprobsMissing."""
    answer = _answer(completion)
    if not sampled and not completion.alternatives:
        raise LogprobsMissing
    analysis = _without_tags(answer) if question.analysis is None else question.analysis
    readings = []
    for slot in SLOTS[len(question.case.outputs)]:
        tag = f"<score{slot}>"
        written = _written(answer, tag)
        if sampled:
            probabilities = {_on_the_scale(written, question.granularity): 1.0}
        else:
            probabilities = _probabilities(completion.tokens, tag, written)
        readings.append(Reading.from_probabilities(probabilities, question.granularity, analysis))
    return tuple(readings)


def _answer(completion: Completion) -> str:
    """The text of a finished reply, less its thinking."""
    if completion.refusal is not None:
        raise Unreadable(
            f"The model refused to judge this output ({completion.refusal}). Use another model, "
            "or leave out what it objects to."
        )
    if completion.cut:
        raise Unreadable(
            "The reply hit its length limit before it ended. Raise the max_tokens setting, or use "
            "a model that thinks less."
        )
    thinking, closed, answer = completion.text.partition("</think>")
    if not closed:
        answer = "" if thinking.lstrip().startswith("<think>") else thinking
    if not answer.strip():
        raise Unreadable(f"The reply was empty. {_FORMAT_REMEDY}")
    return answer.strip()


def _without_tags(answer: str) -> str:
    return encodable(_ANALYSIS_TAG.sub("", _SCORE_TAG.sub("", answer)).strip())


def _after_last(tag: str, text: str) -> int | None:
    """Where the content of the last such tag begins."""
    ends = [found.end() for found in re.finditer(tag, text, re.IGNORECASE)]
    return len(text) - len(text[ends[-1] :].lstrip(_FILLER)) if ends else None


def _written(answer: str, tag: str) -> str:
    """The content of the last such tag. One that running text surrounds is a quotation."""
    found = [
        each for each in _SCORE_TAG.finditer(answer) if each[0].lower().startswith(tag.lower())
    ]
    start = _after_last(tag, answer)
    if found and start is not None and start <= found[-1].end():
        before, after = answer[: found[-1].start()], answer[found[-1].end() :]
        line = before.rpartition("\n")[2] + after.partition("\n")[0]
        written = answer[start:].partition("<")[0].strip()
        if written and not all(_WORD.search(_without_tags(text)) for text in (after, line)):
            return written
    raise Unreadable(f"The reply did not end with a letter in a {tag} tag. {_FORMAT_REMEDY}")


def _letter(text: str) -> str | None:
    found = _LETTER.fullmatch(text.lstrip(_FILLER))
    return found[1].upper() if found else None


def _on_the_scale(written: str, granularity: int) -> str:
    letter, scale = _letter(written), letters(granularity)
    if letter is None or letter not in scale:
        raise Unreadable(f"The score was no letter from A to {scale[-1]}. {_FORMAT_REMEDY}")
    return letter


def _spelling(token: Token) -> str:
    return str(token.get("token") or "").translate(_VOCABULARY_SPACES)


def _probabilities(tokens: Sequence[Token], tag: str, written: str) -> dict[str, float]:
    """The probability of each letter at the place where `written` begins."""
    spellings = [_spelling(token) for token in tokens]
    text = "".join(spellings)
    start = _after_last(tag, text)
    if start is None or text[start:].partition("<")[0].split() != written.split():
        raise Unreadable(
            "The server's logprobs do not cover the reply's score. Check it with "
            "`pytest-verifier doctor`."
        )
    starts = [0, *accumulate(map(len, spellings))]
    index = bisect_right(starts, start) - 1
    token, offset = tokens[index], start - starts[index]
    if _letter(spellings[index][offset:]) and not _letter(written):
        raise Unreadable(f"The score was a word or a phrase, not one letter. {_FORMAT_REMEDY}")
    alternatives = list(token.get("top_logprobs") or ())
    if not alternatives:
        raise Unreadable(
            "The server gave no alternatives at the score's position. If it decodes "
            "speculatively, turn that off."
        )
    # The end of the tag may share a token with the letter, and then does so in the alternatives.
    lead = spellings[index][:offset].rstrip(_FILLER)
    shared = any(_spelling(each).startswith(lead) for each in alternatives)
    probabilities = _by_letter(alternatives, lead if shared else "")
    # The token that was drawn may be too unlikely to be among them.
    probabilities = _by_letter([token], lead) | probabilities
    if sum(probabilities.values()) > 1.1:
        raise Unreadable(
            "The server's probabilities add up to more than 1, so they are no distribution. "
            "Check it with `pytest-verifier doctor`."
        )
    return probabilities


def _by_letter(tokens: Sequence[Token], lead: str) -> dict[str, float]:
    probabilities: dict[str, float] = defaultdict(float)
    for token in tokens:
        spelling, logprob = _spelling(token), token.get("logprob")
        letter = _letter(spelling[len(lead) :]) if spelling.startswith(lead) else None
        if letter and isinstance(logprob, int | float) and math.isfinite(logprob):
            probabilities[letter] += math.exp(min(logprob, 1))
    return probabilities
