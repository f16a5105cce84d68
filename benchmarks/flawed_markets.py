"""Planted markets with the flaws of real data. They share no code with `simulate_market`.

Unless a kind says otherwise, a market has 70 to 260 assets in 3 to 8 unequal groups and 400 to
1,100 rows. Loadings are near 0.8 on the market and 0.7 on the group, against noise of 1, and each
asset has unit variance before the flaw is added. A label of -1 marks an asset in no group.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter
from sklearn.metrics import adjusted_rand_score

import asset_clusters as ac

Rng = np.random.Generator


class Market(NamedTuple):
    returns: ac.Floats
    labels: ac.Ints


def draw(kind: str, seed: int) -> Market:
    """One market of a kind, in shuffled columns and with daily volatilities."""
    rng = np.random.default_rng([seed, *kind.encode()])
    returns, labels = (FLAWED | FURTHER)[kind](rng)
    order = rng.permutation(labels.size)
    return Market(returns[:, order] * rng.uniform(0.005, 0.02, labels.size), labels[order])


def is_right(found: ac.Ints, planted: ac.Ints) -> bool:
    """The planted count within 3%, an ARI of 0.9, and nine in ten loners outside every group."""
    is_member = planted >= 0
    count, wanted = np.unique(found[is_member]).size, planted.max() + 1
    intruders = np.isin(found[~is_member], found[is_member])
    return bool(
        abs(count - wanted) <= 0.03 * wanted
        and adjusted_rand_score(planted[is_member], found[is_member]) >= 0.9
        and intruders.sum() <= 0.1 * intruders.size
    )


def _sizes(rng: Rng) -> list[int]:
    n_assets, n_groups = rng.integers(70, 261), rng.integers(3, 9)
    shares = rng.dirichlet(np.full(n_groups, 2.5))
    return (5 + rng.multinomial(n_assets - 5 * n_groups, shares)).tolist()


def _plain(
    rng: Rng,
    sizes: Sequence[int] | None = None,
    n_rows: int | None = None,
    market: float = 0.8,
    group: float = 0.7,
) -> Market:
    sizes, n_rows = sizes or _sizes(rng), n_rows or int(rng.integers(400, 1101))
    labels = np.repeat(np.arange(len(sizes)), sizes)
    betas, loadings = rng.uniform(0.7, 1.3, (2, labels.size)) * [[market], [group]]
    returns = rng.standard_normal((n_rows, labels.size))
    returns += rng.standard_normal((n_rows, 1)) * betas
    returns += rng.standard_normal((n_rows, len(sizes)))[:, labels] * loadings
    return Market(returns / np.sqrt(1 + betas**2 + loadings**2), labels)


def _some(rng: Rng, market: Market, share: float) -> ac.Ints:
    return np.flatnonzero(rng.random(market.labels.size) < share)


def _residuals(rng: Rng) -> Market:
    returns, labels = _plain(rng)
    returns *= rng.uniform(0.5, 1.5, labels.size) ** rng.integers(2)  # Half have unequal risks.
    index = returns.mean(axis=1, keepdims=True)
    betas = 1 if rng.random() < 0.5 else (index.T @ returns) / np.square(index).sum()
    return Market(returns - index * betas, labels)


def _styles(rng: Rng, count: int, spread: float) -> Market:
    returns, labels = _plain(rng)
    styles = rng.standard_normal((len(returns), count))
    return Market(returns + styles @ rng.normal(0, spread, (count, labels.size)), labels)


def _overlapping(rng: Rng) -> Market:
    has_groups, days = rng.random() < 0.7, int(rng.choice([5, 21]))
    returns, labels = _plain(rng, group=0.7 * has_groups)
    return Market(lfilter(np.ones(days), 1, returns, axis=0)[days:], labels * has_groups)


def _priced_on(returns: ac.Floats, trades: ac.Floats) -> ac.Floats:
    """The returns of prices that stand still between trades."""
    last_trade = np.maximum.accumulate(trades * np.arange(len(returns))[:, None], axis=0)
    prices = np.take_along_axis(returns.cumsum(axis=0), last_trade, axis=0)
    return np.diff(prices, axis=0, prepend=0)


def _stale(rng: Rng) -> Market:
    market = _plain(rng, n_rows=1000)
    stale = _some(rng, market, 0.3)
    trades = rng.random((1000, stale.size)) > 0.6
    market.returns[:, stale] = _priced_on(market.returns[:, stale], trades)
    return market


def _filtered(
    rng: Rng, share: float, now: Sequence[float], past: Sequence[float], beta: float = 0.8
) -> Market:
    market = _plain(rng, n_rows=1000, market=beta)
    late = _some(rng, market, share)
    market.returns[:, late] = lfilter(now, past, market.returns[:, late], axis=0)
    return market


def _zeros_before_listing(rng: Rng) -> Market:
    market = _plain(rng)
    for asset in _some(rng, market, 0.3):
        market.returns[: int(rng.uniform(0.3, 0.6) * len(market.returns)), asset] = 0
    return market


def _sparse_strategies(rng: Rng) -> Market:
    n_families = int(rng.integers(4, 13))
    returns, labels = _plain(rng, [8] * n_families, 1500, market=rng.choice([0, 0.8]))
    trades = rng.random((1500, n_families)) < rng.uniform(0.03, 0.06, n_families)
    return Market(returns * trades[:, labels], labels)


def _small_beside_large(rng: Rng) -> Market:
    if rng.random() < 0.5:
        return _plain(rng, [int(rng.integers(120, 241)), 3])
    stocks, labels = _plain(rng)
    bonds = _plain(rng, [2], len(stocks), market=0, group=1.5).returns
    return Market(np.hstack([stocks, bonds]), np.append(labels, [labels.max() + 1] * 2))


def _loners(rng: Rng, count: int = 25, sizes: tuple[int, int] = (10, 50)) -> Market:
    returns, labels = _plain(rng, rng.integers(*sizes, 3).tolist(), market=0)
    loners = rng.standard_normal((len(returns), count))
    return Market(np.hstack([returns, loners]), np.append(labels, [-1] * count))


def _copies(rng: Rng) -> Market:
    series = rng.standard_normal((rng.integers(400, 1101), rng.integers(3, 11)))
    if rng.random() < 0.3:
        pair = 0.99 * series[:, 0] + np.sqrt(1 - 0.99**2) * series[:, 2]
        return Market(np.column_stack([series[:, :2], pair]), np.array([0, 1, 0]))
    return Market(np.hstack([series, series]), np.tile(np.arange(series.shape[1]), 2))


def _short_lives(rng: Rng) -> Market:
    n_groups = int(rng.integers(3, 9))
    sizes = 20 + rng.multinomial(260 - 20 * n_groups, rng.dirichlet(np.full(n_groups, 2.5)))
    market = _plain(rng, sizes.tolist(), 1500)
    age = np.arange(1500)[:, None] - rng.integers(0, 1251, 260)
    market.returns[(age < 0) | (age >= 250)] = np.nan
    return market


FLAWED: dict[str, Callable[[Rng], Market]] = {
    "Returns less an index": _residuals,
    "Three style factors": lambda rng: _styles(rng, 3, 0.2),
    "One strong style factor": lambda rng: _styles(rng, 1, 0.4),
    "Overlapping returns": _overlapping,
    "Stale prices": _stale,
    "Half the assets close earlier": lambda rng: _filtered(rng, 0.5, [0.4, 0.6], [1]),
    "Zeros before listing": _zeros_before_listing,
    "Strategies that seldom trade": _sparse_strategies,
    "About 300 groups of 3": lambda rng: _plain(rng, [3] * int(rng.integers(280, 321)), 252),
    "A small group beside large ones": _small_beside_large,
    "25 unrelated assets": _loners,
    "Series listed twice": _copies,
    "Most pairs never overlap": _short_lives,
    "Weak groups": lambda rng: _plain(rng, n_rows=1000, group=0.35),
}


def _share_classes(rng: Rng) -> Market:
    market = _plain(rng)
    copied = _some(rng, market, 0.1)
    noise = rng.uniform(0.05, 0.3, copied.size) * rng.standard_normal(
        market.returns[:, copied].shape
    )
    returns = np.hstack([market.returns, market.returns[:, copied] + noise])
    return Market(returns, np.append(market.labels, market.labels[copied]))


def _second_businesses(rng: Rng) -> Market:
    returns, labels = market = _plain(rng)
    means = np.column_stack([returns[:, labels == c].mean(axis=1) for c in range(labels.max() + 1)])
    mixed = _some(rng, market, 0.3)
    others = means[:, rng.integers(labels.max() + 1, size=mixed.size)]
    returns[:, mixed] += 0.35 * (others - means.mean(axis=1, keepdims=True))
    return market


def _wild_volatility(rng: Rng) -> Market:
    returns, labels = _plain(rng)
    shocks = rng.standard_normal((len(returns), labels.max() + 2))
    spells = 0.5 * np.sqrt(1 - 0.98**2) * lfilter([1], [1, -0.98], shocks, axis=0)
    returns *= np.exp(spells[:, labels] + spells[:, -1:])
    ticks = rng.random(returns.shape) < 0.002
    return Market(returns + ticks * rng.normal(0, 20, returns.shape), labels)


def _holidays(rng: Rng) -> Market:
    returns, labels = _plain(rng)
    is_open = rng.random((len(returns), 3)) > 0.06
    return Market(_priced_on(returns, is_open[:, rng.integers(3, size=labels.size)]), labels)


def _weekly_prices(rng: Rng, share: float = 0.2) -> Market:
    market = _plain(rng, n_rows=1000)
    weekly = _some(rng, market, share)
    fridays = np.broadcast_to(np.arange(1000)[:, None] % 5 == 4, (1000, weekly.size))
    market.returns[:, weekly] = _priced_on(market.returns[:, weekly], fridays)
    return market


def _gaps(rng: Rng) -> Market:
    market = _plain(rng)
    market.returns[rng.random(market.returns.shape) < rng.uniform(0, 0.6, market.labels.size)] = (
        np.nan
    )
    return market


def _two_markets(rng: Rng) -> Market:
    stocks, labels = _plain(rng)
    bonds = _plain(rng, rng.integers(5, 20, 2).tolist(), len(stocks))
    returns = np.hstack([stocks, bonds.returns - 0.3 * stocks.mean(axis=1, keepdims=True)])
    return Market(returns, np.append(labels, labels.max() + 1 + bonds.labels))


def _market_only(rng: Rng) -> Market:
    sizes = _sizes(rng)
    returns, labels = _plain(rng, sizes + [1] * 20)
    return Market(returns, np.where(labels < len(sizes), labels, -1))


def _noise(rng: Rng) -> Market:
    returns, labels = _plain(rng, market=0, group=0)
    return Market(returns, 0 * labels)


def _leveraged_funds(rng: Rng) -> Market:
    market = _plain(rng)
    copied = np.tile(_some(rng, market, 0.2), 2)
    funds = market.returns[:, copied] + rng.normal(0, 0.03, (len(market.returns), copied.size))
    return Market(
        np.hstack([market.returns, funds]), np.append(market.labels, market.labels[copied])
    )


def _outage(rng: Rng) -> Market:
    market = _plain(rng)
    quarter = len(market.returns) // 4
    market.returns[quarter : 3 * quarter, _some(rng, market, 0.3)] = 0
    return market


def _coarse_ticks(rng: Rng) -> Market:
    returns, labels = _plain(rng)
    ticks = rng.uniform(0.1, 2.5, labels.size)
    return Market(np.diff(np.round(returns.cumsum(axis=0) / ticks) * ticks, axis=0), labels)


def _currency(rng: Rng) -> Market:
    market = _plain(rng)
    market.returns[:, _some(rng, market, 0.4)] += rng.normal(0, 0.4, (len(market.returns), 1))
    return market


def _wide_betas(rng: Rng) -> Market:
    returns, labels = _plain(rng, market=0)
    index = rng.standard_normal((len(returns), 1))
    return Market(returns + index * rng.uniform(0, 1.5, labels.size), labels)


def _sweeps(rng: Rng) -> Market:
    """Families of 25 backtests, in which neighbouring parameters give similar returns."""
    n_families = int(rng.integers(3, 9))
    drift = lfilter([0.19**0.5], [1, -0.9], rng.standard_normal((800, n_families, 25)), axis=2)
    returns = rng.standard_normal((800, n_families, 1)) + 0.5 * drift
    return Market(returns.reshape(800, -1), np.arange(n_families).repeat(25))


def _listings(rng: Rng) -> Market:
    """A third of the assets list late, and a sixth leave early."""
    market = _plain(rng)
    rows, fate = np.arange(len(market.returns))[:, None], rng.random(market.labels.size)
    day = rng.integers(120, rows.size - 120, fate.size)
    market.returns[((fate < 1 / 3) & (rows < day)) | ((fate > 5 / 6) & (rows > day))] = np.nan
    return market


def _own_spells(rng: Rng) -> Market:
    returns, labels = _plain(rng)
    shocks = rng.standard_normal(returns.shape)
    return Market(returns * np.exp(lfilter([0.12], [1, -0.98], shocks, axis=0)), labels)


def _calmed(rng: Rng) -> Market:
    market = _plain(rng)
    market.returns[: len(market.returns) // 2, _some(rng, market, 0.3)] *= 3
    return market


def _filled_means(rng: Rng) -> Market:
    market = _plain(rng)
    half, late = len(market.returns) // 2, _some(rng, market, 0.3)
    market.returns[:half, late] = market.returns[half:, late].mean(axis=0)
    return market


def _wild_rows(rng: Rng) -> Market:
    market = _plain(rng)
    market.returns[rng.integers(len(market.returns), size=3)] *= 20
    return Market(market.returns / 2, market.labels)


def _countries(rng: Rng) -> Market:
    returns, labels = _plain(rng)
    homes = rng.integers(3, size=labels.size)
    return Market(returns + rng.normal(0, 0.25, (len(returns), 3))[:, homes], labels)


def _two_groups_less_their_mean(rng: Rng) -> Market:
    return _less_their_mean(_plain(rng, rng.integers(5, 80, 2).tolist()))


def _less_their_mean(market: Market) -> Market:
    return Market(market.returns - market.returns.mean(axis=1, keepdims=True), market.labels)


def _days_late(rng: Rng) -> Market:
    return _filtered(rng, rng.uniform(0.2, 0.6), np.eye(6)[rng.integers(2, 6)].tolist(), [1])


def _late_without_market(rng: Rng) -> Market:
    market = _plain(rng, rng.integers(8, 25, 16).tolist(), market=rng.choice([0, 0.3]))
    late = _some(rng, market, 0.35)
    market.returns[:, late] = np.roll(market.returns[:, late], rng.integers(1, 3), axis=0)
    return market


def _three_zones(rng: Rng) -> Market:
    returns, labels = _plain(rng, n_rows=1000)
    late_share = rng.choice([0, 0.35, 0.7], labels.size)
    return Market(returns[1:] * (1 - late_share) + returns[:-1] * late_share, labels)


def _mostly_stale(rng: Rng) -> Market:
    market = _plain(rng, n_rows=1000)
    stale = _some(rng, market, 0.7)
    trades = rng.random((1000, stale.size)) > rng.uniform(0.3, 0.7, stale.size)
    market.returns[:, stale] = _priced_on(market.returns[:, stale], trades)
    return market


def _interpolated(rng: Rng) -> Market:
    """Prices in cents, on straight lines between weekly quotes."""
    market, days = _plain(rng, n_rows=1000), np.arange(1001)
    for asset in _some(rng, market, 0.3):
        prices = 50 * np.exp(np.append(0, market.returns[:, asset]).cumsum() / 100)
        prices = np.interp(days, days[::5], prices[::5]).round(2)
        market.returns[:, asset] = 100 * np.diff(prices) / prices[:-1]
    return market


def _appraised(rng: Rng) -> Market:
    market = _plain(rng, n_rows=240)
    for asset in _some(rng, market, 0.4):
        market.returns[:, asset] = lfilter(
            [0.5], [1, -rng.uniform(0.4, 0.8)], market.returns[:, asset]
        )
    return market


def _filled_forward(rng: Rng) -> Market:
    market = _plain(rng)
    abroad = _some(rng, market, 0.4)
    for day in 1 + np.flatnonzero(rng.random(len(market.returns) - 1) < 0.15):
        market.returns[day, abroad] = market.returns[day - 1, abroad]
    return market


def _shrunk(rng: Rng) -> Market:
    market = _plain(rng)
    market.returns[len(market.returns) // 3 :] /= 100
    return market


def _two_eras(rng: Rng) -> Market:
    market = _plain(rng)
    is_old, n_rows = rng.random(market.labels.size) < 0.5, len(market.returns) * 2 // 5
    market.returns[-n_rows:, is_old] = market.returns[:n_rows, ~is_old] = np.nan
    return market


def _with_funds(market: Market) -> Market:
    returns, labels = market
    groups = np.arange(labels.max() + 1)
    funds = [returns[:, labels == group].mean(axis=1) for group in groups]
    return Market(np.column_stack([returns, *funds]), np.append(labels, groups))


FURTHER: dict[str, Callable[[Rng], Market]] = {
    "Smoothed returns": lambda rng: _filtered(rng, 0.4, [0.5], [1, -0.5]),
    "A third of the assets a day late": lambda rng: _filtered(rng, 0.33, [0, 1], [1]),
    "Share classes": _share_classes,
    "Second businesses": _second_businesses,
    "Volatile spells and bad ticks": _wild_volatility,
    "Three holiday calendars": _holidays,
    "Weekly prices among daily": _weekly_prices,
    "Up to 60% gaps": _gaps,
    "Two markets": _two_markets,
    "Assets with the market alone": _market_only,
    "A dominant market": lambda rng: _plain(rng, market=2.5),
    "100 rows": lambda rng: _plain(rng, n_rows=100, group=0.9),
    "Listings and delistings": _listings,
    "Pure noise": _noise,
    "Two leveraged funds on some assets": _leveraged_funds,
    "A vendor's outage, filled with zeros": _outage,
    "Prices on coarse ticks": _coarse_ticks,
    "Three small groups among 150 unrelated assets": lambda rng: _loners(rng, 150, (4, 12)),
    "Eight style factors": lambda rng: _styles(rng, 8, 0.15),
    "A currency behind 40% of the assets": _currency,
    "Betas from 0 to 1.5": _wide_betas,
    "Earlier closes, and no market": lambda rng: _filtered(rng, 0.5, [0.4, 0.6], [1], beta=0),
    "Parameter sweeps": _sweeps,
    "A style twice as strong as the groups": lambda rng: _styles(rng, 1, 1.0),
    "Two styles as strong as the groups": lambda rng: _styles(rng, 2, 0.5),
    "Three countries across the groups": _countries,
    "Each asset's own volatile spells": _own_spells,
    "Some assets calm down halfway": _calmed,
    "Means filled in before listing": _filled_means,
    "Three rows of 20 times the usual size": _wild_rows,
    "Groups of ten times as many assets as rows": lambda rng: _plain(
        rng, rng.integers(400, 900, 2).tolist(), 60
    ),
    "Two groups less their mean": _two_groups_less_their_mean,
    "Some assets two to five days late": _days_late,
    "Late assets in 16 groups, with little market": _late_without_market,
    "Three time zones": _three_zones,
    "Most prices stale, each at its own rate": _mostly_stale,
    "Prices interpolated between weekly quotes": _interpolated,
    "Appraised values, on 240 rows": _appraised,
    "Returns filled forward over holidays": _filled_forward,
    "All returns shrink a hundredfold": _shrunk,
    "Two eras that share a fifth of the rows": _two_eras,
    "A fund for each group": lambda rng: _with_funds(_plain(rng)),
    "A fund for each group, and two styles": lambda rng: _with_funds(_styles(rng, 2, 0.3)),
    "Earlier closes, less the mean": lambda rng: _less_their_mean(
        _filtered(rng, 0.4, [0.4, 0.6], [1])
    ),
    "A few weekly prices among daily": lambda rng: _weekly_prices(rng, 0.025),
    "A day late, less the mean": lambda rng: _less_their_mean(_filtered(rng, 0.4, [0, 1], [1])),
}
