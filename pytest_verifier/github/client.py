"""The few calls that the Action makes to GitHub or to GitHub Enterprise Server."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import httpx2

from pytest_verifier.errors import VerifierError

ATTEMPTS = 4
LONGEST_WAIT = 120.0
DEFAULT_AUTHOR = "github-actions[bot]"

_REFUSED = (
    "Check the number and the workflow's `permissions`; on a fork's pull request, the token can "
    "only read."
)
_CLOSING_PULL_REQUESTS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      closedByPullRequestsReferences(first: 100, after: $after, includeClosedPrs: false) {
        nodes { number state headRefOid url repository { nameWithOwner } }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}
"""


class GitHubError(VerifierError):
    """GitHub could not be reached, or turned a request down."""


class GitHub:
    def __init__(
        self, environ: Mapping[str, str], token: str, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self.repository = environ["GITHUB_REPOSITORY"]
        self._api = environ["GITHUB_API_URL"].rstrip("/")
        self._graphql = environ["GITHUB_GRAPHQL_URL"]
        self._repository_url = f"{self._api}/repos/{self.repository}"
        self._sleep = sleep
        headers = {"Accept": "application/vnd.github+json", "User-Agent": "pytest-llm-verifier"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        self._http = httpx2.Client(headers=headers, timeout=30, follow_redirects=True)

    def close(self) -> None:
        self._http.close()

    def issue(self, number: int) -> dict[str, Any]:
        """An issue, or a pull request seen as one."""
        return dict(self._send("GET", f"{self._repository_url}/issues/{number}").json())

    def pull_request(self, number: int) -> dict[str, Any]:
        return dict(self._send("GET", f"{self._repository_url}/pulls/{number}").json())

    def closing_pull_requests(self, issue: int) -> Iterator[dict[str, Any]]:
        """This repository's open pull requests that close the issue; not those that mention it."""
        owner, name = self.repository.split("/")
        page = {"hasNextPage": True, "endCursor": None}
        while page["hasNextPage"]:
            data = self._query(
                _CLOSING_PULL_REQUESTS,
                owner=owner,
                name=name,
                number=issue,
                after=page["endCursor"],
            )
            found = data["repository"]["issue"]["closedByPullRequestsReferences"]
            page = found["pageInfo"]
            for node in filter(None, found["nodes"]):
                here = node["repository"]["nameWithOwner"].lower() == self.repository.lower()
                if here and node["state"] == "OPEN":
                    yield node

    def keep_comment(self, number: int, marker: str, text: str) -> str:
        """Edit our comment that opens with `marker`, or else write it. Returns its address."""
        thread = f"{self._repository_url}/issues/{number}/comments"
        author = self._login()
        body = {"body": f"{marker}\n{text}"}
        for comment in self._pages(thread):
            # Anyone can paste the marker, and other workflows write under our login.
            ours = (comment.get("user") or {}).get("login") == author
            if ours and (comment.get("body") or "").startswith(marker):
                address = f"{self._repository_url}/issues/comments/{comment['id']}"
                return str(self._send("PATCH", address, body).json().get("html_url", ""))
        return str(self._send("POST", thread, body).json().get("html_url", ""))

    def _login(self) -> str:
        with suppress(GitHubError):
            return str(self._send("GET", f"{self._api}/user").json()["login"])
        # An app's token, which the workflow's own is too, has no user.
        with suppress(GitHubError, KeyError):
            login = self._query("query { viewer { login } }")["viewer"]["login"]
            return f"{login.removesuffix('[bot]')}[bot]"
        return DEFAULT_AUTHOR

    def _pages(self, url: str) -> Iterator[dict[str, Any]]:
        following: str | None = f"{url}?per_page=100"
        while following:
            if not following.startswith(f"{self._api}/"):
                raise GitHubError(f"The next page lies outside {self._api}; no token goes there.")
            response = self._send("GET", following)
            yield from response.json()
            following = response.links.get("next", {}).get("url")

    def _query(self, query: str, **variables: object) -> Any:
        body = {"query": query, "variables": variables}
        reply = self._send("POST", self._graphql, body).json()
        if reply.get("errors"):
            raise GitHubError(f"GitHub answered: {reply['errors'][0].get('message')}")
        return reply["data"]

    def _send(self, method: str, url: str, body: object = None) -> httpx2.Response:
        # A comment whose reply was lost may exist all the same, so it is not posted twice.
        repeatable = method != "POST" or url == self._graphql
        for attempt in range(1, ATTEMPTS + 1):
            wait: float | None = 2.0**attempt if repeatable else None
            try:
                response = self._http.request(method, url, json=body)
            except httpx2.RequestError as cause:
                error = GitHubError(f"{url} could not be reached: {cause}")
            else:
                if response.is_success and _holds_json(response):
                    return response
                answer = f"{method} {url} answered {response.status_code}: {response.text[:300]}"
                error = GitHubError(answer)
                if (pause := _rate_limit_pause(response)) is not None:
                    wait = pause
                    error = GitHubError(f"The rate limit is spent; run again later. {answer}")
                elif response.status_code in (401, 403, 404):
                    raise GitHubError(f"{answer} {_REFUSED}")
                elif not response.is_server_error:
                    break
            if wait is None or wait > LONGEST_WAIT or attempt == ATTEMPTS:
                break
            self._sleep(wait)
        raise error


def _holds_json(response: httpx2.Response) -> bool:
    """A proxy's login page also comes with status 200."""
    try:
        response.json()
    except ValueError:
        return False
    return True


def _rate_limit_pause(response: httpx2.Response) -> float | None:
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0":
        return max(float(headers.get("x-ratelimit-reset", 0)) - time.time(), 0) + 1
    return 60 if response.status_code == 429 or "rate limit" in response.text.lower() else None
