from types import SimpleNamespace

import attrs
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import asset_clusters as ac
from tests.plot.drawing import ODD_NAMES


@pytest.fixture(autouse=True)
def _no_windows():
    pyplot.switch_backend("Agg")
    yield
    pyplot.close("all")


def _largest_group_first(sizes, n_rows):
    market = ac.simulate_market(sizes, n_rows, group=1.5, seed=1)
    return market.returns[:, np.argsort(-np.bincount(market.labels)[market.labels], kind="stable")]


@pytest.fixture(scope="package")
def history():
    """A0 to A4 are delisted, so the clusters of the last window have the ids 1 and 2."""
    values = _largest_group_first((5, 4, 3), 400)
    values[200:, :5] = np.nan
    returns = pd.DataFrame(values, pd.bdate_range("2020-01-01", periods=400)).add_prefix("A")
    return ac.analysis.track(returns, window=100, step=100, n_jobs=1)


@pytest.fixture(scope="package")
def desk():
    """A report with a classification, a book and two levels, and all that went into it."""
    sizes = (6, 5, 4, 3)
    names = pd.Index([*ODD_NAMES, "Société", "SOC", "soc", "ASOC", "שלום", "LAST"], dtype=object)
    returns = pd.DataFrame(_largest_group_first(sizes, 250), columns=names)
    returns.iloc[:, -3:] *= -1  # Some correlations are negative.
    known = pd.Series(np.repeat(["Banks", "Oil", "<i>Toys", "Food"], sizes), names)
    known["<b>"] = "Oil"
    known = known.drop("LAST")
    resampled = ac.analysis.stability(returns, n_resamples=4, n_jobs=1)
    resampled = attrs.evolve(
        resampled,
        result=attrs.evolve(
            resampled.result,
            k=4,
            scores={2: 1.0, 4: 2.0},
            levels=(2, 4),
            notes=("A note of its own.",),
        ),
        cluster_confidence=np.array([0.746, 0.744, 0.49, np.nan]),
    )
    columns = pd.Index([*names, "UNCLUSTERED"], dtype=object)
    wider = pd.DataFrame(np.column_stack([returns, returns["LAST"][::-1]]), columns=columns)
    weights = pd.Series({"<b>": 0.6, "$x$": -0.2, "SOC": 0.4, "UNCLUSTERED": 0.2})
    source = ac.plot.report(
        resampled,
        known=known,
        weights=weights,
        returns=wider,
        title="</title><i>",
        notices=["<u>\x07", "</script><img src=x onerror=alert(1)>"],
        settings={"<s>": "<q>\n&amp;"},
    )
    return SimpleNamespace(
        source=source, result=resampled.result, returns=wider, known=known, weights=weights
    )
