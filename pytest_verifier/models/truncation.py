"""Signs, in a server's token counts, that it ran out of context without saying so."""

from __future__ import annotations

from pytest_verifier.evidence.case import Case, Passage
from pytest_verifier.models.base import Question
from pytest_verifier.models.prompts import Prompt, write_prompt
from pytest_verifier.scoring.results import Usage

_SMALLEST_CONTEXT = 256
"""Context sizes are multiples of this."""
_LEAST_TOKENS_A_WORD = 0.75
"""A word takes at least a token; the rest is a margin."""


def is_far_too_few(usage: Usage, prompt: Prompt) -> bool:
    if usage.input_tokens < _SMALLEST_CONTEXT:
        return False
    # Some servers leave the cached tokens out of their count.
    seen, text = usage.input_tokens + usage.cached_tokens, prompt.text
    return seen < len(text) / 6 and seen < _LEAST_TOKENS_A_WORD * len(text.split())


def filled_the_context(usage: Usage, length_limit: int) -> bool:
    read, wrote = usage.input_tokens, usage.output_tokens
    at_a_context_size = (read + wrote + 1) % _SMALLEST_CONTEXT <= 2
    return read >= _SMALLEST_CONTEXT and at_a_context_size and wrote < min(read, length_limit)


def short_prompt() -> Prompt:
    case = Case(Passage("What is 2 + 2?"), (Passage("4"),))
    return write_prompt(Question(case, "The answer is correct."))


def is_a_true_count(short_tokens: int, short: Prompt, long_tokens: int) -> bool:
    """A true count covers the short prompt's words, and grows with the prompt."""
    return _LEAST_TOKENS_A_WORD * len(short.text.split()) <= short_tokens < long_tokens
