"""Rankings as GitHub Markdown: the recommendation first, and the cost last."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from pytest_verifier.reports import ranking_wording, wording
from pytest_verifier.reports.markdown import cell, code, fence, folded, text, within
from pytest_verifier.reports.text import beginning, both_ends, ending, visible
from pytest_verifier.scoring.branches import BranchEntry, BranchRanking
from pytest_verifier.scoring.results import Ranking, Standing

MOST_CRITERIA = 6
REASON = 1_200


def ranking_comment(result: BranchRanking) -> str:
    style = ranking_wording.Style(
        lambda entry: _linked(code(_short(entry.name)), entry), code, text
    )
    icon = "❌" if not result.good_enough else "✅" if result.decisive else "🟡"
    first = result.ranking[: bool(result.winner)]
    winners_cautions = [line for entry in first for line in ranking_wording.cautions(entry, style)]
    other_cautions = [
        f"- {style.candidate(entry)}: {' '.join(lines)}"
        for entry in result.ranking[len(first) :]
        if (lines := ranking_wording.cautions(entry, style))
    ]
    # Each section has its own room, and together they stay under GitHub's limit.
    sections = [
        within(1_500, [f"## {icon} {ranking_wording.headline(result, style)}"]),
        within(5_000, [ranking_wording.explanation(result, style)]),
        _warning(within(14_000, [f"- {line}" for line in winners_cautions])),
        _branch_table(result.ranking),
        f"<sub>{ranking_wording.legend(result)}</sub>" * bool(result.winner),
        within(10_000, other_cautions),
        within(1_500, [f"- {text(beginning(note, 400))}" for note in result.notes]),
        folded("The model's reasons", within(14_000, _branch_reasons(result), joint="\n\n")),
        _footer(ranking_wording.footer(result)),
    ]
    return _document(sections)


def no_verdict_comment(cause: str) -> str:
    """Takes the place of an earlier recommendation, which may no longer hold."""
    return _document(["## ⚠️ No verdict", fence(beginning(cause, 2_000))])


def files_comment(ranking: Ranking) -> str:
    criteria = _criteria(ranking.ranking)
    rows = [
        [str(standing.place), cell(_short(standing.name)), *_figures(standing, criteria)]
        for standing in ranking.ranking
    ]
    reasons = [
        _reason(code(_short(standing.name)), standing.analysis)
        for standing in ranking.ranking
        if standing.analysis
    ]
    sections = [
        f"## {text(beginning(wording.ranking_verdict(ranking), 400))}",
        _table(["Rank", "Candidate", "Score", *map(_title, criteria)], rows),
        folded("The model's reasons", within(30_000, reasons, joint="\n\n")),
        within(5_000, [f"- {text(beginning(note, 400))}" for note in wording.notes([ranking])]),
        _footer(f"{wording.provenance(ranking)} {wording.spending(ranking.usage)}."),
    ]
    return _document(sections)


def _document(sections: Sequence[str]) -> str:
    return "\n\n".join(filter(None, sections)) + "\n"


def _footer(words: str) -> str:
    return f"<sub>{text(both_ends(words, 500))}</sub>"


def _warning(items: str) -> str:
    return items and f"**Check these yourself before merging it:**\n\n{items}"


def _short(name: object) -> str:
    return both_ends(visible(str(name)), 80)


def _title(criterion: str) -> str:
    return text(beginning(criterion, 30))


def _linked(label: str, entry: BranchEntry) -> str:
    url = quote(entry.url or "", safe=":/%")
    usable = url.startswith(("https://", "http://")) and len(url) < 400
    return f"[{label}]({url})" if usable else label


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    head, rule, *body = (f"| {' | '.join(row)} |" for row in (titles, ["---"] * len(titles), *rows))
    return f"{head}\n{rule}\n{within(15_000, body)}" if rows else ""


def _criteria(standings: Sequence[Standing | None]) -> list[str]:
    return list(next((each.criteria for each in standings if each), ()))[:MOST_CRITERIA]


def _figures(standing: Standing | None, criteria: Sequence[str], remark: str = "") -> list[str]:
    remark = text(_short(remark or (wording.standing_remark(standing) if standing else "")))
    if not (standing and standing.criteria):
        return [remark, *[""] * len(criteria)]
    score = f"**{standing.score:.2f}** ({wording.span(standing.interval)})"
    values = [f"{standing.criteria[name]:.2f}" for name in criteria]
    return [f"{score}<br><sub>{remark}</sub>" if remark else score, *values]


def _branch_table(entries: Sequence[BranchEntry]) -> str:
    criteria = _criteria([entry.standing for entry in entries])
    tested = any(entry.tests for entry in entries)
    rows = [
        [
            str(entry.place or ""),
            _linked(cell(_short(entry.name)), entry),
            text(entry.commit[:7]),
            *_figures(entry.standing, criteria, ranking_wording.remark(entry)),
            *[f"{'❌' if entry.held_back else '✅'} {entry.tests and entry.tests.summary}"]
            * tested,
            ranking_wording.size(entry) + "<br>⚠️ changes tests" * bool(entry.touched_tests),
        ]
        for entry in entries
    ]
    titles = ["Rank", "Candidate", "Commit", "Score", *map(_title, criteria)]
    return _table([*titles, *["Tests"] * tested, "Diff"], rows)


def _reason(title: str, analysis: str) -> str:
    return f"{title}\n\n{fence(ending(analysis, REASON))}"


def _branch_reasons(result: BranchRanking) -> Iterator[str]:
    analyses = set()
    for name, criterion in wording.weakest_first(result.score) if result.score is not None else ():
        analyses.add(criterion.analysis)
        if criterion.analysis:
            title = f"{code(_short(result.winner))} alone, {_title(name)}: {criterion.value:.2f}"
            yield _reason(title, criterion.analysis)
    for entry in result.ranking:
        standing = entry.standing
        if standing and standing.same_as is None and standing.analysis not in {"", *analyses}:
            yield _reason(f"{code(_short(entry.name))}, side by side", standing.analysis)
