"""How the providers differ, as data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Provider:
    api: Literal["chat", "ollama", "gemini", "vertex"] = "chat"
    example: str
    """A model's name, for messages."""
    not_found_remedy: str = "Check the model's name, and that it has not been retired."

    url: str | None = None
    url_variable: str | None = None
    """The provider's own variable for another address. Its own key goes there too."""
    url_suffix: str = ""
    """The path that such an address is usually written without."""
    hosts: tuple[str, ...] = ()
    """`openai:NAME` with a `base_url` in these domains is spoken to as this provider."""
    key_variables: tuple[str, ...] = ()
    header_variables: Mapping[str, str] = field(default_factory=dict)

    parameters: Mapping[str, Any] = field(default_factory=dict)
    scoring_parameters: Mapping[str, Any] = field(default_factory=dict)
    """Not sent to an analyst, which may think as it likes."""
    length_parameter: str = "max_tokens"
    reply_tokens: int = 4096
    thinking_tokens: int = 16_384
    """The length limit for an analyst or a sampled model, whose thinking counts against it."""
    top_logprobs: int = 20
    """0 where no model has any."""
    cache_breakpoints: bool = False
    self_hosted: bool = False
    """Its context may be small, and overflow may come as a cut rather than an error."""

    context_tokens: int = 100_000
    concurrency: int = 64
    samples_per_call: int = 1
    takes_images: bool = True
    caches_prefixes: bool = True
    price_list: str | None = None
    """The provider's id in genai-prices."""


_OPENAI = Provider(
    example="gpt-6-luna",
    url="https://api.openai.com/v1",
    url_variable="OPENAI_BASE_URL",
    hosts=("api.openai.com",),
    key_variables=("OPENAI_API_KEY",),
    header_variables={
        "OpenAI-Organization": "OPENAI_ORG_ID",
        "OpenAI-Project": "OPENAI_PROJECT_ID",
    },
    parameters={"store": False},
    scoring_parameters={"temperature": 1, "reasoning_effort": "none"},
    length_parameter="max_completion_tokens",
    cache_breakpoints=True,
    price_list="openai",
)

_GEMINI = Provider(
    api="gemini",
    example="gemini-3.5-flash",
    url="https://generativelanguage.googleapis.com",
    url_variable="GOOGLE_GEMINI_BASE_URL",
    key_variables=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    length_parameter="max_output_tokens",
    reply_tokens=16_384,
    concurrency=32,
    price_list="google",
)

COMPATIBLE = Provider(
    example="my-model",
    not_found_remedy="Check the model's name, and base_url, which usually ends in /v1.",
    scoring_parameters={"temperature": 1, "chat_template_kwargs": {"enable_thinking": False}},
    reply_tokens=2048,
    thinking_tokens=4096,
    self_hosted=True,
    samples_per_call=8,
    price_list="openai",
)
"""`openai:NAME` with a `base_url`: vLLM, SGLang, llama.cpp, a gateway."""

REMOTE = {
    "openai": _OPENAI,
    "azure": replace(
        _OPENAI,
        example="my-deployment",
        not_found_remedy="Give the deployment's name, not the model's, and check the address.",
        url=None,
        url_variable="AZURE_OPENAI_ENDPOINT",
        url_suffix="/openai/v1",
        hosts=("openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com"),
        key_variables=("AZURE_OPENAI_API_KEY",),
        header_variables={},
        top_logprobs=5,
        price_list="azure",
    ),
    "deepseek": Provider(
        example="deepseek-flash",
        url="https://api.deepseek.com",
        url_variable="DEEPSEEK_BASE_URL",
        hosts=("api.deepseek.com",),
        key_variables=("DEEPSEEK_API_KEY",),
        scoring_parameters={"temperature": 1, "thinking": {"type": "disabled"}},
        thinking_tokens=65_536,
        takes_images=False,
        price_list="deepseek",
    ),
    "anthropic": Provider(
        example="claude-sonnet-4-5",
        url="https://api.anthropic.com",
        url_variable="ANTHROPIC_BASE_URL",
        url_suffix="/v1",
        hosts=("api.anthropic.com",),
        key_variables=("ANTHROPIC_API_KEY",),
        top_logprobs=0,
        concurrency=16,
        caches_prefixes=False,
        price_list="anthropic",
    ),
    "openrouter": Provider(
        example="deepseek/deepseek-v4-flash",
        url="https://openrouter.ai/api/v1",
        url_variable="OPENROUTER_BASE_URL",
        hosts=("openrouter.ai",),
        key_variables=("OPENROUTER_API_KEY",),
        # Otherwise it may route to an upstream that drops the logprobs.
        scoring_parameters={"provider": {"require_parameters": True}},
        price_list="openrouter",
    ),
    "ollama": Provider(
        api="ollama",
        example="qwen3:8b",
        not_found_remedy="Fetch the model with `ollama pull`, and check the address.",
        url="http://localhost:11434",
        url_variable="OLLAMA_HOST",
        # These turn a silent cut of the prompt into an error. Its /v1 endpoint has no such switch.
        parameters={"stream": False, "truncate": False, "shift": False},
        scoring_parameters={"think": False},
        length_parameter="num_predict",
        reply_tokens=2048,
        thinking_tokens=4096,
        self_hosted=True,
        context_tokens=30_000,
        concurrency=2,
    ),
    "gemini": _GEMINI,
    "vertex": replace(
        _GEMINI,
        api="vertex",
        url="https://aiplatform.googleapis.com",
        url_variable="GOOGLE_VERTEX_BASE_URL",
        key_variables=("GOOGLE_API_KEY",),
    ),
}
