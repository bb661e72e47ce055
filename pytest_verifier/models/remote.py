"""What all models behind an HTTP API share. A subclass supplies one API's wire format."""

from __future__ import annotations

import asyncio
import json
import re
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

from pytest_verifier.errors import ModelUnavailable, TransientFailure
from pytest_verifier.models import failures
from pytest_verifier.models.base import Analysis, Answer, Model, ModelSpec, Question
from pytest_verifier.models.endpoint import Endpoint
from pytest_verifier.models.failures import Rejection
from pytest_verifier.models.prompts import Prompt, wording_digest, write_prompt
from pytest_verifier.models.replies import Completion, LogprobsMissing, read_analysis, read_sample
from pytest_verifier.scoring.results import Usage
from pytest_verifier.scoring.scale import Unreadable

Read = TypeVar("Read")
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
_LENGTH_NAMES = ("max_tokens", "max_completion_tokens")
_TOKEN_BYTES = re.compile(r'"bytes":\s*+\[[\d\s,]*+\]')
"""Each alternative spelled again, as a list. Building those lists would double the parse time."""
_SMALLEST_CONTEXT = 256
"""Context sizes are multiples of this."""


class Response(NamedTuple):
    status: int
    body: str
    headers: Mapping[str, str]


@dataclass(frozen=True)
class Reply:
    completions: Sequence[Completion]
    usage: Usage


class Unreachable(Exception):
    """No response came. Its argument is the transport's own error."""


class RemoteModel(Model):
    def __init__(self, spec: ModelSpec, endpoint: Endpoint) -> None:
        self.spec = spec
        self.endpoint = endpoint
        self.provider = provider = endpoint.provider
        self.name = str(spec)
        self.context_tokens = provider.context_tokens
        self.reply_tokens = self._length_limit(scoring=True)
        self.concurrency = provider.concurrency
        self.samples_per_call = provider.samples_per_call
        self.takes_images = provider.takes_images
        self.caches_prefixes = provider.caches_prefixes
        self.priced_as = (provider.price_list, spec.name) if provider.price_list else None
        self.top_logprobs = provider.top_logprobs
        self.alternatives_seen = 0
        """The most that any token came with, even in a reply that held no score."""
        self._length_parameter = provider.length_parameter
        self._refused: set[str] = set()
        self._needs_no_reasoning = False

    @abstractmethod
    async def send(self, prompt: Prompt, parameters: Parameters) -> Response:
        """One request. `parameters` has Chat Completions' names. Raises Unreachable."""

    @abstractmethod
    def parse(self, body: Any) -> Reply | None:
        """None where the body holds an error in place of a reply."""

    def identity(self) -> str:
        provider, spec = self.provider, self.spec
        return json.dumps(
            [
                self.name,
                self.endpoint.location,
                wording_digest(),
                provider.parameters,
                provider.scoring_parameters,
                "sampled" if spec.sampled else provider.top_logprobs,
                spec.max_tokens or [provider.reply_tokens, provider.thinking_tokens],
            ],
            sort_keys=True,
        )

    async def ask(self, question: Question, samples: int) -> Answer:
        sampled = self.spec.sampled
        if not sampled and not self.top_logprobs:
            raise failures.no_logprobs(self.spec, "has no logprobs")
        reply = await self.generate(write_prompt(question), samples, scoring=True)
        seen = (len(token.get("top_logprobs") or ()) for token in reply.completions[0].tokens)
        self.alternatives_seen = max([self.alternatives_seen, *seen])
        try:
            read = [
                self._read(lambda each: read_sample(each, question, sampled=sampled), completion)
                for completion in reply.completions[:samples]
            ]
        except LogprobsMissing:
            raise failures.no_logprobs(self.spec, "was asked for logprobs and gave none") from None
        return Answer(read, reply.usage)

    async def analyse(self, question: Question) -> Analysis:
        self.reply_tokens = self._length_limit(scoring=False)
        reply = await self.generate(write_prompt(question, scoring=False), 1, scoring=False)
        return Analysis(self._read(read_analysis, reply.completions[0]), reply.usage)

    def _read(
        self, read: Callable[[Completion], Read], completion: Completion
    ) -> Read | Unreadable:
        if completion.refusal is not None:
            refusal = " ".join(self.endpoint.scrub(completion.refusal[:4000]).split())
            completion = replace(completion, refusal=refusal[:300])
        try:
            return read(completion)
        except Unreadable as unreadable:
            # A traceback would keep the whole reply alive.
            return unreadable.with_traceback(None)

    async def generate(self, prompt: Prompt, samples: int, *, scoring: bool) -> Reply:
        # Each turn sends less than the one before, so this ends.
        while True:
            sent = self._parameters(samples, scoring)
            outcome = await self._exchange(prompt, sent)
            if isinstance(outcome, Reply):
                break
            self._adapt(outcome, sent)
            if not outcome.is_invalid_request or self._parameters(samples, scoring) == sent:
                raise failures.explain(outcome, self.spec, self.endpoint)
        if len(outcome.completions) < sent.get("n", 1):
            self.samples_per_call = 1
        if self.provider.self_hosted:
            self._check_nothing_was_cut(prompt, outcome, self._length_limit(scoring))
        return outcome

    def _length_limit(self, scoring: bool) -> int:
        quick = scoring and not self.spec.sampled
        default = self.provider.reply_tokens if quick else self.provider.thinking_tokens
        return self.spec.max_tokens or default

    def _parameters(self, samples: int, scoring: bool) -> Parameters:
        parameters = {**self.provider.parameters}
        parameters[self._length_parameter] = self._length_limit(scoring)
        if self.provider.cache_breakpoints:
            # The wire format fills these in, or leaves them out of a short prompt.
            parameters |= {"prompt_cache_options": {"mode": "explicit"}, "prompt_cache_key": ""}
        if scoring:
            parameters |= self.provider.scoring_parameters
        if scoring and not self.spec.sampled:
            parameters |= {"logprobs": True, "top_logprobs": self.top_logprobs}
            if self._needs_no_reasoning:
                parameters["reasoning_effort"] = "none"
        if (count := min(samples, self.samples_per_call)) > 1:
            parameters["n"] = count
        return {name: value for name, value in parameters.items() if name not in self._refused}

    def _adapt(self, rejection: Rejection, sent: Parameters) -> None:
        """Remember the limit that a rejection states.

        Many requests meet the same limit at once. So each change is worked out from what that
        request sent, and making it twice is the same as making it once.
        """
        if not rejection.is_invalid_request or rejection.is_overflow:
            return
        refused = {name for name in _DISPENSABLE if name in sent and rejection.blames(name)}
        if rejection.blames("prompt_cache_breakpoint"):
            refused.add("prompt_cache_options")
        about_logprobs = "logprob" in f"{rejection.parameter} {rejection.message}".lower()
        if about_logprobs and "top_logprobs" in sent and not refused:
            numbers = re.findall(r"(?<![\w.-])\d{1,2}(?![\w-]|\.\d)", rejection.message)
            if caps := [cap for cap in map(int, numbers) if 1 < cap < sent["top_logprobs"]]:
                self.top_logprobs = min(self.top_logprobs, max(caps))
            elif rejection.parameter == "logprobs":
                # OpenAI's models behind a gateway: they have logprobs only while not reasoning.
                self._needs_no_reasoning = True
        elif refused:
            self._refused |= refused
        elif all(name in rejection.message for name in _LENGTH_NAMES) and "max_tokens" in sent:
            self._length_parameter = "max_completion_tokens"
        elif "n" in sent and re.search(r"\bn(_\w+)?\b|choice|candidate", rejection.body):
            self.samples_per_call = 1

    async def _exchange(self, prompt: Prompt, parameters: Parameters) -> Reply | Rejection:
        response = await self._respond(prompt, parameters)
        if isinstance(response, TransientFailure):
            raise response
        if response.status == 200:
            try:
                reply = self.parse(json.loads(_TOKEN_BYTES.sub('"bytes":0', response.body)))
            except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
                reply = None
            if reply is not None:
                return reply
        rejection = Rejection.of(*response, self.endpoint)
        if response.status == 200 and response.body.lstrip().startswith("<"):
            raise ModelUnavailable(
                f"{self.endpoint} answered with a web page. Set base_url to the address of the "
                "API, which usually ends in /v1."
            )
        return rejection

    async def _respond(self, prompt: Prompt, parameters: Parameters) -> Response | TransientFailure:
        """Returns its failure, so that no SDK error, with its headers, is chained to ours."""
        try:
            async with asyncio.timeout(self.spec.timeout):
                return await self.send(prompt, parameters)
        except TimeoutError:
            return TransientFailure(
                f"{self.name} did not reply within {self.spec.timeout:g} s. Raise the timeout "
                "setting, or lower concurrency."
            )
        except Unreachable as error:
            cause = self.endpoint.scrub(str(error.args[0]) or type(error.args[0]).__name__)
            return TransientFailure(
                f"Could not reach {self.name} at {self.endpoint} ({cause.rstrip('.')}). Check "
                "that the server is running and that the address is right."
            )

    def _check_nothing_was_cut(self, prompt: Prompt, reply: Reply, reply_tokens: int) -> None:
        read, wrote = reply.usage.input_tokens, reply.usage.output_tokens
        if read < _SMALLEST_CONTEXT:
            return
        # A word takes at least a token, so a count well below the words means a shortened prompt.
        seen, text = read + reply.usage.cached_tokens, prompt.text
        if seen < len(text) / 6 and seen < 0.75 * (words := len(text.split())):
            cause = f"the server read only {read} tokens of a prompt of {words} words."
            raise failures.overflow(self.spec, cause, read, max(words, len(text) // 4))
        filled = (read + wrote + 1) % _SMALLEST_CONTEXT <= 2
        if filled and wrote < min(read, reply_tokens) and reply.completions[0].cut:
            cause = f"the reply hit its length limit with only {wrote} tokens of room left."
            raise failures.overflow(self.spec, cause, read + wrote, read)


def count(value: Any) -> int:
    """A token count that a server may have left out."""
    return value if isinstance(value, int) and value > 0 else 0
