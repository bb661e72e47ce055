"""`command: rank`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pytest_verifier.engine.branches import rank_branches, verifier_at
from pytest_verifier.engine.branches_candidates import gather
from pytest_verifier.github.candidates import checkout, find_base, find_candidates, find_task
from pytest_verifier.github.client import GitHub
from pytest_verifier.github.runner import Outcome, Runner, annotate, log
from pytest_verifier.reports.ranking_comment import ranking_comment
from pytest_verifier.reports.ranking_wording import headline
from pytest_verifier.reports.record import RunRecord
from pytest_verifier.reports.storage import to_json
from pytest_verifier.settings import Layer

SETTINGS = ("model", "base-url", "criteria", "threshold", "repeats", "max-cost")
_LONG_TEXT = ("analysis", "evidence", "task", "matches")


def rank(runner: Runner, github: GitHub) -> Outcome:
    require_pass = runner.switch("require-pass")
    repository = checkout(runner)
    base = find_base(runner, github, repository)
    branches = find_candidates(runner, github, repository)
    task = find_task(runner, github)
    evidence = Path(runner.input("evidence")) if runner.input("evidence") else None
    values = {name.replace("-", "_"): runner.input(name) for name in SETTINGS}
    layer = Layer(values, lambda name: f"The input {name.replace('_', '-')}")
    with verifier_at(repository, base, layer) as verifier:
        result = rank_branches(verifier, gather(repository, base, branches, evidence), task=task)
    runner.set_output("passed", result.good_enough)
    runner.set_output("winner", result.winner or "")
    runner.set_output("winner-commit", result.ranking[0].commit if result.winner else "")
    runner.set_output("decisive", result.decisive)
    runner.set_output("json", _brief(to_json(result)))
    status = 3 if result.no_verdict else int(require_pass and not result.good_enough)
    if status:
        annotate("error", headline(result))
    else:
        log(headline(result))
    record = RunRecord(commit=base.commit, exit_status=status, branches=result)
    return Outcome(ranking_comment(result), status, record)


def _brief(data: Any) -> Any:
    """An output must fit an environment variable; the run record has the rest."""
    if isinstance(data, dict):
        return {key: _brief(value) for key, value in data.items() if key not in _LONG_TEXT}
    return list(map(_brief, data)) if isinstance(data, list) else data
