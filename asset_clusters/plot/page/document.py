"""`report`: one HTML file that needs nothing else."""

from collections.abc import Hashable, Mapping, Sequence
from types import MappingProxyType

from numpy.typing import ArrayLike

from asset_clusters.analysis.bootstrap import Stability
from asset_clusters.analysis.tracking.result import Tracking
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import check_type
from asset_clusters.data.gate import check_data
from asset_clusters.data.tables import Table
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.groups import ByAsset, Groups
from asset_clusters.plot.numbering import numbered
from asset_clusters.plot.page.changes import describe_history
from asset_clusters.plot.page.levels import FIRM, LOOSE, Book, describe_level
from asset_clusters.plot.page.lookup import lookup_tables
from asset_clusters.plot.page.method import describe_method
from asset_clusters.plot.page.pictures import further_pictures
from asset_clusters.plot.page.rendering import render


def report(
    result: Clusters | Stability | Tracking,
    *,
    known: Groups | None = None,
    weights: ByAsset | ArrayLike | None = None,
    returns: Table | None = None,
    title: str = "Asset clusters",
    notices: Sequence[str] = (),
    settings: Mapping[str, str] = MappingProxyType({}),
) -> str:
    """A report on a clustering, for readers who will not run the code.

    It says what the groups are, how sure they are, where they differ from a known classification,
    and what was done to the data. A reader can look up an asset, point at the heatmap and switch
    level. The page loads nothing, and is made without pyplot or a display. A result that is too
    large to hold its matrices gets a report without the heatmap and the peers.

    Args:
        result: The clusters; or the result of `analysis.stability`, which adds how well they
            survive resampling; or that of `analysis.track`, which gives the last window and the
            history that led to it.
        known: The reader's own classification: another `Clusters`, or any mapping or series from
            asset to group. Clusters are named for it and compared with it.
        weights: The positions of a book, as `analysis.risk_by_cluster` takes them. They add the
            book's weight and risk in each cluster. A position may be in no cluster.
        returns: (n_observations, n_assets), from which the book's risk is measured.
        title: The heading of the page.
        notices: Sentences on what was done to the data before it was clustered. The result's own
            `notes` are always shown.
        settings: Facts to record by name, such as the source and the period of the data.

    Returns:
        The text of the page. Write it as UTF-8.

    Raises:
        InputError: If `result` is none of these, `known` names none of its assets, only one of
            `weights` and `returns` is given, or the book's risk cannot be measured.

    Example:
        >>> import asset_clusters as ac
        >>> market = ac.simulate_market((5, 4, 3), 250, group=1.0)
        >>> result = ac.find_clusters(market.returns)
        >>> sectors = [("Banks", "Energy", "Retail")[label] for label in market.labels]
        >>> "Energy, 100%" in ac.plot.report(result, known=sectors)
        True
    """
    check_type("result", result, Clusters, Stability, Tracking)
    check_type("settings", settings, Mapping)
    if isinstance(notices, str):
        raise InputError("notices must be a sequence of texts; put a single one in a list.")
    book = _book(weights, returns)
    stability = result if isinstance(result, Stability) else None
    tracking = result if isinstance(result, Tracking) else None
    chosen = numbered(result.result if isinstance(result, Stability) else result)
    clusters = chosen.result
    main = describe_level(chosen, known, book, stability)
    # A tracker follows one level, and the numbers of another would be taken for its ids.
    counts = clusters.levels if tracking is None else (clusters.k,)
    levels = [
        main if k == clusters.k else describe_level(numbered(clusters.cut(k)), known, book, None)
        for k in counts
    ]
    set_aside: Mapping[Hashable, str] = {} if tracking is None else tracking.set_aside[-1]
    return render(
        title=title,
        settings=settings,
        notices=[*notices, *clusters.summary().remarks()],
        set_aside=set_aside,
        result=clusters,
        main=main,
        levels=levels,
        stability=stability,
        FIRM=FIRM,
        LOOSE=LOOSE,
        history=None if tracking is None else describe_history(tracking, main),
        method=describe_method(clusters, (tracking or clusters).estimator),
        pictures=further_pictures(tracking or clusters, clusters),
        lookup=lookup_tables(clusters, levels, known),
    )


def _book(weights: ByAsset | ArrayLike | None, returns: Table | None) -> Book | None:
    if weights is None and returns is None:
        return None
    if weights is None or returns is None:
        raise InputError(
            "The book's risk needs both weights, its positions, and returns, from which risk is "
            "measured. Give both or neither."
        )
    return Book(weights, check_data(returns).panel)
