"""The path past N x N, at sizes scaled down so that the whole fit can serve as the oracle."""

import tracemalloc

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score

import asset_clusters as ac
from asset_clusters.estimators import sampled
from asset_clusters.io import load, save
from asset_clusters.placement import blocks
from asset_clusters.runtime import memory, progress

MARKET = ac.simulate_market((300, 200, 150, 100, 45, 4), 300, seed=4)
RETURNS, TRUTH = MARKET.returns, MARKET.labels.tolist()
DATES = pd.bdate_range("2020-01-01", periods=300)
NAMES = [f"S{j}" for j in range(RETURNS.shape[1])]


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(memory, "MAX_WHOLE", 400)
    monkeypatch.setattr(sampled, "SAMPLE_SIZES", (120, 240))
    monkeypatch.setattr(blocks, "_BLOCK_CELLS", 2**15)


@pytest.fixture
def result():
    return ac.find_clusters(RETURNS)


def test_a_window_of_a_wide_history_has_its_matrices():
    window = ac.analysis.track(RETURNS, len(RETURNS)).at(0)
    assert ac.analysis.compare(window, TRUTH).agreement == 1
    assert window.D.shape == window.S.shape == (len(TRUTH), len(TRUTH))
    np.testing.assert_allclose(window.correlation, np.corrcoef(RETURNS.T), atol=1e-6)


def sectors(sizes, n_loners=0, n_rows=600):
    """Industries in three sectors, then unrelated series; and each series' industry."""
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    returns = rng.normal(size=(n_rows, labels.size + n_loners))
    returns[:, : labels.size] += (
        rng.normal(size=(n_rows, 1))
        + 0.7 * rng.normal(size=(n_rows, 3))[:, labels % 3]
        + 0.7 * rng.normal(size=(n_rows, len(sizes)))[:, labels]
    )
    return returns, labels


def test_it_gives_the_partition_of_the_whole_fit(result):
    whole = ac.recommended().cluster(RETURNS, 0)
    assert (result.outline is None, whole.outline is None) == (False, True)
    assert result.labels.tolist() == whole.labels.tolist() == TRUTH
    assert result.estimator == ac.recommended()
    assert ac.find_clusters(RETURNS[:, :400]).outline is None


def test_many_groups_that_the_sample_missed_are_found():
    market = ac.simulate_market([330] + [6] * 80, 400, group=1.0, seed=1)
    result = ac.find_clusters(market.returns)
    assert result.outline is not None
    assert result.labels.tolist() == market.labels.tolist()


@pytest.mark.parametrize(("size", "group"), [(3, 0.8), (6, 0.6), (20, 0.5)])
def test_groups_that_a_sample_cannot_show_are_fitted_whole_or_noted(size, group, monkeypatch):
    market = ac.simulate_market([size] * (780 // size), 252, group=group)
    result = ac.find_clusters(market.returns)
    assert result.outline is None
    assert adjusted_rand_score(market.labels, result.labels) > 0.9
    monkeypatch.setattr(memory, "MAX_WHOLE", 300)
    assert "too many for a sample" in " ".join(ac.find_clusters(market.returns).notes)


@pytest.mark.parametrize("n_styles", [0, 2])
def test_skewed_noise_and_styles_are_no_faint_groups(n_styles):
    rng = np.random.default_rng(0)
    returns = rng.lognormal(0, 0.6, (252, 780)) - 1.2
    returns += rng.normal(size=(252, n_styles)) @ rng.normal(0, 0.05, (n_styles, 780))
    result = ac.find_clusters(returns / 100)
    assert (result.k, result.outline is None) == (1, False)


def test_levels_loners_and_a_small_industry():
    returns, labels = sectors([70] * 11 + [4], n_loners=5)
    result = ac.find_clusters(returns)
    assert result.levels == (8, 17)
    assert result.labels.tolist() == [*labels, *range(12, 17)]
    assert result.cut(8).labels.tolist() == [*labels % 3, *range(3, 8)]
    assert result.cut(4).labels.tolist() == [*labels % 3, *[3] * 5]
    assert "No group was found for 5 assets" in str(result)


def test_noise_is_one_cluster():
    assert ac.find_clusters(np.random.default_rng(0).normal(size=(200, 900))).k == 1


def test_overlapping_groups_keep_their_levels_nested(sp500):
    stocks = np.asarray(sp500)[-250:]
    rng = np.random.default_rng(0)
    funds = stocks @ rng.dirichlet(np.full(20, 0.15), 600).T + rng.normal(0, 0.004, (250, 600))
    result, whole = ac.find_clusters(funds), ac.recommended().cluster(funds, 0)
    assert whole.k / 2 <= result.k <= 2 * whole.k
    # Such a market has many good partitions, so a fit of some funds alone sets the standard.
    standard = adjusted_rand_score(ac.find_clusters(funds[:, :120]).labels, whole.labels[:120])
    assert adjusted_rand_score(result.labels, whole.labels) > 0.7 * standard
    for count in result.levels:
        assert result.cut(count).labels.tolist() == result.res.labels(count).tolist()


@pytest.mark.parametrize("k", [1, 3, 6, 20])
def test_a_stated_count(k):
    result = ac.find_clusters(RETURNS, k=k)
    assert (result.k, np.unique(result.labels).size) == (k, k)
    assert "tree" not in vars(result.outline)
    if k <= 6:
        assert len({*zip(TRUTH, result.labels.tolist(), strict=True)}) == 6


def test_a_stated_count_spends_no_cluster_on_a_few_loners():
    market = ac.simulate_market([100] * 6, 400)
    market.returns[:, :5] = np.random.default_rng(0).normal(0, 0.01, (400, 5))
    labels = ac.find_clusters(market.returns, k=6).labels
    assert adjusted_rand_score(market.labels[5:], labels[5:]) == 1


def test_a_cap():
    assert [ac.find_clusters(RETURNS, max_k=cap).k for cap in (3, 50)] == [3, 6]


def test_neither_column_order_nor_threads_matter(monkeypatch):
    returns = ac.simulate_market((200,) * 4, 80, group=0.4).returns
    order = np.random.default_rng(0).permutation(800)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    first = ac.find_clusters(returns, k=7)
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    assert ac.find_clusters(returns, k=7) == first
    assert (
        adjusted_rand_score(ac.find_clusters(returns[:, order], k=7).labels, first.labels[order])
        == 1
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: pd.DataFrame(RETURNS.astype(np.float32), DATES, NAMES),
        lambda: pd.DataFrame(RETURNS * 1e60, DATES, NAMES).reset_index(names="date"),
        lambda: pd.DataFrame(RETURNS, DATES, NAMES).astype({"S5": "Float64"}),
        lambda: pl.DataFrame(RETURNS, NAMES).insert_column(
            0, pl.Series("date", DATES.date.tolist())
        ),
        lambda: ac.Panel(values=RETURNS, assets=tuple(NAMES)),
    ],
    ids=["float32", "date column", "nullable", "polars", "panel"],
)
def test_tables_of_any_kind(make):
    result = ac.find_clusters(make())
    assert (result.outline is not None, result.assets) == (True, tuple(NAMES))
    assert result.labels.tolist() == TRUTH


def test_assets_as_rows():
    assert ac.clusterise(ac.recommended(), RETURNS.T.copy(), axis=1).labels.tolist() == TRUTH


def test_gaps():
    rng, returns = np.random.default_rng(0), RETURNS.copy()
    returns[np.arange(300)[:, None] < rng.integers(-300, 170, len(TRUTH))] = np.nan
    result = ac.find_clusters(returns)
    assert result.labels.tolist() == TRUTH
    assert result.asset_observations.tolist() == np.isfinite(returns).sum(axis=0).tolist()
    pairs = pd.DataFrame(returns[:, result.labels == 1]).corr().to_numpy()
    expected = pairs[np.triu_indices_from(pairs, 1)].mean()
    assert result.summary().clusters[1].mean_correlation == pytest.approx(expected, abs=0.01)


def test_weights_and_known_factors(tmp_path):
    rng = np.random.default_rng(0)
    style = rng.normal(0, 0.03, 600)
    returns = np.vstack([RETURNS[:, ::-1], RETURNS]) + np.outer(style, rng.normal(size=len(TRUTH)))
    result = ac.find_clusters(returns, weights=np.arange(600) // 300, factors=style)
    assert result.labels.tolist() == TRUTH
    np.testing.assert_allclose(result.correlation, np.corrcoef(returns[300:].T), atol=1e-6)
    save(result, tmp_path / "saved")
    assert np.array_equal(load(tmp_path / "saved").correlation, result.correlation)


@pytest.mark.parametrize(
    ("fault", "message"),
    [(np.inf, "infinite"), (-999.0, "marker"), (None, "constant")],
)
def test_every_block_passes_the_gate(fault, message):
    frame = pd.DataFrame(RETURNS, DATES, NAMES, copy=True)
    frame.iloc[slice(None) if fault is None else 7, 777] = fault or 0.01
    with pytest.raises(ac.InputError, match=f"'S777'.*{message}"):
        ac.find_clusters(frame)


def test_a_transposed_table_or_a_matrix_is_refused(monkeypatch):
    with pytest.raises(ac.InputError, match="from_correlation"):
        ac.find_clusters(np.corrcoef(RETURNS.T))
    for n_assets in (30, 120):
        with pytest.raises(ac.InputError, match="transpose"):
            ac.find_clusters(ac.simulate_market((n_assets // 2,) * 2, 600).returns.T)
    assert ac.find_clusters(RETURNS + 1).k == 6
    monkeypatch.setattr(memory, "MAX_ASSETS", 500)
    with pytest.raises(ac.InputError, match="fewer than 100 rows.*transpose"):
        ac.find_clusters(RETURNS[:99])


def test_daily_use_needs_no_matrix(monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "MAX_ASSETS", 500)
    result = ac.find_clusters(RETURNS[:, :-1])
    save(result, tmp_path / "saved")
    loaded = load(tmp_path / "saved", ac.Clusters)
    assert (loaded, str(loaded), loaded.notes) == (result, str(result), result.notes)
    assert loaded.to_frame().equals(result.to_frame())
    assert loaded.cut(2).to_frame()["cluster"].nunique() == 2
    assert ac.assign(loaded, RETURNS) == {len(TRUTH) - 1: TRUTH[-1]}
    assert "tree" not in vars(loaded.outline)
    for name in ("S", "D", "correlation"):
        with pytest.raises(ac.InputError, match="798 assets are past the limit"):
            getattr(loaded, name)


def test_the_evidence_is_that_of_the_matrices(result):
    pearson = np.corrcoef(RETURNS.T)
    whole = attrs.evolve(ac.recommended().cluster(RETURNS, 0), notes=result.notes)
    np.testing.assert_allclose(result.correlation, pearson, atol=1e-6)
    np.testing.assert_allclose(result.S, whole.S, atol=1e-5)
    np.testing.assert_allclose(result.D, whole.D, atol=1e-5)
    np.testing.assert_allclose(result.silhouettes, whole.silhouettes, atol=0.02)
    assert result.representatives == whole.representatives
    ours, theirs = ([row.mean_correlation for row in r.summary().clusters] for r in (result, whole))
    assert ours == pytest.approx(theirs, abs=1e-5)
    assert dict(ac.analysis.peers(result, 9)) == pytest.approx(
        ac.analysis.peers(whole, 9), abs=1e-5
    )


def test_the_tree_on_request_holds_every_cut(result):
    merges = result.linkage_matrix
    assert hierarchy.is_valid_linkage(merges)
    assert hierarchy.is_monotonic(merges)
    assert hierarchy.leaves_list(merges).tolist() == result.order.tolist()
    for k in (2, 6, 30):
        expected = hierarchy.fcluster(merges, k, "maxclust")
        assert adjusted_rand_score(result.cut(k).labels, expected) == 1


def test_a_threshold_bounds_every_pair(result, tmp_path):
    thinned = result.cut(correlation=0.65)
    together = thinned.labels[:, None] == thinned.labels
    assert np.corrcoef(RETURNS.T)[together].min() >= 0.65 - 1e-6
    assert 6 < thinned.k < len(TRUTH) - 50
    assert len(thinned.representatives) == thinned.k
    whole = attrs.evolve(thinned, res=thinned.res, S=result.S, D=result.D)
    np.testing.assert_allclose(thinned.silhouettes, whole.silhouettes, atol=0.03)
    save(thinned, tmp_path / "saved")
    assert load(tmp_path / "saved").labels.tolist() == thinned.labels.tolist()


def test_the_result_keeps_its_own_returns():
    returns = RETURNS.astype(np.float32)
    result = ac.find_clusters(returns)
    returns[:] = 0
    np.testing.assert_allclose(result.correlation, np.corrcoef(RETURNS.T), atol=1e-5)


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_single_precision_is_not_copied_to_double(wrap):
    returns = ac.simulate_market((4000,) * 4, 200).returns.astype(np.float32)
    table = wrap(returns)
    ac.find_clusters(RETURNS)
    tracemalloc.start()
    ac.find_clusters(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * returns.nbytes


def test_trials_equal_those_of_the_whole_table(monkeypatch):
    frame = pd.DataFrame(RETURNS, DATES, NAMES).iloc[::-1]
    options = {"weights": np.arange(300) % 4, "n_resamples": 100, "n_jobs": 1}
    wide = ac.analysis.effective_trials(frame, **options)
    monkeypatch.setattr(memory, "MAX_WHOLE", 10_000)
    whole = ac.analysis.effective_trials(frame, **options)
    assert (wide.clusters.outline is None, whole.clusters.outline is None) == (False, True)
    for name in ("best", "p_value", "effective_count", "deflated_sharpe_ratio"):
        assert getattr(wide, name) == pytest.approx(getattr(whole, name))
    assert wide.sharpe_ratios.tolist() == pytest.approx(whole.sharpe_ratios.tolist())


def test_a_bar_shows_only_when_wanted(capsys):
    ac.find_clusters(RETURNS)
    assert capsys.readouterr().err == ""
    with progress.showing(True):
        ac.find_clusters(RETURNS)
    assert "Clustering:" in capsys.readouterr().err
