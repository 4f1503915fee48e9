"""Features in the order in which the tree kernels search them for a split."""

import numpy as np
from numba import njit

from theramark.arrays import Floats, Ints


@njit(cache=True)
def above_floor(columns: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    """Each feature's rows above its least value, highest first. For a gene these are just its carriers.

    Returns where each feature starts among the entries, each entry's row and value, and each feature's least value.
    """
    floors = np.array([column.min() for column in columns], dtype=np.float64)
    starts = np.zeros(len(columns) + 1, np.int64)
    for feature, column in enumerate(columns):
        starts[feature + 1] = starts[feature] + (column > floors[feature]).sum()
    raised, levels = np.empty(starts[-1], np.int64), np.empty(starts[-1])
    for feature, column in enumerate(columns):
        rows = np.argsort(-column)[: starts[feature + 1] - starts[feature]]
        raised[starts[feature] : starts[feature + 1]] = rows
        levels[starts[feature] : starts[feature + 1]] = column[rows]
    return starts, raised, levels, floors
