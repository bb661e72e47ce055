"""Our tags, and how untrusted text is kept from writing them."""

from __future__ import annotations

import re
import unicodedata

IMAGE_MARK = "<attached_image/>"
TASK_MARK = "<same_as_task/>"

_PROMPT_TAGS = "task context reference output outputa outputb note criterion analysis"
_SCORE_TAGS = "score scorea scoreb"
_RUN_TAGS = "step call callresult callerror cut attachedimage sameastask"
# Servers turn these into control tokens wherever they occur, which would end our turn.
_TEMPLATE_TAGS = "think startofturn endofturn"
_TAGS = frozenset(f"{_PROMPT_TAGS} {_SCORE_TAGS} {_RUN_TAGS} {_TEMPLATE_TAGS}".split())

_INVISIBLE = (
    r"\x00-\x08\x0e-\x1b\x7f\u00ad\u0300-\u036f\u061c\u180e\u200b-\u200f\u202a-\u202e"
    r"\u2060-\u206f\ufe00-\ufe0f\ufeff\ufffd\U000e0000-\U000e01ef"
)
# Cyrillic and Greek letters that are drawn like Latin ones.
_LOOK_ALIKES = str.maketrans(
    "\u0430\u0432\u0441\u0435\u0456\u043a\u043e\u0440\u0455\u0442\u0445\u0443"
    "\u03b1\u03b2\u03b5\u03b9\u03ba\u03bf\u03c1\u03c4\u03c5",
    "abceikopstxyabeikoptu",
)
_OPENERS = "<\uff1c\ufe64"
_CANDIDATE = re.compile(
    rf"[{_OPENERS}](?P<lead>[\s/\uff0f\\{_INVISIBLE}]*+)"
    rf"(?P<name>[\w{_INVISIBLE}]++(?:-[ABab]\b)?)(?![.:-]\w)"
)
_TAG_END = re.compile(r"""(?: [ABab])?\s*+/?\s*+[>\uff1e\ufe65]|\s++[\w:-]++\s*+=\s*+\\?["']""")
_LOOSE_TAG_END = re.compile(r"\s++[\w:-]++=|[\s:=]++(?!(?:and|or|if|else)\b)[^<>&|();\n]{1,40}+>")
_CONTROL_TOKEN = re.compile(r"<(?=[|\uff5c][\w\u2581-]{1,40}+[|\uff5c]?>|\w{2,40}+\|>)")


def escape(text: str) -> str:
    """Write `&lt;` for the `<` of anything that could pass for one of our tags."""
    if "<" not in text and (text.isascii() or not any(mark in text for mark in _OPENERS)):
        return text
    return _CANDIDATE.sub(_disarm, _CONTROL_TOKEN.sub("&lt;", text))


def _disarm(found: re.Match[str]) -> str:
    return "&lt;" + found[0][1:] if _is_ours(found) else found[0]


def _is_ours(found: re.Match[str]) -> bool:
    text, lead, written = found.string, found["lead"], found["name"]
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", written)))
    name = letters.casefold().translate(_LOOK_ALIKES)
    if name not in _TAGS:
        return False
    if "/" in lead or "\uff0f" in lead:
        return True
    start, end = found.span()
    is_type_argument = text[start - 1 : start].isalnum() and written.istitle()
    if is_type_argument and text.startswith(">", end) and not name.startswith("score"):
        return False
    # With a space after it, `<` is more often a comparison, so it takes more to make a tag.
    spaced = lead[:1].isspace()
    return bool(_TAG_END.match(text, end) or (not spaced and _LOOSE_TAG_END.match(text, end)))


def cut_mark(characters: int, images: int = 0) -> str:
    counts = {"characters": characters, "images": images}
    return "<cut" + "".join(f' {name}="{n}"' for name, n in counts.items() if n) + "/>"
