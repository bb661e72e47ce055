from dataclasses import replace
from html.parser import HTMLParser

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pytest_verifier import FakeModel, Verifier
from pytest_verifier.reports.markdown import LIMIT
from pytest_verifier.reports.ranking.comment import ranking_comment
from pytest_verifier.reports.ranking.terminal import branches_text
from pytest_verifier.scoring.branches import BranchEntry, BranchRanking, FileNote, TestResults
from pytest_verifier.scoring.results import Standing

URL = "https://github.example/o/r/tree/b"
PIECES = [
    "`",
    "```",
    "|",
    "\n",
    "\\",
    "@team",
    "![x](//x)",
    "<img src=x>",
    "</details>",
    "](",
    "::",
]
HOSTILE = st.lists(st.sampled_from([*PIECES, "\x1b[2J", "##[error]", " "]), max_size=8).map("".join)


@pytest.fixture(scope="module")
def score():
    with Verifier(FakeModel(0.9, "It is right."), mode="off") as verifier:
        return verifier.score("A patch", task="Mend it.", criteria="patch")


def ranking(score, text, count=2, files=1):
    notes = tuple(FileNote(f"{text}{n}", f"kind {n % 3}") for n in range(files))
    entries = tuple(
        BranchEntry(
            name=f"b{text}",
            commit="0123abc" * 5,
            url=URL,
            place=place,
            standing=Standing(
                name=text,
                place=place,
                score=0.7,
                interval=(0.6, 0.8),
                criteria={"solves": 0.7},
                analysis=f"Because {text}",
            ),
            tests=TestResults(status="failed", failed=(f"t{text}",) * files),
            hidden=notes,
            touched_tests=notes,
            special=notes,
            notes=(f"Note {text}",) * files,
        )
        for place in range(1, count + 1)
    )
    return BranchRanking(
        base=f"main{text}",
        base_commit="f" * 40,
        ranking=entries,
        winner=entries[0].name,
        score=score,
        good_enough=True,
        model="fake",
    )


class Page(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.prose = [], ""
        self.feed(MarkdownIt().enable("table").render(markdown))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, attributes))

    def handle_endtag(self, tag):
        self.tags.append((f"/{tag}", []))

    def handle_data(self, data):
        self.prose += data * (not self.tags or self.tags[-1][0] != "code")


@settings(max_examples=20)
@given(HOSTILE)
@example("".join(PIECES))
def test_untrusted_text_changes_no_structure_and_mentions_nobody(score, text):
    page = Page(ranking_comment(ranking(score, text)))
    assert page.tags == Page(ranking_comment(ranking(score, "plain"))).tags
    assert "@team" not in page.prose
    lines = branches_text(ranking(score, text), width=60, color=False).splitlines()
    assert not any(
        line.lstrip().startswith("::") or "##[" in line or "\x1b" in line for line in lines
    )


def test_the_advice_comes_first_and_the_cost_last(score):
    comment = ranking_comment(replace(ranking(score, ""), decisive=True))
    landmarks = ["## ✅ Merge", "Not shown to the model", "| Rank |", "<details>", "model calls"]
    positions = [comment.index(each) for each in landmarks]
    assert positions == sorted(positions) and positions[0] == 0
    assert "too close to call" in ranking_comment(ranking(score, "")).splitlines()[0]


@pytest.mark.parametrize("letter", ["😀", "\x01", "`"])
def test_a_huge_ranking_fits_and_keeps_the_winners_cautions(score, letter):
    comment = ranking_comment(ranking(score, letter * 200, count=25, files=27))
    assert len(comment.encode("utf-16-le")) // 2 < LIMIT
    assert "Not shown to the model" in comment.partition("| Rank |")[0]
