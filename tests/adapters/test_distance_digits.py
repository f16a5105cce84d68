import numpy as np
import pytest

import asset_clusters as ac
from asset_clusters.adapters.distance_digits import formula_from_digits


def close_peers(seed):
    rng = np.random.default_rng(seed)
    return np.corrcoef((rng.normal(size=(300, 20)) + 2.5 * rng.normal(size=(300, 1))).T)


@pytest.mark.parametrize("seed", range(20))
def test_the_digits_name_the_formula(seed):
    rho = close_peers(seed)
    assert formula_from_digits(np.sqrt((1 - rho) / 2)) == "simple"
    assert formula_from_digits(np.sqrt(1 - np.abs(rho))) == "absolute"


@pytest.mark.parametrize("seed", range(20))
def test_distances_that_lost_their_digits_name_none(seed):
    rho = close_peers(seed)
    absolute = np.sqrt(1 - np.abs(rho))
    for distance in (
        absolute.round(6),
        absolute.astype(np.float32).astype(np.float64),
        absolute * 0.99,
        np.sqrt((1 - rho.astype(np.float32).astype(np.float64)) / 2),
    ):
        assert formula_from_digits(distance) is None


def test_a_bare_matrix_of_simple_distances_gives_the_whole_result():
    skfolio = pytest.importorskip("skfolio.distance")
    from asset_clusters.adapters.skfolio import Clustering

    distance = skfolio.PearsonDistance().fit(ac.simulate_market((8, 7, 5), 500).returns).distance_
    bare, stated = (
        Clustering(n_observations=500, formula=f).fit(distance) for f in (None, "simple")
    )
    assert np.array_equal(bare.linkage_matrix_, stated.linkage_matrix_)
