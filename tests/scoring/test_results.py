import operator

from hypothesis import given
from hypothesis import strategies as st

from pytest_verifier.scoring.results import Score, Usage
from tests.scoring.strategies import values

counts = st.integers(0, 10**9)
usages = st.builds(Usage, calls=counts, input_tokens=counts, cost=st.none() | counts.map(float))
ORDERINGS = [operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt]


def score_of(value, passed=True):
    return Score(
        value=value,
        interval=(0, 1),
        standard_error=0.25,
        threshold=0.8,
        passed=passed,
        borderline=False,
        criteria={},
    )


@given(values, values)
def test_a_score_compares_like_its_value(a, b):
    for compare in ORDERINGS:
        for sides in [(score_of(a), score_of(b)), (score_of(a), b), (a, score_of(b))]:
            assert compare(*sides) == compare(a, b)
    assert hash(score_of(a)) == hash(a)
    assert f"{score_of(a):.2f}" == f"{a:.2f}"


@given(values, st.booleans())
def test_a_scores_truth_is_its_verdict(value, passed):
    assert bool(score_of(value, passed)) == passed


@given(usages, usages, usages)
def test_usage_adds_up_in_any_order_and_an_unknown_cost_stays_unknown(a, b, c):
    total = a + b + c
    assert total == c + (b + a) + Usage()
    assert total.calls == a.calls + b.calls + c.calls
    assert (total.cost is None) == (None in (a.cost, b.cost, c.cost))
