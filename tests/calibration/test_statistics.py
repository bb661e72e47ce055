import math
import random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_verifier.scoring.calibration import statistics as stats
from pytest_verifier.scoring.calibration.statistics import Point
from pytest_verifier.scoring.calibration.threshold import halves, rates_at, recommend


def drawn(count, seed=0, shift=1.5, per_group=1, digits=12):
    generator = random.Random(seed)
    labels = [index % 2 == 0 for index in range(count)]
    values = [1 / (1 + math.exp(-generator.gauss(shift * good, 1))) for good in labels]
    return [Point(round(values[i], digits), labels[i], i // per_group) for i in range(count)]


def figure(statistic, points):
    return stats.once(statistic(points), points)


@st.composite
def labelled(draw):
    values = st.sampled_from([0, 0.25, 0.5, 1]) | st.floats(0, 1)
    rows = draw(st.lists(st.tuples(values, st.booleans()), max_size=12))
    rows += [(draw(values), True), (draw(values), False)]
    size = draw(st.integers(1, 3))
    return [Point(value, good, index // size) for index, (value, good) in enumerate(rows)]


@pytest.mark.parametrize("digits", [1, 12], ids=["ties", "no ties"])
def test_figures_and_curves_agree_with_scikit_learn(digits):
    from sklearn import calibration, metrics

    points = [
        point._replace(value=max(point.value - 0.003, 0))  # Off the bins' edges.
        for point in drawn(300, digits=digits, per_group=3)
    ]
    values, labels, groups = zip(*points, strict=True)
    assert figure(stats.auc, points) == pytest.approx(metrics.roc_auc_score(labels, values))
    assert figure(stats.brier, points) == pytest.approx(metrics.brier_score_loss(labels, values))

    false, true, _ = metrics.roc_curve(labels, values, drop_intermediate=False)
    assert [each.false_pass_rate for each in stats.roc(points)] == pytest.approx(false)
    assert [each.true_pass_rate for each in stats.roc(points)] == pytest.approx(true)

    shares, means = calibration.calibration_curve(labels, values, n_bins=10)
    bins = stats.reliability(points)
    assert [each.good_share for each in bins] == pytest.approx(shares)
    assert [each.mean_score for each in bins] == pytest.approx(means)
    error = fmean(abs(shares - means), [each.rows for each in bins])
    assert figure(stats.calibration_error, points) == pytest.approx(error)

    weights = random.Random(1).choices(range(4), k=100)
    resampled = metrics.roc_auc_score(labels, values, sample_weight=[weights[g] for g in groups])
    assert stats.auc(points)(weights) == pytest.approx(resampled)


@given(labelled())
def test_pairs_are_counted_as_by_listing_them(points):
    every = [(a, b) for a in points if a.good for b in points if not b.good]
    compared = [(a, b) for a, b in every if a.group == b.group] or every
    credit = fmean((a.value > b.value) + (a.value == b.value) / 2 for a, b in every)
    wins = sum(a.value > b.value for a, b in compared)
    ties = sum(a.value == b.value for a, b in compared)
    assert figure(stats.auc, points) == pytest.approx(credit)
    assert stats.compared_pairs(points) == (len(compared), wins, ties)
    assert figure(stats.pairwise_accuracy, points) == pytest.approx(wins / len(compared))


@given(labelled())
def test_halves_hold_every_row_and_share_no_group(points):
    first, second = halves(points)
    assert sorted(first + second) == sorted(points)
    assert not {point.group for point in first} & {point.group for point in second}


def test_copying_rows_within_their_group_does_not_narrow_the_interval():
    def interval(points):
        return stats.bootstrap({"auc": stats.auc(points)}, stats.group_count(points))["auc"]

    points = drawn(40)
    low, high = interval(points)
    assert low < figure(stats.auc, points) < high
    assert interval(points * 3) == pytest.approx((low, high))


def test_length_is_no_bias_where_it_only_goes_with_the_label():
    points = drawn(400, shift=4)
    generator = random.Random(3)
    with_label = [1000 * point.good + generator.randrange(500) for point in points]
    with_score = [round(10**6 * point.value) for point in points]
    assert abs(stats.once(stats.length_correlation(points, with_label), points)) < 0.1
    assert stats.once(stats.length_correlation(points, with_score), points) == pytest.approx(1)


def test_wilson_matches_published_values():
    assert stats.wilson(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)
    assert stats.wilson(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)


def test_a_recommended_threshold_keeps_its_rate_on_new_outputs():
    future = drawn(2000, seed=-1)
    thresholds = [recommend(drawn(160, seed), 0.1)[0].threshold for seed in range(60)]
    assert 0.06 < fmean(rates_at(each, future).false_pass_rate for each in thresholds) < 0.11


@pytest.mark.parametrize("sizes", [[1, 1, 1, 12], [6]], ids=["uneven", "even"])
def test_the_rate_holds_where_a_groups_rows_score_alike(sizes):
    def true_rate(seed):
        generator = random.Random(seed)
        points = []
        for group in range(generator.choice([10, 20, 60])):
            points += [Point(generator.random(), False, group)] * generator.choice(sizes)
            points.append(Point(1.0, True, group))
        rates, _ = recommend(points, 0.1)
        return rates and 1 - rates.threshold

    assert 0.02 < fmean(rate for seed in range(300) if (rate := true_rate(seed)) is not None) < 0.1


def test_many_rows_in_few_groups_are_too_few_labels():
    rates, note = recommend(drawn(400, per_group=40), 0.05)
    assert rates is None
    assert "at least 38 groups" in note


def test_the_rows_that_judge_a_threshold_have_no_say_in_it():
    points = drawn(200)
    judging = set(halves(points)[1])
    spoiled = [point._replace(value=1.0) if point in judging else point for point in points]
    before, after = recommend(points, 0.1)[0], recommend(spoiled, 0.1)[0]
    assert after.threshold == before.threshold
    assert (after.false_pass_rate, after.false_fail_rate) == (1, 0)


def test_too_few_labels_get_the_number_needed_and_no_threshold():
    rates, note = recommend(drawn(72), 0.05)
    assert rates is None
    assert "at least 38 bad rows" in note
    assert recommend(drawn(76), 0.05)[0] is not None


@pytest.mark.parametrize(
    ("bad", "good", "threshold"),
    [(0.29, 0.9, 0.3), (0.5, 0.505, 0.501), (0.99991, 0.99997, 0.99992), (-math.inf, 0.9, 0)],
)
def test_the_threshold_has_the_digits_that_it_needs(bad, good, threshold):
    points = [Point(good if index % 2 else bad, bool(index % 2), index) for index in range(80)]
    rates, note = recommend(points, 0.05)
    assert (rates.threshold, rates.false_pass_rate, rates.false_fail_rate) == (threshold, 0, 0)
    assert not note


def test_a_verifier_that_cannot_gate_is_called_that():
    rates, note = recommend([point._replace(value=1.0) for point in drawn(80)], 0.05)
    assert rates is None
    assert "No threshold reaches" in note
    assert "cannot gate" in recommend(drawn(200, shift=0), 0.05)[1]
