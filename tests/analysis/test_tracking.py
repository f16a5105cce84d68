"""What `track` finds, and what it leaves alone."""

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest

import asset_clusters as ac
from asset_clusters.analysis import Event, Tracking, track
from asset_clusters.analysis.tracking.evidence import WindowEvidence
from asset_clusters.analysis.tracking.judge import Judge
from asset_clusters.analysis.tracking.rules import revise
from tests.support import blocks

CHANGE = 315


def changing(layout, seed=0, n_rows=CHANGE + 336):
    """Returns whose blocks of (size, group before, group after) regroup at row CHANGE."""
    rng = np.random.default_rng(seed)
    sizes, *groups = np.transpose(layout)
    before, after = (np.repeat(labels, sizes) for labels in groups)
    rows = np.arange(n_rows)[:, None]
    factors = rng.standard_normal((n_rows, 9))[rows, np.where(rows < CHANGE, before, after)]
    noise = rng.standard_normal(factors.shape)
    return 0.01 * (rng.standard_normal(rows.shape) + 0.9 * factors + noise), before, after


def steady(sizes=(8, 6, 5), n_rows=630):
    returns, labels, _ = changing([(size, g, g) for g, size in enumerate(sizes)], n_rows=n_rows)
    return returns, labels


def after_one_window(result):
    return result.labels[result.ends >= CHANGE + 252]


def test_windows_and_their_dates(sp500):
    result = track(sp500, 100, 70)
    assert result.ends.tolist() == [100, 170, 240]
    assert result.dates == tuple(sp500.index[[99, 169, 239]])
    assert result.assets == tuple(sp500.columns)
    assert result.labels[0].tolist() == ac.find_clusters(sp500[:100]).labels.tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"sizes": [20, 12, 6, 3, 2]},
        {"sizes": [12] * 4, "group": 0.4},
        {"sizes": [12] * 4, "tail": 3, "volatility": 0.6},
        {"sizes": [40]},
        {"sizes": [40], "market": 0, "group": 0},
    ],
    ids=str,
)
def test_a_constant_market_holds_still(options):
    for seed in range(2):
        returns = ac.simulate_market(**options, n_observations=1260, seed=seed).returns
        assert track(returns).turnover.mean() < 0.001


def test_a_constant_market_in_which_some_assets_hardly_load_on_their_group_moves_little():
    markets = [ac.simulate_market([12] * 4, 1260, dispersion=0.8, seed=seed) for seed in range(4)]
    assert np.mean([track(market.returns).turnover for market in markets]) < 0.005


def test_constant_correlations_with_no_clear_groups_move_little():
    rng = np.random.default_rng(5)
    loadings = rng.standard_normal((10, 80)) * np.linspace(0.6, 0.2, 10)[:, None]
    returns = rng.standard_normal((1260, 10)) @ loadings + rng.standard_normal((1260, 80))
    returns += rng.standard_normal((1260, 1))
    refits = [blocks(ac.find_clusters(returns[end - 252 : end]).labels) for end in (252, 504)]
    assert len(refits[0] & refits[1]) < len(refits[0]) / 2
    assert track(returns).turnover.mean() < 0.015


def test_real_stocks_move_little():
    from skfolio.datasets import load_sp500_dataset

    assert 0 < track(ac.to_returns(load_sp500_dataset()[-2520:])).turnover.mean() < 0.04


@pytest.mark.parametrize(
    ("layout", "kinds"),
    [
        ([(9, 0, 0), (1, 0, 1), (10, 1, 1), (10, 2, 2)], {"move"}),
        ([(10, 0, 0), (6, 0, 3), (10, 1, 1), (10, 2, 2)], {"split"}),
        ([(3, 0, 0), (3, 0, 3), (20, 1, 1), (10, 2, 2)], {"split"}),
        ([(12, 0, 0), (8, 0, 1)], {"split"}),
        ([(10, 0, 0), (6, 3, 0), (10, 1, 1), (10, 2, 2)], {"merge"}),
        ([(3, 0, 0), (3, 3, 0), (20, 1, 1), (10, 2, 2)], {"merge"}),
        ([(9, 0, 0), (7, 1, 0), (5, 2, 0)], {"merge"}),
        ([(8, 0, 0), (6, 0, 3), (10, 1, 1), (7, 2, 1)], {"split", "merge"}),
    ],
)
def test_a_planted_change_is_found_within_one_window(layout, kinds):
    returns, before, after = changing(layout)
    result = track(returns)
    assert all(blocks(row) == blocks(before) for row in result.labels[result.ends <= CHANGE])
    assert all(blocks(row) == blocks(after) for row in after_one_window(result))
    assert kinds <= {event.kind for event in result.events} <= kinds | {"move"}


@pytest.mark.parametrize(("own_before", "moves"), [(0.7, True), (0.35, False)])
def test_half_the_margin_moves_an_asset_only_if_it_has_changed_sides(own_before, moves):
    labels = np.repeat([0, 1], 8)

    def evidence(own, other):
        loadings = 0.7 * np.eye(2)[labels]
        loadings[0] = own, other
        correlation = loadings @ loadings.T
        np.fill_diagonal(correlation, 1)
        return WindowEvidence(correlation, np.full(16, 252))

    now, before = evidence(0.25, 0.48), evidence(own_before, 0.3)
    assert 1.25 < now.move_scores(labels)[0, 1] < 2.5
    proposed = np.append(1, labels[1:])
    revised = revise(labels, proposed, Judge(now, lambda: before, 2.5))
    assert blocks(revised) == blocks(proposed if moves else labels)


def test_the_larger_part_keeps_the_id_and_no_id_is_used_twice():
    merging, *_ = changing([(10, 0, 0), (8, 1, 1), (5, 2, 1)])
    splitting, *_ = changing([(10, 0, 0), (8, 1, 1), (5, 1, 2)], seed=1)
    result = track(np.vstack([merging, splitting]))
    small = tuple(range(18, 23))
    assert [event[1:] for event in result.events] == [
        ("merge", 2, 1, small),
        ("split", 1, 3, small),
    ]


def test_a_drift_too_slow_to_count_as_a_change_is_followed_in_the_end():
    rng = np.random.default_rng(0)
    market, first, second = rng.standard_normal((3, 5000, 1))
    angle = np.linspace(0, 0.75, 5000)[:, None]
    drifting = np.cos(angle) * first + np.sin(angle) * second
    returns = market + np.repeat(np.hstack([first, drifting]), 4, axis=1)
    result = track(returns + rng.standard_normal((5000, 8)))
    assert (result.k[0], blocks(result.labels[-1])) == (1, blocks([0] * 4 + [1] * 4))


@pytest.mark.parametrize(
    "estimator",
    [
        ac.ClustersEstimator(onc="silhouette"),
        ac.ClustersEstimator(ce="spearman", alg="kmeans", onc=3),
        ac.ClustersEstimator(alg="dbht", onc="silhouette"),
        ac.OncEstimator(repeat=1, max_k=4),
    ],
    ids=["silhouette", "k-means", "DBHT", "ONC"],
)
def test_any_estimator(estimator):
    returns, _, after = changing([(9, 0, 0), (1, 0, 1), (10, 1, 1), (10, 2, 2)])
    assert blocks(track(returns, step=63, estimator=estimator).labels[-1]) == blocks(after)


def test_an_estimator_that_ignores_sign_keeps_mirror_images_together():
    returns, _, after = changing([(8, 0, 0), (8, 0, 2), (9, 1, 1), (1, 1, 0)])
    returns[:, 1::2] *= -1
    estimator = ac.ClustersEstimator(de=ac.SimpleAbsoluteDistance(), onc="silhouette")
    assert blocks(after_one_window(track(returns, estimator=estimator))[0]) == blocks(after)


def test_a_stated_count_is_never_passed():
    returns, *_ = changing([(8, 0, 0), (8, 0, 3), (8, 1, 1), (8, 2, 1)])
    estimator = attrs.evolve(ac.recommended(), onc=3)
    assert set(track(returns, estimator=estimator).k.tolist()) == {3}


def test_listings_delistings_and_unusable_assets():
    returns, labels = steady()
    returns[:300, 0] = returns[400:, 1] = returns[:, 4] = np.nan
    returns[400:, 2], returns[:, 3] = np.nan, 0.001
    result = track(returns)
    assert result.set_aside[3][0] == "has too few observations: 15, of 20 needed"
    assert result.set_aside[-1] == {
        1: "has no returns in the last 20 rows",
        2: "has no returns in the last 20 rows",
        3: "is constant",
        4: "has no observations",
    }
    assert [[*aside] for aside in result.set_aside] == [
        np.flatnonzero(row < 0).tolist() for row in result.labels
    ]
    assert result.events == (Event(4, "enter", -1, 0, (0,)), Event(8, "leave", 0, -1, (1, 2)))
    assert result.labels[-1, 5:].tolist() == labels[5:].tolist()
    assert not result.turnover.any()


def test_a_group_that_lists_together_appears_and_one_that_delists_ends():
    returns, _ = steady((6, 5, 12))
    returns[:255, 11:] = returns[400:, :6] = np.nan
    result = track(returns)
    assert [event[1:4] for event in result.events if event.kind in ("appear", "end")] == [
        ("appear", -1, 2),
        ("end", 0, -1),
    ]
    assert result.groups == {1: [*range(6, 11)], 2: [*range(11, 23)]}


def test_a_window_with_nothing_usable():
    returns, _ = steady((5, 4), n_rows=300)
    returns[100:200] = np.nan
    assert track(returns, 100, 100).labels[:, [0, -1]].tolist() == [[0, 1], [-1, -1], [0, 1]]


@pytest.mark.parametrize("n_assets", [1, 2, 3, 12])
@pytest.mark.parametrize("window", [3, 10, 60])
def test_few_assets_short_windows_and_copies(planted, n_assets, window):
    returns = planted.returns[:120, :n_assets]
    if n_assets > 2:
        returns[:, 1], returns[:, 2] = returns[:, 0], -returns[:, 0]
    with np.errstate(all="raise", under="ignore"):
        assert (track(returns, window, 7).labels >= 0).all()


def test_column_order_and_scale_do_not_matter(sp500):
    result, other = track(sp500, 80, 20), track(100 * sp500[sp500.columns[::-1]], 80, 20)
    for row, other_row in zip(result.labels, other.labels, strict=True):
        assert blocks(row, result.assets) == blocks(other_row, other.assets)


def test_weights_are_sliced_with_the_rows_or_serve_every_window():
    returns, *_ = changing([(10, 0, 0), (6, 3, 0), (10, 1, 1)])
    by_row = track(returns, weights=ac.ObsWeights.exponential(len(returns), 40))
    assert by_row == track(returns, weights=ac.ObsWeights.exponential(252, 40))
    assert by_row.events[-1].window < track(returns).events[-1].window


def test_an_asset_with_returns_only_on_rows_of_no_weight_is_set_aside(planted):
    planted.returns[::2, 0] = np.nan
    result = track(planted.returns, 200, weights=np.arange(250) % 2 == 0)
    assert "rows that have weight" in result.set_aside[0][0]


def test_move_scores_are_the_standard_scores_of_their_definition(planted):
    labels, n_rows = planted.labels, len(planted.returns)
    scaled = (planted.returns - planted.returns.mean(axis=0)) / planted.returns.std(axis=0)
    market = scaled.sum(axis=1, keepdims=True)
    residuals = scaled - market @ np.linalg.lstsq(market, scaled)[0]
    scores = WindowEvidence(np.corrcoef(scaled.T), np.full(12, n_rows)).move_scores(labels)
    for asset, cluster in np.argwhere(labels[:, None] != np.arange(3)):
        mates = (labels == labels[asset]) & (np.arange(12) != asset)
        theirs, ours = (residuals[:, side].mean(axis=1) for side in (labels == cluster, mates))
        contrast = theirs / theirs.std() - ours / ours.std()
        expected = np.corrcoef(residuals[:, asset], contrast)[0, 1] * np.sqrt(n_rows)
        assert scores[asset, cluster] == pytest.approx(expected)


def test_bad_input(sp500):
    for returns, options, message in [
        ((1 + sp500).cumprod(), {}, "to_returns"),
        (sp500.iloc[[0, *range(251)]], {}, "given 2 times"),
        (sp500.corr(), {}, "symmetric"),
        (sp500[:100], {}, "100 rows, fewer than one window"),
        (sp500, {"window": 2}, "window must be a whole number"),
        (sp500, {"step": 0.5}, "step must be a whole number"),
        (sp500, {"n_jobs": 0}, "n_jobs"),
        (sp500, {"estimator": "best"}, "best"),
        (sp500, {"weights": [1, 2]}, "2 weights for 252 obs"),
        (sp500, {"window": 50, "weights": np.arange(252) > 60}, "Rows 0 to 49.*weight zero"),
        (sp500.iloc[:, :4], {"estimator": ac.ClustersEstimator(alg="dbht")}, "rows 0 to 251"),
    ]:
        with pytest.raises(ac.InputError, match=message):
            track(returns, **options)


@pytest.fixture
def history():
    return Tracking(
        labels=[[0, 0, 0, 1, -1], [0, 0, 2, 1, 1], [0, 1, 1, 1, -1]],
        assets=("a", "b", "c", "\x1b[31m", "e"),
        window=10,
        step=5,
        dates=tuple(pd.date_range("2024-01-01", periods=3)),
        set_aside=({"e": "is constant"}, {}, {"e": "is constant"}),
    )


def test_events_and_turnover(history):
    assert history.events == (
        Event(1, "enter", -1, 1, ("e",)),
        Event(1, "split", 0, 2, ("c",)),
        Event(2, "move", 0, 1, ("b",)),
        Event(2, "leave", 1, -1, ("e",)),
        Event(2, "merge", 2, 1, ("c",)),
    )
    assert history.turnover.tolist() == [0.25, 0.5]
    assert history.k.tolist() == [2, 3, 2]


def test_text(history):
    text = str(history)
    assert "37.5% of assets change cluster" in text
    assert "3  2024-01-01  b, c, \\x1b[31m" in text
    assert "Set aside: e is constant" in text


def test_frames(history):
    wide = history.to_frame().pivot(index="date", columns="asset", values="cluster")
    assert wide[[*history.assets]].fillna(-1).to_numpy().tolist() == history.labels.tolist()
    assert history.to_frame("windows")["n_assets"].tolist() == [4, 5, 4]
    events = history.to_frame("events", backend="polars")
    assert events.filter(pl.col("kind") == "split")["end", "assets"].rows() == [(15, ["c"])]


def test_an_exact_count_holds():
    estimator = attrs.evolve(ac.recommended(), onc=ac.StatedCount(k=5, exact=True))
    assert set(track(ac.simulate_market((5, 4, 3), 1000).returns, estimator=estimator).k) == {5}
