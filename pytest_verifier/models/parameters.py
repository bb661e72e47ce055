"""What a request asks for, narrowed by what the server has refused so far."""

from __future__ import annotations

import re
from typing import Any

from pytest_verifier.models.base import ModelSpec
from pytest_verifier.models.failures import Rejection
from pytest_verifier.models.providers import Provider

Parameters = dict[str, Any]

_DISPENSABLE = (
    "temperature",
    "reasoning_effort",
    "thinking",
    "think",
    "chat_template_kwargs",
    "store",
    "prompt_cache_key",
    "prompt_cache_options",
)
"""A server that refuses one of these is asked without it."""
_ABOUT_LENGTH = re.compile(r"max_?(completion|output)?_?tokens", re.IGNORECASE)
_ABOUT_N = re.compile(r"\bn(_\w+)?\b|choice|candidate")
_NUMBER = re.compile(r"(?<![\w.-])(?!(?<=\d,)\d{3}\b)\d{1,7}(?![\w-]|\.\d)")
"""Not part of a name, a fraction or a number with thousands marked."""
_SHORTEST_REPLY = 256


class Negotiation:
    def __init__(self, spec: ModelSpec, provider: Provider) -> None:
        self._spec = spec
        self._provider = provider
        self.samples_per_call = provider.samples_per_call
        self._top_logprobs = provider.top_logprobs
        self._length_parameter = provider.length_parameter
        self._length_cap: int | None = None
        self._refused: set[str] = set()
        self._needs_no_reasoning = False

    def length_limit(self, scoring: bool) -> int:
        quick = scoring and not self._spec.sampled
        default = self._provider.reply_tokens if quick else self._provider.thinking_tokens
        wanted = self._spec.max_tokens or default
        return min(wanted, self._length_cap or wanted)

    def parameters(self, samples: int, scoring: bool) -> Parameters:
        parameters = {**self._provider.parameters}
        parameters[self._length_parameter] = self.length_limit(scoring)
        if self._provider.cache_breakpoints:
            # The wire format fills these in, or leaves them out of a short prompt.
            parameters |= {"prompt_cache_options": {"mode": "explicit"}, "prompt_cache_key": ""}
        if scoring:
            parameters |= self._provider.scoring_parameters
        if scoring and not self._spec.sampled:
            parameters |= {"logprobs": True, "top_logprobs": self._top_logprobs}
            if self._needs_no_reasoning:
                parameters["reasoning_effort"] = "none"
        if (count := min(samples, self.samples_per_call)) > 1:
            parameters["n"] = count
        return {name: value for name, value in parameters.items() if name not in self._refused}

    def learn(self, rejection: Rejection, sent: Parameters) -> None:
        """Remember the limit that a rejection states.

        Many requests meet the same limit at once. So each change is worked out from what that
        request sent, and making it twice is the same as making it once.
        """
        said = f"{rejection.parameter} {rejection.message}"
        refused = {name for name in _DISPENSABLE if name in sent and rejection.blames(name)}
        if rejection.blames("prompt_cache_breakpoint"):
            refused.add("prompt_cache_options")
        blames_n = "n" in sent and _ABOUT_N.search(said)
        if rejection.status == 500:  # How older builds of llama.cpp refuse `n`, and nothing else.
            self.samples_per_call = 1 if blames_n else self.samples_per_call
        elif refused:
            self._refused |= refused
        elif "top_logprobs" in sent and "logprob" in said.lower():
            if cap := _stated_cap(rejection, 2, sent["top_logprobs"]):
                self._top_logprobs = min(self._top_logprobs, cap)
            elif rejection.parameter == "logprobs":
                # OpenAI's models behind a gateway: they have logprobs only while not reasoning.
                self._needs_no_reasoning = True
        elif _ABOUT_LENGTH.search(said):
            length = sent.get(self._length_parameter) or sent[self._provider.length_parameter]
            if cap := _stated_cap(rejection, _SHORTEST_REPLY, length):
                self._length_cap = cap - cap % 2  # Gemini states the first value that it refuses.
            elif "max_tokens" in sent and "max_completion_tokens" in said:
                self._length_parameter = "max_completion_tokens"
        elif blames_n:
            self.samples_per_call = 1


def _stated_cap(rejection: Rejection, least: int, sent: int) -> int | None:
    numbers = map(int, _NUMBER.findall(rejection.message))
    return max((number for number in numbers if least <= number < sent), default=None)
