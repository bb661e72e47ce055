"""What can be checked without a browser; tests/real/test_browser.py does the rest."""

from dataclasses import replace
from html.parser import HTMLParser

import pytest

from pytest_verifier.reports import charts
from pytest_verifier.reports.html import write_html
from pytest_verifier.scoring.results import Match
from tests.reports.records import case, everything, poisoned, run, score


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attrs[attribute] for _, attrs in self.elements if attribute in attrs]


@pytest.fixture
def page_of(tmp_path):
    def write(record):
        write_html(record, tmp_path / "report.html")
        return Page((tmp_path / "report.html").read_text("utf-8"))

    return write


def test_every_kind_of_result_is_shown_and_failures_come_first(page_of):
    page = page_of(replace(everything(), tests=everything().tests[::-1]))
    assert page.values("data-status")[:4] == ["failed", "no-verdict", "borderline", "passed"]
    for part in (
        "The reply promises 90 days",
        "12,345 characters were cut",
        "The start ... the end",
        "Who met whom",
        "uv.lock (lock file)",
        "Brier score",
        "pytest: 2 failed",
        "1 missing test",
        "agent 0.26, verifier 0.03",
    ):
        assert part in page.text


def test_hostile_text_adds_no_element_or_attribute(page_of):
    def shape(page):
        return [(tag, sorted(attrs)) for tag, attrs in page.elements]

    hostile = page_of(poisoned(everything()))
    assert shape(hostile) == shape(page_of(poisoned(everything(), "harmless")))
    assert "{{ 7 * 7 }}" in hostile.text and "\\u202e" in hostile.text


def test_only_web_addresses_become_links(page_of):
    branches = everything().branches
    first, *rest = branches.ranking
    branches = replace(branches, ranking=(replace(first, url="javascript:void(0)"), *rest))
    links = page_of(run(branches=branches)).values("href")
    assert len(links) == 2 and all(link.startswith("https://") for link in links)


def test_a_winner_that_is_not_good_enough_shows_why(page_of):
    failed = score(0.2, analysis="It deletes the check.")
    page = page_of(run(branches=replace(everything().branches, score=failed, good_enough=False)))
    assert "No candidate is good enough" in page.text and "It deletes the check." in page.text


def test_an_empty_run_is_not_called_passed(page_of):
    assert "Nothing scored" in page_of(run()).text


def test_a_gauge_is_drawn_to_scale(page_of):
    page = page_of(run(case("a", replace(score(0.4), interval=(0.3, 0.55)))))
    band = next(attrs for _, attrs in page.elements if attrs.get("class") == "band")
    line = next(attrs for _, attrs in page.elements if attrs.get("class") == "line")
    drawn = band["x"], band["width"], page.values("cx")[0], line["x"]
    assert drawn == ("30.0%", "25.0%", "40.0%", "80.0%")


def test_a_match_reads_from_each_side():
    met = charts.meetings([Match(a="x", b="y", a_value=0.9, b_value=0.2, samples=4)])
    assert (met["x"]["y"].a_value, met["y"]["x"].a_value) == (0.9, 0.2)
