"""Make text safe to encode, and drop what no reader of it could use."""

from __future__ import annotations

import re

_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_BASE64 = r"[A-Za-z0-9+/]{200,}=*"
_ENCODED_FILES = {
    ";base64,": ";base64,[left out]",
    "iVBORw0KGgo": "[a PNG in base64, left out]",
    "/9j/": "[a JPEG in base64, left out]",
}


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
    """For recorded text, which also carries terminal codes and encoded files."""
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    if len(text) > 200:
        for start, stand_in in _ENCODED_FILES.items():
            if start in text:
                text = re.sub(start + _BASE64, stand_in, text)
    return encodable(text)
