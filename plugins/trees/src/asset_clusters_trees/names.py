"""A preorder strategy whose property is text."""

from collections.abc import Iterable
from typing import final

import attrs

import asset_clusters as ac


def _as_names(names: Iterable[object]) -> tuple[str, ...]:
    if isinstance(names, str):
        raise ac.InputError(f"AssetNames takes one name per asset; got the one string {names!r}.")
    return tuple(map(str, names))


@final
@attrs.frozen(kw_only=True)
class AssetNames(ac.AbstractPreorderBy[str]):
    """Each leaf's name, from `names` in column order, such as a result's `assets`."""

    names: tuple[str, ...] = attrs.field(converter=_as_names)

    def get_node_property(self, node: ac.ClusterNode) -> str:
        if not ac.is_leaf(node) or node.id >= len(self.names):
            raise ac.InputError(
                f"Node {node.id} is not one of the {len(self.names)} named assets. Give one name "
                "for each leaf, as in AssetNames(names=result.assets)."
            )
        return self.names[node.id]
