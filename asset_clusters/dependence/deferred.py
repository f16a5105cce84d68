"""Pearson's correlation for a result to show, worked out only if it is asked for."""

from functools import cached_property

import attrs

from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.data.gate import Observations
from asset_clusters.dependence.pairwise.pearson import pearson


class DeferredCorrelation:
    """A correlation matrix, or the rows from which to compute it."""

    def __init__(self, source: Observations | Floats) -> None:
        if isinstance(source, Observations):
            # The rows may be a view of the caller's array, which could change in the meantime.
            panel = attrs.evolve(source.panel, values=source.panel.values.copy(), dates=None)
            source = Observations(panel, source.weights)
        self._source = source

    @cached_property
    def matrix(self) -> Floats:
        """The (N, N) correlation, read-only."""
        if isinstance(self._source, Observations):
            self._source = pearson(*self._source).correlation
        return read_only(self._source)
