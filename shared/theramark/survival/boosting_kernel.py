"""Gradient boosting of the Cox likelihood, for tuning. It follows scikit-survival's rules, and scores every stage."""

from typing import Any

import numpy as np
from numba import njit

from theramark.arrays import Bools, Floats, Ints
from theramark.survival.sorted_columns import above_floor

DEPTH = 3
# A tree is a heap: node k has the children 2k and 2k + 1, from the root at 1.
_NODES = 2 ** (DEPTH + 1)
# scikit-learn leaves a node alone when its residuals vary by less than this.
_PURE = np.finfo(np.float64).eps


@njit(cache=True, error_model="numpy")
def boosted_risks(columns: Floats, time: Floats, event: Bools, sizes: Ints, rate: float, seed: int) -> Floats:
    """Shape (sizes, scored rows): the log hazard ratio after each of `sizes` trees, or NaN once the fit diverges.

    `columns` has shape (features, rows): first the training rows in order of time, then the rows to score.
    """
    np.random.seed(seed)  # noqa: NPY002 (Numba's own generator)
    patients, rows = len(time), columns.shape[1]
    starts, raised, levels, floors = above_floor(columns[:, :patients])
    features = np.flatnonzero(starts[1:] > starts[:-1])
    risks = np.full((len(sizes), rows - patients), np.nan)
    score, node = np.zeros(rows), np.empty(rows, np.int64)
    for tree in range(1, sizes[-1] + 1):
        residual = martingale_residuals(score[:patients], time, event)
        if not np.isfinite(residual.sum()):
            break
        # Features that tie are chosen between at random.
        np.random.shuffle(features)  # noqa: NPY002
        node[:] = 1
        for _ in range(DEPTH):
            feature, threshold = _best_splits(features, starts, raised, levels, floors, node, residual)
            for row, at in enumerate(node):
                node[row] = 2 * at + (feature[at] >= 0 and columns[feature[at], row] > threshold[at])
        count, total, _ = _node_sums(node, residual)
        for row, at in enumerate(node):
            score[row] += rate * total[at] / count[at]
        for index, size in enumerate(sizes):
            if size == tree:
                risks[index] = score[patients:]
    return risks


@njit(cache=True, error_model="numpy")
def martingale_residuals(score: Floats, time: Floats, event: Bools) -> Floats:
    """The gradient of Breslow's partial likelihood, in linear time."""
    ratio = np.exp(score)
    at_risk = np.cumsum(ratio[::-1])[::-1]
    residual, hazard, start = np.empty(len(time)), 0.0, 0
    while start < len(time):
        stop = start
        while stop < len(time) and time[stop] == time[start]:
            if event[stop]:
                hazard += 1 / at_risk[start]
            stop += 1
        for row in range(start, stop):
            residual[row] = event[row] - ratio[row] * hazard
        start = stop
    return residual


@njit(cache=True)
def _node_sums(node: Ints, residual: Floats) -> Floats:
    sums = np.zeros((3, _NODES))
    for row, value in enumerate(residual):
        sums[0, node[row]] += 1
        sums[1, node[row]] += value
        sums[2, node[row]] += value**2
    return sums


@njit(cache=True, error_model="numpy")
def _best_splits(
    features: Ints, starts: Ints, raised: Ints, levels: Floats, floors: Floats, node: Ints, residual: Floats
) -> tuple[Ints, Floats]:
    """The least-squares split of every node on one level of the tree, in one pass over each feature."""
    count, total, squares = _node_sums(node, residual)
    best = np.where(squares / count - (total / count) ** 2 > _PURE, -1.0, np.inf)
    chosen, threshold = np.full(_NODES, -1), np.zeros(_NODES)
    above, above_total, lowest = np.zeros(_NODES), np.zeros(_NODES), np.zeros(_NODES)
    occupied = np.flatnonzero(count)

    def consider(feature: int, at: Any, level: float) -> None:
        if 0 < above[at] < count[at] and level < lowest[at]:
            excess = above_total[at] * count[at] - total[at] * above[at]
            gain = excess**2 / (above[at] * (count[at] - above[at]))
            if gain > best[at]:
                best[at], chosen[at], threshold[at] = gain, feature, level / 2 + lowest[at] / 2

    for feature in features:
        for entry in range(starts[feature], starts[feature + 1]):
            at = node[raised[entry]]
            consider(feature, at, levels[entry])
            above[at] += 1
            above_total[at] += residual[raised[entry]]
            lowest[at] = levels[entry]
        for at in occupied:
            consider(feature, at, floors[feature])
            above[at] = above_total[at] = 0
    return chosen, threshold
