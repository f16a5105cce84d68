"""`peers`: the assets that move most like a given one."""

import difflib
from collections.abc import Hashable, Iterator, Mapping
from typing import final

import attrs
import numpy as np

from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.options import check_type, check_whole
from asset_clusters.core.text import printable
from asset_clusters.data.labelled import Columns, Labelled, Tables
from asset_clusters.estimators.clusters import Clusters


@final
@attrs.frozen(kw_only=True, eq=False, repr=False)
class Peers(Labelled, Mapping[Hashable, float]):
    """A mapping from each peer to its correlation with `asset`, highest first.

    `to_frame` gives "peers", which holds each one's cluster too.

    Attributes:
        asset: The asset whose peers these are.
        cluster: Its cluster.
    """

    asset: Hashable
    cluster: int
    _correlations: dict[Hashable, float]
    _clusters: list[int]

    def __getitem__(self, peer: Hashable) -> float:
        return self._correlations[peer]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._correlations)

    def __len__(self) -> int:
        return len(self._correlations)

    def _tables(self) -> Tables:
        return {
            "peers": lambda: Columns(
                {"asset": [*self], "correlation": [*self.values()], "cluster": self._clusters}
            )
        }

    def _headlines(self) -> list[str]:
        return [f"Peers of {printable(self.asset)}, which is in cluster {self.cluster}"]

    def __repr__(self) -> str:
        return f"Peers({self._correlations!r})"


def peers(result: Clusters, asset: Hashable, n: int = 5) -> Peers:
    """The assets that correlate most with one asset, whichever clusters they are in.

    Args:
        result: A clustering.
        asset: One of `result.assets`.
        n: How many peers to give, if there are as many other assets.

    Returns:
        A mapping from peer to correlation, highest first.

    Raises:
        InputError: If the result has no such asset, or `n` is not a positive whole number.

    Example:
        >>> import asset_clusters as ac
        >>> pairs = [[1, 0.2, 0.9], [0.2, 1, 0.3], [0.9, 0.3, 1]]
        >>> peers(ac.find_clusters(ac.from_correlation(pairs, n_observations=250)), 0)
        Peers({2: 0.9, 1: 0.2})
    """
    check_type("result", result, Clusters)
    check_whole("n", n, 1)
    try:
        position = result.assets.index(asset)
    except ValueError:
        by_text = {str(name).casefold(): name for name in result.assets}
        close = [by_text[text] for text in difflib.get_close_matches(str(asset).lower(), by_text)]
        raise InputError(
            f"The result has no asset {asset!r}. Use one of its names, such as "
            f"{listing(close or result.assets[:3])}."
        ) from None
    correlations = (
        result.outline.correlations_of(position) if result.outline else result.correlation[position]
    )
    # One more than n is kept, since the asset itself is among them.
    rank = min(n + 1, correlations.size)
    candidates = np.flatnonzero(correlations >= np.partition(correlations, -rank)[-rank])
    ranked = candidates[np.argsort(-correlations[candidates], kind="stable")]
    nearest = ranked[ranked != position][:n]
    return Peers(
        asset=asset,
        cluster=int(result.labels[position]),
        correlations={result.assets[peer]: float(correlations[peer]) for peer in nearest},
        clusters=result.labels[nearest].tolist(),
    )
