"""Rankings as GitHub Markdown: the recommendation first, and the cost last."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from pytest_verifier.reports import wording
from pytest_verifier.reports.markdown import cell, code, document, fence, folded, text, within
from pytest_verifier.reports.ranking import advice
from pytest_verifier.reports.text import beginning, both_ends, ending, visible
from pytest_verifier.scoring.branches import BranchEntry, BranchRanking
from pytest_verifier.scoring.results import Ranking, Standing

MOST_CRITERIA = 6
REASON = 1_200


def ranking_comment(result: BranchRanking) -> str:
    style = advice.Style(lambda entry: _linked(code(_short(entry.name)), entry), code, text)
    icon = "❌" if not result.good_enough else "✅" if result.decisive else "🟡"
    first = result.ranking[: bool(result.winner)]
    winners_cautions = [line for entry in first for line in advice.cautions(entry, style)]
    other_cautions = [
        f"- {style.candidate(entry)}: {' '.join(lines)}"
        for entry in result.ranking[len(first) :]
        if (lines := advice.cautions(entry, style))
    ]
    # Each section has its own room, and together they stay under GitHub's limit.
    sections = [
        within(1_500, [f"## {icon} {advice.headline(result, style)}"]),
        within(5_000, [advice.explanation(result, style)]),
        _warning(within(14_000, [f"- {line}" for line in winners_cautions])),
        _branch_table(result.ranking),
        f"<sub>{advice.legend(result)}</sub>" * bool(result.winner),
        within(10_000, other_cautions),
        within(1_500, [f"- {text(beginning(note, 400))}" for note in result.notes]),
        folded("The model's reasons", within(12_000, _branch_reasons(result), joint="\n\n")),
        _footer(advice.footer(result)),
    ]
    return document(sections)


def no_verdict_comment(cause: str) -> str:
    """Takes the place of an earlier recommendation, which may no longer hold."""
    return document(["## ⚠️ No verdict", fence(beginning(cause, 2_000))])


def files_comment(ranking: Ranking) -> str:
    criteria = _criteria(ranking.ranking)
    rows = [
        [_place(each.place, each), cell(_short(each.name)), *_figures(each, criteria)]
        for each in ranking.ranking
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
    return document(sections)


def _footer(words: str) -> str:
    return f"<sub>{text(both_ends(words, 500))}</sub>"


def _warning(items: str) -> str:
    return items and f"**Check for yourself:**\n\n{items}"


def _short(name: object) -> str:
    return both_ends(visible(str(name)), 80)


def _title(criterion: str) -> str:
    return text(beginning(criterion, 30))


def _linked(label: str, entry: BranchEntry) -> str:
    url = quote(entry.url or "", safe=":/%", errors="replace")
    usable = url.startswith(("https://", "http://")) and len(url) < 400
    return f"[{label}]({url})" if usable else label


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    head, rule, *body = (f"| {' | '.join(row)} |" for row in (titles, ["---"] * len(titles), *rows))
    rough = "\n\n<sub>≈ It left the contest early, so its place is approximate.</sub>"
    table = f"{head}\n{rule}\n{within(15_000, body)}" if rows else ""
    return table + rough * any(row[0].startswith("≈") for row in rows)


def _criteria(standings: Sequence[Standing | None]) -> list[str]:
    return list(next((each.criteria for each in standings if each), ()))[:MOST_CRITERIA]


def _stacked(main: str, *asides: str) -> str:
    return main + "".join(f"<br><sub>{aside}</sub>" for aside in asides if aside)


def _place(place: int | None, standing: Standing | None) -> str:
    return "≈" * bool(standing and standing.approximate) + str(place or "")


def _figures(standing: Standing | None, criteria: Sequence[str], otherwise: str = "") -> list[str]:
    if standing is None:
        return [otherwise, *[""] * len(criteria)]
    twin = "" if standing.same_as is None else f"same as {cell(_short(standing.same_as))}"
    span = wording.span(standing.interval).replace(" ", "&nbsp;")
    values = [f"{standing.criteria[name]:.2f}" for name in criteria]
    return [_stacked(f"**{standing.score:.2f}**", span, twin), *values]


def _tests(entry: BranchEntry) -> str:
    return f"{'❌' if entry.held_back else '✅'} {entry.tests.summary}" if entry.tests else ""


def _branch_table(entries: Sequence[BranchEntry]) -> str:
    criteria = _criteria([entry.standing for entry in entries])
    tested = any(entry.tests for entry in entries)
    rows = [
        [
            _place(entry.place, entry.standing),
            _stacked(_linked(cell(_short(entry.name)), entry), text(entry.commit[:7])),
            *_figures(entry.standing, criteria, advice.remark(entry)),
            *[_tests(entry)] * tested,
            _stacked(advice.size(entry), "⚠️ changes tests" * bool(entry.touched_tests)),
        ]
        for entry in entries
    ]
    titles = ["Rank", "Candidate", "Score", *map(_title, criteria), *["Tests"] * tested, "Diff"]
    return _table(titles, rows)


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
