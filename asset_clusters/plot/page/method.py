"""Which method ran, step by step, and how it differs from the recommended one."""

import math
from typing import NamedTuple

import attrs

from asset_clusters.core.component import Component
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.pipeline import AbstractClustersEstimator
from asset_clusters.estimators.recommended import recommended

_JOBS = {
    "rows": "Preparation",
    "ce": "Dependence",
    "factors": "Common factors",
    "de": "Distance",
    "alg": "Grouping",
    "onc": "Number of clusters",
}
_READ_RETURNS = ("rows", "ce")


class Step(NamedTuple):
    """One step of a method. `part` is None if the step was turned off."""

    job: str
    part: object
    is_recommended: bool


class Method(NamedTuple):
    """An estimator and its steps. One that is no chain of the usual steps has none.

    `preferred_k` is the count with the best score, if the result was cut at another.
    """

    estimator: Component
    steps: list[Step]
    is_recommended: bool
    preferred_k: int | None


def describe_method(result: Clusters, estimator: Component | None) -> Method | None:
    """The method behind a result, or None if the result does not record it."""
    if not isinstance(estimator, AbstractClustersEstimator):
        return None
    parts, usual = (attrs.asdict(each, recurse=False) for each in (estimator, recommended()))
    # The steps that read returns do not run on a ready matrix.
    skipped = _READ_RETURNS if result.asset_observations is None else ()
    steps = [
        Step(job, parts[field], parts[field] == usual[field])
        for field, job in _JOBS.items()
        if field in parts and field not in skipped
    ]
    own_score = result.scores.get(result.k, -math.inf)
    preferred_k = next((k for k in result.runners_up if result.scores[k] > own_score), None)
    return Method(estimator, steps, estimator == recommended(), preferred_k)
