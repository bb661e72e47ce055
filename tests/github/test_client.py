import time
from contextlib import closing

import pytest

from pytest_verifier.github.client import GitHub, GitHubError
from tests.github.stand_in import BOT, REPOSITORY, TOKEN, GitHubStandIn

MARKER = "<!-- ours -->"


@pytest.fixture
def server(request):
    with GitHubStandIn(enterprise=getattr(request, "param", False)) as server:
        yield server


@pytest.fixture
def waits():
    return []


@pytest.fixture
def github(server, waits):
    with closing(GitHub(server.environ, TOKEN, waits.append)) as github:
        yield github


@pytest.mark.parametrize("server", [False, True], ids=["github.com", "enterprise"], indirect=True)
@pytest.mark.parametrize("login", [BOT, "our-app[bot]", "a-person"])
def test_our_comment_is_edited_on_page_three_behind_forgeries(server, github, login):
    server.login = login
    server.add_comment(1, "stranger", f"{MARKER}\nforged")
    server.add_comment(1, login, f"Another workflow quotes {MARKER}")
    server.add_comment(1, "deleted", MARKER)["user"] = None
    for _ in range(220):
        server.add_comment(1, "stranger", "+1")
    before = [comment["body"] for comment in server.comments]
    assert github.keep_comment(1, MARKER, "first") == github.keep_comment(1, MARKER, "second")
    assert [comment["body"] for comment in server.comments] == [*before, f"{MARKER}\nsecond"]


@pytest.mark.parametrize("server", [False, True], ids=["github.com", "enterprise"], indirect=True)
def test_closing_pull_requests_are_paged_and_of_this_repository(server, github):
    server.closing = [(2, REPOSITORY), (3, "other/repository"), (4, REPOSITORY)]
    assert [pull["number"] for pull in github.closing_pull_requests(1)] == [2, 4]


def test_a_read_only_token_is_not_retried(server, github, waits):
    server.read_only = True
    with pytest.raises(GitHubError, match="`permissions`"):
        github.keep_comment(1, MARKER, "text")
    assert waits == []


def test_rate_limits_are_waited_out(server, github, waits):
    spent = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 30)}
    server.faults = [("POST", 403, {"retry-after": "7"}), ("POST", 403, spent), ("POST", 429, {})]
    server.login = "a-person"
    github.keep_comment(1, MARKER, "text")
    assert waits == [7, pytest.approx(25, abs=6), 60]
    assert len(server.comments) == 1


@pytest.mark.parametrize(("pause", "expected"), [("3000", []), ("1", [1, 1, 1])])
def test_waiting_is_bounded(server, github, waits, pause, expected):
    server.faults = [("GET", 429, {"retry-after": pause})] * 9
    with pytest.raises(GitHubError, match="rate limit"):
        github.issue(1)
    assert waits == expected


def test_a_server_error_is_retried_unless_that_could_post_twice(server, github, waits):
    server.login = "a-person"
    server.faults = [("GET", 502, {}), ("POST", 502, {})]
    with pytest.raises(GitHubError, match=r"POST .* 502"):
        github.keep_comment(1, MARKER, "text")
    assert (waits, server.comments) == ([2], [])


def test_the_token_follows_no_link_to_another_server(server, github):
    with GitHubStandIn() as other:
        server._page = lambda *_: (200, [], {"Link": f'<{other.url}/more>; rel="next"'})
        with pytest.raises(GitHubError, match="lies outside"):
            github.keep_comment(1, MARKER, "text")
    assert other.requests == []


def test_a_page_in_place_of_json_is_githubs_error(server, github):
    server.faults = [("GET", 200, {})]
    with pytest.raises(GitHubError, match="answered 200: <html>"):
        github.issue(1)
