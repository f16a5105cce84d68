"""A tracker's weights outlive its estimator."""

import numpy as np

import asset_clusters as ac
from asset_clusters.analysis import Tracker, track


def test_a_tracker_that_is_given_its_estimator_again_keeps_its_weights(tmp_path):
    returns = ac.simulate_market((5, 4), 120).returns
    weights = ac.ObsWeights.exponential(80, 20)
    tracker = Tracker(80, 20, weights=weights)
    tracker.update(returns[:90])
    ac.io.save(tracker, tmp_path / "tracker.zip")
    loaded = ac.io.load(tmp_path / "tracker.zip", Tracker, estimator=ac.recommended())
    loaded.update(returns[90:])
    expected = track(returns, 80, 20, weights=weights).at(-1)
    np.testing.assert_allclose(loaded.result.at(-1).S, expected.S)
