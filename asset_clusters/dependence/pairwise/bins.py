"""How many bins the histograms behind the information measures get."""

from collections.abc import Callable
from typing import Literal, TypeAlias, get_args

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.options import check_choice, check_whole
from asset_clusters.dependence.pairwise.pairs import Pairs
from asset_clusters.dependence.pairwise.pearson import pearson_matrix
from asset_clusters.dependence.pairwise.sample import Sample

BinRule: TypeAlias = Literal["hacine_gharbi_ravier", "freedman_diaconis", "scott", "knuth"]

MAX_BINS = 1024
EDGE_SLACK = 1e-9
"""A value this many bin widths below an edge is on it, so that round-off moves no tied value."""

_MAX_KNUTH_BINS = 128


def check_bins(owner: object, field: object, bins: object) -> None:
    """Validator for a field that takes a rule's name or a number of bins."""
    name = f"{type(owner).__name__}.bins"
    if isinstance(bins, str):
        check_choice(name, bins, get_args(BinRule))
    else:
        check_whole(name, bins, 2, MAX_BINS)


def bin_counter(bins: BinRule | int, sample: Sample, series: Floats) -> Callable[[Pairs], Ints]:
    """The number of bins for any pairs of `series`, which is (N, T) and scaled to [0, 1]."""
    if bins == "hacine_gharbi_ravier":
        rho = pearson_matrix(sample)[0]
        return lambda pairs: _hacine_gharbi_ravier(rho[pairs.first, pairs.second], pairs.counts)
    if isinstance(bins, str):
        rule = {"freedman_diaconis": _freedman_diaconis, "scott": _scott, "knuth": _knuth}[bins]
        own = _as_bin_counts(
            np.array([rule(np.sort(values[values < np.inf])) for values in series])
        )
    else:
        own = np.full(len(series), bins, dtype=np.int64)
    return lambda pairs: np.maximum(own[pairs.first], own[pairs.second])


def _as_bin_counts(bins: Floats) -> Ints:
    return np.clip(np.rint(bins), 2, MAX_BINS).astype(np.int64)


def _hacine_gharbi_ravier(rho: Floats, counts: Floats) -> Ints:
    unexplained = 1 - rho**2
    is_collinear = ~(unexplained > 0)
    bins = np.sqrt((1 + np.sqrt(1 + 24 * counts / np.where(is_collinear, 1, unexplained))) / 2)
    n_rows = counts[is_collinear]
    z = np.cbrt(8 + 324 * n_rows + 12 * np.sqrt(36 * n_rows + 729 * n_rows**2))
    bins[is_collinear] = z / 6 + 2 / (3 * z) + 1 / 3
    return _as_bin_counts(bins)


def _scott(ordered: Floats) -> float:
    return float(1 / (ordered.std() * np.cbrt(24 * np.sqrt(np.pi) / ordered.size)))


def _freedman_diaconis(ordered: Floats) -> float:
    ranks = np.arange(ordered.size)
    low, high = np.interp([ranks[-1] / 4, 3 * ranks[-1] / 4], ranks, ordered)
    # An asset that is mostly stale has no interquartile range.
    return float(np.cbrt(ordered.size) / (2 * (high - low))) if high > low else _scott(ordered)


def _knuth(ordered: Floats) -> float:
    """The count with the highest posterior, among all that are allowed."""
    from scipy.special import gammaln

    size = ordered.size
    counts = np.arange(2, min(size, _MAX_KNUTH_BINS) + 1)
    starts = np.cumsum(counts) - counts
    positions = np.arange(counts.sum()) - np.repeat(starts, counts)
    below = np.searchsorted(ordered, (positions - EDGE_SLACK) / np.repeat(counts, counts))
    heights = np.diff(below, append=0)
    heights[starts + counts - 1] += size  # Each histogram's last bin ends where the next begins.
    fit = np.add.reduceat(gammaln(np.arange(size + 1) + 0.5)[heights], starts)
    prior = gammaln(counts / 2) - counts * gammaln(0.5) - gammaln(size + counts / 2)
    return float(counts[np.argmax(size * np.log(counts) + prior + fit)])
