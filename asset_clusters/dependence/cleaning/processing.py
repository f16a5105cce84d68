"""The steps that clean a correlation matrix, in order, and the estimator that runs them."""

from collections.abc import Iterable
from typing import Literal, TypeAlias, cast, final, get_args

import attrs

from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.core.factory import FPROP
from asset_clusters.core.options import check_choice, instance
from asset_clusters.data.panel import Panel
from asset_clusters.dependence.cleaning.denoise import Denoise, Detone, require_risk_kept
from asset_clusters.dependence.cleaning.posdef import Posdef
from asset_clusters.dependence.cleaning.step import AbstractMatrixProcessingAlgorithm
from asset_clusters.dependence.contracts import checked_estimate
from asset_clusters.dependence.estimate import (
    AbstractCovarianceEstimator,
    AbstractDistanceAlgorithm,
    Estimate,
    as_covariance_estimator,
)
from asset_clusters.dependence.measures.covariance import Covariance
from asset_clusters.registry.names import resolve

StepName: TypeAlias = Literal["pdm", "dn", "dt", "alg"]


def _as_order(order: Iterable[StepName]) -> tuple[StepName, ...]:
    if isinstance(order, str) or not isinstance(order, Iterable):
        raise InputError(f"order must be a sequence of names such as ('pdm', 'dn'); got {order!r}.")
    names = tuple(order)
    for name in names:
        check_choice("step in MatrixProcessing.order", name, get_args(StepName))
    return names


def _as_step(
    alg: AbstractMatrixProcessingAlgorithm | str | None,
) -> AbstractMatrixProcessingAlgorithm | None:
    return None if alg is None else resolve(alg, AbstractMatrixProcessingAlgorithm, "matrix step")


@final
@attrs.frozen(kw_only=True)
class MatrixProcessing(Component):
    """The steps that clean a correlation matrix. A step that is None is skipped.

    Args:
        pdm: The repair of an indefinite matrix.
        dn: Denoising.
        dt: Detoning.
        alg: A step of your own, or its registered name.
        order: The names of the steps as they are to run. One that is named twice runs twice.

    Raises:
        InputError: If `dn`, `dt` or `alg` is set but is not in `order`.
    """

    pdm: Posdef | None = attrs.field(
        factory=Posdef, validator=attrs.validators.optional(instance(Posdef))
    )
    dn: Denoise | None = attrs.field(
        default=None, validator=attrs.validators.optional(instance(Denoise))
    )
    dt: Detone | None = attrs.field(
        default=None, validator=attrs.validators.optional(instance(Detone))
    )
    alg: AbstractMatrixProcessingAlgorithm | None = attrs.field(
        default=None, converter=_as_step, metadata=FPROP
    )
    order: tuple[StepName, ...] = attrs.field(
        default=cast("tuple[StepName, ...]", get_args(StepName)), converter=_as_order
    )

    def __attrs_post_init__(self) -> None:
        for name in self.chosen_steps():
            if name not in self.order:
                raise InputError(
                    f"MatrixProcessing.{name} is set, but order={self.order!r} never runs it. Add "
                    f"{name!r} to the order, or leave the step out."
                )

    def apply(self, estimate: Estimate) -> Estimate:
        """Run all the steps in their order.

        Args:
            estimate: The correlation matrix to clean, with what is known about it.

        Returns:
            The estimate with its cleaned correlation matrix, and the same volatilities.

        Raises:
            InputError: If a step cannot apply to this estimate, or gives an invalid matrix.
        """
        for name in self.order:
            if (step := getattr(self, name)) is not None:
                estimate = step.apply(estimate)
        return estimate

    def chosen_steps(self) -> list[str]:
        """The names of the steps that are set, apart from the repair, which is on by default."""
        return [name for name in ("dn", "dt", "alg") if getattr(self, name) is not None]


@final
@attrs.frozen(kw_only=True)
class ProcessedCovariance(AbstractCovarianceEstimator):
    """The estimator `ce`, then the steps of `mp`.

    The defaults give Pearson's correlation, repaired only if gaps have made it indefinite.

    Args:
        ce: A covariance estimator, or its registered name.
        mp: The cleaning steps.

    Raises:
        InputError: If `ce` is not a covariance estimator or a registered name.

    Example:
        >>> import asset_clusters as ac
        >>> ce = ProcessedCovariance(ce="spearman", mp=MatrixProcessing(dn=Denoise()))
        >>> ce.cor(ac.simulate_market((5, 4, 3)).returns).shape
        (12, 12)
    """

    ce: AbstractCovarianceEstimator = attrs.field(
        factory=Covariance, converter=as_covariance_estimator, metadata=FPROP
    )
    mp: MatrixProcessing = attrs.field(
        factory=MatrixProcessing, validator=instance(MatrixProcessing), metadata=FPROP
    )

    def estimate(self, returns: Panel) -> Estimate:
        return self.mp.apply(checked_estimate(self.ce, returns))

    def estimate_risk(self, returns: Panel) -> Estimate:
        require_risk_kept(self.mp.dn, self.mp.dt)
        return self.mp.apply(checked_estimate(self.ce, returns, as_risk=True))

    def canonical_distance(self) -> AbstractDistanceAlgorithm | None:
        return self.ce.canonical_distance()
