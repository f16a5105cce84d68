"""The leaf order with the least sum of distances between neighbours (Bar-Joseph et al., 2001).

Leaves are numbered in tree order, so every subtree is a range. `cost[u, w]` is the length of the
shortest path from u to w through all leaves of the smallest subtree that holds both. Such a path
runs through one side of the merge, steps across, and runs through the other side. So each merge
fills its block of `cost` with two min-plus products, which are matrix products with a minimum in
place of the sum and a sum in place of the product.
"""

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.memory import require_memory
from asset_clusters.runtime.threads import interruptible
from asset_clusters.tree.splits import Splits

_MAGNITUDE = 2**63 - 1  # All bits of a float but its sign.


def optimal_order(splits: Splits, distance: Floats) -> Ints:
    """The exact optimum, for a tree of at least three leaves."""
    leaves, bounds, parts, _ = splits
    size = leaves.size
    require_memory(10 * size**2, f"The optimal order of {size:,} assets, unlike 'greedy',")
    # Each side of a split is a (start, middle, stop), where a single leaf has middle == stop.
    single = np.stack([bounds[:, :2], bounds[:, 1:], bounds[:, 1:]], axis=2)
    sides = np.where(parts[:, :, None] < 0, single, bounds[parts])
    lengths = np.diff(bounds, axis=1)
    cost = np.zeros((size, size))
    order = np.empty(size, np.int64)

    def solve() -> None:
        scratch = np.empty(int(lengths[1:].prod(axis=1).max()))
        _fill_costs(leaves, sides, distance, cost, scratch, np.empty((2, size)))
        _trace(leaves, sides, parts, distance, cost, np.zeros((size - 1, 3), np.int64), order)

    interruptible(solve, is_long=size > 2000)
    return order


@kernel()
def _other_half(side: Ints, position: int) -> tuple[int, int]:
    """Where a path through `side` can end if it starts at `position`."""
    if side[1] == side[2]:
        return side[0], side[2]
    return (side[1], side[2]) if position < side[1] else (side[0], side[1])


@kernel()
def _as_bits(value: float) -> int:
    """An integer that sorts as the float does: its bits, flipped if it is negative.

    The compiler uses vector instructions for the minimum of integers, but not for that of floats.
    """
    bits = int(np.float64(value).view(np.int64))
    return bits ^ ((bits >> 63) & _MAGNITUDE)


@kernel()
def _as_float(bits: int) -> float:
    return float(np.int64(bits ^ ((bits >> 63) & _MAGNITUDE)).view(np.float64))


@kernel("nnan", "nsz")
def _min_plus(
    left: Floats,
    left_at: tuple[int, int],
    right: Floats,
    right_at: tuple[int, int],
    out: Floats,
    out_at: tuple[int, int],
    shape: tuple[int, int, int],
    work: Floats,
) -> None:
    """out[i, j] = min over k of left[i, k] + right[k, j], on blocks given by their corners.

    With right[k, j] at least column_floor[j] + row_floor[k], a k can be skipped if even that bound
    improves no entry of the row. `slack` is the most by which an entry lies above its floor.
    """
    n_rows, n_inner, n_columns = shape
    column_floor, row_floor = work[0, :n_columns], work[1, :n_inner]
    top, first = right_at
    last = first + n_columns
    column_floor[:] = 1e300
    for k in range(n_inner):
        row = right[top + k, first:last]
        for j in range(n_columns):
            column_floor[j] = min(column_floor[j], row[j])
    for k in range(n_inner):
        row, lowest = right[top + k, first:last], _as_bits(1e300)
        for j in range(n_columns):
            lowest = min(lowest, _as_bits(row[j] - column_floor[j]))
        row_floor[k] = _as_float(lowest)
    for i in range(n_rows):
        steps = left[left_at[0] + i, left_at[1] : left_at[1] + n_inner]
        target = out[out_at[0] + i, out_at[1] : out_at[1] + n_columns]
        best, least = 0, 1e300
        for k in range(n_inner):
            if steps[k] + row_floor[k] < least:
                best, least = k, steps[k] + row_floor[k]
        row, step, highest = right[top + best, first:last], steps[best], 0
        for j in range(n_columns):
            target[j] = value = step + row[j]
            highest = max(highest, _as_bits(value - column_floor[j]))
        slack = _as_float(highest)
        # Four rows of `right` at a time share one pass over the target.
        k0 = k1 = k2 = k3 = best
        n_waiting = 0
        for k in range(n_inner):
            if k != best and steps[k] + row_floor[k] < slack:
                k0, k1, k2, k3 = k, k0, k1, k2
                n_waiting += 1
            if n_waiting == 4 or (n_waiting > 0 and k == n_inner - 1):
                a, b = right[top + k0, first:last], right[top + k1, first:last]
                c, d = right[top + k2, first:last], right[top + k3, first:last]
                p, q, r, s = steps[k0], steps[k1], steps[k2], steps[k3]
                highest = 0
                for j in range(n_columns):
                    value = min(min(p + a[j], q + b[j]), min(r + c[j], s + d[j]))
                    target[j] = value = min(value, target[j])
                    highest = max(highest, _as_bits(value - column_floor[j]))
                n_waiting, slack = 0, _as_float(highest)


@kernel()
def _fill_costs(
    leaves: Ints, sides: Ints, distance: Floats, cost: Floats, scratch: Floats, work: Floats
) -> None:
    """Fill `cost` for every merge but the root, which needs only its best entry."""
    zero = sides[0, 0, 0]  # A literal 0 would compile a second copy of each callee.
    for split in range(len(sides) - 1, 0, -1):
        short, long = sides[split, 0], sides[split, 1]
        if short[2] - short[0] > long[2] - long[0]:
            short, long = long, short  # Inner loops run along the longer side.
        n_short, n_long = short[2] - short[0], long[2] - long[0]
        long_leaves = leaves[long[0] : long[2]]
        for u in range(short[0], short[2]):
            source, block = distance[leaves[u]], cost[u, long[0] : long[2]]
            for w in range(n_long):
                block[w] = source[long_leaves[w]]
        across = scratch[: n_short * n_long].reshape((n_short, n_long))
        for half in range(2):
            start, stop = short[half], short[half + 1]
            if start < stop:
                low, high = _other_half(short, start)
                corner, shape = (start - short[0], zero), (stop - start, high - low, n_long)
                _min_plus(cost, (start, low), cost, (low, long[0]), across, corner, shape, work)
        for half in range(2):
            start, stop = long[half], long[half + 1]
            if start < stop:
                low, high = _other_half(long, start)
                corner, shape = (zero, low - long[0]), (n_short, high - low, stop - start)
                _min_plus(across, corner, cost, (low, start), cost, (short[0], start), shape, work)
        for w in range(long[0], long[2]):
            for u in range(short[0], short[2]):
                cost[w, u] = cost[u, w]


@kernel()
def _junction(
    leaves: Ints, distance: Floats, left: Floats, left_start: int, right: Floats, right_start: int
) -> tuple[int, int]:
    """The cheapest pair of touching leaves, given the cost of reaching each candidate."""
    least, best = np.inf, (left_start, right_start)
    for i in range(left.size):
        source = distance[leaves[left_start + i]]
        for j in range(right.size):
            total = left[i] + source[leaves[right_start + j]] + right[j]
            if total < least:
                least, best = total, (left_start + i, right_start + j)
    return best


@kernel()
def _trace(
    leaves: Ints, sides: Ints, parts: Ints, distance: Floats, cost: Floats, plan: Ints, order: Ints
) -> None:
    """Read the path off `cost`. `plan[s]` is split s's first leaf, last leaf and offset."""
    # The two ends of the whole path are free, so each leaf takes the cheapest way through its side.
    cheapest = np.empty(leaves.size)
    start, middle = sides[0, 0, 0], sides[0, 0, 2]
    for u in range(leaves.size):
        low, high = _other_half(sides[0, int(u >= middle)], u)
        row, lowest = cost[u, low:high], _as_bits(1e300)
        for w in range(row.size):
            lowest = min(lowest, _as_bits(row[w]))
        cheapest[u] = _as_float(lowest)
    touching = _junction(leaves, distance, cheapest[:middle], start, cheapest[middle:], middle)
    for side in range(2):
        u = touching[side]
        low, high = _other_half(sides[0, side], u)
        plan[0, side] = low + cost[u, low:high].argmin()
    for split in range(len(sides)):
        first, last, offset = plan[split, 0], plan[split, 1], plan[split, 2]
        lead = int(first >= sides[split, 1, 0])
        a, b = _other_half(sides[split, lead], first)
        c, d = _other_half(sides[split, 1 - lead], last)
        m, k = _junction(leaves, distance, cost[first, a:b], a, cost[last, c:d], c)
        for side, start, end in ((lead, first, m), (1 - lead, k, last)):
            part = parts[split, side]
            if part < 0:
                order[offset] = leaves[start]
            else:
                plan[part, 0], plan[part, 1], plan[part, 2] = start, end, offset
            offset += sides[split, side, 2] - sides[split, side, 0]
