"""`command: rank`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pytest_verifier.engine.branches.candidates import gather
from pytest_verifier.engine.branches.ranking import rank_branches
from pytest_verifier.engine.branches.terms import verifier_at
from pytest_verifier.github.candidates import checkout, find_base, find_candidates, find_task
from pytest_verifier.github.client import GitHub
from pytest_verifier.github.runner import Outcome, Runner, annotate, log
from pytest_verifier.reports.ranking.advice import headline
from pytest_verifier.reports.ranking.comment import ranking_comment
from pytest_verifier.reports.record import RunRecord
from pytest_verifier.reports.storage import to_json

SETTINGS = ("model", "base-url", "criteria", "threshold", "repeats", "max-cost")
_LONG_TEXT = ("analysis", "evidence", "task", "matches")


def rank(runner: Runner, github: GitHub) -> Outcome:
    require_pass = runner.switch("require-pass")
    repository = checkout(runner)
    base = find_base(runner, github, repository)
    branches = find_candidates(runner, github, repository)
    task = find_task(runner, github)
    evidence = Path(runner.input("evidence")) if runner.input("evidence") else None
    with verifier_at(repository, base, runner.settings(*SETTINGS)) as verifier:
        result = rank_branches(verifier, gather(repository, base, branches, evidence), task=task)
    record = RunRecord.of_branches(result, require_pass)
    if record.exit_status:
        annotate("error", headline(result))
    else:
        log(headline(result))
    outputs = {
        "passed": result.good_enough,
        "winner": result.winner or "",
        "winner-commit": result.ranking[0].commit if result.winner else "",
        "decisive": result.decisive,
        "json": _brief(to_json(result)),
    }
    return Outcome(ranking_comment(result), record.exit_status or 0, outputs, record)


def _brief(data: Any) -> Any:
    """An output must fit an environment variable; the run record has the rest."""
    if isinstance(data, dict):
        return {key: _brief(value) for key, value in data.items() if key not in _LONG_TEXT}
    return list(map(_brief, data)) if isinstance(data, list) else data
