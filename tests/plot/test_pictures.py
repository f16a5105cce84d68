"""Each picture shows the data that it claims to."""

import attrs
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist, pdist

import asset_clusters as ac
from asset_clusters import plot
from asset_clusters.analysis import stability, track
from asset_clusters.plot.layout import lay_out_graph
from asset_clusters.plot.style import GREY, PALETTE
from asset_clusters.plot.trees import lay_out_branches
from tests.plot.drawing import assert_legible, clustered, panel, stable, tracked, words
from tests.support import linkage_from


def cells(ax):
    return ax.images[0].get_array().filled(np.nan)


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_heatmap_is_the_ordered_matrix_with_each_cluster_outlined():
    returns = pd.DataFrame(ac.simulate_market([5] * 4, 200).returns).add_prefix("A")
    result = ac.find_clusters(returns)
    ax = panel(plot.heatmap(result), "matrix")
    assert np.allclose(cells(ax), returns.iloc[:, result.order].corr())
    assert row_names(ax) == [result.assets[asset] for asset in result.order]
    assert ax.images[0].norm(0) == 0.5
    for label, outline in enumerate(ax.collections[0].get_paths()):
        inside = outline.contains_points(np.arange(20).repeat(2).reshape(-1, 2))
        assert np.array_equal(inside, result.labels[result.order] == label)


def test_big_matrices_become_block_means_that_skip_gaps():
    result = clustered(601)
    matrix = result.correlation.copy()
    matrix[3, :] = matrix[:, 3] = np.nan
    pictures = plot.heatmap(result), plot.coassociation(stable(result, matrix))
    for figure, full in zip(pictures, (result.correlation, matrix), strict=True):
        padded = np.pad(full[np.ix_(result.order, result.order)], (0, 1), constant_values=np.nan)
        expected = np.nanmean(padded.reshape(301, 2, 301, 2), axis=(1, 3))
        assert np.allclose(cells(panel(figure, "matrix")), expected)


@pytest.mark.parametrize("kind", [dict, pd.Series, lambda pairs: pd.DataFrame([*pairs.items()])])
def test_sectors_align_by_name(kind):
    result = clustered(6)
    sectors = kind({"A5": "x", "Z": "z", "A0": "y", "A2": "x", "A3": None, "A1": np.nan})
    ax = panel(plot.heatmap(result, sectors=sectors), "sectors")
    assert_legible(ax)
    marked = {}
    for mark in ax.collections[-1].get_paths():
        column, row = np.rint(mark.vertices[:4].mean(axis=0)).astype(int)
        marked[result.assets[result.order[column]]] = row_names(ax)[row]
    unknown = dict.fromkeys(["A1", "A3", "A4"], "(no sector)")
    assert marked == {"A5": "x", "A2": "x", "A0": "y"} | unknown


def test_a_flat_result_has_no_tree(planted):
    result = ac.clusterise(ac.ClustersEstimator(alg="kmeans"), planted.returns)
    figure = plot.heatmap(result)
    assert "tree" not in [ax.get_label() for ax in figure.axes]
    assert_legible(figure)
    with pytest.raises(ac.InputError, match="flat"):
        plot.dendrogram(result)


def test_other_clusters_serve_as_sectors():
    result = clustered(12, k=4)
    ax = panel(plot.heatmap(result, sectors=result.cut(2)), "sectors")
    assert_legible(ax)
    assert sorted(row_names(ax)) == ["0", "1"]


@pytest.mark.parametrize("step", [{"alg": "dbht"}, {"ce": "spearman"}])
def test_heatmap_shows_pearsons_correlation_whatever_was_clustered(planted, step):
    result = ac.clusterise(ac.ClustersEstimator(**step), planted.returns)
    expected = np.corrcoef(planted.returns[:, result.order].T)
    assert np.allclose(cells(panel(plot.heatmap(result), "matrix")), expected)


@pytest.mark.parametrize("linkage", ["ward", "single", "centroid"])
def test_branches_are_where_scipy_draws_them(sp500, linkage):
    tree = ac.clusterise(ac.ClustersEstimator(alg=ac.HClustAlgorithm(linkage=linkage)), sp500).res
    theirs = hierarchy.dendrogram(tree.linkage_matrix, no_plot=True)
    links = np.stack([(np.array(theirs["icoord"]) - 5) / 10, theirs["dcoord"]], axis=2)
    expected = np.concatenate([links[:, :2], links[:, :1:-1]]).reshape(-1, 4)
    ours = lay_out_branches(tree, PALETTE[:3]).lines[:, :2].reshape(-1, 4)
    assert np.allclose(sorted(ours.tolist()), sorted(expected.tolist()))


def test_branches_take_their_clusters_colour_and_the_cut_lies_between():
    tree = ac.Dendrogram(linkage_from([(0, 1), (2, 3), (5, 6), (4, 7)], [1, 2, 4, 5]))
    branches = lay_out_branches(tree, PALETTE[:3])
    grey = to_rgba(GREY)
    assert np.allclose(branches.colours, [*PALETTE[[0, 0, 1, 1]], grey, grey, PALETTE[2], grey])
    assert branches.cut == 3


def test_no_cut_is_drawn_where_no_height_parts_the_clusters():
    inverted = ac.Dendrogram(linkage_from([(0, 1), (2, 3)], [2, 1]))
    assert lay_out_branches(inverted, PALETTE[:2]).cut is None


def test_a_chain_of_20000_leaves_is_drawn():
    merges = [(0, 1), *((leaf, 19_998 + leaf) for leaf in range(2, 20_000))]
    ax = plot.dendrogram(ac.Dendrogram(linkage_from(merges, np.arange(1, 20_000))))
    assert np.nanmax(ax.collections[0].get_paths()[0].vertices[:, 1]) == 19_999
    assert_legible(ax)


def test_scores_are_drawn_around_the_peak_with_gaps_for_non_finite_ones():
    scores = {k: -abs(k - 4.0) for k in range(1, 51)} | {2: np.nan, 3: -np.inf}
    ax = plot.scores(attrs.evolve(clustered(12, k=4), scores=scores))
    counts, values = ax.lines[0].get_data()
    assert counts.tolist() == [*range(1, 21)]
    assert np.array_equal(values[:5], [-3, np.nan, np.nan, 0, -1], equal_nan=True)
    assert {"k = 4", "Number of clusters (scored up to 50)"} <= set(words(ax))


def test_a_stated_k_has_no_scores(planted):
    ax = plot.scores(ac.find_clusters(planted.returns, k=2))
    assert words(ax) == ["k = 2 was not chosen by a score"]


def test_each_bar_is_its_assets_silhouette():
    result = clustered(20, k=6)
    ax = plot.silhouettes(result)
    assert sorted(row_names(ax)) == sorted(result.assets)
    for row, name in enumerate(row_names(ax)):
        asset = result.assets.index(name)
        value, outline = result.silhouettes[asset], ax.collections[0].get_paths()
        ends = [(0.999 * value, row), (1.001 * value, row)]
        assert not value or [*outline[result.labels[asset]].contains_points(ends)] == [True, False]


def links(ax):
    ends = ax.lines[0].get_xydata().reshape(-1, 3, 2)[:, :2].reshape(-1, 2)
    nodes = cdist(ends, ax.collections[0].get_offsets()).argmin(axis=1)
    return set(map(frozenset, nodes.reshape(-1, 2).tolist()))


def test_network_draws_the_graph_asked_for():
    result = clustered(30)
    ax = plot.network(result)
    expected = np.transpose(minimum_spanning_tree(result.D).nonzero()).tolist()
    assert links(ax) == set(map(frozenset, expected))
    assert np.array_equal(ax.collections[0].get_facecolors(), PALETTE[result.labels])
    assert len(links(plot.network(result, "tmfg"))) == 3 * 30 - 6


def test_layout_straightens_a_path_and_is_repeatable():
    edges = np.stack([np.arange(19), np.arange(1, 20)])
    positions = lay_out_graph(edges, 20)
    assert np.allclose(pdist(positions), pdist(np.arange(20)[:, None]), rtol=0.1)
    assert np.array_equal(positions, lay_out_graph(edges, 20))


def test_coassociation_of_real_resamples(planted):
    found = stability(planted.returns, n_resamples=4, n_jobs=1)
    ax, order = panel(plot.coassociation(found), "matrix"), found.result.order
    assert np.array_equal(cells(ax), found.coassociation[np.ix_(order, order)])
    assert ax.images[0].get_clim() == (0, 1)


def test_membership_groups_rows_by_last_cluster_and_blanks_absences():
    ax = plot.membership(tracked([[1, 0, 0, -1], [1, 1, 0, 1], [1, 1, -1, 1]], "abcd"))
    assert row_names(ax) == ["c", "d", "b", "a"]
    colours = np.vstack([PALETTE, np.zeros(4)])
    assert np.array_equal(cells(ax), colours[[[0, 0, -1], [-1, 1, 1], [0, 1, 1], [1, 1, 1]]])
    assert [label.get_text() for label in ax.get_xticklabels()] == ["59", "79", "99"]


def test_a_new_cluster_never_takes_the_colour_of_a_living_one():
    lasting, changing = cells(plot.membership(tracked([[0, 1 + i] for i in range(40)])))
    assert (lasting != changing).any(axis=1).all()
    assert (changing[1:] != changing[:-1]).any(axis=1).all()


def test_membership_of_a_real_track_and_of_empty_ones(sp500):
    found = track(sp500, window=200, step=50, n_jobs=1)
    assert str(found.dates[-1].date()) in words(plot.membership(found))
    assert not cells(plot.membership(tracked([[-1, -1]]))).any()
    with pytest.raises(ac.InputError, match="no window"):
        plot.membership(tracked(np.empty((0, 2))))


def test_membership_samples_a_big_universe():
    ax = plot.membership(tracked([np.arange(5000) % 2]))
    assert np.array_equal(cells(ax)[:, 0], PALETTE[:2].repeat(500, axis=0))
