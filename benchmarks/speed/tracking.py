"""`track` beside a loop that refits skfolio on every window."""

from collections.abc import Iterator

from asset_clusters.analysis import track
from benchmarks.harness import Job, market
from benchmarks.peers import skfolio_labels

_WINDOW, _STEP = 252, 21


def jobs() -> Iterator[Job]:
    yield _monthly(20, thinning=1)
    yield _monthly(100, thinning=1)
    yield _monthly(500, thinning=1)
    yield _monthly(2000, thinning=7)


def _monthly(n_assets: int, thinning: int) -> Job:
    returns = market(n_assets)
    ends = range(_WINDOW, len(returns) + 1, _STEP)
    sampled = ends[::thinning]
    return Job(
        name=f"`track`, {len(ends)} monthly windows",
        size=f"{n_assets:,} assets",
        ours=lambda: track(returns, _WINDOW, _STEP, progress=False),
        peer_name="skfolio refits",
        peer=lambda: [skfolio_labels(returns[end - _WINDOW : end]) for end in sampled],
        peer_scale=len(ends) / len(sampled),
    )
