"""Time a job beside its peer, in the same run."""

import gc
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

import asset_clusters as ac

_SECONDS_EACH = 0.3
_SLOW_PEER = (
    1.0  # A peer that takes more seconds than this runs once, and its memory is not traced.
)
_MAX_REPEATS = 200


@dataclass(frozen=True, kw_only=True)
class Job:
    """One row of the speed table.

    `target` is the least acceptable ratio of the peer's time to ours; a target below 1 reads as
    "within so many times a baseline". A peer too slow to run in full runs a share of its work,
    and `peer_scale` multiplies its time. A job with no peer is only timed.
    """

    name: str
    size: str
    ours: Callable[[], object]
    peer_name: str = ""
    peer: Callable[[], object] | None = None
    target: float | None = 2
    peer_scale: float = 1


@dataclass(frozen=True, kw_only=True)
class Timing:
    """Best times in seconds and peak traced memory in bytes."""

    ours: float
    peer: float | None
    our_peak: int
    peer_peak: int | None


def measure(job: Job) -> Timing:
    """The best of as many runs as fit in `_SECONDS_EACH`, after a first run that loads code."""
    _seconds(job.ours)
    ours, our_peak = _best(job.ours), _peak(job.ours)
    if job.peer is None:
        return Timing(ours=ours, peer=None, our_peak=our_peak, peer_peak=None)
    peer, peer_peak = _seconds(job.peer), None
    if peer < _SLOW_PEER:
        peer, peer_peak = min(peer, _best(job.peer)), _peak(job.peer)
    return Timing(ours=ours, peer=peer * job.peer_scale, our_peak=our_peak, peer_peak=peer_peak)


def market(
    n_assets: int, n_observations: int = 1260, *, gaps: float = 0, seed: int = 1
) -> ac.Floats:
    """Simulated returns in about sqrt(N) / 2 groups of unequal size, with a share of gaps."""
    rng = np.random.default_rng([seed, n_assets])
    n_groups = max(2, round(n_assets**0.5 / 2))
    shares = rng.dirichlet(np.full(n_groups, 5.0))
    sizes = 2 + rng.multinomial(n_assets - 2 * n_groups, shares)
    returns = ac.simulate_market(sizes.tolist(), n_observations, seed=seed).returns
    if gaps:
        returns[rng.random(returns.shape) < gaps] = np.nan
    return returns


def listings(n_assets: int) -> ac.Floats:
    """A third of the assets list late and a sixth leave early, so some pairs never overlap."""
    returns, rng = market(n_assets), np.random.default_rng(0)
    rows = np.arange(len(returns))[:, None]
    fate, day = rng.random(n_assets), rng.integers(100, len(returns) - 100, n_assets)
    returns[((fate < 1 / 3) & (rows < day)) | ((fate > 5 / 6) & (rows > day))] = np.nan
    return returns


def overlapping_market(n_assets: int, n_observations: int = 1260) -> ac.Floats:
    """Industries within sectors, crossed by three styles, as real stocks are.

    Members are tied to their groups by anything from nothing to a lot, and a fifth of them follow
    a second industry too. No level is clear-cut, so the search for k takes its longest way.
    """
    rng = np.random.default_rng([0, n_assets])
    industries, assets = np.arange(n_assets) // 6, np.arange(n_assets)
    n_industries, ties = industries[-1] + 1, rng.uniform(0.05, 1.4, n_assets)
    on_industries = 0.45 * ties * (industries == np.arange(n_industries)[:, None])
    second = rng.integers(n_industries, size=n_assets)
    on_industries[second, assets] += 0.3 * (rng.random(n_assets) < 0.2)
    on_sectors = 0.6 * ties * (industries // 4 == np.arange(industries[-1] // 4 + 1)[:, None])
    on_market, on_styles = rng.uniform(0.6, 1.4, n_assets), rng.normal(0, 0.25, (3, n_assets))
    loadings = np.vstack([on_market, on_styles, on_sectors, on_industries])
    common = rng.normal(size=(n_observations, len(loadings))) @ loadings
    return (common + rng.standard_t(5, common.shape)) / 100


def dated(returns: ac.Floats) -> pd.DataFrame:
    """Returns as users hold them in pandas, with dates and named assets."""
    dates = pd.date_range("1990-01-01", periods=len(returns), freq="h", name="date")
    return pd.DataFrame(returns, dates).add_prefix("A")


def _seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def _best(run: Callable[[], object]) -> float:
    times: list[float] = []
    gc.collect()
    while sum(times) < _SECONDS_EACH and len(times) < _MAX_REPEATS:
        times.append(_seconds(run))
    return min(times)


def _peak(run: Callable[[], object]) -> int:
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
