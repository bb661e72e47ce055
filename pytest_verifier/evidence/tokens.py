"""A token count without a tokenizer."""

from __future__ import annotations

import math
import string

IMAGE_TOKENS = 1_200
"""Providers charge about 250 to 1,600 tokens for a screenshot."""

MOST_CHARACTERS_PER_TOKEN = 13
"""No text is estimated to be lighter, so a longer one need not be measured to be refused."""


def _kind(byte: int) -> str:
    character = chr(byte)
    if byte >= 0x80:
        return "-" if byte < 0xC0 else "2" if byte < 0xE0 else "3" if byte < 0xF0 else "4"
    if character in string.ascii_letters:
        return "a" if character.islower() else "A"
    return "0" if character.isdigit() else " " if character == " " else "."


_KINDS = "".join(map(_kind, range(256))).encode()

# Many tokenizers give each digit a token. The longer patterns catch hex, base64 and letters
# that are not words, which break up far more. 2, 3 and 4 are characters of that many bytes.
_ASCII_WEIGHTS = (
    (b"a", 0.25),
    (b"A", 0.45),
    (b" ", 0.08),
    (b"0", 1.0),
    (b".", 0.75),
    (b"0a", 0.9),
    (b"0A", 0.7),
    (b"aA", 1.2),
    (b" 0", 1.0),
    (b" a ", 1.0),
    (b"a" * 16, 4.0),
)
_WEIGHTS = (*_ASCII_WEIGHTS, (b"2", 0.8), (b"3", 1.5), (b"4", 2.5))


def estimate_tokens(text: str) -> int:
    """Meant to err on the high side: too low a count costs a refused request."""
    kinds = text.encode(errors="replace").translate(_KINDS)
    weights = _ASCII_WEIGHTS if text.isascii() else _WEIGHTS
    return math.ceil(sum([kinds.count(kind) * weight for kind, weight in weights]))
