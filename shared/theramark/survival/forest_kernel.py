"""Log-rank trees for tuning. They follow scikit-survival's rules, and score every size and depth in one pass."""

import numpy as np
from numba import njit

from theramark.arrays import Bools, Floats, Ints


@njit(cache=True)
def forest_risks(
    columns: Floats,
    step: Ints,
    event: Bools,
    sizes: Ints,
    depths: Ints,
    tried: int,
    least_leaf: int,
    draws: int,
    extra: bool,
    seed: int,
) -> Floats:
    """Shape (sizes, depths, scored rows): the mean over trees of the leaf's summed cumulative hazard.

    `columns` has shape (features, rows): first the training rows in order of time, then the rows to score.
    `step` counts the distinct event times up to each training row's own. Each tree sees `draws` rows drawn with
    replacement (all of them once, if 0), and tries `tried` features at a node. `sizes` and `depths` ascend.
    """
    np.random.seed(seed)  # noqa: NPY002 (Numba's own generator)
    patients, scored = len(step), columns.shape[1] - len(step)
    risks, running = np.zeros((len(sizes), len(depths), scored)), np.zeros((len(depths), scored))
    weight, features = np.ones(patients), np.arange(len(columns))
    others, spare = np.arange(patients, patients + scored), np.empty(max(patients, scored), np.int64)
    group, residual, table = np.empty(patients, np.int64), np.empty(patients), np.empty((3, patients + 1))
    for tree in range(1, sizes[-1] + 1):
        if draws:
            weight[:] = 0
            for _ in range(draws):
                weight[np.random.randint(patients)] += 1  # noqa: NPY002
        bag = np.flatnonzero(weight)
        pending = [(0, len(bag), 0, scored, 0)]
        while pending:
            start, stop, first, last, depth = pending.pop()
            rows = bag[start:stop]
            groups, risk = _describe(rows, step, event, weight, group, residual, table)
            feature, threshold = -1, 0.0
            if depth < depths[-1] and len(rows) >= 2 * least_leaf and groups > 1:
                node = (rows, weight, group, residual, table, groups)
                feature, threshold = _best_split(columns, features, tried, least_leaf, extra, node)
            for level, limit in enumerate(depths):
                if depth == limit or (feature < 0 and depth < limit):
                    for row in others[first:last]:
                        running[level, row - patients] += risk
            if feature >= 0:
                middle = start + _partition(rows, columns[feature], threshold, spare)
                parted = first + _partition(others[first:last], columns[feature], threshold, spare)
                # A branch that no scored row reaches need not be grown.
                if parted > first:
                    pending.append((start, middle, first, parted, depth + 1))
                if parted < last:
                    pending.append((middle, stop, parted, last, depth + 1))
        for index, size in enumerate(sizes):
            if size == tree:
                risks[index] = running / tree
    return risks


# The rows of a node's table, which has a column for each of its event times, from 1.
_AT_RISK, _VARIANCE, _LEFT = 0, 1, 2
_Node = tuple[Ints, Floats, Ints, Floats, Floats, int]


@njit(cache=True)
def _describe(
    rows: Ints, step: Ints, event: Bools, weight: Floats, group: Ints, residual: Floats, table: Floats
) -> tuple[int, float]:
    """Fill in each row's last event time and martingale residual, and the table. Returns its width and the risk."""
    at_risk = 0.0
    for row in rows:
        at_risk += weight[row]
    groups, hazard, risk, start = 1, 0.0, 0.0, 0
    while start < len(rows):
        stop, events, leaving = start, 0.0, 0.0
        while stop < len(rows) and step[rows[stop]] == step[rows[start]]:
            events += weight[rows[stop]] * event[rows[stop]]
            leaving += weight[rows[stop]]
            stop += 1
        if events:
            hazard += events / at_risk
            risk += events / at_risk * (step[-1] - step[rows[start]] + 1)
            table[_AT_RISK, groups] = at_risk
            table[_VARIANCE, groups] = events * (at_risk - events) / (at_risk**2 * max(at_risk - 1, 1.0))
            groups += 1
        for row in rows[start:stop]:
            group[row], residual[row] = groups - 1, weight[row] * (event[row] - hazard)
        at_risk, start = at_risk - leaving, stop
    return groups, risk


@njit(cache=True)
def _best_split(
    columns: Floats, features: Ints, tried: int, least_leaf: int, extra: bool, node: _Node
) -> tuple[int, float]:
    rows = node[0]
    best, best_feature, best_threshold, any_varied = 0.0, -1, 0.0, False
    for drawn in range(len(features)):
        if drawn >= tried and any_varied:
            break
        pick = np.random.randint(drawn, len(features))  # noqa: NPY002
        features[drawn], features[pick] = features[pick], features[drawn]
        column = columns[features[drawn]]
        low = high = column[rows[0]]
        for row in rows:
            low, high = min(low, column[row]), max(high, column[row])
        if low == high:
            continue
        any_varied, between = True, False
        for row in rows:
            between |= low < column[row] < high
        if between and not extra:
            statistic, threshold = _best_threshold(column, least_leaf, node)
        else:
            threshold = low + (high - low) * (np.random.random() if extra else 0.5)  # noqa: NPY002
            statistic = _at_threshold(column, threshold, least_leaf, node)
        if statistic > best:
            best, best_feature, best_threshold = statistic, features[drawn], threshold
    return best_feature, best_threshold


@njit(cache=True)
def _at_threshold(column: Floats, threshold: float, least_leaf: int, node: _Node) -> float:
    rows, weight, group, residual, table, groups = node
    table[_LEFT, :groups] = 0
    count, excess = 0, 0.0
    for row in rows:
        if column[row] > threshold:
            table[_LEFT, group[row]] += weight[row]
            count, excess = count + 1, excess + residual[row]
    return _log_rank(excess, table, groups) if least_leaf <= count <= len(rows) - least_leaf else 0.0


@njit(cache=True)
def _best_threshold(column: Floats, least_leaf: int, node: _Node) -> tuple[float, float]:
    rows, weight, group, residual, table, groups = node
    table[_LEFT, :groups] = 0
    ordered = rows[np.argsort(column[rows])]
    best, threshold, excess = 0.0, 0.0, 0.0
    for count in range(1, len(rows) - least_leaf + 1):
        row, following = ordered[count - 1], ordered[count]
        table[_LEFT, group[row]] += weight[row]
        excess += residual[row]
        if count >= least_leaf and column[row] < column[following]:
            statistic = _log_rank(excess, table, groups)
            if statistic > best:
                best, threshold = statistic, column[row] / 2 + column[following] / 2
    return best, threshold


@njit(cache=True, inline="always")
def _log_rank(excess: float, table: Floats, groups: int) -> float:
    """The squared statistic, from one side's observed less expected events."""
    left, variance = 0.0, 0.0
    for index in range(groups - 1, 0, -1):
        left += table[_LEFT, index]
        variance += table[_VARIANCE, index] * left * (table[_AT_RISK, index] - left)
    return excess**2 / variance if variance > 0 else 0.0


@njit(cache=True)
def _partition(rows: Ints, column: Floats, threshold: float, spare: Ints) -> int:
    """Move the rows at or below the threshold to the front, each side still in order. Returns their number."""
    below = above = 0
    for row in rows:
        if column[row] <= threshold:
            rows[below] = row
            below += 1
        else:
            spare[above] = row
            above += 1
    for index in range(above):
        rows[below + index] = spare[index]
    return below
