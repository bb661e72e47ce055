import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pytest_verifier.reports import markdown
from pytest_verifier.reports.gate_comment import gate_comment
from pytest_verifier.reports.text import one_line, printable
from pytest_verifier.scoring.baseline import ScoreChange
from tests.reports.records import CUT, HOSTILE, case, everything, poisoned, run, score

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
LINKED_BY_GITHUB = re.compile(r"@\w|#\d|GH-\d|://|www\.")
PIECES = [*"\\`*_[]()<>&|~$#!@-+=:.1a \n\t", "```", "&amp;", "https://a.b", "www.", "GH-", "1. "]
UNTRUSTED = st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.just(HOSTILE)


def inlines(document):
    return [child for token in PARSER.parse(document) for child in token.children or ()]


@given(UNTRUSTED)
def test_text_is_shown_as_it_is_and_links_nothing(untrusted):
    escaped = markdown.text(untrusted)
    blocks = {token.type for token in PARSER.parse(escaped)}
    assert blocks <= {"paragraph_open", "inline", "paragraph_close"}
    assert {child.type for child in inlines(escaped)} <= {"text"}
    shown = "".join(child.content for child in inlines(escaped))
    assert shown.replace("\u2060", "") == printable(one_line(untrusted))
    assert not LINKED_BY_GITHUB.search(shown)


@given(UNTRUSTED)
def test_code_is_one_span(untrusted):
    (span,) = inlines(markdown.code(untrusted))
    assert (span.type, span.content.strip()) == ("code_inline", printable(one_line(untrusted)))


@given(UNTRUSTED)
def test_cells_stay_in_their_column(untrusted):
    row = f"| {markdown.cell(untrusted)} | {markdown.text(untrusted)} | end |"
    children = inlines(f"| | | |\n|-|-|-|\n{row}")
    assert (children[0].type, children[-1].content) == ("code_inline", "end")


@given(UNTRUSTED)
def test_nothing_leaves_a_fence(untrusted):
    assert [token.type for token in PARSER.parse(markdown.fence(untrusted))] == ["fence"]


def test_the_comment_has_the_verdict_first_and_the_cost_last():
    comment = gate_comment(everything())
    lines = comment.splitlines()
    assert lines[0].startswith("## ❌ Failed: 1 failed, 1 with no verdict")
    assert "model calls" in lines[-1] and "\\$0.0140" in lines[-1]
    assert "| `tests/test_bot.py::test_refund` | 0.93 | 0.60 | -0.33 |" in lines
    assert comment.count("12,345 characters were cut") == 1


@pytest.mark.parametrize(
    ("record", "problems", "heading"),
    [
        (run(case("a", score(0.99))), [], "✅ Passed: 1 test"),
        (run(case("a", score(0.99))), ["A record is missing."], "❌ Failed"),
        (run(case("a", score(0.99)), finished=False), [], "⚠️ No verdict"),
        (run(case("a", outcome="no-verdict")), [], "⚠️ No verdict"),
        (run(), [], "⚠️ Nothing scored"),
    ],
)
def test_only_a_whole_passing_run_is_called_passed(record, problems, heading):
    comment = gate_comment(replace(record, problems=tuple(problems)))
    assert comment.startswith(f"## {heading}")
    assert all(problem in comment for problem in problems)


def test_a_shared_error_is_shown_once():
    tests = [case(f"t{n}", outcome="error", message="No model is set.") for n in range(40)]
    assert gate_comment(run(*tests)).count("No model is set.") == 1


def test_hostile_text_stays_text():
    comment = gate_comment(poisoned(replace(everything(), problems=("",))))
    tokens = [*PARSER.parse(comment), *inlines(comment)]
    ours = r"(</?(details( open)?|sub)>|<summary>[\w ,]+</summary>|\s)+"
    assert all(re.fullmatch(ours, token.content) for token in tokens if "html" in token.type)
    assert not {"image", "link_open"} & {token.type for token in tokens}
    assert [token.type for token in tokens].count("heading_open") == 1
    assert not any(LINKED_BY_GITHUB.search(t.content) for t in tokens if t.type == "text")


@pytest.mark.parametrize("filler", ["x", "`", "😀", "\x00"])
def test_the_comment_fits_at_any_size(filler):
    long = filler * 2_500
    scores = [poisoned(score(value, evidence=(CUT,)), long) for value in (0.1, 0.99)]
    names = tuple(f"{n}{long}" for n in range(150))
    tests = [case(name, each, message=name) for name in names for each in scores]
    tests += [case(name, outcome="no-verdict", message=name) for name in names]
    falls = tuple(ScoreChange(test=name, name="", before=1, after=0) for name in names)
    record = poisoned(everything(), long)
    baseline = replace(record.baseline, falls=falls, new=names, missing=names)
    comment = gate_comment(replace(record, tests=tuple(tests), baseline=baseline, problems=names))
    assert len(comment.encode("utf-16-le")) // 2 < markdown.LIMIT
    assert comment.count("<details") == comment.count("</details>")
    assert "more are in the run record" in comment
