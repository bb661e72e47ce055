"""JSON over the openai SDK, without its typed layer, which costs far more than the request."""

from __future__ import annotations

from typing import Any

import openai

from pytest_verifier.models.endpoint import Endpoint
from pytest_verifier.models.remote import Response, Unreachable


class Transport(openai.AsyncOpenAI):
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        super().__init__(
            api_key="unused",
            base_url=endpoint.url,
            default_query=endpoint.query,
            max_retries=0,
            timeout=openai.Timeout(None, connect=10),
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
        )

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        # The SDK's own would add the organisation and custom headers that os.environ holds.
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": self.user_agent,
            **self._endpoint.headers(),
        }

    def _authorization(self) -> dict[str, str | openai.Omit]:
        key = self._endpoint.key()
        return {"Authorization": f"Bearer {key}" if key else openai.Omit()}

    async def exchange(self, path: str, body: dict[str, Any] | None = None) -> Response:
        """A POST, or without a body a GET."""
        options: Any = {"headers": self._authorization()}
        try:
            if body is None:
                content = await self.get(path, cast_to=bytes, options=options)
            else:
                content = await self.post(path, body=body, cast_to=bytes, options=options)
        except openai.APIStatusError as error:
            return Response(error.status_code, error.response.text, error.response.headers)
        except openai.APIConnectionError as error:
            raise Unreachable(error.__cause__ or error) from None
        return Response(200, content.decode("utf-8-sig", "replace"), {})
