"""Covariance estimators from other libraries, in scikit-learn's style."""

import inspect
from typing import Literal, Protocol, TypeAlias, get_args, runtime_checkable

import attrs

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import check_choice
from asset_clusters.dependence.contracts import read_foreign
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.pairwise.sample import Sample
from asset_clusters.dependence.ready import from_covariance

ModelName: TypeAlias = Literal["ledoit_wolf", "oas"]


@runtime_checkable
class CovarianceModel(Protocol):
    """An object whose `fit` takes (T, N) returns and sets the (N, N) attribute `covariance_`."""

    def fit(self, returns: Floats, /) -> object:
        """Learn `covariance_`."""


def check_model(owner: object, field: object, model: object) -> None:
    """Validator for a field that takes a `CovarianceModel`, the name of one, or None."""
    if isinstance(model, str):
        check_choice("scikit-learn covariance estimator", model, get_args(ModelName))
    elif model is not None and (inspect.isclass(model) or not isinstance(model, CovarianceModel)):
        raise InputError(
            f"{type(owner).__name__}.ce must be an instance with a fit method, such as "
            f"sklearn.covariance.LedoitWolf(); got {model!r}."
        )


def fit_model(model: CovarianceModel | ModelName, sample: Sample) -> Estimate:
    """The estimate from a fresh copy of `model`."""
    fitted, returns, weights = _fresh(model), sample.kept, sample.weights
    name = type(fitted).__name__
    if returns.has_gaps:
        shortest = returns.assets[int(returns.summary.n_values.argmin())]
        raise InputError(
            f"Asset {shortest!r} has gaps, and {name} cannot be fitted pair by pair. Use a "
            "built-in estimator, or pass complete rows."
        )
    if weights is not None and "sample_weight" not in inspect.signature(fitted.fit).parameters:
        raise InputError(
            f"{name} cannot use observation weights: its fit takes no sample_weight. Drop the "
            "weights, or use a built-in estimator."
        )
    options = {} if weights is None else {"sample_weight": weights.values.copy()}
    fitted.fit(returns.values.copy(), **options)
    covariance = getattr(fitted, "covariance_", None)
    return attrs.evolve(
        read_foreign(fitted, covariance, returns.assets, from_covariance),
        n_observations=sample.n_observations,
        returns=sample.returns,
    )


def _fresh(model: CovarianceModel | ModelName) -> CovarianceModel:
    from sklearn.base import clone
    from sklearn.covariance import OAS, LedoitWolf

    if isinstance(model, str):
        return (OAS if model == "oas" else LedoitWolf)(store_precision=False)
    return clone(model, safe=False)
