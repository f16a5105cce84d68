import pytest

from asset_clusters.runtime.jit import kernel
from asset_clusters.tree.partitions import number_by_first_member


def test_a_kernel_may_not_call_one_from_another_file():
    @kernel()
    def renumber(labels):
        return number_by_first_member(labels)

    with pytest.raises(TypeError, match="number_by_first_member, from another file"):
        renumber(None)
