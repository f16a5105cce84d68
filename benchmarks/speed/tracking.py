"""`track` beside a loop that refits skfolio on every window; saving and loading."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import asset_clusters as ac
from asset_clusters.analysis import Tracker, track
from asset_clusters.data.tables import Table
from asset_clusters.io import load, save
from benchmarks.harness import Job, dated, market, overlapping_market
from benchmarks.peers import skfolio_labels

_WINDOW, _STEP = 252, 21


def jobs() -> Iterator[Job]:
    for n_assets, thinning in ((20, 1), (100, 1), (500, 7), (2000, 7)):
        yield _monthly(market(n_assets), thinning)
    yield _monthly(dated(market(100)), 1, ", pandas")
    yield _monthly(overlapping_market(60), 1, ", overlapping groups")
    yield _monthly(overlapping_market(480), 7, ", overlapping groups")
    with TemporaryDirectory() as folder:
        for n_assets in (50, 1000):
            yield from _saving(market(n_assets, 2 * _WINDOW), Path(folder) / "saved.zip")


def _saving(returns: ac.Floats, path: Path) -> Iterator[Job]:
    size = f"{returns.shape[1]:,} assets, {len(returns)} rows"
    result, tracker = ac.find_clusters(returns), Tracker(_WINDOW, _STEP)
    yield Job(
        name="`save` and `load` a result", size=size, ours=lambda: (save(result, path), load(path))
    )
    tracker.update(returns[:-_STEP], progress=False)
    save(tracker, path)

    def resume() -> None:
        resumed = load(path, Tracker)
        resumed.update(returns[-_STEP:], progress=False)
        save(resumed, path.with_stem("resumed"))

    yield Job(name="`load` a `Tracker`, add a month, `save`", size=size, ours=resume)


def _monthly(returns: Table, thinning: int, kind: str = "") -> Job:
    ends = range(_WINDOW, len(returns) + 1, _STEP)
    sampled = ends[::thinning]
    return Job(
        name=f"`track`, {len(ends)} monthly windows{kind}",
        size=f"{np.shape(returns)[1]:,} assets",
        ours=lambda: track(returns, _WINDOW, _STEP, progress=False),
        peer_name="skfolio refits",
        peer=lambda: [skfolio_labels(returns[end - _WINDOW : end]) for end in sampled],
        peer_scale=len(ends) / len(sampled),
    )
