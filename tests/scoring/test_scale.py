import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_verifier.scoring.scale import ALPHABET, Reading, Unreadable, letter_value, letters
from tests.scoring.strategies import values

granularities = st.integers(2, 20)


@given(granularities)
def test_letters_fall_from_one_to_zero_in_equal_steps(granularity):
    scale = [letter_value(letter, granularity) for letter in letters(granularity)]
    assert scale[::-1] == pytest.approx([n / (granularity - 1) for n in range(granularity)])


@given(values, granularities)
def test_a_reading_made_from_a_value_has_that_value(value, granularity):
    reading = Reading.of_value(value, granularity)
    assert reading.value == pytest.approx(value, abs=1e-11)
    assert abs(reading.top_value - value) <= 0.5 / (granularity - 1) + 1e-11


@given(
    st.dictionaries(
        st.sampled_from([*ALPHABET, "The", "a"]),
        values | st.sampled_from([math.nan, math.inf, -1.0]),
    ),
    granularities,
)
def test_any_probabilities_give_a_distribution_or_are_unreadable(probabilities, granularity):
    usable = [probabilities.get(letter, 0) for letter in letters(granularity)]
    held = math.fsum(each for each in usable if 0 < each < math.inf)
    if held < 0.5:
        with pytest.raises(Unreadable):
            Reading.from_probabilities(probabilities, granularity)
        return
    reading = Reading.from_probabilities(probabilities, granularity)
    assert sum(reading.distribution.values()) == pytest.approx(1)
    assert reading.coverage == min(held, 1)
    assert 0 <= reading.value <= 1


@pytest.mark.parametrize("value", [-0.1, 1.1, math.nan])
def test_a_value_off_the_scale_is_refused(value):
    with pytest.raises(ValueError, match="between 0 and 1"):
        Reading.of_value(value)
