"""Rank branches: tests decide first, then the model, and the winner is also judged alone."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from pytest_verifier.engine.branches.candidates import Field
from pytest_verifier.engine.estimate import Estimate
from pytest_verifier.engine.verifier import Verifier
from pytest_verifier.errors import TooLarge
from pytest_verifier.evidence.masking import Masker
from pytest_verifier.evidence.transcript import Transcript
from pytest_verifier.scoring.branches import (
    BranchEntry,
    BranchRanking,
    FileNote,
    placed,
    scored_alone,
    unjudged_rivals,
)
from pytest_verifier.scoring.results import Ranking

TOURNAMENT_OPTIONS = ("strategy", "pivots", "seed")

Result = TypeVar("Result")
Group = dict[str, Transcript]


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
        # Among copies of one patch, any will do.
        decisive=(first.decisive or first.all_identical) and not unjudged_rivals(ordered),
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
        # Code dressed up as a key would otherwise vanish behind the mask, unreported.
        masked = [
            FileNote(path, "text that looks like a secret")
            for path, lines in each.changed_lines
            if mask(lines) != lines
        ]
        dropped = each.transcript is not None and entry.name not in seen
        yield replace(
            entry,
            hidden=(*masked, *entry.hidden),
            notes=(*map(mask, entry.notes), *seen.get(entry.name, ())),
            not_judged="too-large" if dropped else entry.not_judged,
        )
