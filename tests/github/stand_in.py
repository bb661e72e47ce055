"""A loopback stand-in for the parts of GitHub's API that the Action uses."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

REPOSITORY = "octo/stats"
TOKEN = "stand-in-token-12345"
BOT = "github-actions[bot]"
NOT_ACCESSIBLE = 403, {"message": "Resource not accessible by integration"}


class GitHubStandIn:
    def __init__(self, enterprise=False):
        self.api_path, self.graphql_path = ("", "/graphql")
        if enterprise:
            self.api_path, self.graphql_path = ("/api/v3", "/api/graphql")
        self.login = BOT
        self.read_only = False
        self.comments = []
        self.issues = {}
        self.pulls = {}
        """The head commit of each number."""
        self.closing = []
        """The pull requests that close any issue, as (number, repository)."""
        self.faults = []
        """(method, status, headers): each answers one request of that method."""
        self.requests = []

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def environ(self):
        return {
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": self.url + self.api_path,
            "GITHUB_GRAPHQL_URL": self.url + self.graphql_path,
        }

    def add_comment(self, thread, login, body):
        number = len(self.comments)
        url = f"{self.url}/{REPOSITORY}/issues/{thread}#issuecomment-{number}"
        self.comments.append(
            {
                "id": number,
                "thread": thread,
                "user": {"login": login},
                "body": body,
                "html_url": url,
            }
        )
        return self.comments[-1]

    def answer(self, method, target, headers, body):
        path, query = urlsplit(target)[2:4]
        self.requests.append((method, path, headers.get_all("Authorization")))
        if self.faults and self.faults[0][0] == method:
            _, status, extra = self.faults.pop(0)
            return status, b"<html>" if status == 200 else {"message": "Not now"}, extra
        if headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}
        if path == self.graphql_path:
            return 200, {"data": self._graphql(body["query"], body["variables"])}
        if path == f"{self.api_path}/user":
            return NOT_ACCESSIBLE if self.login.endswith("[bot]") else (200, {"login": self.login})
        route = path.removeprefix(f"{self.api_path}/repos/{REPOSITORY}/")
        number = int(re.search(r"\d+|$", route)[0] or 0)
        if method != "GET" and self.read_only:
            return NOT_ACCESSIBLE
        if method != "GET" and len(body["body"]) > 65_536:
            return 422, {"message": "Body is too long"}
        match method, route.replace(str(number), "N"):
            case "GET", "issues/N/comments":
                return self._page(path, parse_qs(query), number)
            case "POST", "issues/N/comments":
                return 201, self.add_comment(number, self.login, body["body"])
            case "PATCH", "issues/comments/N":
                self.comments[number]["body"] = body["body"]
                return 200, self.comments[number]
            case "GET", "issues/N" if number in self.issues:
                return 200, self.issues[number]
            case "GET", "pulls/N" if number in self.pulls:
                return 200, {
                    "head": {"sha": self.pulls[number]},
                    "base": {"ref": "main"},
                    "html_url": self._pull_url(number),
                }
        return 404, {"message": "Not Found"}

    def _pull_url(self, number):
        return f"{self.url}/{REPOSITORY}/pull/{number}"

    def _page(self, path, query, thread):
        page, size = int(query.get("page", [1])[0]), int(query.get("per_page", [30])[0])
        rest = [each for each in self.comments if each["thread"] == thread][(page - 1) * size :]
        following = {"Link": f'<{self.url}{path}?per_page={size}&page={page + 1}>; rel="next"'}
        return 200, rest[:size], following if rest[size:] else {}

    def _graphql(self, query, variables):
        if "viewer" in query:
            return {"viewer": {"login": self.login}}
        start = int(variables["after"] or 0)
        nodes = [
            {
                "number": number,
                "state": "OPEN",
                "headRefOid": self.pulls.get(number),
                "url": self._pull_url(number),
                "repository": {"nameWithOwner": repository},
            }
            for number, repository in self.closing[start : start + 2]
        ]
        page = {"hasNextPage": start + 2 < len(self.closing), "endCursor": str(start + 2)}
        found = {"closedByPullRequestsReferences": {"nodes": nodes, "pageInfo": page}}
        return {"repository": {"issue": found}}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body, *headers = self.server.github.answer(
            self.command, self.path, self.headers, json.loads(sent or "null")
        )
        self.send_response(status)
        for name, value in dict(*headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        pass
