"""Log-rank trees. They follow scikit-survival's rules, and score every size and depth in one pass."""

import numpy as np
from numba import njit

from theramark.arrays import Bools, Floats, Ints
from theramark.survival.sorted_columns import above_floor
from theramark.trees import LEAF


@njit(cache=True)
def grow_forest(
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
) -> tuple[Floats, Floats]:
    """Risks of shape (sizes, depths, scored rows): the mean over trees of the leaf's summed cumulative hazard.

    With no row to score, the second array has a row for each node, parents first: its parent (-1 for a root), its side
    of the parent, and its feature, threshold, risk and weight. Otherwise it has no row.

    `columns` has shape (features, rows): first the training rows in order of time, then the rows to score.
    `step` counts the distinct event times up to each training row's own. Each tree sees `draws` rows drawn with
    replacement (all of them once, if 0), and tries `tried` features at a node. `sizes` and `depths` ascend.
    """
    np.random.seed(seed)  # noqa: NPY002 (Numba's own generator)
    patients, scored = len(step), columns.shape[1] - len(step)
    risks, running = np.zeros((len(sizes), len(depths), scored)), np.zeros((len(depths), scored))
    weight, features, ordered = np.ones(patients), np.arange(len(columns)), above_floor(columns[:, :patients])
    others, spare = np.arange(patients, patients + scored), np.empty(max(patients, scored) + 1, np.int64)
    group, residual, table = np.empty(patients, np.int64), np.empty(patients), np.empty((4, patients + 1))
    # The first entry only gives the list its type.
    inside, grown = np.zeros(patients, np.bool_), [(0, 0, 0, 0.0, 0.0, 0.0)]
    for tree in range(1, sizes[-1] + 1):
        if draws:
            weight[:] = 0
            for _ in range(draws):
                weight[np.random.randint(patients)] += 1  # noqa: NPY002
        bag = np.flatnonzero(weight)
        pending = [(0, len(bag), 0, scored, 0, -1, 0)]
        while pending:
            start, stop, first, last, depth, parent, side = pending.pop()
            rows = bag[start:stop]
            groups, risk, total = _describe(rows, step, event, weight, group, residual, table)
            feature, threshold = LEAF, 0.0
            if depth < depths[-1] and len(rows) >= 2 * least_leaf and groups > 1:
                inside[rows] = True
                node = (len(rows), inside, weight, group, residual, table, groups)
                feature, threshold = _best_split(ordered, features, tried, least_leaf, extra, node, spare)
                inside[rows] = False
            if not scored:
                grown.append((parent, side, feature, threshold, risk, total))
            for level, limit in enumerate(depths):
                if depth == limit or (feature == LEAF and depth < limit):
                    for row in others[first:last]:
                        running[level, row - patients] += risk
            if feature != LEAF:
                middle = start + _partition(rows, columns[feature], threshold, spare)
                parted = first + _partition(others[first:last], columns[feature], threshold, spare)
                # A branch that no scored row reaches need not be grown.
                if parted > first or not scored:
                    pending.append((start, middle, first, parted, depth + 1, len(grown) - 2, 0))
                if parted < last or not scored:
                    pending.append((middle, stop, parted, last, depth + 1, len(grown) - 2, 1))
        for index, size in enumerate(sizes):
            if size == tree:
                risks[index] = running / tree
    return risks, np.array(grown)[1:]


# A node's table has a column for each of its event times, from 1. With n at risk at a time, of whom a side has m, the
# log-rank variance is the sum of v * m * (n - m). Two rows are running sums, of v and of v * n. Two are Fenwick trees
# over the side's patients, by their last event time: of their weights, and of their weights times the sum of v.
_SUM_V, _SUM_VN, _WEIGHTS, _WEIGHTED_V = 0, 1, 2, 3
# Far above rounding error, and far below any variance that is not zero.
_NO_VARIANCE = 1e-9
_Node = tuple[int, Bools, Floats, Ints, Floats, Floats, int]


@njit(cache=True)
def _describe(
    rows: Ints, step: Ints, event: Bools, weight: Floats, group: Ints, residual: Floats, table: Floats
) -> tuple[int, float, float]:
    """Fill in each row's last event time and martingale residual, and the table.

    Returns the table's width, and the node's risk and weight.
    """
    total = 0.0
    for row in rows:
        total += weight[row]
    at_risk, groups, hazard, risk, start = total, 1, 0.0, 0.0, 0
    table[_SUM_V, 0] = table[_SUM_VN, 0] = 0
    while start < len(rows):
        stop, events, leaving = start, 0.0, 0.0
        while stop < len(rows) and step[rows[stop]] == step[rows[start]]:
            events += weight[rows[stop]] * event[rows[stop]]
            leaving += weight[rows[stop]]
            stop += 1
        if events:
            hazard += events / at_risk
            risk += events / at_risk * (step[-1] - step[rows[start]] + 1)
            factor = events * (at_risk - events) / (at_risk**2 * max(at_risk - 1, 1.0))
            table[_SUM_V, groups] = table[_SUM_V, groups - 1] + factor
            table[_SUM_VN, groups] = table[_SUM_VN, groups - 1] + factor * at_risk
            groups += 1
        for place in range(start, stop):
            row = rows[place]
            group[row], residual[row] = groups - 1, weight[row] * (event[row] - hazard)
        at_risk, start = at_risk - leaving, stop
    return groups, risk, total


@njit(cache=True)
def _best_split(
    ordered: tuple[Ints, Ints, Floats, Floats],
    features: Ints,
    tried: int,
    least_leaf: int,
    extra: bool,
    node: _Node,
    entries: Ints,
) -> tuple[int, float]:
    """A feature is searched from its highest value down, so a gene costs only its carriers."""
    starts, raised, levels, floors = ordered
    size, inside, weight, group, residual, table, groups = node
    best, best_feature, best_threshold, any_varied = 0.0, LEAF, 0.0, False
    for drawn in range(len(features)):
        if drawn >= tried and any_varied:
            break
        pick = np.random.randint(drawn, len(features))  # noqa: NPY002
        features[drawn], features[pick] = features[pick], features[drawn]
        feature, count = features[drawn], 0
        for entry in range(starts[feature], starts[feature + 1]):
            entries[count] = entry
            count += inside[raised[entry]]
        low = levels[entries[count - 1]] if count == size else floors[feature]
        if not count or low == levels[entries[0]]:
            continue
        any_varied = True
        chance = low + (levels[entries[0]] - low) * np.random.random() if extra else -np.inf  # noqa: NPY002
        if count < least_leaf:
            continue
        for index in range(groups):
            table[_WEIGHTS, index] = table[_WEIGHTED_V, index] = 0
        excess = variance = side_weight = own_best = own_threshold = 0.0
        for place in range(min(count, size - least_leaf)):
            row, level = raised[entries[place]], levels[entries[place]]
            if level <= chance:
                break
            excess += residual[row]
            if group[row]:
                variance += _added_variance(table, groups, group[row], weight[row], side_weight)
                side_weight += weight[row]
            following = levels[entries[place + 1]] if place + 1 < count else low
            allowed = place + 1 >= least_leaf and (following <= chance if extra else following < level)
            if allowed and variance > _NO_VARIANCE and excess**2 >= own_best * variance:
                own_best, own_threshold = excess**2 / variance, chance if extra else level / 2 + following / 2
        if own_best > best:
            best, best_feature, best_threshold = own_best, feature, own_threshold
    return best_feature, best_threshold


@njit(cache=True, inline="always")
def _added_variance(table: Floats, groups: int, last: int, weight: float, side_weight: float) -> float:
    """Move to the side a patient who is at risk up to the event time `last`. Returns the change in its variance."""
    own, earlier_weight, shared, index = table[_SUM_V, last], 0.0, 0.0, last
    while index:
        earlier_weight += table[_WEIGHTS, index]
        shared += table[_WEIGHTED_V, index]
        index &= index - 1
    index = last
    while index < groups:
        table[_WEIGHTS, index] += weight
        table[_WEIGHTED_V, index] += weight * own
        index += index & -index
    shared += own * (side_weight - earlier_weight)
    return float(weight * (table[_SUM_VN, last] - 2 * shared - weight * own))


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
