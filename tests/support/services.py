"""Loopback stand-ins for the model services. Each refuses what its service is documented to."""

import asyncio
import math
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

from pytest_verifier.engine.project import Project
from pytest_verifier.engine.verifier import Verifier
from pytest_verifier.evidence.case import Case, Passage
from pytest_verifier.models.base import ModelSpec, Question
from pytest_verifier.models.registry import create_model
from tests.support.simulated_http import LoopbackServer, Response

KEY = "key-4f9c2b7e1d8a6053c7e2"
REASON = "The sum is right."
VALUE = 0.75 + 0.25 * 18 / 19
"""What every service's own reply scores."""


def token(text, alternatives=None):
    """A token in the shape of Chat Completions; `alternatives` maps spellings to probabilities."""
    logprobs = {each: math.log(share) for each, share in (alternatives or {text: 1}).items()}
    top = [{"token": each, "logprob": logprob, "bytes": None} for each, logprob in logprobs.items()]
    return {"token": text, "logprob": logprobs.get(text, -9.0), "bytes": None, "top_logprobs": top}


def tokens(*pieces):
    """Text is a certain token; a dict is its first key, with the whole as its alternatives."""
    return [token(next(iter(p)), p) if isinstance(p, dict) else token(p) for p in pieces]


def text_of(reply):
    return "".join(each["token"] for each in reply)


def question(output="4", *others, **fields):
    case = Case(Passage("What is 2 + 2?"), tuple(map(Passage, (output, *others))))
    return Question(case, "Is right", **fields)


def run(model, work):
    async def main():
        try:
            return await work()
        finally:
            await model.aclose()

    return asyncio.run(main())


def ask(model, asked=None, samples=1):
    return run(model, lambda: model.ask(asked or question(), samples))


def verifier_for(service, environ=None, **settings):
    project = Project(Path.cwd(), environ=environ or service.environ)
    return Verifier.within(project, **service.settings | settings)


def error(status, message, headers=None, **fields):
    body = {"message": message, "type": "invalid_request_error", "param": None, "code": None}
    return Response(status, {"error": body | fields}, headers or {})


def unsupported(name):
    message = f"Unsupported parameter: '{name}' is not supported with this model."
    return error(400, message, param=name, code="unsupported_parameter")


class Received(NamedTuple):
    path: str
    headers: dict[str, str]
    body: Any


class Service(LoopbackServer):
    """Any server that speaks Chat Completions, such as vLLM."""

    provider, name = "openai", "served-model"
    prefix, route = "/v1", "/v1/chat/completions"
    address_variable = key_variable = None
    context = math.inf

    def __init__(self, *script, **traits):
        self.script = deque(script)
        """Responses to give before the service's own; None drops the connection."""
        self.received = []
        vars(self).update(traits)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}{self.prefix}"

    @property
    def environ(self):
        if self.address_variable is None:
            return {}
        key = {self.key_variable: KEY} if self.key_variable else {}
        return {self.address_variable: self.url, **key}

    @property
    def settings(self):
        base_url = None if self.address_variable else self.url
        return {"model": f"{self.provider}:{self.name}", "base_url": base_url}

    @property
    def bodies(self):
        return [request.body for request in self.received]

    def model(self, **fields):
        defaults = {"base_url": self.settings["base_url"], "environ": self.environ}
        return create_model(ModelSpec(self.provider, self.name, **defaults | fields))

    async def respond(self, path, headers, body):
        self.received.append(Received(path, headers, body))
        if self.script:
            return self.script.popleft()
        if path.partition("?")[0] != self.route:
            return error(404, "Not Found")
        if self.key_variable and not self.admits(headers):
            return error(401, "Incorrect API key provided.", code="invalid_api_key")
        return self.refusal(body) or Response(200, self.reply(body))

    def admits(self, headers):
        return headers.get("authorization") == f"Bearer {KEY}"

    def refusal(self, body):
        if body.get("top_logprobs", 0) > 20:
            return error(400, "Requested sample logprobs is greater than max allowed: 20")
        if (size := self.prompt_tokens(body)) > self.context:
            return error(
                400,
                f"This model's maximum context length is {self.context} tokens. However, your "
                f"request has {size} input tokens. Please reduce the length of the input messages.",
            )
        return None

    def prompt_tokens(self, body):
        return len(str(body.get("messages") or body["contents"])) // 4

    def written(self, body):
        score = {" A": 0.75, " B": 0.25}
        if "<score_B>" in str(body):
            tags = ["<score_A>", score, " </score_A>\n<score_B>", {" T": 1}, " </score_B>"]
        else:
            tags = ["<score>", score, " </score>"]
        return tokens(REASON, "\n", *tags)

    def choices(self, body):
        return body.get("n", 1)

    def reply(self, body):
        written = self.written(body)
        choice = {
            "finish_reason": "stop",
            "message": {"role": "assistant", "content": text_of(written)},
            "logprobs": {"content": written} if body.get("logprobs") else None,
        }
        return {
            "choices": [choice | {"index": index} for index in range(self.choices(body))],
            "usage": {"prompt_tokens": self.prompt_tokens(body), "completion_tokens": len(written)},
        }


class OpenAI(Service):
    name = "gpt-6-luna"
    address_variable, key_variable = "OPENAI_BASE_URL", "OPENAI_API_KEY"
    efforts = ("none", "low", "medium", "high")
    """Empty for a model that does not reason."""
    cap = 5
    explicit_caching = True

    def refusal(self, body):
        for name in ("n", "stop", "max_tokens", "thinking"):
            if name in body:
                return unsupported(name) if name != "max_tokens" else self._renamed()
        if "chat_template_kwargs" in body:
            return error(400, "Unknown parameter.", param="chat_template_kwargs")
        if not self.explicit_caching and "prompt_cache_breakpoint" in str(body):
            return unsupported("messages[1].content[0].prompt_cache_breakpoint")
        effort = body.get("reasoning_effort")
        if effort and not self.efforts:
            return error(400, "Unrecognized request argument supplied: reasoning_effort")
        if effort and effort not in self.efforts:
            return error(400, f"Unsupported value: '{effort}'.", param="reasoning_effort")
        if self.efforts and effort != "none":
            for name in ("temperature", "logprobs", "top_logprobs"):
                if name in body:
                    return unsupported(name)
        if body.get("top_logprobs", 0) > self.cap:
            message = f"Invalid value for 'top_logprobs': must be less than or equal to {self.cap}."
            return error(400, message, param="top_logprobs")
        return None

    def _renamed(self):
        message = "'max_tokens' is not supported. Use 'max_completion_tokens' instead."
        return error(400, message, param="max_tokens", code="unsupported_parameter")


class Azure(OpenAI):
    provider, name = "azure", "judge"
    prefix, route = "/", "/openai/v1/chat/completions"
    address_variable, key_variable = "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"


class DeepSeek(Service):
    provider, name = "deepseek", "deepseek-flash"
    prefix, route = "", "/chat/completions"
    address_variable, key_variable = "DEEPSEEK_BASE_URL", "DEEPSEEK_API_KEY"

    def refusal(self, body):
        if body.get("n", 1) > 1:
            return error(400, "Invalid n value (currently only n = 1 is supported)")
        return super().refusal(body)


class Anthropic(DeepSeek):
    provider, name = "anthropic", "claude-sonnet-4-5"
    prefix, route = "", "/v1/chat/completions"
    address_variable, key_variable = "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"

    def reply(self, body):
        return super().reply(body | {"logprobs": False})


class OpenRouter(Service):
    provider, name = "openrouter", "deepseek/deepseek-v4-flash"
    prefix, route = "/api/v1", "/api/v1/chat/completions"
    address_variable, key_variable = "OPENROUTER_BASE_URL", "OPENROUTER_API_KEY"

    def reply(self, body):
        routed_with_care = body.get("provider", {}).get("require_parameters")
        return super().reply(body if routed_with_care else body | {"logprobs": False})


class Ollama(Service):
    provider, name = "ollama", "qwen3:8b"
    prefix, route = "", "/api/chat"
    address_variable = "OLLAMA_HOST"
    context = 4096

    async def respond(self, path, headers, body):
        if path == "/api/ps":
            return Response(200, {"models": [{"name": self.name, "context_length": self.context}]})
        return await super().respond(path, headers, body)

    def refusal(self, body):
        strict = body.get("truncate") is False and body.get("shift") is False
        if strict and self.prompt_tokens(body) > self.context:
            return Response(400, {"error": "the input length exceeds the context length"})
        return None

    def reply(self, body):
        written = self.written(body)
        return {
            "message": {"role": "assistant", "content": text_of(written)},
            "done": body.get("stream") is False,
            "done_reason": "stop",
            **({"logprobs": written} if body.get("logprobs") else {}),
            "prompt_eval_count": min(self.prompt_tokens(body), self.context),
            "eval_count": len(written),
        }


class Gemini(Service):
    provider, name = "gemini", "gemini-3.5-flash"
    prefix, route = "", "/v1beta/models/gemini-3.5-flash:generateContent"
    address_variable, key_variable = "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"
    has_logprobs = False

    def admits(self, headers):
        return headers.get("x-goog-api-key") == KEY

    def refusal(self, body):
        if body["generationConfig"].get("responseLogprobs") and not self.has_logprobs:
            message = "Logprobs is not enabled for this model"
            return Response(400, {"error": {"code": 400, "message": message}})
        return None

    def reply(self, body):
        def renamed(each):
            certain = each["logprob"] == 0
            return {
                "token": each["token"],
                **({} if certain else {"logProbability": each["logprob"]}),
            }

        written = self.written(body)
        parts = [{"text": "<score> T </score>", "thought": True}, {"text": text_of(written)}]
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        if body["generationConfig"].get("responseLogprobs"):
            tops = [{"candidates": list(map(renamed, each["top_logprobs"]))} for each in written]
            chosen = list(map(renamed, written))
            candidate["logprobsResult"] = {"chosenCandidates": chosen, "topCandidates": tops}
        usage = {"promptTokenCount": self.prompt_tokens(body), "candidatesTokenCount": len(written)}
        return {"candidates": [candidate], "usageMetadata": usage}


class Vertex(Gemini):
    """With an express key."""

    provider, name = "vertex", "gemini-2.5-flash"
    route = "/v1beta1/publishers/google/models/gemini-2.5-flash:generateContent"
    address_variable, key_variable = "GOOGLE_VERTEX_BASE_URL", "GOOGLE_API_KEY"
    has_logprobs = True
