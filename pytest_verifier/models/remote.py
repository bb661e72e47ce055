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
from pytest_verifier.models import failures, truncation
from pytest_verifier.models.base import Analysis, Answer, Model, ModelSpec, Question
from pytest_verifier.models.endpoint import Endpoint
from pytest_verifier.models.failures import Rejection
from pytest_verifier.models.parameters import Negotiation, Parameters
from pytest_verifier.models.prompts import Prompt, wording_digest, write_prompt
from pytest_verifier.models.replies import Completion, LogprobsMissing, read_analysis, read_sample
from pytest_verifier.scoring.results import Usage
from pytest_verifier.scoring.scale import Unreadable

Read = TypeVar("Read")

_TOKEN_BYTES = re.compile(r'"bytes":\s*+\[[\d\s,]*+\]')
"""Each alternative spelled again, as a list. Building those lists would double the parse time."""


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
    keeps_time = True

    def __init__(self, spec: ModelSpec, endpoint: Endpoint) -> None:
        self.spec = spec
        self.endpoint = endpoint
        self.provider = provider = endpoint.provider
        self.name = str(spec)
        self.context_tokens = provider.context_tokens
        self._negotiation = Negotiation(spec, provider)
        self.reply_tokens = self._negotiation.length_limit(scoring=True)
        self.concurrency = provider.concurrency
        self.samples_per_call = provider.samples_per_call
        self.takes_images = provider.takes_images
        self.caches_prefixes = provider.caches_prefixes
        self.priced_as = (provider.price_list, spec.name) if provider.price_list else None
        self.alternatives_seen = 0
        """The most that any token came with, even in a reply that held no score."""
        self._short_prompt_tokens: int | None = None
        self._measuring = asyncio.Lock()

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
        if not sampled and not self.provider.top_logprobs:
            raise failures.no_logprobs(self.spec, "has no logprobs")
        reply = await self.generate(write_prompt(question), samples, scoring=True)
        self.alternatives_seen = max(self.alternatives_seen, reply.completions[0].alternatives)
        try:
            read = [
                self._read(lambda each: read_sample(each, question, sampled=sampled), completion)
                for completion in reply.completions[:samples]
            ]
        except LogprobsMissing:
            raise failures.no_logprobs(self.spec, "was asked for logprobs and gave none") from None
        return Answer(read, reply.usage)

    async def analyse(self, question: Question) -> Analysis:
        self.reply_tokens = self._negotiation.length_limit(scoring=False)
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
        except (AttributeError, TypeError):
            return Unreadable(
                "The server's logprobs are not in the shape of Chat Completions. Use another "
                "server, or set method = sampled."
            )

    async def generate(self, prompt: Prompt, samples: int, *, scoring: bool) -> Reply:
        reply = await self._negotiate(prompt, samples, scoring)
        if self.provider.self_hosted:
            await self._check_nothing_was_cut(prompt, reply, scoring)
        return reply

    async def _negotiate(self, prompt: Prompt, samples: int, scoring: bool) -> Reply:
        negotiation = self._negotiation
        # Each turn asks for less than the one before, so this ends.
        while True:
            sent = negotiation.parameters(samples, scoring)
            outcome = await self._exchange(prompt, sent)
            if isinstance(outcome, Reply):
                break
            if outcome.may_blame_a_parameter:
                negotiation.learn(outcome, sent)
                if negotiation.parameters(samples, scoring) != sent:
                    continue
            raise failures.explain(outcome, self.spec, self.endpoint)
        if len(outcome.completions) < sent.get("n", 1):
            negotiation.samples_per_call = 1
        self.samples_per_call = negotiation.samples_per_call
        return outcome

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
            if response.body.lstrip().startswith("<"):
                raise ModelUnavailable(
                    f"{self.endpoint} answered with a web page. Set base_url to the address of the "
                    "API, which usually ends in /v1."
                )
        return Rejection.of(*response, self.endpoint)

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

    async def _check_nothing_was_cut(self, prompt: Prompt, reply: Reply, scoring: bool) -> None:
        read, wrote = reply.usage.input_tokens, reply.usage.output_tokens
        if truncation.is_far_too_few(reply.usage, prompt) and await self._counts_truly(read):
            words = len(prompt.text.split())
            cause = f"the server read only {read} tokens of a prompt of {words} words."
            raise failures.overflow(self.spec, cause, read, max(words, len(prompt.text) // 4))
        limit = self._negotiation.length_limit(scoring)
        if reply.completions[0].cut and truncation.filled_the_context(reply.usage, limit):
            cause = f"the reply hit its length limit with only {wrote} tokens of room left."
            raise failures.overflow(self.spec, cause, read + wrote, read)

    async def _counts_truly(self, read: int) -> bool:
        """Stubs and some proxies report a made-up count. One short prompt shows which it is."""
        prompt = truncation.short_prompt()
        async with self._measuring:
            if self._short_prompt_tokens is None:
                usage = (await self._negotiate(prompt, 1, scoring=True)).usage
                self._short_prompt_tokens = usage.input_tokens
        return truncation.is_a_true_count(self._short_prompt_tokens, prompt, read)


def count(value: Any) -> int:
    """A token count that a server may have left out."""
    return value if isinstance(value, int) and value > 0 else 0
