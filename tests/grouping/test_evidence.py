"""The kernels of the search, against literal NumPy transcriptions of docs/method.md."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import to_tree
from scipy.special import gammaln

import asset_clusters as ac
from asset_clusters.grouping.evidence import SplitTest
from asset_clusters.grouping.moves import Mover
from asset_clusters.grouping.spectrum import count_factors, leading_ritz_pairs
from asset_clusters.runtime.gram import gram
from asset_clusters.tree.dendrogram import ward_tree


def evidence(rho, rows, first, second):
    """The gain, the cost and the likeness."""
    sides = [np.asarray(first), np.asarray(second)]
    outside = np.setdiff1d(np.arange(len(rho)), np.concatenate(sides))
    n = np.array([side.size for side in sides])
    t = min(1 / np.mean(1 / rows[side]) for side in sides)
    cost = n @ np.log(n.sum() / n) + np.log(1 + t) / 2
    if n.min() < 2:
        return 0, cost, 2
    w = np.array([rho[np.ix_(s, s)][np.triu_indices(s.size, 1)].mean() for s in sides])
    if w.min() <= 0:
        return 0, cost, 2
    likeness = rho[np.ix_(*sides)].mean() / np.sqrt(w.prod())
    signal = n * w / (1 - w)
    noise, margin = (1 / signal).sum(), 0.1
    if outside.size:
        ties = np.array([rho[np.ix_(s, outside)].sum(axis=1).mean() for s in sides]) / np.sqrt(w)
        variance = rho[np.ix_(outside, outside)].sum() / t
        if abs(ties.mean()) > 3 * np.sqrt(variance * (1 + noise / 2)):
            error = np.sqrt(variance * abs(2 - 2 * likeness + noise))
            imbalance = (np.ptp(ties) - 2 * error) / (abs(ties.mean()) + error)
            margin = max(np.clip(imbalance, 0.03, 0.1), np.clip(imbalance, 0, 0.5) ** 2)
    shared = np.clip(likeness * np.exp(margin), 0, 1) * np.sqrt(signal.prod())
    e = max(np.linalg.eigvalsh([[signal[0], shared], [shared, signal[1]]])[0], 0)
    freedom = noise**2 / (1 / (signal**2 * (n - 1))).sum()
    return (t - 3) / 2 * freedom / (freedom + 1) * (e - np.log(1 + e)), cost, likeness


def market(seed, **options):
    simulated = ac.simulate_market((14, 9, 6, 4, 3), 300, dispersion=0.5, seed=seed, **options)
    rows = np.random.default_rng(seed).uniform(100, 300, 36)
    return np.corrcoef(simulated.returns.T), rows, simulated.labels


@pytest.mark.parametrize("beta", [0, 1, 3])
def test_the_evidence_for_any_two_sets_of_assets(beta):
    rho, rows, labels = market(0, market=beta)
    rng, split_test, gains = np.random.default_rng(0), SplitTest(rho, rows), []
    for _ in range(60):
        # Sets that follow the groups loosely give both large gains and none.
        order = np.argsort(rng.permutation(5)[labels] + rng.normal(0, 0.3, 36))
        middle, stop = np.sort(rng.choice(np.arange(1, 37), 2, replace=False))
        first, second = order[:middle], order[middle:stop]
        expected = evidence(rho, rows, first, second)
        assert split_test.weigh(first, second) == pytest.approx(expected, abs=1e-7)
        gains.append(expected[0] > expected[1])
    assert 0 < sum(gains) < 60


@pytest.mark.parametrize("seed", range(4))
def test_a_tree_is_divided_above_every_significant_split(seed):
    rho, rows, _ = market(seed)
    tree = ward_tree(np.sqrt((1 - rho).clip(0) / 2))

    def pieces(node):
        if node.is_leaf():
            return [[node.id]]
        below = pieces(node.left) + pieces(node.right)
        gain, cost, _ = evidence(rho, rows, node.left.pre_order(), node.right.pre_order())
        return below if len(below) > 2 or gain > cost else [node.pre_order()]

    labels = SplitTest(rho, rows).divide(tree.splits, np.arange(36))
    found = {frozenset(np.flatnonzero(labels == label).tolist()) for label in labels}
    assert found == set(map(frozenset, pieces(to_tree(tree.linkage_matrix))))
    assert len(found) > 1


def test_after_following_no_asset_correlates_more_with_another_clusters_mean():
    returns = ac.simulate_market((14, 9, 6), 80, market=0, group=0.5).returns
    scores = (returns - returns.mean(axis=0)) / returns.std(axis=0)
    start = np.arange(29) % 3
    labels = Mover(np.corrcoef(scores.T).astype(np.float32), np.arange(29)).move_by_correlation(
        start
    )
    assert (labels != start).any()
    for asset in range(29):
        others = np.arange(29) != asset
        means = [scores[:, others & (labels == c)].mean(axis=1) for c in range(3)]
        assert np.corrcoef(scores[:, asset], means)[0, 1:].argmax() == labels[asset]


def test_a_partition_beats_chance_once_its_likelihood_pays_for_naming_it():
    labels = np.repeat([0, 1, 2], [5, 4, 3])
    rho = np.where(labels[:, None] == labels, 0.25, 0) + 0.75 * np.eye(12)
    cost = gammaln(13) - gammaln([6, 5, 4, 4]).sum()
    usual = rho[np.triu_indices(12, 1)].mean()
    beyond_usual = np.where(labels[:, None] == labels, (rho - usual) / (1 - usual), 0)
    enough = cost / (-np.linalg.slogdet(beyond_usual)[1] / 2)
    mover = Mover(rho.astype(np.float32), np.arange(12))
    assert mover.blocks(labels, np.full(12, 1.01 * enough)).pays()
    assert not mover.blocks(labels, np.full(12, 0.99 * enough)).pays()


def test_the_leading_eigenvalues_are_those_of_a_full_decomposition():
    simulated = ac.simulate_market([30] * 6, 400)
    rho = np.corrcoef(simulated.returns.T)
    start = (simulated.labels == np.arange(6)[:, None]).astype(float)
    values, _ = leading_ritz_pairs(rho.astype(np.float32), start)
    np.testing.assert_allclose(values[:6], np.linalg.eigvalsh(rho)[:-7:-1], rtol=1e-4)


@pytest.mark.parametrize(
    ("n_rows", "largest"), [(500, 128), (20_000, 50), (3_000, 128), (9, 10**6)]
)
def test_the_product_of_whole_numbers_is_exact(n_rows, largest):
    whole = np.random.default_rng(0).integers(-largest, largest + 1, (n_rows, 7))
    assert np.array_equal(gram(whole.astype(np.float32)), whole.T @ whole)


def test_a_factor_at_the_bar_counts_as_half():
    """On endless rows the noise has the variance that the factors leave, which is 0.5 here."""
    excess = np.array([0.977, 0.023]) * 50
    eigenvalues = np.append(excess + 0.5, [0.5] * 14)
    assert count_factors(eigenvalues, 100, 1e12) == pytest.approx(1.5, abs=1e-3)
