"""Chat Completions: OpenAI, and every server that speaks its protocol."""

from __future__ import annotations

import hashlib
from base64 import b64encode
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pytest_verifier.errors import ModelUnavailable
from pytest_verifier.evidence.transcript import Image
from pytest_verifier.models.parameters import Parameters
from pytest_verifier.models.prompts import Part, Prompt
from pytest_verifier.models.remote import RemoteModel, Reply, Response, count
from pytest_verifier.models.replies import Completion, Token
from pytest_verifier.scoring.results import Usage

if TYPE_CHECKING:
    from pytest_verifier.models.transport import Transport

SHORTEST_CACHED = 4096
"""In characters; OpenAI caches no prefix under 1,024 tokens."""
_FAILED = ("error", "abort", "insufficient_system_resource")
"""Finish reasons of a generation that the server gave up."""


class ChatModel(RemoteModel):
    _transport: Transport | None = None

    @property
    def transport(self) -> Transport:
        if self._transport is None:
            self.endpoint.key()  # Fail before the slow import.
            from pytest_verifier.models.transport import Transport

            self._transport = Transport(self.endpoint)
        return self._transport

    async def aclose(self) -> None:
        transport, self._transport = self._transport, None
        if transport is not None:
            await transport.close()

    async def send(self, prompt: Prompt, parameters: Parameters) -> Response:
        body = {"model": self.spec.name, **parameters}
        breakpoints = _breakpoints(prompt) if "prompt_cache_options" in body else []
        if not breakpoints:
            body.pop("prompt_cache_options", None)
            body.pop("prompt_cache_key", None)
        elif "prompt_cache_key" in body:
            # Requests are routed by this key, so it must be the same for all that share a prefix.
            prefix = Prompt(prompt.system, prompt.parts[: breakpoints[0] + 1]).text
            body["prompt_cache_key"] = hashlib.sha256(prefix.encode()).hexdigest()[:32]
        content: Any = prompt.text
        if breakpoints or prompt.images:
            content = [_part(part, at in breakpoints) for at, part in enumerate(prompt.parts)]
        body["messages"] = [
            {"role": "system", "content": prompt.system},
            {"role": "user", "content": content},
        ]
        return await self.transport.exchange("/chat/completions", body)

    def parse(self, body: Any) -> Reply | None:
        if body.get("system_fingerprint") == "fp_ollama":
            raise ModelUnavailable(
                f"{self.endpoint} is Ollama's /v1 endpoint, which cuts long prompts without "
                f"saying so. Set model = ollama:{self.spec.name}, and keep the base_url."
            )
        choices = [
            choice
            for choice in body.get("choices") or ()
            if not choice.get("error") and choice.get("finish_reason") not in _FAILED
        ]
        if not choices or body.get("error"):
            return None
        return Reply([_completion(choice) for choice in choices], _usage(body.get("usage")))


def _breakpoints(prompt: Prompt) -> list[int]:
    """The parts that end a prefix worth caching."""
    found, length = [], len(prompt.system)
    for at, part in enumerate(prompt.parts):
        length += len(part.content) if isinstance(part.content, str) else SHORTEST_CACHED
        if part.shared and length >= SHORTEST_CACHED:
            found.append(at)
    return found


def _part(part: Part, breakpoint: bool) -> dict[str, Any]:
    if isinstance(part.content, Image):
        url = f"data:{part.content.media_type};base64,{b64encode(part.content.data).decode()}"
        return {"type": "image_url", "image_url": {"url": url}}
    marker = {"prompt_cache_breakpoint": {"mode": "explicit"}} if breakpoint else {}
    return {"type": "text", "text": part.content, **marker}


def _completion(choice: Any) -> Completion:
    message, finish = choice["message"], choice.get("finish_reason")
    # vLLM's reasoning parser files a reply that has no thinking under `reasoning`.
    text = message.get("content") or message.get("reasoning") or ""
    if isinstance(text, list):
        text = "".join(part["text"] for part in text if part.get("type") == "text")
    refusal = message.get("refusal") or (
        finish if finish in ("content_filter", "refusal") else None
    )
    tokens = _tokens(choice.get("logprobs") or {})
    cut = finish in ("length", "model_length")
    return Completion(str(text), tokens, cut, refusal and str(refusal))


def _tokens(logprobs: Any) -> Sequence[Token]:
    if content := logprobs.get("content"):
        return list(content)
    # Together and others answer in the columns of the older Completions API.
    columns = (logprobs.get(name) or () for name in ("tokens", "token_logprobs", "top_logprobs"))
    return [
        {
            "token": token,
            "logprob": logprob,
            "top_logprobs": [{"token": t, "logprob": p} for t, p in (top or {}).items()],
        }
        for token, logprob, top in zip(*columns, strict=False)
    ]


def _usage(usage: Any) -> Usage:
    if not isinstance(usage, dict):
        return Usage()
    details = usage.get("prompt_tokens_details") or {}
    return Usage(
        input_tokens=count(usage.get("prompt_tokens")),
        cached_tokens=count(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")),
        cache_write_tokens=count(details.get("cache_write_tokens")),
        output_tokens=count(usage.get("completion_tokens")),
    )
