"""Where a model's requests go, and which key goes with them.

A `base_url` setting can come from anywhere, a pull request's config file included, so it is sent
VERIFIER_API_KEY and never a provider's own key.
"""

from __future__ import annotations

import re
from base64 import b64encode
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from pytest_verifier.errors import InputError, ModelUnavailable
from pytest_verifier.models.base import ModelSpec
from pytest_verifier.models.providers import COMPATIBLE, REMOTE, Provider

SERVER_KEY = "VERIFIER_API_KEY"
ANALYST_SERVER_KEY = "VERIFIER_ANALYST_API_KEY"
_VERTEX_SWITCHES = ("GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI")
_SECRET_SHAPES = re.compile(r"[\w-]{0,16}\*{4,}[\w-]*|ya29\.[\w.-]+")
"""A key with its middle starred out, and an access token that Google's SDK fetched by itself."""
_FRAGMENT = 8
"""This many characters of a secret, in a row, give part of it away."""


def public_url(url: str) -> str:
    """The address without what may hold credentials, even where it is malformed."""
    return re.sub(r"^(\w+://)?.*@", r"\1", url, flags=re.DOTALL).partition("?")[0]


class Endpoint:
    def __init__(self, spec: ModelSpec) -> None:
        self._spec = spec
        self.provider = _provider(spec)
        self._source = "base_url" if spec.base_url else self.provider.url_variable
        given = spec.base_url or self.variable(self.provider.url_variable)
        self.origin = str(self._source) if given else "default"
        """What gave the address."""
        self._parts = self._parse(given or self.provider.url)
        server_key = ANALYST_SERVER_KEY if spec.is_analyst else SERVER_KEY
        self.key_variables = (server_key,) if spec.base_url else self.provider.key_variables

    @property
    def url(self) -> str:
        return self._parts._replace(query="", fragment="").geturl()

    @property
    def location(self) -> str:
        """What tells this server from others."""
        return self._parts.netloc.rpartition("@")[2] + self._parts.path

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self._parts.query))

    def __str__(self) -> str:
        return public_url(self.url)

    def variable(self, name: str | None) -> str:
        return self._spec.environ.get(name or "", "").strip()

    @property
    def key_variable(self) -> str | None:
        """The variable that holds this endpoint's key, if one is set."""
        return next(filter(self.variable, self.key_variables), None)

    @property
    def signs_in(self) -> bool:
        """Google's application default credentials take the place of a key."""
        has_project = self.provider.api == "vertex" and self.variable("GOOGLE_CLOUD_PROJECT")
        return bool(has_project) and not self._spec.base_url

    def key(self) -> str | None:
        """None where the endpoint may do without."""
        name = self.key_variable
        if name is None:
            if self._spec.base_url or not self.key_variables:
                return None
            aside = f" {SERVER_KEY} goes only to a base_url." if self.variable(SERVER_KEY) else ""
            raise ModelUnavailable(
                f"{self._spec} needs a key: set {' or '.join(self.key_variables)}.{aside} Pull "
                "requests from forks get no secrets; mode = replay needs none."
            )
        if not re.fullmatch(r"[ -~]+", self.variable(name)):
            raise ModelUnavailable(
                f"{name} holds a line break or a character that no key has. Copy the key again."
            )
        return self.variable(name)

    def headers(self) -> dict[str, str]:
        names = {} if self._spec.base_url else self.provider.header_variables
        return {header: value for header, name in names.items() if (value := self.variable(name))}

    def scrub(self, text: str) -> str:
        """A server's words without our credentials, whole or in part."""
        user, password = unquote(self._parts.username or ""), unquote(self._parts.password or "")
        secrets = [self.variable(self.key_variable), password or user]
        secrets += [value for value in self.query.values() if len(value) >= 2 * _FRAGMENT]
        if user or password:
            secrets.append(b64encode(f"{user}:{password}".encode()).decode())
        for secret in filter(None, secrets):
            starts = range(max(1, len(secret) - _FRAGMENT + 1))
            fragments = "|".join(re.escape(secret[at : at + _FRAGMENT]) for at in starts)
            text = re.sub(rf"(?:{fragments})[\w*+/=-]*", "[key]", text.replace(secret, "[key]"))
        return _SECRET_SHAPES.sub("[key]", text)

    def _parse(self, url: str | None) -> SplitResult:
        if url is None:
            raise InputError(f"{self._spec} needs an address: set {self._source}, or base_url.")
        ollama = self.provider.api == "ollama"
        if ollama and "://" not in url:
            url = f"http://{url}" if ":" in url else f"http://{url}:11434"
        parts = _split(url)
        if parts is None:
            raise InputError(
                f"{self._source} must be a URL such as http://localhost:8000/v1, not "
                f"{public_url(url)!r}."
            )
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        path = path.removesuffix("/v1") if ollama else path
        if not path.endswith("/v1"):
            path += self.provider.url_suffix
        return parts._replace(path=path)


def _split(url: str) -> SplitResult | None:
    try:
        parts = urlsplit(url)
        parts.port  # noqa: B018 - raises if it is no number
    except ValueError:
        return None
    usable = parts.scheme in ("http", "https") and parts.hostname and not re.search(r"\s", url)
    return parts if usable else None


def _provider(spec: ModelSpec) -> Provider:
    if spec.provider == "gemini":
        switch = next(filter(None, map(spec.environ.get, _VERTEX_SWITCHES)), "")
        return REMOTE["vertex" if switch.strip().lower() in ("1", "true") else "gemini"]
    if spec.provider == "openai" and spec.base_url:
        parts = _split(spec.base_url)
        host = f".{parts.hostname}" if parts else ""
        for provider in REMOTE.values():
            if any(host.endswith(f".{domain}") for domain in provider.hosts):
                return provider
        return COMPATIBLE
    return REMOTE[spec.provider]
