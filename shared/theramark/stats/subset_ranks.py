"""Ranks of every gene within many subsets of the patients, from one sort."""

import numpy as np
from numba import njit
from scipy.special import stdtr

from theramark.arrays import Array, Bools, Floats


class SubsetRanks:
    """`values` has shape (genes, patients), with fewer than 65,536 patients."""

    def __init__(self, values: Floats) -> None:
        self._order = np.argsort(values, axis=1).astype(np.uint16)
        self._first, self._after = _tie_bounds(values, self._order)

    def unit(self, kept: Bools) -> Floats:
        """Each gene's mid-ranks among the kept patients, centred and of length 1; zeros for a constant gene.

        The product of two such rows is Spearman's correlation.
        """
        ranks: Floats = _unit_ranks(self._order, self._first, self._after, kept.astype(np.int32))
        return ranks


def unit_ranks(values: Floats) -> Floats:
    """`SubsetRanks.unit` of each row, among all its patients."""
    return SubsetRanks(np.ascontiguousarray(values, dtype=np.float32)).unit(np.ones(values.shape[1], dtype=bool))


def correlation_p(rho: Floats, degrees: int) -> Floats:
    """Two-sided, by the t approximation."""
    squared = np.minimum(np.square(rho, dtype=float), 1 - 1e-15)
    p: Floats = 2 * stdtr(degrees, -np.sqrt(degrees * squared / (1 - squared)))
    return p


@njit(cache=True)
def _tie_bounds(values: Floats, order: Array) -> tuple[Array, Array]:
    """For each value, the place in sorted order at which its equals start, and the place after their end."""
    first, after = np.empty_like(order), np.empty_like(order)
    for gene in range(len(values)):
        start = 0
        for end in range(1, values.shape[1] + 1):
            if end == values.shape[1] or values[gene, order[gene, end]] != values[gene, order[gene, start]]:
                for place in range(start, end):
                    first[gene, order[gene, place]], after[gene, order[gene, place]] = start, end
                start = end
    return first, after


@njit(cache=True)
def _unit_ranks(order: Array, first: Array, after: Array, kept: Array) -> Floats:
    patients = np.flatnonzero(kept).astype(np.uint32)
    ranks, below = np.empty((len(order), len(patients)), np.float32), np.zeros(len(kept) + 1, np.int32)
    for gene in range(len(order)):
        count = squares = 0
        for place in range(len(kept)):
            count += kept[order[gene, place]]
            below[place + 1] = count
        for column in range(len(patients)):
            doubled = below[first[gene, patients[column]]] + below[after[gene, patients[column]]] - count
            ranks[gene, column] = doubled
            squares += doubled * doubled
        scale = np.float32(1 / np.sqrt(max(squares, 1)))
        for column in range(len(patients)):
            ranks[gene, column] *= scale
    return ranks
