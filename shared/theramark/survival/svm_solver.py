"""The survival SVM's objective (Pölsterl 2015), solved exactly by Newton's method along a path of penalties.

With f = basis @ w + b, it is |w|²/2 + alpha × loss. The ranking loss is half the sum of max(0, 1 − (f[j] − f[i]))²
over pairs in which j outlived i's event. The regression loss is half the squared error in log time, which for a
censored patient counts only if f falls short.
"""

import numpy as np
from numba import njit

from theramark.arrays import Bools, Floats, Ints

_MOST_STEPS, _TOLERANCE = 200, 1e-15


@njit(cache=True)
def solve_path(basis: Floats, log_time: Floats, rank: Ints, event: Bools, alphas: Floats, ranking: bool) -> Floats:
    """Shape (alphas, columns): w at each, or NaN where it did not converge.

    For regression the last column of `basis` is ones, and bears no penalty. `rank` orders the times from 0, with
    events before censorings at one time.
    """
    penalised = np.ones(basis.shape[1])
    penalised[-1] = 1.0 if ranking else 0.0
    path, weights = np.full((len(alphas), basis.shape[1]), np.nan), np.zeros(basis.shape[1])
    for index, alpha in enumerate(alphas):
        for _ in range(_MOST_STEPS):
            fitted = basis @ weights
            loss, slope = _loss(fitted, log_time, rank, event, ranking)
            if ranking:
                curved = _pair_differences(fitted, rank, event, basis)[0]
            else:
                curved = basis * (event | (fitted < log_time)).reshape(-1, 1)
            gradient = penalised * weights + alpha * (slope @ basis)
            step = np.linalg.solve(np.diag(penalised) + alpha * (basis.T @ curved), gradient)
            objective, gain = (penalised * weights) @ weights / 2 + alpha * loss, gradient @ step
            length = 1.0
            while length * gain > _TOLERANCE * objective:
                trial = weights - length * step
                loss = _loss(basis @ trial, log_time, rank, event, ranking)[0]
                if (penalised * trial) @ trial / 2 + alpha * loss <= objective - 1e-4 * length * gain:
                    break
                length /= 2
            weights = weights - length * step
            # What is left to gain is lost in the objective's rounding.
            if length * gain <= _TOLERANCE * objective:
                path[index] = weights
                break
    return path


@njit(cache=True)
def _loss(fitted: Floats, log_time: Floats, rank: Ints, event: Bools, ranking: bool) -> tuple[float, Floats]:
    """The loss, and its derivative by each fitted value."""
    if not ranking:
        error = (fitted - log_time) * (event | (fitted < log_time))
        return float(error @ error / 2), error
    differences, longer, shorter = _pair_differences(fitted, rank, event, fitted.reshape(-1, 1))
    spread = differences.ravel()
    return float(fitted @ spread / 2 + fitted @ (longer - shorter) + longer.sum() / 2), spread + longer - shorter


@njit(cache=True)
def _pair_differences(fitted: Floats, rank: Ints, event: Bools, values: Floats) -> tuple[Floats, Floats, Floats]:
    """Over the pairs inside the margin: each patient's sum of (own values − the other's), and how many of the
    others lived longer and shorter. The pairs are never listed, so this takes n log n steps."""
    everyone = np.ones(len(fitted), np.bool_)
    longer, longer_sums = _sums_over_earlier(-fitted, rank.max() - rank, everyone, event, values)
    shorter, shorter_sums = _sums_over_earlier(fitted, rank, event, everyone, values)
    return (longer + shorter).reshape(-1, 1) * values - longer_sums - shorter_sums, longer, shorter


@njit(cache=True)
def _sums_over_earlier(fitted: Floats, rank: Ints, gives: Bools, asks: Bools, values: Floats) -> tuple[Floats, Floats]:
    """For each patient that `asks`, count and sum those that `give` with a lower rank and fitted > own − 1."""
    size, width = rank.max() + 2, values.shape[1]
    tree_counts, tree_sums = np.zeros(size), np.zeros((size, width))
    counts, sums = np.zeros(len(fitted)), np.zeros(values.shape)
    order, entered = np.argsort(-fitted), 0
    for row in order:
        while entered < len(order) and fitted[row] - fitted[order[entered]] < 1:
            other = order[entered]
            entered += 1
            node = rank[other] + 1 if gives[other] else size
            while node < size:
                tree_counts[node] += 1
                for column in range(width):
                    tree_sums[node, column] += values[other, column]
                node += node & -node
        node = rank[row] if asks[row] else 0
        while node > 0:
            counts[row] += tree_counts[node]
            for column in range(width):
                sums[row, column] += tree_sums[node, column]
            node -= node & -node
    return counts, sums
