"""Hypothesis strategies for the plans' inputs."""

from hypothesis import strategies as st

from pytest_verifier.scoring.plan import Policy
from pytest_verifier.scoring.rubric import Criterion, Rubric

values = st.sampled_from([0.0, 0.5, 0.8, 1.0]) | st.floats(0, 1)
rubrics = st.lists(st.tuples(st.floats(0.01, 100), st.none() | values), min_size=1, max_size=3).map(
    lambda rows: Rubric("r", [Criterion(f"c{n}", "Is good.", *row) for n, row in enumerate(rows)])
)
policies = st.builds(
    Policy,
    threshold=values,
    repeats=st.integers(1, 9),
    **dict.fromkeys(["adaptive", "precise", "strict", "deterministic", "sampled"], st.booleans()),
)
