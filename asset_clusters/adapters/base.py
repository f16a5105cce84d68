"""What the adapters share: scikit-learn's parameters, reaching into our frozen estimators."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self, cast

import attrs
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError, listing
from asset_clusters.estimators.recommended import estimator_or_default
from asset_clusters.registry.names import portable_name


class Adapter(BaseEstimator):
    """A scikit-learn estimator whose nested parameters, `part__field`, are fields of our parts."""

    # Each parameter that holds a part, and what turns None or a registered name into one.
    _parts: ClassVar[Mapping[str, Callable[[Any], Component]]] = {"estimator": estimator_or_default}
    _allows_gaps: ClassVar[bool] = False

    n_features_in_: int
    feature_names_in_: NDArray[np.object_]

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """Get the parameters, as scikit-learn's searches do.

        Args:
            deep: Whether to add every field of each part, under a name such as `estimator__alg`.

        Returns:
            The values by name. A part that is None shows the fields of its default.
        """
        params = super().get_params(deep=False)
        if deep:
            for name, as_part in self._parts.items():
                part = as_part(None) if params[name] is None else params[name]
                params.update(_nested_fields(name, part))
        return params

    def set_params(self, **params: object) -> Self:
        """Set parameters. Parts are frozen, so a nested one replaces its part by a changed copy.

        Args:
            **params: The new values, by the names that `get_params` gives.

        Returns:
            This estimator.

        Raises:
            InputError: If a name is unknown, or a part refuses its new value.
        """
        own, nested = _split(type(self).__name__, self.get_params(deep=False), params)
        for name, changes in nested.items():
            part = own.get(name, getattr(self, name))
            own[name] = _evolved(self._parts[name](part) if name in self._parts else part, changes)
        for name, value in own.items():
            setattr(self, name, value)
        return self

    def __getstate__(self) -> dict[str, object]:
        # A worker process knows no name from `register`, so such a name takes its class along.
        return {
            key: portable_name(value, Component)
            if key in self._parts and isinstance(value, str)
            else value
            for key, value in cast("dict[str, object]", super().__getstate__()).items()
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan |= self._allows_gaps
        return tags

    def _record_assets(self, assets: Sequence[Hashable]) -> None:
        self.n_features_in_ = len(assets)
        if all(isinstance(name, str) for name in assets):
            self.feature_names_in_ = np.array(assets, dtype=object)
        else:
            vars(self).pop("feature_names_in_", None)


def _fields(part: object) -> dict[str, object]:
    fields = attrs.fields(type(part)) if isinstance(part, Component) else ()
    return {field.alias: getattr(part, field.name) for field in fields if field.init}


def _nested_fields(path: str, part: object) -> Iterator[tuple[str, object]]:
    for name, value in _fields(part).items():
        yield f"{path}__{name}", value
        yield from _nested_fields(f"{path}__{name}", value)


def _split(
    owner: str, valid: Mapping[str, object], changes: Mapping[str, object]
) -> tuple[dict[str, object], dict[str, dict[str, object]]]:
    """The changes to the owner's own parameters, and those inside each of its parts."""
    own: dict[str, object] = {}
    nested: dict[str, dict[str, object]] = defaultdict(dict)
    for path, value in changes.items():
        name, is_nested, rest = path.partition("__")
        if name not in valid:
            raise InputError(
                f"Invalid parameter {name!r} for {owner}, which has "
                f"{listing(valid, most=99) or 'none'}."
            )
        if is_nested:
            nested[name][rest] = value
        else:
            own[name] = value
    return own, nested


def _evolved(part: Any, changes: Mapping[str, object]) -> Any:
    own, nested = _split(type(part).__name__, _fields(part), changes)
    # A part is replaced first, so that nested changes apply to the new one.
    part = attrs.evolve(part, **own)
    inner = {name: _evolved(_fields(part)[name], rest) for name, rest in nested.items()}
    return attrs.evolve(part, **inner) if inner else part
