import pandas as pd
import pytest

import asset_clusters as ac
from tests.support import blocks

# Not in alphabetical order, so that anything that sorts the names goes wrong.
NAMES = [f"{letter}{letter.lower()}" for letter in "QWERTYUIOPASDFGHJK"]


@pytest.fixture(scope="module")
def market():
    return ac.simulate_market((6, 5, 4, 3), 400, group=1.0, seed=3)


@pytest.fixture
def returns(market):
    dates = pd.bdate_range("2020-01-01", periods=len(market.returns))
    return pd.DataFrame(market.returns, index=dates, columns=NAMES, copy=True)


@pytest.fixture
def shuffled(returns):
    return returns.sample(frac=1, axis=1, random_state=0)


@pytest.fixture
def groups(market):
    return blocks(market.labels, NAMES)
