"""Make text safe to encode, and drop what no reader of it could use."""

from __future__ import annotations

import re

_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_DATA_URL = re.compile(r";base64,[A-Za-z0-9+/]{200,}=*")


def encodable(text: str) -> str:
    """Lone surrogates and NULs break encoders, servers and XML."""
    if "\0" in text:
        text = text.replace("\0", "\ufffd")
    if not text.isascii():
        try:
            text.encode("utf-16")
        except UnicodeEncodeError:
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def tidy(text: str) -> str:
    """For recorded text, which also carries terminal codes and data URLs."""
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    if len(text) > 200 and ";" in text and ";base64," in text:
        text = _DATA_URL.sub(";base64,[left out]", text)
    return encodable(text)
