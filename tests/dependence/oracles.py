"""Each measure for one pair of complete series, straight from its definition."""

import numpy as np
from scipy import stats


def pearson(x, y):
    return stats.pearsonr(x, y).statistic


def spearman(x, y):
    return stats.spearmanr(x, y).statistic


def kendall(x, y):
    return stats.kendalltau(x, y).statistic


def distance_correlation(x, y):
    def centred(values):
        gaps = np.abs(values[:, None] - values)
        return gaps - gaps.mean(axis=0) - gaps.mean(axis=1)[:, None] + gaps.mean()

    a, b = centred(x), centred(y)
    return np.sqrt((a * b).sum() / np.sqrt((a * a).sum() * (b * b).sum()))


def gerber(x, y, variant=1, t=0.5):
    a, b = (np.sign(z) * (np.abs(z) >= t) for z in (x / x.std(), y / y.std()))
    agree, disagree, lone = (a * b > 0).sum(), (a * b < 0).sum(), ((a == 0) != (b == 0)).sum()
    scale = [agree + disagree, agree + disagree + lone, np.sqrt((a @ a) * (b @ b))][variant]
    return (agree - disagree) / scale if scale else 0


def lower_tail(x, y, alpha=0.05):
    m = int(np.ceil(round(alpha * x.size, 9)))
    a, b = (values <= np.sort(values)[m - 1] for values in (x, y))
    return np.clip(np.sum(a & b) / max(m, a.sum() - m, b.sum() - m), 2.0**-26, 1)


def entropies(x, y, bins=None):
    if bins is None:
        bins = round(np.sqrt((1 + np.sqrt(1 + 24 * x.size / (1 - pearson(x, y) ** 2))) / 2))
    # NumPy lets round-off place a value that lies on an edge; the definition puts it above.
    edges = [np.linspace(v.min(), v.max(), bins + 1) - 1e-12 * np.ptp(v) for v in (x, y)]
    table = np.histogram2d(x, y, [np.append(edge[:-1], np.inf) for edge in edges])[0]
    return [stats.entropy(part) for part in (table.sum(1), table.sum(0), table.ravel())]


def mutual_information(x, y, bins=None):
    first, second, joint = entropies(x, y, bins)
    return (first + second - joint) / min(first, second)


def variation(x, y, bins=None, normalise=True):
    first, second, joint = entropies(x, y, bins)
    return (2 * joint - first - second) / (joint if normalise else 1)


def on_shared_rows(measure, returns, diagonal=1.0):
    size = returns.shape[1]
    matrix = np.full((size, size), diagonal)
    for i, j in zip(*np.triu_indices(size, 1), strict=True):
        pair = returns[:, [i, j]]
        matrix[i, j] = matrix[j, i] = measure(*pair[~np.isnan(pair).any(axis=1)].T)
    return matrix


def nearest_correlation(matrix):
    """Higham's alternating projections, with Dykstra's correction."""
    current, correction = matrix.copy(), 0
    for _ in range(5000):
        shifted = current - correction
        values, vectors = np.linalg.eigh(shifted)
        current = vectors * np.maximum(values, 0) @ vectors.T
        correction, error = current - shifted, np.abs(current.diagonal() - 1).max()
        np.fill_diagonal(current, 1)
        if error < 1e-11:
            break
    return current
