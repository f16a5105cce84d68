"""Similarities made from distances, for the algorithms that build a graph."""

import math
from abc import abstractmethod
from typing import final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError, PluginError
from asset_clusters.core.options import number
from asset_clusters.registry.names import describe, resolve


@attrs.frozen(kw_only=True)
class AbstractSimilarity(Component):
    """A formula from distance to similarity, on which `DBHT` and a TMFG network are grown."""

    @abstractmethod
    def similarity(self, distance: Floats) -> Floats:
        """Turn distances into similarities.

        Args:
            distance: (N, N), read-only.

        Returns:
            A new (N, N) matrix: finite, not negative, symmetric, and larger for nearer assets.
        """


@final
@attrs.frozen(kw_only=True)
class MaximumDistanceSimilarity(AbstractSimilarity):
    """The similarity ceil(max D^2) - D^2, entry by entry, for the distances D."""

    def similarity(self, distance: Floats) -> Floats:
        squares = np.square(distance)
        np.subtract(np.ceil(squares.max()), squares, out=squares)
        return squares


@final
@attrs.frozen(kw_only=True)
class ExponentialSimilarity(AbstractSimilarity):
    """The similarity exp(-D), entry by entry, for the distances D."""

    def similarity(self, distance: Floats) -> Floats:
        return GeneralExponentialSimilarity().similarity(distance)


@final
@attrs.frozen(kw_only=True)
class GeneralExponentialSimilarity(AbstractSimilarity):
    """The similarity exp(-coef * D^power), entry by entry, for the distances D.

    Attributes:
        coef: How fast the similarity falls, above 0.
        power: The power of the distance, above 0.
    """

    coef: float = attrs.field(default=1.0, validator=number(0, strict=True))
    power: float = attrs.field(default=1.0, validator=number(0, strict=True))

    def similarity(self, distance: Floats) -> Floats:
        exponents: Floats = distance**self.power
        exponents *= -self.coef
        return np.exp(exponents, out=exponents)


@final
@attrs.frozen(kw_only=True)
class ComplementSimilarity(AbstractSimilarity):
    """The similarity 1 - D, entry by entry. A distance above 1 raises `InputError`."""

    def similarity(self, distance: Floats) -> Floats:
        if distance.max() > 1:
            raise InputError(
                f"ComplementSimilarity needs distances of at most 1; got {distance.max():.6g}. "
                "Use MaximumDistanceSimilarity or ExponentialSimilarity."
            )
        return 1 - distance


def as_similarity(sim: AbstractSimilarity | str) -> AbstractSimilarity:
    """Converter for a field that takes a similarity or its registered name."""
    return resolve(sim, AbstractSimilarity, "similarity")


def run_similarity(sim: AbstractSimilarity, distance: Floats) -> Floats:
    """A similarity's matrix, checked and read-only."""
    matrix = np.asarray(sim.similarity(read_only(distance)), dtype=np.float64)
    if matrix.shape != distance.shape or not (matrix.min() >= 0 and math.isfinite(matrix.sum())):
        raise PluginError(
            f"The similarity {describe(sim)} must give a matrix of shape {distance.shape} whose "
            "entries are finite and not negative."
        )
    return read_only(matrix)
