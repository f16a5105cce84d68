"""Observation weights."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Literal, Self, TypeAlias, get_args

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import check_choice, check_number, check_whole

WeightKind: TypeAlias = Literal["analytic", "frequency", "probability", "plain"]


@attrs.frozen(init=False, repr=False)
class ObsWeights:
    """One finite, non-negative weight per observation.

    Weights go to the rows by position, unless both have dates: a pandas series is then matched by
    date, and `exponential` weights by age. Weights are equal if their values and kinds are.

    Args:
        values: (n_observations,) weights, of which one at least is positive.
        kind: How a variance is corrected for bias, and how many observations the weights amount
            to; it never changes a correlation. "analytic" weights give relative importance,
            "frequency" weights count repeats, "probability" weights are inverse sampling rates,
            and "plain" weights allow no correction.
        labels: The date of each weight; by default the index of `values`, if it has one.
        by_age: Whether the values run from the oldest row to the newest, in whatever order the
            rows are listed.

    Raises:
        InputError: If a weight is negative or not finite, or all are zero.

    Example:
        >>> import asset_clusters as ac
        >>> ac.ObsWeights([1, 1, 2]).shares.tolist()
        [0.25, 0.25, 0.5]
    """

    _buffer: bytes  # Bytes keep == and hash working; an array would break both.
    kind: WeightKind
    labels: Sequence[Hashable] | None = attrs.field(eq=False)
    by_age: bool = attrs.field(eq=False)

    def __init__(
        self,
        values: ArrayLike,
        kind: WeightKind = "analytic",
        *,
        labels: Sequence[Hashable] | None = None,
        by_age: bool = False,
    ) -> None:
        check_choice("kind of weights", kind, get_args(WeightKind))
        try:
            array = np.asarray(values, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"Weights must be numbers, one per observation: {error}.") from None
        if array.ndim != 1 or array.size == 0:
            raise InputError(f"Weights must be a non-empty vector; got shape {array.shape}.")
        faulty = np.flatnonzero(~(np.isfinite(array) & (array >= 0)))
        if faulty.size:
            raise InputError(
                f"Weights must be finite and not negative; weight {faulty[0]} is "
                f"{array[faulty[0]]}. Give 0 to a row that should not count."
            )
        if not array.any():
            raise InputError("All weights are zero. Give some rows a positive weight.")
        object.__setattr__(self, "_buffer", array.tobytes())
        object.__setattr__(self, "kind", kind)
        index = getattr(values, "index", None) if labels is None else labels
        object.__setattr__(self, "labels", index if isinstance(index, Iterable) else None)
        object.__setattr__(self, "by_age", by_age)
        if self.labels is not None:
            self.check_length(len(self.labels), "labels")

    @classmethod
    def exponential(cls, n_observations: int, half_life: float) -> Self:
        """Weights that decay with age.

        Args:
            n_observations: The number of rows.
            half_life: The number of rows over which a weight halves, going back from the latest.

        Returns:
            Analytic weights, of which the latest row's is 1.

        Raises:
            InputError: If either argument is not positive.
        """
        check_whole("n_observations", n_observations, 1)
        check_number("half_life", half_life, 0, strict=True)
        return cls(np.exp2(np.arange(1 - n_observations, 1) / half_life), by_age=True)

    @property
    def values(self) -> Floats:
        """(n_observations,) the weights, read-only."""
        return np.frombuffer(self._buffer)

    @property
    def shares(self) -> Floats:
        """(n_observations,) the weights, scaled to sum to 1."""
        scaled: Floats = self.values / self.values.max()
        return scaled / float(scaled.sum())

    @property
    def effective_count(self) -> float:
        """How many equally weighted observations would carry as much information.

        This is the sum of frequency weights, and Kish's (sum w)^2 / sum w^2 for the other kinds.
        """
        if self.kind == "frequency":
            return float(self.values.sum())
        return float(1 / np.square(self.shares).sum())

    @property
    def bias_correction(self) -> float:
        """The factor n / (n - 1) that takes a weighted mean square to an unbiased variance.

        n is the number of positive probability weights, and `effective_count` for other kinds.

        Raises:
            InputError: If the weights are plain.
        """
        if self.kind == "plain":
            raise InputError(
                "Plain weights define no bias correction. Give ObsWeights a kind of 'analytic', "
                "'frequency' or 'probability', or ask for an uncorrected statistic."
            )
        is_sampled = self.kind == "probability"
        count = float(np.count_nonzero(self.values)) if is_sampled else self.effective_count
        return count / (count - 1) if count > 1 else np.nan

    def take(self, rows: slice | Ints) -> Self:
        """Select the weights of some rows.

        Args:
            rows: A slice, or the positions of the rows.

        Returns:
            Weights of the same kind, with those rows' dates.

        Raises:
            InputError: If none of those rows has any weight.
        """
        positions = np.arange(len(self))[rows]
        labels = None if self.labels is None else [self.labels[row] for row in positions.tolist()]
        by_age = self.by_age and bool((np.diff(positions) > 0).all())
        return type(self)(self.values[rows], self.kind, labels=labels, by_age=by_age)

    def check_length(self, expected: int, unit: str = "observations") -> None:
        """Check that there is one weight for each row.

        Args:
            expected: The number of rows.
            unit: What to call the rows in the error.

        Raises:
            InputError: If the number of weights differs.
        """
        if len(self) != expected:
            raise InputError(
                f"Got {len(self)} weights for {expected} {unit}. Their length must match: "
                "give exactly one weight for each."
            )

    def __len__(self) -> int:
        return self.values.size

    def __repr__(self) -> str:
        shown = np.array2string(self.values, threshold=6, edgeitems=2, precision=4, separator=", ")
        return f"ObsWeights({shown}, kind={self.kind!r})"


def optional_weights(weights: ObsWeights | ArrayLike | None) -> ObsWeights | None:
    """Converter for a weight field: a bare vector becomes analytic weights."""
    return weights if weights is None or isinstance(weights, ObsWeights) else ObsWeights(weights)
