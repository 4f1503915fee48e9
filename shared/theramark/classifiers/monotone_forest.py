"""A random forest that can be monotone in chosen features, grown in one compiled pass.

Its trees follow scikit-learn's rules, but there nearly all the time for a small cohort goes to setting each tree up.
"""

import numpy as np
from numba import njit

from theramark.arrays import Floats, Ints
from theramark.trees import LEAF, Trees


def grow_forest(
    values: Floats, response: Floats, counts: Floats, directions: Ints, least_leaf: int, max_features: int, seed: int
) -> Trees:
    """A tree for each row of bootstrap `counts`, shape (trees, patients). Their total is the probability of response.

    `values` has shape (patients, features), with none missing. The probability never falls with a feature whose
    direction is 1, and never rises with one whose direction is -1. A leaf holds `least_leaf` distinct patients or more.
    """
    levels, ranks = np.zeros(values.T.shape), np.empty(values.T.shape, dtype=np.uint32)
    for column, cells in enumerate(values.T.astype(np.float32)):
        distinct, ranks[column] = np.unique(cells, return_inverse=True)
        levels[column, : len(distinct)] = distinct
    grown = _grow(ranks, levels, response.astype(float), counts, directions, least_leaf, max_features, seed)
    return Trees.mean_of(values.shape[1], *grown)


@njit(cache=True)
def _grow(
    ranks: Ints,
    levels: Floats,
    response: Floats,
    counts: Floats,
    directions: Ints,
    least_leaf: int,
    max_features: int,
    seed: int,
) -> tuple[Ints, Ints, Floats, Ints, Floats, Floats]:
    np.random.seed(seed)  # noqa: NPY002 (Numba's own generator)
    most = len(counts) * (2 * (len(response) // least_leaf) + 1)
    roots, feature = np.empty(len(counts), np.int32), np.full(most, LEAF, np.int32)
    children = np.full((most, 2), LEAF, np.int32)
    threshold, value, weight = np.zeros(most), np.empty(most), np.empty(most)
    columns, tally, nodes = np.arange(len(ranks)), np.zeros((len(response), 3)), 0
    for tree, drawn in enumerate(counts):
        roots[tree] = nodes
        # A node waits with its patients, and the least and greatest value that monotony leaves it.
        waiting = [(nodes, np.flatnonzero(drawn), 0.0, 1.0)]
        nodes += 1
        while waiting:
            node, rows, floor, ceiling = waiting.pop()
            total = responders = 0.0
            for row in rows:
                total += drawn[row]
                responders += drawn[row] * response[row]
            weight[node], value[node] = total, min(max(responders / total, floor), ceiling)
            if len(rows) < 2 * least_leaf or responders == 0 or responders == total:
                continue
            best, best_column, varied = (-1.0, 0, 0, 0.0), LEAF, False
            # Features are drawn until `max_features` have been tried and one of them varies.
            for tried in range(len(columns)):
                if tried >= max_features and varied:
                    break
                pick = np.random.randint(tried, len(columns))  # noqa: NPY002
                columns[tried], columns[pick] = columns[pick], columns[tried]
                column = columns[tried]
                first, last = _tally_by_rank(tally, ranks[column], rows, drawn, response)
                varied |= first < last
                whole = (len(rows), total, responders)
                cut = _best_cut(tally, first, last, whole, least_leaf, directions[column], floor, ceiling)
                if cut[0] > best[0]:
                    best, best_column = cut, column
            if best_column == LEAF:
                continue
            _, below, above, middle = best
            feature[node], threshold[node] = best_column, (levels[best_column, below] + levels[best_column, above]) / 2
            for side in range(2):
                leaning = directions[best_column] * (2 * side - 1)
                own = rows[(ranks[best_column][rows] > below) == side]
                waiting.append((nodes, own, middle if leaning > 0 else floor, middle if leaning < 0 else ceiling))
                children[node, side] = nodes
                nodes += 1
    return roots, feature[:nodes], threshold[:nodes], children[:nodes], value[:nodes], weight[:nodes]


@njit(cache=True)
def _tally_by_rank(tally: Floats, ranks: Ints, rows: Ints, drawn: Floats, response: Floats) -> tuple[int, int]:
    """Count the patients, their draws and the responders' draws. Returns the least and greatest rank."""
    first, last = len(ranks), 0
    for row in rows:
        rank = ranks[row]
        tally[rank, 0] += 1
        tally[rank, 1] += drawn[row]
        tally[rank, 2] += drawn[row] * response[row]
        first, last = min(first, int(rank)), max(last, int(rank))
    return first, last


@njit(cache=True, error_model="numpy")
def _best_cut(
    tally: Floats,
    first: int,
    last: int,
    whole: tuple[int, float, float],
    least_leaf: int,
    direction: int,
    floor: float,
    ceiling: float,
) -> tuple[float, int, int, float]:
    """The Gini split: its purity (-1 if none is allowed), the ranks on each side, and the mean of the sides' rates.

    It leaves `tally` empty for the next feature.
    """
    size, total, responders = whole
    best, previous = (-1.0, 0, 0, 0.0), first
    patients = left = left_responders = 0.0
    for rank in range(first, last + 1):
        if tally[rank, 0] == 0:
            continue
        if least_leaf <= patients <= size - least_leaf:
            below, above = left_responders / left, (responders - left_responders) / (total - left)
            purity = below * left_responders + above * (responders - left_responders)
            monotone = direction * (above - below) >= 0 and floor <= min(below, above) and max(below, above) <= ceiling
            if purity > best[0] and (monotone or not direction):
                best = (purity, previous, rank, (below + above) / 2)
        patients += tally[rank, 0]
        left += tally[rank, 1]
        left_responders += tally[rank, 2]
        tally[rank, 0] = tally[rank, 1] = tally[rank, 2] = 0
        previous = rank
    return best
