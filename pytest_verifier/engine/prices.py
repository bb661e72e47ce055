"""Dollars for tokens."""

from __future__ import annotations

from pytest_verifier.models.base import Model
from pytest_verifier.scoring.results import Usage

PROMPT_TOKENS = 700
"""About the size of a prompt without its evidence."""


def price(model: Model, usage: Usage) -> float | None:
    """None if the model has no known price."""
    if model.free:
        return 0.0
    if model.priced_as is None:
        return None
    import genai_prices

    provider, name = model.priced_as
    cached = min(usage.cached_tokens, usage.input_tokens)
    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        cache_read_tokens=cached,
        cache_write_tokens=min(usage.cache_write_tokens, usage.input_tokens - cached),
        output_tokens=usage.output_tokens,
    )
    try:
        return float(genai_prices.calc_price(tokens, name, provider_id=provider).total_price)
    except LookupError:
        return None


def highest_price(model: Model, evidence_tokens: int, samples: int) -> float | None:
    """The most that one request can cost, allowing for our estimate of its size being low."""
    prompt = int(1.25 * (evidence_tokens + PROMPT_TOKENS))
    reply = model.reply_tokens * samples
    return price(model, Usage(input_tokens=prompt, cache_write_tokens=prompt, output_tokens=reply))
