"""The built-in providers, by name."""

from __future__ import annotations

from pytest_verifier.errors import InputError, suggestion
from pytest_verifier.models.base import Model, ModelSpec
from pytest_verifier.models.chat import ChatModel
from pytest_verifier.models.endpoint import Endpoint
from pytest_verifier.models.gemini import GeminiModel
from pytest_verifier.models.ollama import OllamaModel
from pytest_verifier.models.providers import REMOTE
from pytest_verifier.models.remote import RemoteModel

PROVIDERS = (*REMOTE, "local")

_BY_API: dict[str, type[RemoteModel]] = {
    "chat": ChatModel,
    "ollama": OllamaModel,
    "gemini": GeminiModel,
    "vertex": GeminiModel,
}


def create_model(spec: ModelSpec) -> Model:
    """Imports no SDK, reads no key and opens no connection."""
    if spec.provider == "local":
        from pytest_verifier.models.local.model import LocalModel

        return LocalModel(spec)
    if spec.provider not in REMOTE:
        raise InputError(
            f"The model {str(spec)!r} names no known provider; write it as provider:name. "
            f"{suggestion(spec.provider, PROVIDERS)}"
        )
    if not spec.name:
        raise InputError(
            f"The model {spec.provider!r} lacks a name; write it as in "
            f"{spec.provider}:{REMOTE[spec.provider].example}."
        )
    endpoint = Endpoint(spec)
    return _BY_API[endpoint.provider.api](spec, endpoint)
