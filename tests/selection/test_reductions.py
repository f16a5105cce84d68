import math

import numpy as np
import pytest
from hypothesis import given, strategies as st

import asset_clusters as ac

VECTORS = st.lists(st.integers(-50, 50).map(lambda n: n / 8), min_size=2, max_size=12)


@pytest.mark.parametrize(
    ("values", "expected"),
    [([1.2, 3.4, 0.7], 1.2299003291330186), ([0.37], 0.37), ([2.0, 2.0, 2.0], 134217728.0)],
)
def test_standardised_reference_values(values, expected):
    assert ac.StandardisedValue()(values) == pytest.approx(expected, rel=1e-12)


def test_a_spread_of_round_off_counts_as_zero():
    assert ac.StandardisedValue()([0.1] * 3) == pytest.approx(0.1 * 2**26)


def test_standardised_spread_is_taken_about_the_weighted_mean():
    values, mean = np.array([1.0, 2.0, 6.0]), 2.0
    measure = ac.StandardisedValue(mv=ac.MeanValue(w=[4, 1, 1]))
    assert measure(values) == pytest.approx(mean / np.sqrt(((values - mean) ** 2).sum() / 2))


@pytest.mark.parametrize(("weights", "expected"), [([1, 2, 3, 4], 11 / 6), ([4, 3, 2, 1], 1.0)])
def test_weighted_median_reference_values(weights, expected):
    measure = ac.MedianValue(w=ac.ObsWeights(weights, "probability"))
    assert measure([0, 1, 2, 3]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("measure", "oracle"),
    [
        (ac.MinValue(), np.min),
        (ac.MaxValue(), np.max),
        (ac.SumValue(), np.sum),
        (ac.ProdValue(), np.prod),
        (ac.MeanValue(), np.mean),
        (ac.MedianValue(), np.median),
        (ac.VarValue(), lambda v: np.var(v, ddof=1)),
        (ac.StdValue(corrected=False), np.std),
    ],
)
@given(values=VECTORS)
def test_unweighted_measures_match_numpy(measure, oracle, values):
    assert measure(values) == pytest.approx(oracle(values))


def test_mode_is_the_first_value_to_reach_the_top_count():
    assert ac.ModeValue()([5, 3, 3, 5, 7]) == 3
    assert ac.ModeValue()([9, 1, 4]) == 9


@pytest.mark.parametrize("kind", [ac.MeanValue, ac.MedianValue, ac.VarValue, ac.StdValue])
@given(values=VECTORS, data=st.data())
def test_frequency_weights_equal_repeats(kind, values, data):
    counts = [2, *(data.draw(st.integers(0, 4)) for _ in values[1:])]
    weighted = kind(w=ac.ObsWeights(counts, "frequency"))(values)
    assert weighted == pytest.approx(kind()(np.repeat(values, counts)), abs=1e-12)


def test_each_kind_of_weights_has_its_divisor():
    values, w = np.array([1.0, 4.0, 2.0, 9.0]), np.array([0.5, 2.0, 0.0, 1.5])
    squares = (w * (values - np.average(values, weights=w)) ** 2).sum()
    divisors = {"analytic": 4 - (w**2).sum() / 4, "frequency": 3, "probability": 4 * 2 / 3}
    for kind, divisor in divisors.items():
        assert ac.VarValue(w=ac.ObsWeights(w, kind))(values) == pytest.approx(squares / divisor)
    plain = ac.ObsWeights(w, "plain")
    assert ac.VarValue(w=plain, corrected=False)(values) == pytest.approx(squares / 4)
    with pytest.raises(ac.InputError, match="Plain weights"):
        ac.VarValue(w=plain)(values)


def test_corrected_spread_of_one_value_is_undefined():
    assert math.isnan(ac.StdValue()([1.0]))


def test_weights_must_match_the_vector():
    with pytest.raises(ac.InputError, match="2 weights for 3 values"):
        ac.MeanValue(w=[1, 2])([1, 2, 3])
