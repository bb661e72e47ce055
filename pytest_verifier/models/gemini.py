"""Gemini through google-genai: the Developer API and Vertex."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from pytest_verifier.errors import ModelUnavailable
from pytest_verifier.evidence.transcript import Image
from pytest_verifier.models.parameters import Parameters
from pytest_verifier.models.prompts import Prompt
from pytest_verifier.models.remote import RemoteModel, Reply, Response, Unreachable, count
from pytest_verifier.models.replies import Completion, Token
from pytest_verifier.scoring.results import Usage

if TYPE_CHECKING:
    import httpx2
    from google import genai

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_CREDENTIALS_FILE = "GOOGLE_APPLICATION_CREDENTIALS"
_SIGN_IN = (
    "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to a "
    "service account's file."
)


class GeminiModel(RemoteModel):
    _client: genai.Client | None = None
    _http: httpx2.AsyncClient | None = None

    async def send(self, prompt: Prompt, parameters: Parameters) -> Response:
        try:
            import httpx2
            from google.auth.exceptions import GoogleAuthError, TransportError
            from google.genai.errors import APIError
        except ImportError:
            raise ModelUnavailable(
                f"{self.name} needs google-genai: install pytest-llm-verifier[gemini]."
            ) from None
        config: Any = {
            "system_instruction": prompt.system,
            "max_output_tokens": parameters["max_output_tokens"],
            "automatic_function_calling": {"disable": True},
            # The raw body: building the SDK's objects for every alternative is slow.
            "should_return_http_response": True,
        }
        if "top_logprobs" in parameters:
            config |= {"response_logprobs": True, "logprobs": parameters["top_logprobs"]}
        contents: Any = {"role": "user", "parts": [_part(part.content) for part in prompt.parts]}
        try:
            self._client = self._client or self._connect()
            reply: Any = await self._client.aio.models.generate_content(
                model=self.spec.name, contents=contents, config=config
            )
        except APIError as error:
            headers = getattr(error.response, "headers", {})
            return Response(error.code, json.dumps(error.details), headers)
        except (httpx2.RequestError, TransportError) as error:
            raise Unreachable(error) from None
        except GoogleAuthError as error:
            cause = self.endpoint.scrub(str(error.args[0])).rstrip(".")
        else:
            return Response(200, reply.sdk_http_response.body, reply.sdk_http_response.headers)
        raise ModelUnavailable(f"Could not sign in to Google for {self.name} ({cause}). {_SIGN_IN}")

    def _connect(self) -> genai.Client:
        """Every argument is explicit, or the SDK would take it from os.environ."""
        import httpx2
        from google import genai

        endpoint, vertex = self.endpoint, self.provider.api == "vertex"
        url = endpoint.url
        access: dict[str, Any]
        if endpoint.signs_in:
            project = endpoint.variable("GOOGLE_CLOUD_PROJECT")
            location = endpoint.variable("GOOGLE_CLOUD_LOCATION") or "global"
            access = {"project": project, "location": location, "credentials": self._credentials()}
            url = _regional_url(location) if endpoint.origin == "default" else url
        elif vertex and not (self.spec.base_url or endpoint.key_variable):
            raise ModelUnavailable(
                f"{self.name} needs GOOGLE_CLOUD_PROJECT, or an express key in GOOGLE_API_KEY."
            )
        else:
            access = {"api_key": endpoint.key() or "none"}
        self._http = httpx2.AsyncClient(timeout=None, limits=httpx2.Limits())
        options: Any = {
            "base_url": url,
            "api_version": "v1beta1" if vertex else "v1beta",
            "httpx_async_client": self._http,
        }
        return genai.Client(vertexai=vertex, http_options=options, **access)

    def _credentials(self) -> Any:
        import google.auth

        auth: Any = google.auth
        path = self.endpoint.variable(_CREDENTIALS_FILE)
        # The default search reads os.environ, which is right unless a test has changed it.
        if path and path != os.environ.get(_CREDENTIALS_FILE):
            return auth.load_credentials_from_file(path, scopes=_SCOPES)[0]
        return auth.default(scopes=_SCOPES)[0]

    async def aclose(self) -> None:
        http, self._http, self._client = self._http, None, None
        if http is not None:
            await http.aclose()

    def parse(self, body: Any) -> Reply | None:
        counts = body.get("usageMetadata") or {}
        usage = Usage(
            input_tokens=count(counts.get("promptTokenCount")),
            cached_tokens=count(counts.get("cachedContentTokenCount")),
            output_tokens=count(counts.get("candidatesTokenCount"))
            + count(counts.get("thoughtsTokenCount")),
        )
        if blocked := (body.get("promptFeedback") or {}).get("blockReason"):
            return Reply([Completion("", refusal=f"prompt blocked: {blocked}")], usage)
        completions = [_completion(candidate) for candidate in body.get("candidates") or ()]
        return Reply(completions, usage) if completions else None


def _regional_url(location: str) -> str:
    if location in ("us", "eu"):
        return f"https://aiplatform.{location}.rep.googleapis.com"
    prefix = "" if location == "global" else f"{location}-"
    return f"https://{prefix}aiplatform.googleapis.com"


def _part(content: str | Image) -> dict[str, Any]:
    if isinstance(content, Image):
        return {"inline_data": {"mime_type": content.media_type, "data": content.data}}
    return {"text": content}


def _completion(candidate: Any) -> Completion:
    parts = (candidate.get("content") or {}).get("parts") or ()
    text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    result = candidate.get("logprobsResult") or {}
    positions: Iterable[tuple[Any, Any]] = zip_longest(
        result.get("chosenCandidates", ()), result.get("topCandidates", ()), fillvalue={}
    )
    tokens = [
        {**_token(chosen), "top_logprobs": [_token(each) for each in top.get("candidates", ())]}
        for chosen, top in positions
    ]
    finish = str(candidate.get("finishReason", "STOP"))
    refusal = None if finish in ("STOP", "MAX_TOKENS") else finish
    return Completion(text, tokens, finish == "MAX_TOKENS", refusal)


def _token(candidate: Any) -> Token:
    # Protobuf's JSON leaves out a value of zero, which here is certainty.
    return {"token": candidate.get("token"), "logprob": candidate.get("logProbability", 0.0)}
