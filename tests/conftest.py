import pytest
from hypothesis import HealthCheck, settings

import asset_clusters as ac

# No deadline: the first call of a kernel compiles it.
settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
# `pytest --hypothesis-profile=explore` draws new examples on each run, so it is not for CI.
settings.register_profile(
    "explore", settings.get_profile("seeded"), derandomize=False, max_examples=300, print_blob=True
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sp500():
    """The reference returns: 252 days of skfolio's 20 stocks, as a pandas frame."""
    from skfolio.datasets import load_sp500_dataset

    return load_sp500_dataset().iloc[-253:].pct_change().iloc[1:]


@pytest.fixture
def planted():
    """250 rows of 12 assets in groups of 5, 4 and 3."""
    return ac.simulate_market((5, 4, 3), 250, group=1.0, seed=1)
