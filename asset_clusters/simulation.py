"""Simulated markets with planted groups, for demos, tests and benchmarks."""

from collections.abc import Sequence

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.options import check_number, check_whole
from asset_clusters.tree.partitions import number_by_first_member


@attrs.frozen(kw_only=True, eq=False)
class SimulatedMarket:
    """What `simulate_market` gives.

    Attributes:
        returns: (n_observations, n_assets) daily returns.
        labels: (n_assets,) each asset's planted group, numbered as `Clusters.labels` are.
    """

    returns: Floats
    labels: Ints


def simulate_market(
    sizes: Sequence[int] = (12, 9, 7, 5),
    n_observations: int = 500,
    *,
    market: float = 1.0,
    group: float = 0.8,
    dispersion: float = 0.3,
    group_correlation: float = 0.0,
    tail: float | None = None,
    volatility: float = 0.0,
    seed: int = 0,
) -> SimulatedMarket:
    """Simulate returns with planted groups, in shuffled columns.

    Each return is a loading times the market's factor, plus a loading times its group's factor,
    plus noise. All three shocks have a deviation of 1, and the sum is scaled to a daily size.

    Args:
        sizes: The number of assets in each group.
        n_observations: The number of rows.
        market: The mean loading on the market's factor.
        group: The mean loading on the group's factor.
        dispersion: How far an asset's loadings can lie from those means, as a share of them.
        group_correlation: The correlation of each group's factor with the next group's.
        tail: The degrees of freedom of Student-t shocks, above 2. None gives normal shocks.
        volatility: The deviation of a persistent log-volatility that all assets share.
        seed: The same seed gives the same market.

    Returns:
        The returns and the planted labels.

    Raises:
        InputError: If a size, `n_observations`, `seed`, `group_correlation` or `tail` is out of
            range.

    Example:
        >>> import asset_clusters as ac
        >>> ac.simulate_market((10, 8, 7), 250).returns.shape
        (250, 25)
    """
    for size in list(sizes) or [0]:
        check_whole("Each size", size, 1)
    check_whole("n_observations", n_observations, 1)
    check_whole("seed", seed, 0)
    check_number("group_correlation", group_correlation, -1, 1)
    if tail is not None:
        check_number("tail", tail, 2, strict=True)
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))

    def shocks(n_columns: int) -> Floats:
        shape = (n_observations, n_columns)
        if tail is None:
            return rng.standard_normal(shape)
        return rng.standard_t(tail, shape) * float(np.sqrt(1 - 2 / tail))

    def loadings(mean: float) -> Floats:
        return mean * rng.uniform(1 - dispersion, 1 + dispersion, labels.size)

    factors = _autoregress(shocks(len(sizes)).T, group_correlation).T
    returns = shocks(labels.size)
    returns += shocks(1) * loadings(market)
    returns += factors[:, labels] * loadings(group)
    returns *= np.exp(volatility * _autoregress(rng.standard_normal((n_observations, 1)), 0.97))
    returns *= 0.01 * rng.uniform(0.5, 1.5, labels.size)
    return SimulatedMarket(returns=returns, labels=number_by_first_member(labels))


def _autoregress(shocks: Floats, persistence: float) -> Floats:
    """Carry a share of each row into the next, in place, keeping the variance at 1."""
    for row in range(1, len(shocks)):
        shocks[row] = persistence * shocks[row - 1] + np.sqrt(1 - persistence**2) * shocks[row]
    return shocks
