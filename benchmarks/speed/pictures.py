"""Returns to a rendered picture. Riskfolio-Lib's plots cluster as they draw, so ours do too."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd
import riskfolio
from matplotlib import pyplot

import asset_clusters as ac
from asset_clusters import plot
from benchmarks.harness import Job, market

_PICTURES = {
    "heatmap": (plot.heatmap, riskfolio.plot_clusters),
    "dendrogram": (plot.dendrogram, riskfolio.plot_dendrogram),
    "network": (plot.network, riskfolio.plot_network),
}


def jobs() -> Iterator[Job]:
    pyplot.switch_backend("Agg")
    for n_assets in (20, 500, 5000):
        returns = pd.DataFrame(market(n_assets)).add_prefix("A")
        for name, (ours, theirs) in _PICTURES.items():
            has_peer = n_assets <= 500  # Its time grows too fast to run on the largest.
            yield Job(
                name=f"Returns to rendered `{name}`",
                size=f"{n_assets:,} assets",
                ours=partial(_render, partial(_cluster_and_draw, ours), returns),
                peer_name="Riskfolio-Lib" if has_peer else "",
                peer=partial(_render, theirs, returns) if has_peer else None,
            )
        yield Job(
            name="Returns to `report`",
            size=f"{n_assets:,} assets",
            ours=partial(_cluster_and_draw, plot.report, returns),
        )
    returns = pd.DataFrame(market(500)).add_prefix("A")
    result = ac.find_clusters(returns)
    for draw, source in (
        (plot.scores, result),
        (plot.silhouettes, result),
        (plot.coassociation, ac.analysis.stability(returns, n_resamples=20, progress=False)),
        (plot.membership, ac.analysis.track(returns, progress=False)),
    ):
        yield Job(
            name=f"Result to rendered `{draw.__name__}`",
            size="500 assets",
            ours=partial(_render, draw, source),
        )


def _cluster_and_draw(draw: Callable[[ac.Clusters], object], returns: pd.DataFrame) -> object:
    return draw(ac.find_clusters(returns))


def _render(draw: Callable[..., object], source: object) -> None:
    draw(source)
    pyplot.gcf().canvas.draw()
    pyplot.close("all")
