"""Configs that release 0.1 wrote."""

import attrs
import pytest

import asset_clusters as ac
from asset_clusters.io import from_toml

# What `to_toml(recommended())` gave there.
DEFAULT = """
type = "clusters"
ce = { type = "robust", clip = 4.0 }
de = { type = "loading", n_factors = 12, discount = 0.8, weight = 0.2 }
alg = { type = "hierarchical", linkage = "ward" }
onc = { type = "optimal_number_clusters", alg = { type = "factor_evidence", resolution = 0.09 } }
"""


def test_its_default_method_becomes_todays():
    assert from_toml(DEFAULT) == ac.recommended()


def test_other_settings_are_kept():
    mine = from_toml(DEFAULT.replace("4.0", "3.0").replace("0.09", "0.02"))
    assert mine == attrs.evolve(
        ac.recommended(), ce=ac.RobustCovariance(clip=3.0), onc=ac.FactorEvidence(resolution=0.02)
    )


def test_settings_that_no_longer_exist_are_reported():
    with pytest.warns(ac.AssetClustersWarning, match="no longer has settings"):
        assert from_toml(DEFAULT.replace("12", "5")) == ac.recommended()
