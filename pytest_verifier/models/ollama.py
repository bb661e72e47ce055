"""Ollama's own chat API, where a prompt that is too long can be made an error."""

from __future__ import annotations

import asyncio
import json
from base64 import b64encode
from contextlib import suppress
from typing import Any

from pytest_verifier.errors import ContextOverflow
from pytest_verifier.models.base import ModelSpec
from pytest_verifier.models.chat import ChatModel
from pytest_verifier.models.endpoint import Endpoint
from pytest_verifier.models.parameters import Parameters
from pytest_verifier.models.prompts import Prompt
from pytest_verifier.models.remote import Reply, Response, Unreachable, count
from pytest_verifier.models.replies import Completion
from pytest_verifier.scoring.results import Usage


class OllamaModel(ChatModel):
    def __init__(self, spec: ModelSpec, endpoint: Endpoint) -> None:
        super().__init__(spec, endpoint)
        self.free = not spec.name.endswith("cloud")

    async def send(self, prompt: Prompt, parameters: Parameters) -> Response:
        body = {"model": self.spec.name, **parameters}
        body["options"] = {"temperature": 1, "num_predict": body.pop("num_predict")}
        # Each image takes the place of the next [img].
        content = "".join(
            part.content.replace("[img", "[ img") if isinstance(part.content, str) else "[img]"
            for part in prompt.parts
        )
        images = [b64encode(image.data).decode() for image in prompt.images]
        body["messages"] = [
            {"role": "system", "content": prompt.system},
            {"role": "user", "content": content if images else prompt.text, "images": images},
        ]
        return await self.transport.exchange("/api/chat", body)

    async def generate(self, prompt: Prompt, samples: int, *, scoring: bool) -> Reply:
        try:
            return await super().generate(prompt, samples, scoring=scoring)
        except ContextOverflow as overflow:
            overflow.limit = overflow.limit or await self._context_length()
            raise

    async def _context_length(self) -> int | None:
        """Ollama's error gives no size, but its list of loaded models does."""
        names = (self.spec.name, f"{self.spec.name}:latest")
        with suppress(Unreachable, TimeoutError, ValueError, LookupError, TypeError):
            async with asyncio.timeout(self.spec.timeout):
                response = await self.transport.exchange("/api/ps")
            for loaded in json.loads(response.body)["models"]:
                if loaded["name"] in names:
                    return int(loaded["context_length"])
        return None

    def parse(self, body: Any) -> Reply | None:
        if not body.get("done"):
            return None
        completion = Completion(
            str(body["message"].get("content") or ""),
            body.get("logprobs") or (),
            cut=body.get("done_reason") == "length",
        )
        usage = Usage(
            input_tokens=count(body.get("prompt_eval_count")),
            output_tokens=count(body.get("eval_count")),
        )
        return Reply([completion], usage)
