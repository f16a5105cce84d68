"""The leaf order with the least sum of distances between neighbours (Bar-Joseph et al., 2001).

Positions are in tree order, so every subtree is a range. `cost[u, w]` is the cheapest path through
the smallest subtree that holds both u and w, from one to the other. Each merge fills its block of
`cost` with two min-plus products: across the junction, then through the far side.
"""

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.memory import require_memory
from asset_clusters.runtime.threads import interruptible
from asset_clusters.tree.splits import Splits


def optimal_order(splits: Splits, distance: Floats) -> Ints:
    """The exact optimum, for a tree of at least three leaves."""
    leaves, bounds, parts, _ = splits
    size = leaves.size
    require_memory(10 * size**2, f"The optimal order of {size:,} assets, unlike 'greedy',")
    # Each side of each split as (start, middle, stop); a single leaf has middle == stop.
    lone = np.stack([bounds[:, :2], bounds[:, 1:], bounds[:, 1:]], axis=2)
    sides = np.where(parts[:, :, None] < 0, lone, bounds[parts])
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

    With right[k, j] >= floor[j] + lift[k], most k cannot improve any entry of a row, and are
    skipped on that bound.
    """
    n_rows, n_inner, n_columns = shape
    floor, lift = work[0, :n_columns], work[1, :n_inner]
    top, first = right_at
    floor[:] = 1e300
    for k in range(n_inner):
        row = right[top + k, first : first + n_columns]
        for j in range(n_columns):
            floor[j] = row[j] if row[j] < floor[j] else floor[j]
    for k in range(n_inner):
        row, least = right[top + k, first : first + n_columns], 1e300
        for j in range(n_columns):
            least = row[j] - floor[j] if row[j] - floor[j] < least else least
        lift[k] = least
    for i in range(n_rows):
        steps = left[left_at[0] + i, left_at[1] : left_at[1] + n_inner]
        target = out[out_at[0] + i, out_at[1] : out_at[1] + n_columns]
        best, least = 0, 1e300
        for k in range(n_inner):
            if steps[k] + lift[k] < least:
                best, least = k, steps[k] + lift[k]
        row, slack = right[top + best, first : first + n_columns], -1e300
        for j in range(n_columns):
            target[j] = value = steps[best] + row[j]
            slack = value - floor[j] if value - floor[j] > slack else slack
        # Four rows of `right` at a time share one pass over the target.
        k0 = k1 = k2 = k3 = best
        n_waiting = 0
        for k in range(n_inner):
            if k != best and steps[k] + lift[k] < slack:
                k0, k1, k2, k3 = k, k0, k1, k2
                n_waiting += 1
            if n_waiting == 4 or (n_waiting > 0 and k == n_inner - 1):
                last = first + n_columns
                a, b = right[top + k0, first:last], right[top + k1, first:last]
                c, d = right[top + k2, first:last], right[top + k3, first:last]
                p, q, r, s = steps[k0], steps[k1], steps[k2], steps[k3]
                n_waiting, slack = 0, -1e300
                for j in range(n_columns):
                    value = min(min(p + a[j], q + b[j]), min(r + c[j], s + d[j]))
                    target[j] = value = min(value, target[j])
                    slack = value - floor[j] if value - floor[j] > slack else slack


@kernel()
def _fill_costs(
    leaves: Ints, sides: Ints, distance: Floats, cost: Floats, scratch: Floats, work: Floats
) -> None:
    """Fill `cost` for every merge but the root, which needs only its best entry."""
    zero = sides[0, 0, 0]  # A literal 0 would compile a second copy of each callee.
    for split in range(len(sides) - 1, 0, -1):
        near, far = sides[split, 0], sides[split, 1]
        if near[2] - near[0] > far[2] - far[0]:
            near, far = far, near  # Inner loops run along the longer side.
        n_near, n_far = near[2] - near[0], far[2] - far[0]
        far_leaves = leaves[far[0] : far[2]]
        for u in range(near[0], near[2]):
            source, block = distance[leaves[u]], cost[u, far[0] : far[2]]
            for w in range(n_far):
                block[w] = source[far_leaves[w]]
        across = scratch[: n_near * n_far].reshape((n_near, n_far))
        for half in range(2):
            start, stop = near[half], near[half + 1]
            if start < stop:
                low, high = _other_half(near, start)
                corner, shape = (start - near[0], zero), (stop - start, high - low, n_far)
                _min_plus(cost, (start, low), cost, (low, far[0]), across, corner, shape, work)
        for half in range(2):
            start, stop = far[half], far[half + 1]
            if start < stop:
                low, high = _other_half(far, start)
                corner, shape = (zero, low - far[0]), (n_near, high - low, stop - start)
                _min_plus(across, corner, cost, (low, start), cost, (near[0], start), shape, work)
        for w in range(far[0], far[2]):
            for u in range(near[0], near[2]):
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
    cheapest, partner = np.empty(leaves.size), np.empty(leaves.size, np.int64)
    start, middle = sides[0, 0, 0], sides[0, 0, 2]
    for u in range(leaves.size):
        low, high = _other_half(sides[0, int(u >= middle)], u)
        best, least, row = low, np.inf, cost[u, low:high]
        for w in range(row.size):
            if row[w] < least:
                best, least = low + w, row[w]
        partner[u], cheapest[u] = best, least
    m, k = _junction(leaves, distance, cheapest[:middle], start, cheapest[middle:], middle)
    plan[0, 0], plan[0, 1] = partner[m], partner[k]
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
