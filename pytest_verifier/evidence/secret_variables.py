"""The secrets that the environment holds."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from urllib.parse import quote, quote_plus, unquote

from pytest_verifier.evidence.secret_shapes import MASK, url_password

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:KEYS?|PASS|PAT|AUTH|DSN|COOKIE|CREDENTIALS?|PASSPHRASE)(?:_|\d*$)"
    r"|APIKEY|TOKEN(?!S|IZ)|SECRET|PASSWORD|PASSWD|_PWD$"
)
_ABOUT_A_SECRET = re.compile(
    r"_(?:FILE|PATH|DIR|SOCK|URL|URI|HOST|ENDPOINT|NAME|USER|USERNAME|TYPE|MODE|METHOD|PROVIDER"
    r"|BACKEND|DOMAIN|REGION|EMAIL|PREFIX|ALGORITHM|SCOPES?|ISSUER|AUDIENCE|VERSION)$"
    r"|(?:^|_)(?:SORT|CACHE|PRIMARY|PARTITION|ROUTING|PUBLIC|OBJECT|ISSUE|SONAR_PROJECT)_KEY$"
    r"|^(?:PAD|BOS|EOS)_TOKEN$|^GIT_CONFIG_KEY_"
)
_ORDINARY_WORDS = (
    "true|false|none|null|enabled|disabled|default|required|optional|undefined|localhost|test"
    "|testing|dummy|fake|example|placeholder|changeme|password|secret|postgres|not|no|needed"
    "|set|unused|api|key|token|development|production|database|admin|root|user|local"
    "|rabbitmq|minioadmin|lm|studio|authorization"
)
_ORDINARY = re.compile(
    rf"(?i:(?:(?:{_ORDINARY_WORDS})(?:[ _-]|$))+)|[\d.]{{,11}}"
    r"|(?:~|\.{,2})(?:/[a-z0-9_.-]+){2,}/?|(?:[~.]*/|[A-Z]:\\)[\w ./\\-]+\.[a-z]{2,4}"
)
SHORTEST_SECRET = 8


def secrets_in(environ: Mapping[str, str]) -> list[str]:
    """Each in all its spellings; longest first, since one may lie within another."""
    values = (value for name in environ for value in _secrets(name, environ[name].strip()))
    spellings = {spelling for value in values for spelling in _spellings(value)}
    return sorted(spellings, key=lambda secret: (-len(secret), secret))


def _secrets(name: str, value: str) -> list[str]:
    """The variable's value if its name is a secret's, and the password in a URL that it holds."""
    name = name.upper()
    named = _SECRET_NAME.search(name) and not _ABOUT_A_SECRET.search(name)
    found = [value] if named or ("WEBHOOK" in name and "://" in value) else []
    if password := url_password(value):
        found += [password, unquote(password)]
    return [
        secret
        for secret in found
        if len(secret) >= SHORTEST_SECRET and not _ORDINARY.fullmatch(secret) and secret not in MASK
    ]


def _spellings(value: str) -> set[str]:
    """The value as it is, and as JSON (once or twice), Python and URLs write it."""
    once = {json.dumps(value, ensure_ascii=ascii)[1:-1] for ascii in (True, False)}
    once |= {text.replace("/", "\\/") for text in once}
    twice = {json.dumps(text, ensure_ascii=False)[1:-1] for text in once}
    raw = value.encode(errors="replace")
    return {value, repr(value)[1:-1], quote(raw, safe=""), quote_plus(raw), *once, *twice}
