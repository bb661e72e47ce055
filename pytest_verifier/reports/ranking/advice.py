"""What every report of a branch ranking says. `Style` makes the untrusted parts safe for it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from pytest_verifier.reports import wording
from pytest_verifier.reports.text import both_ends, visible
from pytest_verifier.scoring.branches import (
    NOT_JUDGED,
    BranchEntry,
    BranchRanking,
    FileNote,
    unjudged_rivals,
)

MOST_NAMED = 8
NAMES_ROOM = 500


class Style(NamedTuple):
    candidate: Callable[[BranchEntry], str] = lambda entry: entry.name
    code: Callable[[str], str] = str
    prose: Callable[[str], str] = str


PLAIN = Style()


def headline(result: BranchRanking, style: Style = PLAIN) -> str:
    if not result.ranking:
        return "There are no candidates to rank"
    if result.winner is None:
        return "No candidate could be judged"
    if not result.good_enough:
        return "No candidate is good enough to recommend"
    winner = style.candidate(result.ranking[0])
    if result.decisive:
        # Passing results prove nothing about a test that the candidate has weakened.
        touched = bool(result.ranking[0].touched_tests)
        return f"Merge {winner}" + ", if its changes to the tests are sound" * touched
    if unjudged_rivals(result.ranking):
        return f"{winner} leads, but not every candidate could be judged"
    return f"{winner} leads, but it is too close to call"


def explanation(result: BranchRanking, style: Style = PLAIN) -> str:
    """Why the winner is first, how sure that is, and whether it is any good."""
    if result.score is None:
        return ""
    winner, *others = result.ranking
    name = style.candidate(winner)
    twins = [each for each in others if each.place == winner.place]
    rivals = [each for each in others if each.place and each not in twins]
    level = [each for each in rivals if each.held_back == winner.held_back]
    unjudged = unjudged_rivals(result.ranking)
    if level:
        rival = style.candidate(level[0])
        lead = " by more than sampling noise" if result.decisive else ", but within sampling noise"
        sentences = [f"{name} is ahead of {rival}{'' if unjudged else lead}."]
    elif rivals:
        sentences = [f"{name} is first because its tests pass."]
    else:
        sentences = [f"{name} had no rival to be compared with."]
    if twins:
        sentences.append(f"Identical to it: {_candidates(twins, style)}.")
    if unjudged:
        sentences.append(f"Too large to judge, and perhaps better: {_candidates(unjudged, style)}.")
    if winner.tests:
        sentences.append(f"Its tests: {winner.tests.summary}.")
    verdict = wording.verdict(result.score).removeprefix("Score")
    return " ".join([*sentences, style.prose(f"Judged alone, its score of{verdict}")])


def cautions(entry: BranchEntry, style: Style = PLAIN) -> list[str]:
    """What a reviewer must know about a candidate that its score does not show."""
    found = []
    if entry.tests and entry.tests.failed:
        found.append(f"Failed tests: {_names(entry.tests.failed, style)}.")
    if entry.tests and entry.tests.removed:
        found.append(
            f"Tests of the base now gone or skipped: {_names(entry.tests.removed, style)}."
        )
    for title, notes in (
        ("Test files", entry.touched_tests),
        ("Not shown to the model", entry.hidden),
        ("Easy to overlook", entry.special),
    ):
        if notes:
            found.append(f"{title}: {_files(notes, style)}.")
    return found + [style.prose(both_ends(note, 400)) for note in entry.notes[:MOST_NAMED]]


def remark(entry: BranchEntry) -> str:
    """Why it has no score, or how to read its place."""
    if entry.not_judged:
        return NOT_JUDGED[entry.not_judged]
    return wording.standing_remark(entry.standing) if entry.standing else ""


def size(entry: BranchEntry) -> str:
    files = wording.count(entry.files, "file")
    return (
        f"+{entry.added:,} -{entry.removed:,} in {files}" if entry.added + entry.removed else files
    )


def facts(entry: BranchEntry) -> str:
    """A table's row, as one line."""
    parts = [
        remark(entry),
        wording.criteria_values(entry.standing) if entry.standing else "",
        f"tests: {entry.tests.summary}" if entry.tests else "",
        f"{size(entry)} at {entry.commit[:7]}",
    ]
    return "; ".join(filter(None, parts))


def legend(result: BranchRanking) -> str:
    sides = {entry.held_back for entry in result.ranking if entry.place}
    by_tests = " Candidates whose tests pass come first, and are scored apart from the rest."
    return (
        "Scores only order the candidates. Their ranges cover the model's sampling noise, "
        "not its bias." + by_tests * (len(sides) > 1)
    )


def footer(result: BranchRanking) -> str:
    judged = f"Judged by {wording.judge(result)}, rubric {result.rubric}. "
    base = result.base_commit[:7]
    against = base if result.base == result.base_commit else f"{result.base} at {base}"
    return f"{judged * bool(result.model)}Base {against}. {wording.spending(result.usage)}."


def _candidates(entries: Sequence[BranchEntry], style: Style) -> str:
    return wording.some([style.candidate(entry) for entry in entries], 3)


def _names(names: Sequence[str], style: Style) -> str:
    """Long names make a short list, so that they cannot crowd other cautions out of a comment."""
    shown = [style.code(both_ends(visible(name), 100)) for name in names[:MOST_NAMED]]
    most = sum(total <= NAMES_ROOM for total in accumulate(map(len, shown)))
    return wording.some([*shown, *names[MOST_NAMED:]], max(most, 1))


def _files(notes: Sequence[FileNote], style: Style) -> str:
    """Grouped by kind, so that many images cannot push a rarer change out of sight."""
    by_kind = defaultdict(list)
    for note in notes:
        by_kind[note.what].append(note.path)
    return "; ".join(
        f"{_names(paths, style)} ({style.prose(kind)})" for kind, paths in by_kind.items()
    )
