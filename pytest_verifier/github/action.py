"""The Action's entrance: run the command, then write the job summary and the comment."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from pytest_verifier.errors import InputError, VerifierError, suggestion
from pytest_verifier.evidence.masking import Masker
from pytest_verifier.github.client import GitHub, GitHubError
from pytest_verifier.github.runner import Outcome, Runner, annotate, log
from pytest_verifier.reports.ranking.comment import no_verdict_comment
from pytest_verifier.reports.record import EXIT_STATUS, RunRecord
from pytest_verifier.reports.storage import write_record

COMMANDS = ("gate", "rank", "candidates")


def main(environ: Mapping[str, str]) -> int:
    runner = Runner(environ)
    thread, marker = None, ""
    with closing(GitHub(environ, environ.get("ACTION_TOKEN", ""))) as github:
        try:
            marker, thread = _marker(runner), _thread_to_comment_on(runner)
            outcome = _run(runner, github)
            if outcome.record:
                _write_reports(runner, outcome.record)
        except VerifierError as error:
            cause = Masker(environ).text(str(error))
            annotate("error", cause)
            status = 2 if isinstance(error, InputError) else EXIT_STATUS["no-verdict"]
            outcome = Outcome(no_verdict_comment(cause), status, {"passed": False})
        for name, value in outcome.outputs.items():
            runner.set_output(name, value)
        runner.summarise(outcome.markdown)
        if thread:
            _comment(runner, github, thread, marker, outcome.markdown)
    return outcome.status


def _run(runner: Runner, github: GitHub) -> Outcome:
    # The gate is installed without the model's dependencies, so each command is imported alone.
    if runner.input("command") == "gate":
        from pytest_verifier.github.gate import gate

        return gate(runner)
    if runner.input("command") == "candidates":
        from pytest_verifier.github.candidates import list_candidates

        return list_candidates(runner, github)
    from pytest_verifier.github.rank import rank

    return rank(runner, github)


def _marker(runner: Runner) -> str:
    command, name = runner.input("command"), runner.input("comment-id")
    if command not in COMMANDS:
        raise InputError(f"The input command is {command!r}. {suggestion(command, COMMANDS)}")
    if not re.fullmatch(r"[\w ./-]{0,100}", name):
        raise InputError("The input comment-id must be short: letters, digits, and . / _ or -.")
    return f"<!-- pytest-verifier:{command}:{name} -->"


def _thread_to_comment_on(runner: Runner) -> int | None:
    if runner.input("command") == "candidates" or runner.input("comment-on").lower() == "none":
        return None
    return runner.number("comment-on") or runner.thread.get("number") or runner.number("issue")


def _write_reports(runner: Runner, record: RunRecord) -> None:
    folder = Path(runner.environ["RUNNER_TEMP"])
    path = runner.input("report") or folder / f"pytest-verifier-{runner.input('command')}.json"
    write_record(record, path)
    runner.set_output("report", str(path))
    if runner.input("junit"):
        from pytest_verifier.reports.junit import write_junit

        write_junit(record, runner.input("junit"))
    if runner.input("html"):
        from pytest_verifier.reports.html import write_html

        write_html(record, runner.input("html"))


def _comment(runner: Runner, github: GitHub, thread: int, marker: str, markdown: str) -> None:
    """The verdict does not depend on whether it could be posted."""
    try:
        url = github.keep_comment(thread, marker, markdown)
    except GitHubError as error:
        annotate("warning", f"The result is in the job summary only; no comment was made. {error}")
    else:
        runner.set_output("comment-url", url)
        log(f"The result is at {url}")
