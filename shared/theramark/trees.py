"""Decision trees as flat arrays, and the one routine that walks them."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numba import njit
from pydantic import BaseModel, ConfigDict, model_validator

from theramark.arrays import Array, Bools, Floats, Ints
from theramark.parts import Tensor

LEAF = -1
# Rows go down a tree together, this many at most. They are numbered in 16 bits.
_BLOCK = 2048
# Below this share of values that are not zero, a column's splits are worth guessing.
_RARE = 0.1


class Trees(BaseModel):
    """Any number of trees over `features` columns, their nodes numbered in one sequence from each of `roots`.

    A row goes to `children[node, 1]` if its value, rounded to single precision as scikit-learn does, is
    above `threshold`; a missing value goes to `children[node, missing_side[node]]`. `feature` is `LEAF`
    at a leaf. An inner node's `value` is the mean of its leaves over the training samples.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)
    features: int
    roots: Tensor
    feature: Tensor
    threshold: Tensor
    children: Tensor
    missing_side: Tensor
    value: Tensor

    @classmethod
    def of(cls, trees: Sequence[Any], node_values: Sequence[Floats] | None = None, scale: float = 1.0) -> Self:
        """Freeze fitted scikit-learn or scikit-survival trees (or their `tree_`), each value times `scale`.

        `node_values` has one array for each tree, of which only the leaves are read. The default is a
        regressor's prediction, or a classifier's probability of its last class.
        """
        tables = [getattr(tree, "tree_", tree) for tree in trees]
        sizes = [table.node_count for table in tables]
        roots = np.cumsum([0, *sizes[:-1]])

        def joined(name: str) -> Array:
            return np.concatenate([getattr(table, name) for table in tables])

        children = np.column_stack([joined("children_left"), joined("children_right")])
        is_leaf = children[:, 0] < 0
        children = np.where(is_leaf[:, None], LEAF, children + np.repeat(roots, sizes)[:, None]).astype(np.int32)
        if node_values is None:
            node_values = [table.value[:, 0, -1] for table in tables]
        value = np.concatenate(node_values, dtype=float) * scale
        _average_upwards(value, children, joined("weighted_n_node_samples"))
        return cls(
            features=int(tables[0].n_features),
            roots=roots.astype(np.int32),
            feature=np.where(is_leaf, LEAF, joined("feature")).astype(np.int32),
            threshold=joined("threshold"),
            children=children,
            missing_side=(joined("missing_go_to_left") == 0).astype(np.uint8),
            value=value,
        )

    @classmethod
    def mean_of(
        cls, features: int, roots: Ints, feature: Ints, threshold: Floats, children: Ints, value: Floats, weight: Floats
    ) -> Self:
        """A forest that a kernel grew, whose total is the mean of its trees. `weight` counts a node's patients."""
        value = value / len(roots)
        _average_upwards(value, children, weight)
        return cls(
            features=features,
            roots=roots.astype(np.int32),
            feature=feature,
            threshold=threshold,
            children=children,
            missing_side=np.zeros(len(feature), dtype=np.uint8),
            value=value,
        )

    @model_validator(mode="after")
    def _stays_in_bounds(self) -> Self:
        """The compiled walk checks no index, and a model may come from elsewhere."""
        nodes = len(self.feature)
        by_node = (self.feature, self.threshold, self.missing_side, self.value)
        if any(each.shape != (nodes,) for each in by_node) or self.children.shape != (nodes, 2):
            raise ValueError("the trees' arrays differ in length")
        inner = np.flatnonzero(self.feature != LEAF)
        bounds = (
            (self.roots, 0, nodes),
            (self.feature, LEAF, self.features),
            (self.missing_side, 0, 2),
            (self.children[inner], inner[:, None] + 1, nodes),
        )
        if not all(((least <= index) & (index < limit)).all() for index, least, limit in bounds):
            raise ValueError("a tree points outside its arrays")
        return self

    def with_missing_as(self, fill: Floats) -> Self:
        """These trees, in which a missing value takes the path of its feature's `fill`."""
        side: Bools = (self.feature != LEAF) & (fill.astype(np.float32)[self.feature] > self.threshold)
        return type(self)(**dict(self) | {"missing_side": side.astype(np.uint8)})

    def leaves(self, values: Floats) -> Ints:
        """Shape (samples, trees): each row's leaf. Less `roots`, these are the numbers that `apply` gives."""
        leaves = np.empty((len(values), len(self.roots)), dtype=np.int32)
        self._walked(values, leaves=leaves)
        return leaves

    def total(self, values: Floats) -> Floats:
        """Shape (samples,): the sum of each row's leaf values, always in the order of the trees."""
        return self._walked(values)

    def explained(self, values: Floats) -> tuple[Floats, Floats]:
        """`total`, and in shape (samples, features) each split's change in value, credited to its feature.

        This is Saabas's method. A row's effects and the roots' values add up to its total.
        """
        effects = np.empty(values.shape)
        return self._walked(values, effects=effects), effects

    def _walked(self, values: Floats, leaves: Ints | None = None, effects: Floats | None = None) -> Floats:
        if values.ndim != 2 or values.shape[1] != self.features:
            raise ValueError(f"the trees need {self.features} columns, and the shape is {values.shape}")
        total = np.zeros(len(values))
        tables = (self.roots, self.feature, self.threshold, self.children, self.missing_side, self.value)
        for start in range(0, len(values), _BLOCK):
            block = slice(start, start + _BLOCK)
            columns = np.array(values[block].T, dtype=np.float32, order="C")
            credit = np.zeros((0, 0) if effects is None else columns.shape)
            found = np.empty((0 if leaves is None else len(self.roots), columns.shape[1]), dtype=np.int32)
            rare = (columns != 0).sum(axis=1) < _RARE * columns.shape[1]
            _walk(columns, rare, *tables, total[block], found, credit)
            if leaves is not None:
                leaves[block] = found.T
            if effects is not None:
                effects[block] = credit.T
        return total


@njit(cache=True)
def _average_upwards(value: Floats, children: Ints, weight: Floats) -> None:
    for node in range(len(value) - 1, -1, -1):
        left, right = children[node, 0], children[node, 1]
        if left != LEAF:
            value[node] = (weight[left] * value[left] + weight[right] * value[right]) / (weight[left] + weight[right])


@njit(cache=True, nogil=True)
def _walk(
    columns: Floats,
    rare: Bools,
    roots: Ints,
    feature: Ints,
    threshold: Floats,
    children: Ints,
    missing_side: Ints,
    value: Floats,
    total: Floats,
    leaves: Ints,
    effects: Floats,
) -> None:
    """Add to `total`, and fill `leaves` and `effects` unless they are empty. In each, a sample is a column.

    Each node divides its stretch of `rows` between its children, as quicksort does, so it is read once for all the
    rows that reach it. Unsigned indices spare a test for negative ones.
    """
    count, one = np.uint64(len(total)), np.uint64(1)
    # A node reads its stretch in one half, and writes its children's in the other.
    rows = np.empty(2 * count, dtype=np.uint16)
    waiting = np.empty((count, 3), dtype=np.uint64)
    for tree, root in enumerate(roots):
        for place in range(count):
            rows[place] = place
        node, start, end, depth = np.uint64(root), np.uint64(0), count, np.uint64(0)
        while True:
            if feature[node] == LEAF:
                reached = value[node]
                for place in range(start, end):
                    total[rows[place]] += reached
                if len(leaves):
                    for place in range(start, end):
                        leaves[tree, rows[place]] = node
                if not depth:
                    break
                depth -= one
                node, start, end = waiting[depth, 0], waiting[depth, 1], waiting[depth, 2]
                continue
            column, limit, missing_right = np.uint64(feature[node]), threshold[node], missing_side[node] != 0
            left, right = np.uint64(children[node, 0]), np.uint64(children[node, 1])
            stretch = range(start, end)
            start, end = (start + count, end + count) if start < count else (start - count, end - count)
            middle, last = start, end - one
            if rare[column]:
                for place in stretch:
                    row = rows[place]
                    if _goes_left(columns[column, row], limit, missing_right):
                        rows[middle] = row
                        middle += one
                    else:
                        rows[last] = row
                        last -= one
            else:
                # The same with no branch, which the processor would often guess wrongly.
                for place in stretch:
                    row = rows[place]
                    went = np.uint64(_goes_left(columns[column, row], limit, missing_right))
                    rows[middle if went else last] = row
                    middle += went
                    last -= one - went
            if len(effects):
                to_left, to_right = value[left] - value[node], value[right] - value[node]
                for place in range(start, middle):
                    effects[column, rows[place]] += to_left
                for place in range(middle, end):
                    effects[column, rows[place]] += to_right
            if start < middle < end:
                waiting[depth, 0], waiting[depth, 1], waiting[depth, 2] = right, middle, end
                depth += one
            node, end = (left, middle) if start < middle else (right, end)


@njit(cache=True)
def _goes_left(cell: float, limit: float, missing_right: bool) -> bool:
    """A missing value fails every comparison, so the form of the test decides its side."""
    return cell <= limit if missing_right else not cell > limit
