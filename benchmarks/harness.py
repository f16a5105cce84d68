"""Time a job beside its peer, in the same run."""

import gc
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import asset_clusters as ac

_SECONDS_EACH = 1.0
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
    """The best of as many runs as fit in a second, after the kernels have been loaded."""
    our_peak = _peak(job.ours, warm=True)
    ours = _best(job.ours, at_least=2)
    if job.peer is None:
        return Timing(ours=ours, peer=None, our_peak=our_peak, peer_peak=None)
    peer = _best(job.peer, at_least=1)
    peer_peak = _peak(job.peer, warm=False) if peer < _SECONDS_EACH else None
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


def _best(run: Callable[[], object], at_least: int) -> float:
    times: list[float] = []
    gc.collect()
    while len(times) < at_least or (sum(times) < _SECONDS_EACH and len(times) < _MAX_REPEATS):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def _peak(run: Callable[[], object], *, warm: bool) -> int:
    if warm:
        run()
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
