"""From the Action's inputs and its event to the commits that are ranked, and their task."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.git import COMMIT_ID, Branch, Repository, matching
from pytest_verifier.github.client import GitHub
from pytest_verifier.github.runner import Outcome, Runner, annotate


def list_candidates(runner: Runner, github: GitHub) -> Outcome:
    """`command: candidates`: the commits for a matrix of test jobs."""
    repository = checkout(runner)
    base = find_base(runner, github, repository)
    commits = [base.commit, *(each.commit for each in find_candidates(runner, github, repository))]
    return Outcome("", 0, {"base": base.commit, "commits": list(dict.fromkeys(commits))})


def checkout(runner: Runner) -> Repository:
    return Repository(Path.cwd(), _with_token(runner.environ))


def _with_token(environ: Mapping[str, str]) -> dict[str, str]:
    """Lets git fetch where the checkout kept no credentials, and writes none to disk."""
    if not (token := environ.get("ACTION_TOKEN")):
        return dict(environ)
    key = f"http.{environ['GITHUB_SERVER_URL']}/.extraheader"
    header = f"AUTHORIZATION: basic {b64encode(f'x-access-token:{token}'.encode()).decode()}"
    count = int(environ.get("GIT_CONFIG_COUNT") or 0)
    added = {"GIT_CONFIG_COUNT": str(count + 2)}
    # The empty value drops a header that the checkout did keep, since GitHub refuses two.
    for index, value in enumerate(["", header], count):
        added |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return {**environ, **added}


def find_base(runner: Runner, github: GitHub, repository: Repository) -> Branch:
    """The remote decides, since the checkout may be a candidate's."""
    pull = runner.event.get("pull_request", {})
    if "pull_request" in runner.thread:  # A comment's event calls its pull request an issue.
        pull = github.pull_request(runner.thread["number"])
    name = (
        runner.input("base")
        or pull.get("base", {}).get("ref")
        or runner.event.get("repository", {}).get("default_branch")
    )
    if not name:
        raise InputError("This event names no base branch; set the input base.")
    if not COMMIT_ID.fullmatch(name) and (commit := repository.remote_heads.get(name)):
        return Branch(name, commit)
    return repository.base(name)


def find_candidates(runner: Runner, github: GitHub, repository: Repository) -> list[Branch]:
    words = re.findall(r"[^\s,]+", runner.input("candidates"))
    if not words:
        return _by_default(runner, github)
    found: dict[str, Branch] = {}
    for word in words:
        if re.fullmatch(r"#?[0-9]+", word):
            branches = [_pull_request(github, int(word.removeprefix("#")))]
        else:
            branches = _branches(word, runner, repository)
        found |= {branch.name: branch for branch in branches}
    return list(found.values())


def _branches(pattern: str, runner: Runner, repository: Repository) -> list[Branch]:
    site = f"{runner.environ['GITHUB_SERVER_URL']}/{runner.environ['GITHUB_REPOSITORY']}"
    # A branch that is named like a pull request must not take that one's place.
    heads = {name: commit for name, commit in repository.remote_heads.items() if name[0] != "#"}
    matches = matching(pattern, heads)
    if not matches:
        annotate("warning", f"No branch matches {pattern!r}.")
    return [replace(each, url=f"{site}/tree/{quote(each.name)}") for each in matches.values()]


def _pull_request(github: GitHub, number: int) -> Branch:
    pull = github.pull_request(number)
    return Branch(f"#{number}", pull["head"]["sha"], pull["html_url"])


def _by_default(runner: Runner, github: GitHub) -> list[Branch]:
    number = runner.number("issue") or runner.thread.get("number")
    if number is None:
        raise InputError("This event has no issue or pull request; set candidates or issue.")
    if not runner.number("issue") and "pull_request" in {*runner.event, *runner.thread}:
        return [_pull_request(github, number)]
    return [
        Branch(f"#{pull['number']}", pull["headRefOid"], pull["url"])
        for pull in github.closing_pull_requests(number)
    ]


def find_task(runner: Runner, github: GitHub) -> str:
    if task := runner.input("task"):
        return task
    number = runner.number("issue") or (None if runner.thread else runner.number("comment-on"))
    thread = github.issue(number) if number else runner.thread
    if not thread:
        raise InputError("This event has no issue or pull request; set the input task or issue.")
    return f"{thread.get('title') or ''}\n\n{thread.get('body') or ''}".strip()
