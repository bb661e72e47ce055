import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_verifier.reports import wording
from pytest_verifier.reports.text import beginning, both_ends, ending, printable

PIECES = st.sampled_from([*":#[ \t\n\r\x1b\x85\u00a0\u2028\u202e\ud800a", "::", "##[", "##vso["])


@given(st.lists(PIECES).map("".join) | st.text())
def test_printable_text_cannot_act(text):
    safe = printable(text)
    assert all(c in "\n\t" or unicodedata.category(c) not in ("Cc", "Cs") for c in safe)
    assert not re.search(r"##(vso)?\[|\u202e", safe)
    assert not any(line.strip().startswith("::") for line in safe.splitlines())
    assert printable(safe) == safe


def test_ordinary_text_is_left_alone():
    text = "tests/test_a.py::test_b[naïve 漢字 👩‍💻]\n\t## Heading"
    assert printable(text) == text


@given(st.text(), st.integers(4, 40), st.sampled_from([beginning, ending, both_ends]))
def test_shortened_text_fits(text, most, shorten):
    short = shorten(text, most)
    assert len(short) <= most
    assert short == text or len(text) > most


@pytest.mark.parametrize(
    ("value", "line", "shown"),
    [(0.796, 0.8, "0.796"), (0.79999, 0.8, "0.79999"), (0.8, 0.8, "0.80"), (0.753, 0.752, "0.753")],
)
def test_rounding_never_crosses_the_line(value, line, shown):
    assert wording.figure(value, line) == shown


@pytest.mark.parametrize(
    ("cost", "shown"), [(None, "unknown"), (0, "$0.00"), (2e-6, "<$0.0001"), (1234.5, "$1,234.50")]
)
def test_a_small_or_unknown_cost_is_not_shown_as_nothing(cost, shown):
    assert wording.dollars(cost) == shown
