"""Rank branches: tests decide first, then the model, and the winner is also judged alone."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from pytest_verifier.engine.branches_candidates import Field
from pytest_verifier.engine.estimate import Estimate
from pytest_verifier.engine.project import Project
from pytest_verifier.engine.verifier import Verifier
from pytest_verifier.errors import TooLarge
from pytest_verifier.evidence.files import decode
from pytest_verifier.evidence.git import Branch, Repository
from pytest_verifier.evidence.masking import Masker
from pytest_verifier.evidence.transcript import Transcript
from pytest_verifier.scoring.branches import (
    BranchEntry,
    BranchRanking,
    placed,
    scored_alone,
    unjudged_rivals,
)
from pytest_verifier.scoring.results import Ranking
from pytest_verifier.settings import Layer

DEFAULT_RUBRIC = "patch"
STORE = "pytest-verifier"
TOURNAMENT_OPTIONS = ("strategy", "pivots", "seed")
MASKED = "Some changed text looks like a secret, and was masked for the model."

Result = TypeVar("Result")
Group = dict[str, Transcript]


def verifier_at(repository: Repository, base: Branch, layer: Layer) -> Verifier:
    """A verifier that takes nothing from the working tree, which may be a candidate's."""
    repository.fetch([base.commit])

    def read(path: str) -> str | None:
        content = repository.read(base.commit, path)
        return None if content is None else decode(content, path)

    project = Project.load(repository.root, read)
    # A suite that replays its committed readings has none for these candidates.
    ini = {key: value for key, value in project.ini.items() if key != "verifier_mode"}
    project = replace(project, ini=ini)
    settings = project.settings(layer)
    store = settings.store
    if store is None or any(
        path.is_relative_to(project.root) and not path.is_relative_to(repository.git_folder)
        for path in (store, store.resolve())
    ):
        store = repository.git_folder / STORE
    return Verifier.within(
        project,
        layer,
        store=store,
        criteria=settings.criteria or DEFAULT_RUBRIC,
        threshold=settings.threshold,
    )


def rank_branches(verifier: Verifier, field: Field, **options: Any) -> BranchRanking:
    """Takes the options of `Verifier.rank`, and a verifier that has spent nothing yet."""
    groups = list(_by_group(field, lambda group: verifier.rank(group, **options)))
    entries = list(_entries(field, groups, Masker(verifier.project.environ).text))
    result = BranchRanking(
        base=field.base.name,
        base_commit=field.base.commit,
        ranking=placed(entries, []),
        notes=field.notes,
    )
    if not groups:
        return result
    (leaders, first), *others = groups
    score = verifier.score(leaders[str(first.best)], **_for_one(options))
    rankings = [scored_alone(first, score), *(ranking for _, ranking in others)]
    ordered = placed(entries, rankings)
    return replace(
        result,
        ranking=ordered,
        winner=ordered[0].name,
        decisive=first.decisive and not unjudged_rivals(ordered),
        score=score,
        good_enough=score.passed and not ordered[0].held_back,
        task=score.task,
        model=score.model,
        method=score.method,
        rubric=score.rubric,
        matches=tuple(match for ranking in rankings for match in ranking.matches),
        usage=verifier.usage,
    )


def estimate_branches(verifier: Verifier, field: Field, **options: Any) -> Estimate:
    groups = list(_by_group(field, lambda group: verifier.estimate_rank(group, **options)))
    total = sum((estimate for _, estimate in groups), Estimate())
    for leaders, _ in groups[:1]:
        total += verifier.estimate_score(next(iter(leaders.values())), **_for_one(options))
    return total


def _by_group(field: Field, judge: Callable[[Group], Result]) -> Iterator[tuple[Group, Result]]:
    """Judge each side of the tests by itself, without the candidates that prove too large."""
    for held_back in (False, True):
        group = {
            each.entry.name: each.transcript
            for each in field.candidates
            if each.transcript and each.entry.held_back == held_back
        }
        while group:
            try:
                yield group, judge(group)
                break
            except TooLarge as error:
                if error.output is None:
                    raise
                del group[list(group)[error.output]]


def _for_one(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in TOURNAMENT_OPTIONS}


def _entries(
    field: Field, groups: list[tuple[Group, Ranking]], mask: Callable[[str], str]
) -> Iterator[BranchEntry]:
    """Each candidate's entry, with what became of its evidence on the way to the model."""
    seen = {
        name: shown.notes
        for group, ranking in groups
        for name, shown in zip(group, ranking.evidence, strict=True)
    }
    for each in field.candidates:
        entry = each.entry
        notes = (*map(mask, entry.notes), *seen.get(entry.name, ()))
        # Code dressed up as a key would otherwise vanish behind the mask, unreported.
        if mask(each.changed_lines) != each.changed_lines:
            notes = (MASKED, *notes)
        dropped = each.transcript is not None and entry.name not in seen
        yield replace(entry, notes=notes, not_judged="too-large" if dropped else entry.not_judged)
