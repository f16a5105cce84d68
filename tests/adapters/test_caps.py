import numpy as np
import pandas as pd
import pytest

import asset_clusters as ac
from asset_clusters.adapters import group_caps


def with_skfolio(returns, result, cap):
    from skfolio.optimization import MeanRisk

    A, b = group_caps(result, cap, returns.columns)
    model = MeanRisk(left_inequality=A, right_inequality=b).fit(returns)
    return pd.Series(model.weights_, model.feature_names_in_)


def with_riskfolio(returns, result, cap):
    from riskfolio import Portfolio

    portfolio = Portfolio(returns=returns)
    portfolio.assets_stats()
    A, b = group_caps(result, cap, portfolio.assetslist)
    portfolio.ainequality, portfolio.binequality = A, b[:, None]
    return portfolio.optimization(obj="MinRisk")["weights"]


def with_pyportfolioopt(returns, result, cap):
    from pypfopt import EfficientFrontier

    frontier = EfficientFrontier(returns.mean(), returns.cov())
    A, b = group_caps(result, cap, frontier.tickers)
    frontier.add_constraint(lambda weights: A @ weights <= b)
    return pd.Series(frontier.min_volatility())


@pytest.mark.parametrize("optimise", [with_skfolio, with_riskfolio, with_pyportfolioopt])
def test_caps_bind_whatever_the_order_of_columns(optimise, returns, shuffled):
    result = ac.find_clusters(returns)
    calm = result.groups[1]
    shuffled[calm] *= 0.2

    def totals(cap):
        weights = optimise(shuffled, result, cap)
        return np.array([weights[members].sum() for members in result.groups.values()])

    assert totals(1)[1] > 0.6
    capped = totals(0.3)
    assert capped[1] == pytest.approx(0.3, abs=1e-3)
    assert capped.max() < 0.3 + 1e-6
    assert totals({1: 0.1, 0: 0.9})[1] == pytest.approx(0.1, abs=1e-3)


def test_some_clusters_and_some_assets(returns):
    result = ac.find_clusters(returns)
    groups = result.groups
    A, b = group_caps(result, {2: 0.4, 0: 0.1}, [groups[0][0], groups[1][0], groups[2][1]])
    assert (A.tolist(), b.tolist()) == ([[0, 0, 1], [1, 0, 0]], [0.4, 0.1])


@pytest.mark.parametrize(
    ("cap", "assets", "message"),
    [
        (30, ["Qq"], "a share such as 0.3"),
        ({4: 0.3}, ["Qq"], "cap names 4, but the groups are 0, 1, 2, 3"),
        (0.3, ["Qq", "other"], "'other' are in no cluster"),
    ],
)
def test_refusals(cap, assets, message, returns):
    with pytest.raises(ac.InputError, match=message):
        group_caps(ac.find_clusters(returns), cap, assets)


def test_caps_that_cannot_be_met_are_pointed_out(returns):
    result = ac.find_clusters(returns)
    group_caps(result, 0.25, returns.columns)
    with pytest.warns(ac.AssetClustersWarning, match="add up to 0.8"):
        group_caps(result, 0.2, returns.columns)


def test_a_long_short_book_is_neutral_to_each_cluster(returns, shuffled):
    from skfolio.optimization import MeanRisk, ObjectiveFunction

    result = ac.find_clusters(returns)
    A, b = group_caps(result, 0, shuffled.columns, lower=0)
    options = {"budget": 0, "min_weights": -0.1, "max_weights": 0.1}
    nets = []
    for bounds in ({}, {"left_inequality": A, "right_inequality": b}):
        model = MeanRisk(ObjectiveFunction.MAXIMIZE_RETURN, **options, **bounds).fit(shuffled)
        weights = pd.Series(model.weights_, shuffled.columns)
        assert weights.abs().sum() > 1
        nets.append(max(abs(weights[members].sum()) for members in result.groups.values()))
    assert nets[0] > 0.09
    assert nets[1] < 1e-6


def test_any_groups_and_lower_bounds():
    sectors = pd.Series({"a": "Tech", "b": "Oil", "c": None, "d": "Autos"})
    A, b = group_caps(sectors, {"Tech": 0.5}, ["c", "b", "a"], lower=0.1)
    assert (A.tolist(), b.tolist()) == ([[0, 0, 1], [0, -1, 0], [0, 0, -1]], [0.5, -0.1, -0.1])
    with pytest.raises(ac.InputError, match="lower is above cap for group 'Oil'"):
        group_caps(sectors, 0.1, ["b"], lower=0.2)
    with pytest.raises(ac.InputError, match="None of the assets is in group 'Autos'"):
        group_caps(sectors, None, ["b"], lower={"Autos": 0.2})
    with pytest.warns(ac.AssetClustersWarning, match="lower bounds add up to 1.2"):
        group_caps(sectors, None, ["a", "b"], lower=0.6)
