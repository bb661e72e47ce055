"""A simulated verifier behind an OpenAI-compatible loopback server.

    with SimulatedServer(latency=0.1) as server:
        Verifier(model="openai:simulated", base_url=server.url).score("quality=3.7", ...)

An output's quality comes from a marker in its text: `quality=6` passes surely, `quality=-4` fails
surely. `python -m tests.support.simulated --help` runs it as a process.
"""

from __future__ import annotations

import argparse
import asyncio
import hashlib
import math
import random
import re
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from pytest_verifier.scoring.scale import Reading
from tests.support.simulated_http import LoopbackServer, Response
from tests.support.simulated_noise import REGIMES, Noise, Output, quality_of

FAULTS = ("429", "500", "reset", "stall")
CHARACTERS_PER_TOKEN = 4
CACHE_BLOCK_TOKENS = 128
CACHE_LEAST_TOKENS = 1024

Token = tuple[str, dict[str, float]]
"""Its text, and the probabilities of its alternatives if it has any."""


class Prompt(NamedTuple):
    outputs: list[str]
    criterion: str


@dataclass
class Request:
    body: dict[str, Any]
    headers: dict[str, str]
    text: str
    """All of the messages' text."""
    fault: str | None = None


@dataclass
class Counts:
    requests: int = 0
    """All that arrived, failed ones too."""
    answered: int = 0
    faults: int = 0
    samples: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    in_flight: int = 0
    peak_in_flight: int = 0


@dataclass(eq=False)
class SimulatedServer(LoopbackServer):
    """Fields may be changed while it runs. `GET /counts` gives `counts` to another process."""

    regime: str = "typical"
    seed: int = 0
    latency: float = 0.0
    most_n: int = 128
    """A request for more samples is refused with 400."""
    ignores_n: bool = False
    """Every request gets one sample."""
    logprobs: bool = True
    """If not, it accepts the parameter and returns none."""
    granularity: int = 20
    context_tokens: int | None = None
    capacity: int | None = None
    """Requests in flight past this many get 429."""
    fault_rate: float = 0.0
    faults: Sequence[str] = FAULTS
    retry_after: float = 0.01
    stall: float = 3600.0
    """Seconds of silence before a stalled connection is dropped."""
    quality: Callable[[str], float] = quality_of
    keep_log: bool = True
    port: int = 0
    counts: Counts = field(default_factory=Counts, init=False)
    log: list[Request] = field(default_factory=list, init=False, repr=False)

    def __post_init__(self) -> None:
        self._chance = random.Random(self.seed)
        self._answered: Counter[str] = Counter()
        self._prefixes: set[bytes] = set()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"

    async def respond(self, path: str, headers: dict[str, str], body: Any) -> Response | None:
        if path.endswith("/counts"):
            return Response(200, asdict(self.counts))
        if path.endswith("/models"):
            models = [{"id": "simulated", "object": "model", "created": 0, "owned_by": "tests"}]
            return Response(200, {"object": "list", "data": models})
        if not path.endswith("/chat/completions"):
            return _error(404, f"There is nothing at {path}.", "not_found")
        request = Request(body, headers, _text_of(body["messages"]), self._draw_fault())
        if self.keep_log:
            self.log.append(request)
        self.counts.requests += 1
        if request.fault:
            return await self._fail(request.fault)
        return self._refusal(request) or await self._complete(request)

    def parse(self, text: str) -> Prompt:
        """Find the outputs and the criterion. A subclass can read another tool's prompts."""
        pair = [part for tag in ("output_A", "output_B") if (part := _part(text, tag)) is not None]
        return Prompt(pair or [_part(text, "output") or ""], _part(text, "criterion") or "")

    def reply(self, request: Request, values: list[float]) -> list[Token]:
        """Write the tokens of one sample. A subclass can write another tool's format."""
        tokens: list[Token] = [(f"A simulated analysis, which found {values[0]:.2f}.", {})]
        tags = ["score"] if len(values) == 1 else ["score_A", "score_B"]
        for tag, value in zip(tags, values, strict=True):
            tokens += [(f"\n<{tag}>", {}), self.letter(value), (f" </{tag}>", {})]
        return tokens

    def letter(self, value: float) -> Token:
        distribution = Reading.of_value(value, self.granularity).distribution
        likely = {f" {letter}": p for letter, p in distribution.items() if p > 1e-12}
        return max(likely, key=likely.__getitem__), likely

    def _draw_fault(self) -> str | None:
        if self.capacity is not None and self.counts.in_flight >= self.capacity:
            return "429"
        return self._chance.choice(self.faults) if self._chance.random() < self.fault_rate else None

    async def _fail(self, fault: str) -> Response | None:
        self.counts.faults += 1
        if fault == "429":
            limited = _error(429, "Rate limit reached.", "rate_limit_exceeded")
            return limited._replace(headers={"Retry-After": f"{self.retry_after:g}"})
        if fault == "500":
            return _error(500, "A simulated failure.", "server_error")
        if fault == "stall":
            await asyncio.sleep(self.stall)
        return None

    def _refusal(self, request: Request) -> Response | None:
        if (request.body.get("n") or 1) > self.most_n and not self.ignores_n:
            return _error(400, f"'n' must be at most {self.most_n}.", "invalid_value", "n")
        used = _count_tokens(request.text)
        if self.context_tokens is not None and used > self.context_tokens:
            message = (
                f"This model's maximum context length is {self.context_tokens} tokens. "
                f"However, your messages resulted in {used} tokens."
            )
            return _error(400, message, "context_length_exceeded", "messages")
        return None

    async def _complete(self, request: Request) -> Response:
        counts = self.counts
        # As on a real server, requests that arrive together cannot use each other's prefixes.
        prefixes = _prefix_digests(request.text)
        cached = CACHE_BLOCK_TOKENS * sum(prefix in self._prefixes for prefix in prefixes)
        counts.in_flight += 1
        counts.peak_in_flight = max(counts.peak_in_flight, counts.in_flight)
        await asyncio.sleep(self.latency)
        counts.in_flight -= 1
        self._prefixes.update(prefixes)

        replies = [self.reply(request, values) for values in self._sample(request)]
        choices = [self._choice(request, *each) for each in enumerate(replies)]
        read = _count_tokens(request.text)
        cached = cached if cached >= CACHE_LEAST_TOKENS else 0
        written = sum(_count_tokens(choice["message"]["content"]) for choice in choices)
        counts.answered += 1
        counts.samples += len(choices)
        counts.input_tokens += read
        counts.cached_tokens += cached
        counts.output_tokens += written
        usage = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
            "prompt_tokens_details": {"cached_tokens": cached},
        }
        about = {"id": f"simulated-{counts.answered}", "object": "chat.completion", "created": 0}
        model = request.body.get("model")
        return Response(200, {**about, "model": model, "choices": choices, "usage": usage})

    def _sample(self, request: Request) -> list[list[float]]:
        prompt = self.parse(request.text)
        noise = Noise(self.regime, self.seed, self.granularity)
        outputs = [Output(_digest(text), self.quality(text)) for text in prompt.outputs]
        key = _digest(request.text)
        samples = []
        for _ in range(1 if self.ignores_n else request.body.get("n") or 1):
            self._answered[key] += 1
            # A prompt's nth answered sample is the same in every run, whatever failed in between.
            rng = random.Random(f"{self.seed} {key} {self._answered[key]}")
            samples.append(noise.read(outputs, prompt.criterion, rng))
        return samples

    def _choice(self, request: Request, index: int, tokens: list[Token]) -> dict[str, Any]:
        wanted = self.logprobs and request.body.get("logprobs")
        return {
            "index": index,
            "finish_reason": "stop",
            "message": {"role": "assistant", "content": "".join(text for text, _ in tokens)},
            "logprobs": {"content": [_logprobs(*token) for token in tokens]} if wanted else None,
        }


def _text_of(messages: list[dict[str, Any]]) -> str:
    contents = [message.get("content") or "" for message in messages]
    return "\n".join(
        content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        for content in contents
    )


def _part(text: str, tag: str) -> str | None:
    found = re.search(rf"^<{tag}>\n(.*?)\n?</{tag}>$", text, re.DOTALL | re.MULTILINE)
    return found[1] if found else None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def _count_tokens(text: str) -> int:
    return math.ceil(len(text) / CHARACTERS_PER_TOKEN)


def _prefix_digests(text: str) -> list[bytes]:
    size = CACHE_BLOCK_TOKENS * CHARACTERS_PER_TOKEN
    running = hashlib.sha256()
    digests = []
    for end in range(size, len(text) + 1, size):
        running.update(text[end - size : end].encode(errors="replace"))
        digests.append(running.digest())
    return digests


def _logprobs(text: str, alternatives: dict[str, float]) -> dict[str, Any]:
    entries = {
        token: {"token": token, "logprob": math.log(p), "bytes": list(token.encode())}
        for token, p in sorted((alternatives or {text: 1.0}).items(), key=lambda item: -item[1])
    }
    return {**entries[text], "top_logprobs": list(entries.values())}


def _error(status: int, message: str, code: str, parameter: str | None = None) -> Response:
    kind = "invalid_request_error" if status in (400, 404) else code
    return Response(
        status, {"error": {"message": message, "type": kind, "param": parameter, "code": code}}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve the simulated verifier; print its URL.")
    parser.add_argument("--regime", choices=REGIMES)
    parser.add_argument("--faults", nargs="+", choices=FAULTS)
    for name in ("port", "seed", "most-n", "context-tokens", "capacity", "granularity"):
        parser.add_argument(f"--{name}", type=int)
    for name in ("latency", "fault-rate", "retry-after", "stall"):
        parser.add_argument(f"--{name}", type=float)
    given = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    with SimulatedServer(**given, keep_log=False) as server:
        print(server.url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
