"""The mapper cover: overlapping subgroups of patients whose stable ranks are alike."""

from functools import cache

import numpy as np
from numba import njit

from theramark.arrays import Array, Floats, Ints

# Above the bits of any finite, non-negative float32. Such floats order as their bits do.
_FAR = np.int32(0x7F800000)


def build_cover(curves: Floats, window: float, step: float, merge_distance: float) -> Array:
    """Shape (blocks, patients), with 1 for a member. `curves` is float32, shape (patients, cells).

    Patients are ordered by distance to the mean curve. Each window of them is clustered, and clusters within
    a Jaccard distance of `merge_distance` are joined.
    """
    patients = len(curves)
    deviations = curves - curves.mean(axis=0)
    order = np.argsort(np.einsum("ij,ij->i", deviations, deviations), kind="stable")
    blocks: Array = _cover(curves[order], order, _windows(patients, window, step), merge_distance)
    return blocks


@cache
def _windows(patients: int, window: float, step: float) -> Ints:
    """Each window's first place in the order, and the place after its last."""
    width = max(1, round(window * patients))
    starts = np.minimum(np.arange(0, 1 - window - 1e-9, step) * patients + 1e-6, patients - width).astype(int)
    starts = np.append(starts, patients - width)
    # Rounding must not leave a patient between two windows.
    return np.column_stack([starts, np.maximum(starts + width, np.append(starts[1:], 0))])


@njit(cache=True)
def _cover(ordered: Floats, order: Ints, bounds: Ints, merge_distance: float) -> Array:
    patients, windows = len(order), len(bounds)
    # A label for each window and each place in the order; −1 outside the window.
    labels, clusters = np.full((windows, patients), -1), 0
    for number in range(windows):
        found = cut_at_widest_gap(ordered[bounds[number, 0] : bounds[number, 1]])
        for place in range(len(found)):
            labels[number, bounds[number, 0] + place] = clusters + found[place]
        clusters += found.max() + 1

    shared = np.zeros((clusters, clusters), np.int32)
    for place in range(patients):
        for first in labels[:, place]:
            if first >= 0:
                for second in labels[:, place]:
                    if second >= 0:
                        shared[first, second] += 1
    parent = np.arange(clusters)
    for first in range(clusters):
        for second in range(first):
            either = shared[first, first] + shared[second, second] - shared[first, second]
            if either - shared[first, second] <= merge_distance * either + 1e-9:
                parent[_root(parent, first)] = _root(parent, second)
    block_of = _numbered(parent)
    blocks = np.zeros((block_of.max() + 1, patients), np.uint8)
    for number in range(windows):
        for place in range(patients):
            if labels[number, place] >= 0:
                blocks[block_of[labels[number, place]], order[place]] = 1
    return blocks


@njit(cache=True)
def cut_at_widest_gap(curves: Floats) -> Ints:
    """Complete-linkage clusters, numbered from 0, cut where one merge height is furthest below the next."""
    pairs, heights = _complete_linkage(_squared_distances(curves).view(np.int32))
    parent = np.arange(len(curves))
    ascending, cut, widest = np.sort(heights), np.inf, 0.0
    for merge in range(len(heights) - 1):
        gap = ascending[merge + 1] - ascending[merge]
        if gap > widest:
            cut, widest = ascending[merge], gap
    for merge in range(len(heights)):
        if heights[merge] <= cut:
            parent[_root(parent, pairs[merge, 0])] = _root(parent, pairs[merge, 1])
    clusters: Ints = _numbered(parent)
    return clusters


@njit(cache=True)
def _squared_distances(curves: Floats) -> Floats:
    count, cells = curves.shape
    # Padded to whole vector registers, and to four cells, which are taken at once.
    padded = (count + 31) // 32 * 32
    across = np.zeros(((cells + 3) // 4 * 4, padded), np.float32)
    for point in range(count):
        for cell in range(cells):
            across[cell, point] = curves[point, cell]
    squared = np.zeros((count, padded), np.float32)
    for first in range(count):
        row = squared[first]
        for cell in range(0, len(across), 4):
            a, b, c, d = across[cell], across[cell + 1], across[cell + 2], across[cell + 3]
            own_a, own_b, own_c, own_d = a[first], b[first], c[first], d[first]
            for second in range(padded):
                da, db, dc, dd = a[second] - own_a, b[second] - own_b, c[second] - own_c, d[second] - own_d
                row[second] += (da * da + db * db) + (dc * dc + dd * dd)
    return squared


@njit(cache=True)
def _complete_linkage(bits: Ints) -> tuple[Ints, Floats]:
    """The nearest-neighbour chain, on the bits of squared distances: integer minima vectorise. Overwrites them."""
    count, padded = bits.shape
    gone = np.zeros(padded, np.int32)
    gone[count:] = _FAR
    for point in range(count):
        bits[point, point] = _FAR
    pairs, heights = np.empty((count - 1, 2), np.int64), np.empty(count - 1, np.int32)
    chain, depth = np.empty(count, np.int64), 0
    for merge in range(count - 1):
        if depth == 0:
            chain[0], depth = np.argmin(gone), 1
        while True:
            top, least = chain[depth - 1], _FAR
            row = bits[top]
            for other in range(padded):
                least = min(least, max(row[other], gone[other]))
            if depth > 1 and row[chain[depth - 2]] == least:
                break
            nearest = 0
            while row[nearest] != least or gone[nearest]:
                nearest += 1
            chain[depth] = nearest
            depth += 1
        depth -= 2
        kept = chain[depth]
        pairs[merge, 0], pairs[merge, 1], heights[merge], gone[top] = top, kept, least, _FAR
        merged = bits[kept]
        for other in range(padded):
            merged[other] = max(merged[other], row[other])
        for other in range(count):
            bits[other, kept] = merged[other]
    return pairs, np.sqrt(heights.view(np.float32))


@njit(cache=True)
def _root(parent: Ints, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@njit(cache=True)
def _numbered(parent: Ints) -> Ints:
    """Each node's tree, numbered from 0."""
    numbers, trees = np.full(len(parent), -1), 0
    for node in range(len(parent)):
        root = _root(parent, node)
        if numbers[root] < 0:
            numbers[root] = trees
            trees += 1
        numbers[node] = numbers[root]
    return numbers
