"""`find_clusters` on markets with real data's flaws, and each step's part in it."""

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, is_monotonic
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

import asset_clusters as ac
from asset_clusters import analysis
from benchmarks.flawed_markets import FLAWED, FURTHER, draw, is_right


def nested_market(seed, dispersion=0.2, n_rows=900):
    rng = np.random.default_rng(seed)
    sector_of = np.repeat(np.arange(rng.integers(3, 7)), rng.integers(3, 6))
    industries = np.repeat(np.arange(sector_of.size), rng.integers(4, 10, sector_of.size))
    returns = rng.normal(size=(n_rows, industries.size))
    for labels, loading in (
        (0 * industries, 0.9),
        (sector_of[industries], 0.7),
        (industries, 0.55),
    ):
        loadings = loading * rng.uniform(1 - dispersion, 1 + dispersion, labels.size)
        returns += rng.normal(size=(n_rows, labels.max() + 1))[:, labels] * loadings
    return returns / 100, sector_of[industries], industries


def overlapping_market(seed):
    """Sectors of industries whose members are tied to them by anything from nothing to a lot."""
    rng = np.random.default_rng(seed)
    industries = np.arange(240) // 8
    ties = rng.uniform(0.05, 1.4, 240)
    returns = rng.normal(size=(700, 240)) + rng.normal(size=(700, 1))
    returns += rng.normal(size=(700, 6))[:, industries // 5] * 0.6 * ties
    returns += rng.normal(size=(700, 30))[:, industries] * 0.45 * ties
    return returns / 100, industries // 5


@pytest.mark.parametrize("kind", FLAWED | FURTHER)
def test_flawed_markets(kind):
    markets = [draw(kind, seed) for seed in range(3)]
    assert sum(is_right(ac.find_clusters(x).labels, labels) for x, labels in markets) >= 2


@pytest.mark.parametrize(
    ("kind", "without", "note"),
    [
        ("Zeros before listing", {"rows": ac.RowPreparation(listings=False)}, "taken as missing"),
        (
            "Weekly prices among daily",
            {"rows": ac.RowPreparation(holidays=False, lags=False)},
            "next row",
        ),
        ("A few weekly prices among daily", {"rows": ac.RowPreparation(lags=False)}, "spread over"),
        ("Overlapping returns", {"rows": ac.RowPreparation(smoothing=False)}, "autocorrelation"),
        ("Stale prices", {"rows": ac.RowPreparation(lags=False)}, "assets lag the rest"),
        ("Some assets two to five days late", {"rows": ac.RowPreparation(lags=False)}, "rest by"),
        ("Appraised values, on 240 rows", {"rows": ac.RowPreparation(lags=False)}, "their autoc"),
        (
            "Prices interpolated between weekly quotes",
            {"rows": ac.RowPreparation(lags=False)},
            "summed into 200 rows",
        ),
        (
            "Returns filled forward over holidays",
            {"rows": ac.RowPreparation(listings=False)},
            "filled forward",
        ),
        ("Some assets calm down halfway", {"rows": ac.RowPreparation(spells=False)}, "volatile"),
        (
            "Means filled in before listing",
            {"rows": ac.RowPreparation(listings=False)},
            "one value",
        ),
        ("Most pairs never overlap", {"rows": ac.RowPreparation(short_histories=False)}, "pooled"),
        ("One strong style factor", {"factors": None}, "across the groups"),
    ],
)
def test_each_step_is_needed_and_says_what_it_did(kind, without, note):
    crippled, misses = attrs.evolve(ac.recommended(), **without), 0
    for seed in range(3):
        returns, labels = draw(kind, seed)
        result, other = ac.find_clusters(returns), ac.clusterise(crippled, returns)
        assert is_right(result.labels, labels)
        assert note in " ".join(result.notes)
        assert result.notes[0] in " ".join(str(result.summary()).split())
        assert note not in " ".join(other.notes)
        misses += not is_right(other.labels, labels)
    assert misses


@pytest.mark.parametrize(("sizes", "n_rows"), [((12, 9, 7, 5), 250), ((90, 60, 50), 6000)])
def test_clean_data_passes_untouched(sizes, n_rows):
    returns = ac.simulate_market(sizes, n_rows).returns
    result = ac.find_clusters(returns)
    bare = ac.clusterise(attrs.evolve(ac.recommended(), rows=None, factors=None), returns)
    assert result.notes == ()
    assert np.array_equal(result.D, bare.D)
    assert result.levels == (len(sizes),)


@pytest.mark.parametrize("seed", range(3))
def test_a_style_far_stronger_than_the_groups_is_removed(seed):
    simulated = ac.simulate_market((30,) * 6, 750, seed=seed)
    rng, returns = np.random.default_rng(seed), simulated.returns / simulated.returns.std(axis=0)
    result = ac.find_clusters((returns + rng.normal(size=(750, 1)) * rng.normal(size=180)) / 100)
    assert adjusted_rand_score(simulated.labels, result.labels) == 1
    assert "across the groups" in result.notes[0]


@pytest.mark.parametrize("sizes", [(45, 15), (11, 13, 6)])
def test_returns_less_their_mean_keep_the_few_groups_that_make_the_mean(sizes):
    simulated = ac.simulate_market(sizes, 1000, group=0.6)
    residuals = simulated.returns - simulated.returns.mean(axis=1, keepdims=True)
    assert adjusted_rand_score(simulated.labels, ac.find_clusters(residuals).labels) == 1


@pytest.mark.parametrize("kind", ["A fund for each group", "A fund for each group, and two styles"])
def test_funds_do_not_make_their_groups_pass_for_styles(kind):
    markets = [draw(kind, seed) for seed in range(40)]
    assert all(is_right(ac.find_clusters(x).labels, labels) for x, labels in markets)


def test_a_style_does_not_split_a_group_that_holds_most_assets():
    rights = []
    for seed in range(10):
        simulated, rng = (
            ac.simulate_market((200, 10, 6), 800, seed=seed),
            np.random.default_rng(seed),
        )
        returns = simulated.returns / simulated.returns.std(axis=0)
        returns += rng.normal(size=(800, 1)) * rng.normal(0, 0.3, 216)
        rights.append(is_right(ac.find_clusters(returns / 100).labels, simulated.labels))
    assert sum(rights) >= 8


@pytest.mark.parametrize(("sizes", "seed"), [((10, 4, 3, 3), 0), ((15, 5), 4), ((40, 8), 10)])
def test_very_unequal_betas_do_not_split_a_group(sizes, seed):
    simulated = ac.simulate_market(sizes, 1000, dispersion=0.5, seed=seed)
    assert ac.find_clusters(simulated.returns).k == len(sizes)


def test_a_few_groups_that_chance_has_broken_make_no_level():
    simulated = ac.simulate_market([6] * 800, 120)
    result = ac.find_clusters(simulated.returns)
    assert result.levels == (result.k,)
    assert adjusted_rand_score(simulated.labels, result.labels) > 0.9


def test_spells_that_all_assets_share_are_left_alone():
    returns = ac.simulate_market((20, 20, 20), 800).returns
    returns[300:500] *= 4
    assert ac.find_clusters(returns).notes == ()


def test_volatile_rows_that_come_together_are_not_taken_for_lags():
    markets = [ac.simulate_market([20] * 5, 250, volatility=1, seed=seed) for seed in range(20)]
    assert sum("lag" in " ".join(ac.find_clusters(m.returns).notes) for m in markets) <= 1


@pytest.mark.parametrize("size", [30, 100])
def test_one_wild_row_counts_as_an_ordinary_one(size):
    returns = ac.simulate_market((30, 20, 20), 300, group=0.5).returns / 10
    calm = ac.find_clusters(returns)
    returns[100] *= size
    wild = ac.find_clusters(returns)
    assert wild.groups == calm.groups
    assert np.abs(wild.S - calm.S).max() < 0.01


def test_cash_keeps_its_long_runs_of_one_rate():
    returns = ac.simulate_market((20, 20), 600).returns
    returns[:, 0] = np.repeat([1e-4, 2e-4, 1.5e-4], 200)
    assert "one value" not in " ".join(ac.find_clusters(returns).notes)


@pytest.mark.parametrize("sizes", [(1500, 800), (1500,), (1200, 30, 20)])
def test_a_group_with_far_more_members_than_rows_stays_whole(sizes):
    simulated = ac.simulate_market(sizes, 80)
    result = ac.find_clusters(simulated.returns)
    assert result.k == len(sizes)
    assert adjusted_rand_score(simulated.labels, result.labels) > 0.9


def test_a_few_flat_strategies_are_not_taken_for_stale_prices():
    returns = ac.simulate_market((30, 20, 20), 1000).returns
    returns[np.arange(1000) % 5 > 0, :3] = 0
    assert "spread over" not in " ".join(ac.find_clusters(returns).notes)


def test_one_stale_asset_costs_the_others_no_rows():
    returns = ac.simulate_market((40, 30, 30), 1000).returns
    returns[1::2, 0], returns[::2, 0] = returns[1::2, 0] + returns[::2, 0], 0
    assert ac.find_clusters(returns).n_observations == 1000


def test_strategies_that_take_turns_are_not_missing():
    simulated = ac.simulate_market([18], 900, group=0)
    turns = np.arange(18) % 3
    result = ac.find_clusters(simulated.returns * (np.arange(900)[:, None] // 300 == turns))
    assert result.labels.tolist() == turns.tolist()
    assert result.notes == ()


def test_rows_in_any_dated_order_give_the_same_mends():
    returns, _ = draw("Half the assets close earlier", 0)
    frame = pd.DataFrame(returns, pd.bdate_range("2020-01-01", periods=len(returns)))
    result, shuffled = (
        ac.find_clusters(frame),
        ac.find_clusters(frame.sample(frac=1, random_state=0)),
    )
    assert shuffled.notes == result.notes != ()
    assert shuffled.groups == result.groups


@pytest.mark.parametrize("seed", range(4))
def test_levels_are_the_sectors_and_the_industries(seed):
    returns, sectors, industries = nested_market(seed)
    result = ac.find_clusters(returns)
    assert result.levels == (sectors.max() + 1, industries.max() + 1)
    for k, planted in zip(result.levels, (sectors, industries), strict=True):
        assert adjusted_rand_score(planted, result.cut(k).labels) == 1


def test_a_coarser_resolution_picks_a_coarser_level():
    returns, sectors, _ = nested_market(0)
    coarse = attrs.evolve(ac.recommended(), onc=ac.FactorEvidence(resolution=0.3))
    assert ac.clusterise(coarse, returns).k == sectors.max() + 1


@pytest.mark.parametrize("seed", range(2))
def test_where_groups_overlap_the_count_is_that_of_the_sectors(seed):
    returns, sectors = overlapping_market(seed)
    result = ac.find_clusters(returns)
    unmoved = attrs.evolve(ac.recommended(), alg=ac.HClustAlgorithm())
    # The assets that are tied to nothing may make a cluster of their own.
    assert 6 <= result.k <= 7 < result.levels[-1]
    assert adjusted_rand_score(sectors, result.labels) > 0.1 + adjusted_rand_score(
        sectors, ac.clusterise(unmoved, returns).labels
    )
    finer = attrs.evolve(ac.recommended(), onc=ac.FactorEvidence(resolution=0.045))
    assert 12 <= ac.clusterise(finer, returns).k <= 16


def test_two_bonds_among_overlapping_groups_are_a_cluster():
    rng = np.random.default_rng(5)
    bonds = rng.normal(0, 0.003, (700, 1)) + rng.normal(0, 0.002, (700, 2))
    result = ac.find_clusters(np.hstack([overlapping_market(0)[0], bonds]))
    assert result.groups[result.labels[-1]] == [240, 241]


@pytest.mark.parametrize("seed", range(2))
def test_every_level_is_a_cut_of_the_tree_whatever_the_order_of_the_columns(seed):
    returns, _ = overlapping_market(seed)
    shuffle = np.random.default_rng(seed).permutation(240)
    result, shuffled = ac.find_clusters(returns), ac.find_clusters(returns[:, shuffle])
    assert is_monotonic(result.res.linkage_matrix)
    assert shuffled.levels == result.levels
    for k in result.levels:
        cut = fcluster(result.res.linkage_matrix, k, "maxclust")
        assert adjusted_rand_score(cut, result.cut(k).labels) == 1
        assert adjusted_rand_score(cut[shuffle], shuffled.cut(k).labels) == 1


@pytest.mark.parametrize("kind", ["Weak groups", "Three style factors", "Stale prices"])
def test_signs_do_not_matter_to_the_absolute_distance(kind):
    returns, labels = draw(kind, 1)
    signs = np.random.default_rng(0).choice([-1, 1], labels.size)
    hedges = attrs.evolve(ac.recommended(), de="absolute")
    plain, flipped = ac.clusterise(hedges, returns), ac.clusterise(hedges, returns * signs)
    assert flipped.labels.tolist() == plain.labels.tolist()
    assert is_right(flipped.labels, labels)


@pytest.mark.parametrize("kind", ["Three style factors", "25 unrelated assets"])
def test_a_ready_matrix_gains_as_far_as_it_can(kind):
    returns, labels = draw(kind, 0)
    ready = ac.from_correlation(np.corrcoef(returns.T), n_observations=len(returns))
    assert is_right(ac.find_clusters(ready).labels, labels)


def test_stability_does_not_endorse_clusters_of_stale_prices():
    returns, labels = draw("Stale prices", 1)
    together = analysis.stability(returns, n_resamples=10).coassociation
    assert together[labels[:, None] == labels].mean() > 0.9


class TestKnownFactors:
    @pytest.fixture
    def market(self):
        simulated, rng = ac.simulate_market(), np.random.default_rng(1)
        dates = pd.bdate_range("2020-01-01", periods=500)
        factors = pd.DataFrame(rng.normal(0, 0.02, (500, 2)), dates, ["value", "size"])
        returns = factors.to_numpy() @ rng.choice([-1, 1], (2, 33)) + simulated.returns
        return pd.DataFrame(returns, dates), factors, simulated.labels

    def test_they_are_regressed_out(self, market):
        returns, factors, labels = market
        design = np.column_stack([np.ones(500), factors])
        residuals = returns - design @ np.linalg.lstsq(design, returns, rcond=None)[0]
        result = ac.find_clusters(returns, factors=factors)
        np.testing.assert_allclose(result.D, ac.find_clusters(residuals).D, atol=1e-9)
        np.testing.assert_allclose(result.correlation, returns.corr(), atol=1e-12)
        assert (
            result.labels.tolist() == labels.tolist() != ac.find_clusters(returns).labels.tolist()
        )
        assert result.notes[0].startswith("2 known factors were removed")

    def test_their_rows_are_matched_by_date(self, market):
        returns, factors, labels = market
        result = ac.find_clusters(returns, factors=factors.iloc[:19:-1])
        assert result.labels.tolist() == labels.tolist()
        assert "20 rows without them" in result.notes[0]

    def test_faults_are_named(self, market):
        returns, factors, _ = market
        for faulty, message in [
            (factors.to_numpy()[1:], "499 rows of factors for 500"),
            (factors.shift(900, "B"), "do not cover the same periods"),
            (factors.resample("W-FRI").sum(), "at the same frequency"),
            (factors.assign(carry=np.nan), "'carry'"),
            (returns[[3]], "explain all of 3"),
            (100 * (1 + factors).cumprod(), "Cannot use the factors.*price"),
        ]:
            with pytest.raises(ac.InputError, match=message):
                ac.find_clusters(returns, factors=faulty)


def test_blas_threads_do_not_change_the_distances():
    returns = draw("Eight style factors", 0).returns
    with threadpool_limits(1):
        alone = ac.find_clusters(returns)
    with threadpool_limits(4):
        assert np.array_equal(ac.find_clusters(returns).D, alone.D)
