"""JSON over the openai SDK, without its typed layer, which costs far more than the request."""

from __future__ import annotations

from typing import Any

import httpx2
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

    async def post_json(self, path: str, body: dict[str, Any]) -> Response:
        try:
            raw: Any = await self.post(
                path,
                body=body,
                cast_to=httpx2.Response,
                options={"headers": self._authorization()},
            )
        except openai.APIStatusError as error:
            raw = error.response
        except openai.APIConnectionError as error:
            raise Unreachable(error.__cause__ or error) from None
        return Response(raw.status_code, raw.content.decode(errors="replace"), raw.headers)
