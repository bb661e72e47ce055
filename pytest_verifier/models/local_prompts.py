"""How a Question is put to a small yes-or-no model.

Such a model follows a criterion poorly, but was trained to tell whether a premise entails a
hypothesis. So a criterion that asks for support by a source becomes one such check for each
sentence of the output, and any other becomes one plain question.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pytest_verifier.models.base import Question

WORDING = 1
"""Part of each stored reading's key; raise it when anything here changes a prompt."""

PREMISE_TOKENS = 128
BACKGROUND_TOKENS = 384
"""Of the context, and of the reference, in a plain question."""
SHORTEST_CLAIM = 4
LONGEST_SENTENCE = 80
"""In words."""
ALREADY_MATCHED = 0.3
"""What is left of a word's weight once a chosen sentence holds it."""

Tokenize = Callable[[str], Sequence[str]]

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_SUPPORT = re.compile(
    r"\b(?:(?:supported|backed|backed up|borne out|entailed) by|(?:grounded|stated|found) in"
    r"|(?:consistent|agrees?) with|(?:faithful|true|sticks?|keeps?) to|(?:follows?|comes?) from"
    r"|based (?:only )?on|match(?:es)?) (?:the |its )?(?:\w+ )?"
    r"(?:(?P<reference>reference)|context|doc(?:ument)?s?|sources?|articles?|passages?|logs?)"
    r"(?: answer| text)?\W*$",
    re.IGNORECASE,
)
# With these, support is denied, or is a condition or only one demand among several.
_NOT_SIMPLY_SUPPORT = re.compile(
    r"\b(?:no|not|nothing|none|never|cannot|without|if|when|whether|unless|and|but|or|tone|style"
    r"|format|language|avoids?|fails?)\b|n['\u2019]t\b",
    re.IGNORECASE,
)
_STARTS_WITH_VERB = re.compile(r"(?!This|Its)(?:\w+s|Never|Only|Can|Did)\b", re.IGNORECASE)


class Probe(NamedTuple):
    """One yes-or-no question. A reading is that of the probe with the least "yes"."""

    prompt: str
    account: str
    """What was asked, and of which text; it stands in for an analysis."""


def probes(question: Question, tokenize: Tokenize) -> list[Probe]:
    source = _source_of_support(question)
    claims = _claims(question.case.outputs[0].text) if source else []
    if not source or not claims:
        return [_plain(question, tokenize)]
    name, text = source
    index = SentenceIndex(text, tokenize)
    checks = []
    for claim in claims:
        premise = index.nearest(claim, PREMISE_TOKENS)
        checks.append(
            Probe(
                f"Premise: {premise}\nHypothesis: {claim}\n"
                "Does the premise entail the hypothesis? Answer yes or no.",
                f'The least supported sentence is "{claim}" It was checked against '
                f"{'the' if index.fits(PREMISE_TOKENS) else 'the nearest part of the'} {name}: "
                f'"{premise}"',
            )
        )
    return checks


def _source_of_support(question: Question) -> tuple[str, str] | None:
    """The name and text of the source, if the criterion opens by asking for its support."""
    demand = " ".join(re.split(r"(?<=[.!?])\s", question.criterion.strip(), maxsplit=1)[0].split())
    found = _SUPPORT.search(demand)
    if not found or _NOT_SIMPLY_SUPPORT.search(demand):
        return None
    case = question.case
    if found["reference"] and case.reference:
        return "reference", case.reference.text
    return ("context", case.context.text) if case.context else None


def _plain(question: Question, tokenize: Tokenize) -> Probe:
    case, output = question.case, question.case.outputs[0].text
    asked = _as_question(question.criterion)
    account = f'The embedded model gives no reasons. It was asked: "{asked}"'
    parts = {"Note": question.note, "Task": case.task.text}
    for name, passage in [("Context", case.context), ("Reference", case.reference)]:
        if passage:
            index = SentenceIndex(passage.text, tokenize)
            parts[name] = index.nearest(f"{case.task.text} {output}", BACKGROUND_TOKENS)
            if not index.fits(BACKGROUND_TOKENS):
                account += f" Of the {name.lower()}, it read only the part nearest to the output."
    lines = [f"{name}: {text}" for name, text in parts.items() if text.strip()]
    lines.append(f"Response{' so far' * question.unfinished}: {output}")
    if question.analysis:
        lines.append(f"Review: {question.analysis}")
    return Probe("\n".join([*lines, f"Question: {asked}", "Answer yes or no."]), account)


def _as_question(criterion: str) -> str:
    first, *guidance = re.split(r"(?<=[.!?]) ", " ".join(criterion.split()), maxsplit=1)
    if not first.endswith("?"):
        subject = "the response " if _STARTS_WITH_VERB.match(first) else ""
        first = f"Is it true that {subject}{first[0].lower()}{first[1:].rstrip('.!')}?"
    return " ".join([first, *guidance])


def _sentences(text: str) -> list[str]:
    return [
        " ".join(words[start : start + LONGEST_SENTENCE])
        for words in map(str.split, _SENTENCE_END.split(text))
        for start in range(0, len(words), LONGEST_SENTENCE)
    ]


def _claims(output: str) -> list[str]:
    """The output's sentences. A fragment such as "Yes." or "1." joins its neighbour."""
    claims: list[list[str]] = []
    for sentence in _sentences(output):
        if claims and len(claims[-1]) < SHORTEST_CLAIM:
            claims[-1] += sentence.split()
        else:
            claims.append(sentence.split())
    if len(claims) > 1 and len(claims[-1]) < SHORTEST_CLAIM:
        claims[-2:] = [claims[-2] + claims[-1]]
    return list(dict.fromkeys(map(" ".join, claims)))


class SentenceIndex:
    """Finds the part of a text, of any length, that bears on a claim."""

    def __init__(self, text: str, tokenize: Tokenize) -> None:
        self._tokenize = tokenize
        self._sentences = _sentences(text)
        self._sizes = [len(tokenize(sentence)) for sentence in self._sentences]
        self._words = [self._words_of(sentence) for sentence in self._sentences]
        self._holders: dict[str, list[int]] = defaultdict(list)
        for index, words in enumerate(self._words):
            for word in words:
                self._holders[word].append(index)

    def _words_of(self, text: str) -> list[str]:
        return list(dict.fromkeys(self._tokenize(text.lower())))

    def fits(self, room: int) -> bool:
        return sum(self._sizes) <= room

    def nearest(self, claim: str, room: int) -> str:
        """The sentences that cover the claim's rarest words, in their own order."""
        if self.fits(room):
            return " ".join(self._sentences)
        weights = {
            word: math.log(1 + len(self._sentences) / len(self._holders[word]))
            for word in self._words_of(claim)
            if word in self._holders
        }
        relevance = [0.0] * len(self._sentences)

        def credit(word: str, amount: float) -> None:
            for index in self._holders[word]:
                relevance[index] += amount

        for word, weight in weights.items():
            credit(word, weight)
        chosen = []
        candidates = list(range(len(self._sentences)))
        while candidates:
            best = max(candidates, key=relevance.__getitem__)
            chosen.append(best)
            room -= self._sizes[best]
            candidates = [each for each in candidates if each != best and self._sizes[each] <= room]
            for word in self._words[best]:
                if word in weights:
                    spent = weights[word] * (1 - ALREADY_MATCHED)
                    weights[word] -= spent
                    credit(word, -spent)
        return " ".join(self._sentences[index] for index in sorted(chosen))
