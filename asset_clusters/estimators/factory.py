"""`factory`: put observation weights into nested estimators, or say why they cannot go there."""

from functools import partial

import attrs
from numpy.typing import ArrayLike

from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.core.factory import held_weights, map_weights, reached_parts, tagged_fields
from asset_clusters.core.weights import ObsWeights, optional_weights
from asset_clusters.estimators.clusters import AbstractClusteringResult
from asset_clusters.registry.names import registered


def factory[T](obj: T, weights: ObsWeights | ArrayLike | None = None) -> T:
    """Rebuild an estimator, or any object that holds estimators, with observation weights.

    A field tagged `WPROP` is overwritten, a field tagged `FPROP` is rebuilt in turn, and all
    others are kept. Tuples, lists, sets, dicts and dataclasses without tags are rebuilt item by
    item. A finished result passes through.

    Args:
        obj: An attrs object, a dataclass, or a container of them.
        weights: One weight per row. With None, weight fields keep their values.

    Returns:
        A copy of `obj`, which is itself left as it was.

    Raises:
        InputError: If a part that reads the rows would be left without the weights.

    Example:
        >>> import asset_clusters as ac
        >>> recent = ac.ObsWeights.exponential(500, half_life=250)
        >>> estimator = ac.factory(ac.ClustersEstimator(ce="pearson"), recent)
        >>> estimator.ce.w == recent
        True
    """
    new = optional_weights(weights)
    if new is None:
        return map_weights(obj, lambda old: old)
    rebuilt = map_weights(obj, lambda _: new)
    # Inner parts are checked first, so that an error names the part at fault and not its owner.
    for part in reversed([*reached_parts(rebuilt)]):
        _require_weighted(part)
    return rebuilt


def _require_weighted(part: object) -> None:
    name = type(part).__name__
    if isinstance(part, Component):
        if part.reads_observations and not held_weights(part):
            raise InputError(
                f"{name} cannot use observation weights: it has no field tagged WPROP, nor one "
                "tagged FPROP that leads to one. Drop the weights, or choose an estimator that "
                "takes them."
            )
    elif isinstance(part, str):
        if any(entry.name == part and _wants_weights(entry.cls) for entry in registered()):
            raise InputError(
                f"The name {part!r} cannot hold observation weights. Put the estimator itself in "
                "its place, or give the field a converter that builds it."
            )
    elif hasattr(part, "fit") and not tagged_fields(part):
        raise InputError(
            f"factory cannot give observation weights to {name}. Pass them to its fit as "
            "sample_weight, and leave its field untagged."
        )
    elif not (
        isinstance(part, AbstractClusteringResult) or tagged_fields(part)
    ) and _hides_estimator(part):
        raise InputError(
            f"{name} holds an estimator that the observation weights cannot reach. Make it an "
            "attrs class or a dataclass, and tag that field FPROP."
        )


def _wants_weights(cls: type[Component]) -> bool:
    return cls.reads_observations or any(field.metadata for field in attrs.fields(cls))


def _hides_estimator(part: object) -> bool:
    """Whether an object that `factory` does not look into holds a part that lacks the weights."""
    if isinstance(part, partial):
        contents = [*part.args, *part.keywords.values()]
    elif attrs.has(kind := type(part)):
        contents = [getattr(part, field.name) for field in attrs.fields(kind)]
    else:
        is_rebuilt = len(list(reached_parts(part))) > 1
        contents = [] if is_rebuilt else list(getattr(part, "__dict__", {}).values())
    return any(
        isinstance(inner, Component) and _wants_weights(type(inner))
        for inner in reached_parts(contents)
    )
