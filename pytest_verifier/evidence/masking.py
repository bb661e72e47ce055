"""Keep secrets and machine-specific paths out of everything that is sent, stored or shown."""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from types import MappingProxyType
from urllib.parse import quote, quote_plus, unquote

from pytest_verifier.evidence.transcript import Transcript

MASK = "[masked secret]"
"""The same for every kind, so that a text reads alike whether or not the variable is set here."""

_MIXED = r"(?=[\w-]{0,60}[0-9A-Z])"
_KEY_SHAPES = {
    "sk-": _MIXED + r"[\w-]{20,}",
    "k_live_": r"\w{16,}",
    "k_test_": r"\w{16,}",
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
    "hf_": r"[A-Za-z0-9]{30,}",
    "gsk_": r"[A-Za-z0-9]{30,}",
    "xai-": r"[A-Za-z0-9]{30,}",
    "pplx-": r"[A-Za-z0-9]{30,}",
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
# Neither a placeholder nor a port with an address somewhere after it.
_URL_PASSWORD = (
    r"""(:\\?/\\?/[^\s/:@"'<>\[]{0,200}+:)(?!\$[{(A-Z]|%[s(]|[{*]|\d{2,5}[?,;)\]\\])"""
    r"""[^\s/"'<>]{1,500}(?=@[\w\[])"""
)
_HAS_DIGIT = r"(?=[\w+/.~-]{0,60}\d)(?=[\w+/.~-]{0,60}[A-Za-z])"
_ASSIGNED = rf"""\\*+["']?[ ]?[=:][ ]?\\*+["']?){_HAS_DIGIT}[\w+/~-]{{12,}}+=*+(?![(\[]|\.\w)"""

# Each rule is tried only on text that holds its hint, and keeps its first group, if it has one.
_RULES: tuple[tuple[str, str], ...] = (
    ("PRIVATE KEY", _PRIVATE_KEY),
    *((start, _key(start, rest)) for start, rest in _KEY_SHAPES.items()),
    ("@", _URL_PASSWORD),
    ("@", r"(://)(?=[\w-]{0,60}\d)[\w-]{20,}+(?=@\w)"),
    ("hooks.slack", r"(hooks\.slack\.com/services/)[\w/]{20,}"),
    (
        "=",
        r"([?&;](?i:(?:api|access|auth|account)?[_-]?(?:key|token)|(?:client_)?secret|password|sig"
        rf"|(?:x-amz-|x-goog-)?signature|x-amz-security-token)=){_HAS_DIGIT}[\w%+/.~-]{{12,}}=*",
    ),
    ("earer ", rf"([Bb]earer ){_HAS_DIGIT}[\w+/.~-]{{16,}}=*"),
    ("Basic ", r"""([Aa]uthorization\\?["']?: \\?["']?Basic )[A-Za-z0-9+/]{8,}=*"""),
    ("_KEY", rf"(_KEY(?:(?<=API_KEY)|(?<=ACCESS_KEY)|(?<=SECRET_KEY)){_ASSIGNED}"),
    ("key", rf"(key(?:(?<=api[_-]key)|(?<=access_key)|(?<=secret_key)){_ASSIGNED}"),
    ("_token", rf"(_token(?:(?<=access_token)|(?<=auth_token)|(?<=refresh_token)){_ASSIGNED}"),
    *(
        (name, f"({name}{_ASSIGNED}")
        for name in ("apiKey", "_TOKEN", "SECRET", "_secret", "PASSWORD", "password")
    ),
)

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:KEYS?|PASS|PAT|AUTH|DSN|COOKIE|CREDENTIALS?|PASSPHRASE)(?:_|\d*$)"
    r"|APIKEY|TOKEN(?!S|IZ)|SECRET|PASSWORD|PASSWD|_PWD$"
)
_ABOUT_A_SECRET = re.compile(
    r"_(?:FILE|PATH|DIR|SOCK|URL|URI|HOST|ENDPOINT|NAME|USER|USERNAME|TYPE|MODE|METHOD|PROVIDER)$"
    r"|^GIT_CONFIG_KEY_"
)
_ORDINARY_WORDS = (
    "true|false|none|null|enabled|disabled|default|required|optional|undefined|localhost|test"
    "|testing|dummy|fake|example|placeholder|changeme|password|secret|postgres|not|no|needed"
    "|set|unused|api|key|token|development|production"
)
_ORDINARY = re.compile(
    rf"(?i:(?:(?:{_ORDINARY_WORDS})(?:[ _-]|$))+)|[\d.]{{,11}}"
    r"|(?:~|\.{,2})(?:/[a-z0-9_.-]+){2,}/?|(?:[~.]*/|[A-Z]:\\)[\w ./\\-]+\.[a-z]{2,4}"
)
_SHORTEST_SECRET = 8


class Masker:
    def __init__(
        self, environ: Mapping[str, str], aliases: Mapping[str, str] = MappingProxyType({})
    ) -> None:
        values = (value for name in environ for value in _secrets(name, environ[name].strip()))
        spellings = {spelling for value in values for spelling in _spellings(value)}
        self._secrets = sorted(spellings, key=lambda secret: (-len(secret), secret))
        self._aliases = _ordered(aliases)

    def with_aliases(self, more: Mapping[str, str]) -> Masker:
        masker = copy.copy(self)
        masker._aliases = _ordered({**self._aliases, **more})
        return masker

    def text(self, text: str) -> str:
        if len(text) >= _SHORTEST_SECRET:
            for secret in self._secrets:
                text = text.replace(secret, MASK)
            for hint, rule in _RULES:
                if hint in text:
                    text = _compiled(rule).sub(_mask, text)
        for path, alias in self._aliases.items():
            if path in text:
                text = _replace_path(text, path, alias)
        return text

    def transcript(self, transcript: Transcript) -> Transcript:
        return transcript.map_text(self.text)


@cache
def _compiled(rule: str) -> re.Pattern[str]:
    return re.compile(rule, re.ASCII)


def _mask(found: re.Match[str]) -> str:
    return found[1] + MASK if found.lastindex else MASK


def _secrets(name: str, value: str) -> list[str]:
    """The variable's value if its name is a secret's, and the password in a URL that it holds."""
    name = name.upper()
    named = "WEBHOOK" in name or (_SECRET_NAME.search(name) and not _ABOUT_A_SECRET.search(name))
    found = [value] if named else []
    if "@" in value and (url := _compiled(_URL_PASSWORD).search(value)):
        password = value[url.end(1) : url.end()]
        found += [password, unquote(password)]
    return [
        secret
        for secret in found
        if len(secret) >= _SHORTEST_SECRET
        and not _ORDINARY.fullmatch(secret)
        and secret not in MASK
    ]


def _spellings(value: str) -> set[str]:
    """The value as it is, and as JSON (once or twice), Python and URLs write it."""
    once = {json.dumps(value, ensure_ascii=ascii)[1:-1] for ascii in (True, False)}
    once |= {text.replace("/", "\\/") for text in once}
    twice = {json.dumps(text, ensure_ascii=False)[1:-1] for text in once}
    raw = value.encode(errors="replace")
    return {value, repr(value)[1:-1], quote(raw, safe=""), quote_plus(raw), *once, *twice}


def _ordered(aliases: Mapping[str, str]) -> dict[str, str]:
    """Longest first, since one path may lie within another. A root alone would match anything."""
    spelled = {
        spelling: alias
        for path, alias in aliases.items()
        if len(path.strip("/\\")) > 2
        for spelling in (path, path.replace("\\", "\\\\"), path.replace("\\", "/"))
    }
    return dict(sorted(spelled.items(), key=lambda item: -len(item[0])))


_ENDS_IN_A_NAME = re.compile(r"(?<!\\[nrt])(?<=[\w.>])\Z")
_CONTINUES_A_NAME = re.compile(r"[\w-]|\.\w")


def _replace_path(text: str, path: str, alias: str) -> str:
    """Replace whole paths only: `/app` is not in `/apple` or `example.com/app`."""
    pieces = text.split(path)
    joined = [pieces[0]]
    for before, after in pairwise(pieces):
        inside = _ENDS_IN_A_NAME.search(before[-2:]) or _CONTINUES_A_NAME.match(after)
        joined += (path if inside else alias, after)
    return "".join(joined)
