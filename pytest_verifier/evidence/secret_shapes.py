"""Secrets that can be told by their shape, or by the name that they are given."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, partial

MASK = "[masked secret]"
"""The same for every kind, so that a text reads alike whether or not the variable is set here."""

_Check = Callable[[re.Match[str]], bool]

_MIXED = r"(?=[\w-]{0,60}[0-9A-Z])"
_KEY_SHAPES = {
    "sk-": _MIXED + r"[\w-]{20,}",
    "k_live_": r"[A-Za-z0-9]{16,}",
    "k_test_": r"[A-Za-z0-9]{16,}",
    "whsec_": r"[\w+/=]{24,}",
    "gh": r"[pousr]_[A-Za-z0-9]{20,}",
    "github_pat_": r"\w{22,}",
    "glpat-": r"[\w-]{20,}",
    "AKIA": r"[0-9A-Z]{16}\b",
    "ASIA": r"[0-9A-Z]{16}\b",
    "AIza": r"[\w-]{30,}",
    "ya29.": r"[\w-]{20,}",
    "GOCSPX-": r"[\w-]{20,}",
    "xox": r"[abeprs]-[\w-]{10,}",
    "xapp-": r"\d-[\w-]{20,}",
    "hf_": r"(?!(?:[A-Z][a-z]{2,}+){3,}+\b)[A-Za-z0-9]{30,}",
    "gsk_": r"[A-Za-z0-9]{30,}",
    "xai-": r"[A-Za-z0-9]{30,}",
    "pplx-": r"[A-Za-z0-9]{30,}",
    "nvapi-": r"[\w-]{40,}",
    "tvly-": r"[\w-]{30,}",
    "lsv2_": r"[ps][tk]_\w{30,}",
    "r8_": r"[A-Za-z0-9]{30,}",
    "dop_v1_": r"[A-Za-z0-9]{30,}",
    "dckr_pat_": r"[\w-]{20,}",
    "shpat_": r"[A-Za-z0-9]{30,}",
    "npm_": r"[A-Za-z0-9]{30,}",
    "pypi-": r"AgE[\w-]{30,}",
    "SG.": r"[\w-]{20,24}\.[\w-]{30,}",
    "eyJ": r"[\w-]{8,300}+\.eyJ[\w-]{8,}+(?:\.[\w-]*+)?",
}


def _key(start: str, rest: str) -> str:
    start = "[sr]" * start.startswith("k_") + re.escape(start)
    # A key begins a word, or follows an escape: \n, a colour code, %20.
    after = "|".join(f"(?<={escape}{start})" for escape in (r"\\[nrt]", r"[\d\[]m", r"%\w\w"))
    return f"{start}(?:(?<![A-Za-z0-9]{start})|{after}){rest}"


# Between the lines of a key there may be escapes, quotes, line numbers or diff signs.
_KEY_GAP = r"(?:\\++[nrt]|[^A-Za-z]){0,60}+"
_KEY_LINE = r"(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,100}+)"
_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_PRIVATE_KEY = (
    rf"-----BEGIN {_KEY_LABEL}(?:(?:{_KEY_GAP}{_KEY_LINE})++(?:[\s\S]{{0,120}}?"
    rf"-----END {_KEY_LABEL})?|[\w\s+/=\\]{{4,200}}+-----END {_KEY_LABEL})"
)
# Neither a variable, a port with an address somewhere after it, nor an image's tag and digest.
_URL_PASSWORD = (
    r"""(:\\?/\\?/(?P<user>[^\s/:"'<>\[]{0,200}+):)"""
    r"""(?![$#][{(]|\$[A-Z]|\$[a-z_]++@|%[s(]|[{*]|\d{2,5}[?,;)\]\\])"""
    r"""(?P<value>[^\s/"'<>]{1,500})(?=@(?!sha256:)[\w\[])"""
)
_HAS_DIGIT = r"(?=[\w+/.~-]{0,60}\d)(?=[\w+/.~-]{0,60}[A-Za-z])"
_IN_A_QUERY = (
    r"([?&;](?i:(?:api|access|auth|account)?[_-]?(?:key|token)|(?:client_)?secret|password|sig"
    r"|(?:x-amz-|x-goog-)?signature|x-amz-security-token)=)"
    rf"{_HAS_DIGIT}(?P<value>[\w%+/.~-]{{12,}}=*)"
)
_SIGN = r"""\\*+["']?(?:: ?str)? {0,4}+(?::=|=>|[=:]) {0,4}+(?P<quote>\\*+["'])?"""
_QUOTED = r"""(?=[^\s"']{0,60}\d)\w[\w+/.~=!@#$%^&*-]{11,}+(?=\\*+["'])"""
_BARE = rf"{_HAS_DIGIT}(?=[\w+/.~-]{{12}})[\w+/~-]++(?:\.[\w+/~-]++)*+=*+(?![(\[])"
_ASSIGNED = rf"{_SIGN})(?P<value>(?(quote){_QUOTED}|(?!))|{_BARE})"
_NAME_ENDINGS = ("key", "Key", "KEY", "oken", "OKEN", "ecret", "ECRET", "assword", "ASSWORD")
_SECRET_NAME = re.compile(
    r"(?i:(?:api|access|secret|private|account|openai)[_-]?key|secret|password"
    r"|(?:access|auth|refresh|session|api|bot|github)[_-]?token)\Z|_TOKEN\Z"
)

_HUMPS = r"[a-z]*+(?:[A-Z][a-z]{2,}+)*+"
_WORD = re.compile(rf"{_HUMPS}\d{{0,4}}+{_HUMPS}|[A-Z]*+\d{{0,4}}+[A-Z]*+")
_UNSPEAKABLE = re.compile(r"(?i)[b-df-hj-np-tv-xz]{6}|\A[\da-f-]+\Z")
_STAND_IN = re.compile(r"(?i)your|example|placeholder|dummy|wrong|invalid|changeme")
_JOINED_WORDS = re.compile(r"[_.]|\A[a-z\d]+[A-Z]")


def _is_words(value: str) -> bool:
    """As in `hashed_password_v2`, and unlike what a generator makes."""
    pieces = re.split(r"[-_./]", value)
    return len(value) <= 80 and not _UNSPEAKABLE.search(value) and all(map(_WORD.fullmatch, pieces))


def _is_stand_in(value: str) -> bool:
    return bool(_STAND_IN.search(value)) and _is_words(value)


def _is_real_key(found: re.Match[str]) -> bool:
    return not ("your" in found[0].lower() and _is_words(found[0]))


def _is_real_password(found: re.Match[str]) -> bool:
    password = found["value"]
    generic = (found["user"].lower(), "password", "passwd", "pass", "pwd")
    return password.lower() not in generic and not _is_stand_in(password)


def _is_generated(found: re.Match[str]) -> bool:
    return not _is_words(found["value"])


def _is_no_stand_in(found: re.Match[str]) -> bool:
    return not _is_stand_in(found["value"])


def _is_real_parameter(found: re.Match[str]) -> bool:
    if found[1][1:].lower() == "key=":  # As often a cache's or a table's.
        return _is_generated(found)
    return _is_no_stand_in(found)


def _is_assigned_secret(found: re.Match[str]) -> bool:
    name_end = found.end("ending")
    name, value = found.string[max(0, name_end - 20) : name_end], found["value"]
    if not _SECRET_NAME.search(name) or _is_stand_in(value):
        return False
    if not _is_words(value):
        return True
    # In code, joined words with no quotes are a variable. In a .env file they are the secret.
    is_literal = found["quote"] or (found[1].endswith("=") and found[1].isupper())
    return "/" not in value and bool(is_literal or not _JOINED_WORDS.search(value))


def _rule(hint: str, pattern: str, confirms: _Check = bool) -> tuple[str, str, _Check]:
    """A rule is tried only on text that holds its hint, and keeps its first group, if any."""
    return hint, pattern, confirms


_RULES = (
    _rule("PRIVATE KEY", _PRIVATE_KEY),
    *(_rule(start, _key(start, rest), _is_real_key) for start, rest in _KEY_SHAPES.items()),
    _rule("@", _URL_PASSWORD, _is_real_password),
    _rule("@", r"(://)(?=[\w-]{0,60}\d)[\w-]{20,}+(?=@\w)"),
    _rule("hooks", r"(hooks(?:\.slack\.com/services|/\d{17,20})/)[\w/-]{20,}"),
    _rule("=", _IN_A_QUERY, _is_real_parameter),
    _rule("earer ", rf"(earer ){_HAS_DIGIT}(?P<value>[\w+/.~-]{{16,}}=*)", _is_no_stand_in),
    _rule(
        "uthorization",
        r"""(uthorization\\?["']?: \\?["']?(?i:Basic|Token) )(?P<value>[\w+/-]{8,}=*)""",
        _is_generated,
    ),
    *(_rule(end, f"((?P<ending>{end}){_ASSIGNED}", _is_assigned_secret) for end in _NAME_ENDINGS),
)


def mask_shapes(text: str) -> str:
    for hint, pattern, confirms in _RULES:
        if hint in text:
            text = _compiled(pattern).sub(partial(_mask, confirms), text)
    return text


def url_password(url: str) -> str | None:
    found = _compiled(_URL_PASSWORD).search(url) if "@" in url else None
    return found["value"] if found and _is_real_password(found) else None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def _mask(confirms: _Check, found: re.Match[str]) -> str:
    if not confirms(found):
        return found[0]
    return found[1] + MASK if found.lastindex else MASK
