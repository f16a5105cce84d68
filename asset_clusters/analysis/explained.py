"""`explained_variance`: how well any grouping describes returns that played no part in it."""

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.data.gate import check_data
from asset_clusters.data.panel import Panel
from asset_clusters.data.screening import min_overlap, unusable_assets
from asset_clusters.data.tables import Table
from asset_clusters.estimators.group_means import group_totals
from asset_clusters.estimators.groups import Groups, read_groups
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.threads import map_row_blocks

# A regression on a constant and two series fits any three rows exactly.
_LEAST_ROWS = 4
# A series whose variance is below this share of the asset's own is only round-off.
_ROUND_OFF = 1e-12


def explained_variance(groups: Groups, later_returns: Table) -> float:
    """The mean over assets of the R^2 that an asset's group adds to the market.

    Each asset is regressed on a constant and the mean return of all the other assets, and then
    on the mean return of the others in its group as well. Its score is the gain in R^2, which
    is 0 if it is alone or in no group. Scores rise with the number of groups, up to a point, so
    compare groupings of the same count.

    Args:
        groups: A `Clusters`, or any mapping or series from asset to group.
        later_returns: (n_observations, n_assets) returns that played no part in the groups,
            with NaN for gaps. Means are over the assets present, and the market stands in for
            a group with no other member present. An asset that `screen` would set aside, as too
            short or constant, is not scored.

    Returns:
        A share of variance, from 0 to 1.

    Raises:
        InputError: If the table does not hold returns, has an asset that `groups` does not
            list, or has no asset that can be scored.

    Example:
        >>> import asset_clusters as ac
        >>> market = ac.simulate_market((8, 6, 5), 500)
        >>> result = ac.find_clusters(market.returns[:250])
        >>> explained_variance(result, market.returns[250:]) > 0.1
        True
    """
    panel = check_data(later_returns, min_rows=_LEAST_ROWS).panel
    grouping = read_groups(groups).match(panel.assets)
    n_rows, covariance = _covariances(panel, grouping.labels, len(grouping.names))
    # Chance alone adds about 1 / n on n rows, so a few days of one asset would inflate the mean.
    needed = max(_LEAST_ROWS, min_overlap(panel.n_observations))
    is_scored = n_rows >= needed
    is_scored[list(unusable_assets(panel))] = False
    is_scored &= covariance[0, 0] > 0
    if not is_scored.any():
        raise InputError(
            "No asset can be scored. Give the returns of at least two assets that move, on "
            f"{needed} or more of the same rows."
        )
    return float(_gains(covariance[..., is_scored]).mean())


def _gains(covariance: Floats) -> Floats:
    """The R^2 of each asset on the part of its group's return that the market leaves."""
    (own, own_market, own_group), (_, market, market_group), (_, _, group) = covariance
    beta = market_group / np.where(market > _ROUND_OFF * own, market, np.inf)
    left = group - beta * market_group
    left[left <= _ROUND_OFF * np.maximum(own, group)] = np.inf
    gains: Floats = (own_group - beta * own_market) ** 2 / (left * own)
    return gains


def _covariances(panel: Panel, labels: Ints, k: int) -> tuple[Floats, Floats]:
    """Each asset's number of rows, and the upper triangle of a (3, 3, N) covariance.

    The three series are the asset, the rest of the market, and the rest of its group less that.
    """

    def add_rows(rows: slice) -> Floats:
        values, moments = panel.values[rows], np.zeros((10, panel.n_assets))
        sums, counts = group_totals(values, labels, k)
        total, n_present = sums.sum(axis=1), counts.sum(axis=1)
        counts[:, -1] = 0  # The assets in no group are not each other's peers.
        _add_moments(values, labels, sums, counts, total, n_present, moments)
        return moments

    moments = np.sum(map_row_blocks(add_rows, panel.values.shape), axis=0)
    n_rows, means = moments[0], moments[1:] / np.maximum(moments[0], 1)
    covariance = np.zeros((3, 3, panel.n_assets))
    first, second = np.triu_indices(3)
    covariance[first, second] = means[3:] - means[first] * means[second]
    return n_rows, covariance


@kernel()
def _add_moments(
    values: Floats,
    labels: Ints,
    sums: Floats,
    counts: Floats,
    total: Floats,
    n_present: Floats,
    moments: Floats,
) -> None:
    for row in range(len(values)):
        if n_present[row] < 2:
            continue
        share = 1.0 / (n_present[row] - 1)
        for asset in range(labels.size):
            own = values[row, asset]
            if own != own:
                continue
            market, n_peers = (total[row] - own) * share, counts[row, labels[asset]] - 1
            group = (sums[row, labels[asset]] - own) / n_peers - market if n_peers > 0 else 0.0
            moments[0, asset] += 1.0
            moments[1, asset] += own
            moments[2, asset] += market
            moments[3, asset] += group
            moments[4, asset] += own * own
            moments[5, asset] += own * market
            moments[6, asset] += own * group
            moments[7, asset] += market * market
            moments[8, asset] += market * group
            moments[9, asset] += group * group
