"""How a Question is put to a small yes-or-no model.

Such a model follows a criterion poorly, but was trained to tell whether a premise entails a
hypothesis. So a criterion that asks for support by a source becomes one such check for each
sentence of the output, and any other becomes one plain question.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from pytest_verifier.errors import NoVerdict
from pytest_verifier.models.base import Question

WORDING = 2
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

_STEP_TAG = '<step n="'
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_CRITERION_SENTENCE_END = re.compile(r"(?<=[.!?]) ")
_SOURCE = (
    r"(?:the |its )?(?:\w+ )?"
    r"(?:(?P<reference>reference)|context|doc(?:ument)?s?|sources?|articles?|passages?|logs?)\b"
)
# "Sticks to the context", "Is every claim supported by the documents?"
_DEMANDS_SUPPORT = re.compile(
    r"\b(?:(?:supported|backed|backed up|borne out|entailed) by|(?:grounded|stated|found) in"
    r"|(?:consistent|agrees?) with|(?:faithful|true|sticks?|keeps?) to|(?:follows?|comes?) from"
    rf"|based (?:only )?on|match(?:es)?) {_SOURCE}(?: answer| text)?\W*$",
    re.IGNORECASE,
)
# "Find each claim in the context. Score high if the context states every claim."
_INSTRUCTS_A_CHECK = re.compile(
    r"(?:Find|Compare|Check)\b[^.]{0,80}\b(?:claim|fact|number|answer)s?\b[^.]{0,80}"
    rf"\b(?:in|with|against) {_SOURCE}[^.]*\. Score high if (?P<condition>[^.]*)",
    re.IGNORECASE,
)
_AGREEMENT = re.compile(r"\b(?:states|agrees?|same|source|support(?:s|ed))\b", re.IGNORECASE)
_DENIAL = re.compile(
    r"\b(?:no|not|nothing|none|never|cannot|without|avoids?|fails?)\b|n['\u2019]t\b", re.IGNORECASE
)
# With these, support is a condition, or one demand among several, or not about facts.
_MORE_THAN_SUPPORT = re.compile(
    r"\b(?:if|when|whether|unless|and|but|or|tone|style|format|language)\b", re.IGNORECASE
)
_STARTS_WITH_VERB = re.compile(r"(?!This|Its)(?:\w+s|Never|Only|Can|Did)\b", re.IGNORECASE)


class Probe(NamedTuple):
    """One yes-or-no question. A reading is that of the probe with the least "yes"."""

    prompt: str
    account: str
    """What was asked, and of which text; it stands in for an analysis."""
    quoted: tuple[str, ...]
    """The user's texts in the prompt; the model must be able to read each."""
    denials: tuple[str, ...] = ("no",)
    """The first words of a reply that count against the output."""


def probes(question: Question, tokenize: Tokenize) -> list[Probe]:
    case, output = question.case, question.case.outputs[0].text
    source = source_of_support(question.criterion)
    # A bare "Yes." or "30 days" claims nothing without the task, which a plain question shows.
    if source is None or len(output.split()) < SHORTEST_CLAIM:
        return [_plain(question, tokenize)]
    if source == "reference" and case.reference:
        # A reference is often a bare value too.
        task = SentenceIndex(case.task.text, tokenize).nearest(output, PREMISE_TOKENS)
        lead = f"Question: {task} Reference answer: " if task else ""
        return list(_entailments(output, "reference", case.reference.text, lead, tokenize))
    if case.context:
        return list(_entailments(output, "context", case.context.text, "", tokenize))
    return [_plain(question, tokenize)]


def source_of_support(criterion: str) -> Literal["context", "reference"] | None:
    """The source whose support a criterion asks for. In doubt, None."""
    text = " ".join(criterion.split())
    first = _CRITERION_SENTENCE_END.split(text, maxsplit=1)[0]
    if found := _INSTRUCTS_A_CHECK.match(text):
        asks = _AGREEMENT.search(found["condition"]) and not _DENIAL.search(found["condition"])
    else:
        found = _DEMANDS_SUPPORT.search(first)
        asks = not (_DENIAL.search(first) or _MORE_THAN_SUPPORT.search(first))
    if not (found and asks):
        return None
    return "reference" if found["reference"] else "context"


def _entailments(
    output: str, name: str, source: str, lead: str, tokenize: Tokenize
) -> Iterator[Probe]:
    if _STEP_TAG in output:
        raise NoVerdict(
            f"The embedded model checks each sentence against the {name}, and would take a run's "
            "questions and tool calls for claims. Pass the final answer alone, or use a larger "
            "model."
        )
    index = SentenceIndex(source, tokenize)
    part = name if index.fits(PREMISE_TOKENS) else f"nearest part of the {name}"
    for claim in _claims(output):
        premise = index.nearest(claim, PREMISE_TOKENS)
        found = f'reads "{premise}"' if premise else "is empty."
        yield Probe(
            f"Premise: {lead}{premise}\nHypothesis: {claim}\n"
            "Does the premise entail the hypothesis? Answer yes or no.",
            # Reports shorten an analysis from its start, so the finding comes last.
            f'The {part} {found} The sentence that it supports least is "{claim}"',
            (premise, claim),
            # It learnt a third answer, "it is not possible to tell", and that is no support.
            denials=("no", "it"),
        )


def _plain(question: Question, tokenize: Tokenize) -> Probe:
    case, output = question.case, question.case.outputs[0].text
    asked = _as_question(question.criterion)
    account = "The embedded model gives no reasons; it judged the criterion as one question."
    parts = {"Note": question.note, "Task": case.task.text}
    for name, passage in [("Context", case.context), ("Reference", case.reference)]:
        if passage:
            index = SentenceIndex(passage.text, tokenize)
            parts[name] = index.nearest(f"{case.task.text} {output}", BACKGROUND_TOKENS)
            if not index.fits(BACKGROUND_TOKENS):
                account += f" Of the {name.lower()}, it read only the part nearest to the output."
    if not output.strip():
        account += " The output is empty."
    lines = [f"{name}: {text}" for name, text in parts.items() if text.strip()]
    lines.append(f"Response{' so far' * question.unfinished}: {output}")
    if question.analysis:
        lines.append(f"Review: {question.analysis}")
    prompt = "\n".join([*lines, f"Question: {asked}", "Answer yes or no."])
    return Probe(prompt, account, (*parts.values(), output, question.criterion))


def _as_question(criterion: str) -> str:
    first, *guidance = _CRITERION_SENTENCE_END.split(" ".join(criterion.split()), maxsplit=1)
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
