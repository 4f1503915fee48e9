"""Decision trees as flat arrays, and the one routine that walks them."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numba import njit
from pydantic import BaseModel, ConfigDict, model_validator

from theramark.arrays import Array, Floats, Ints
from theramark.parts import Tensor

LEAF = -1
# Rows walk each tree in blocks of this many, so that a large ensemble passes through the cache once a block.
_BLOCK = 128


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

    def leaves(self, values: Floats) -> Ints:
        """Shape (samples, trees): each row's leaf. Less `roots`, these are the numbers that `apply` gives."""
        found: Ints = _leaves(*self._walking(values))
        return found

    def total(self, values: Floats) -> Floats:
        """Shape (samples,): the sum of each row's leaf values, always in the order of the trees."""
        total: Floats = _total(*self._walking(values), self.value)
        return total

    def contributions(self, values: Floats) -> Floats:
        """Shape (samples, features): each split's change in value, credited to its feature (Saabas's method).

        A row's contributions and the roots' values add up to its `total`.
        """
        effects: Floats = _contributions(*self._walking(values), self.value)
        return effects

    def _walking(self, values: Floats) -> tuple[Array, ...]:
        if values.ndim != 2 or values.shape[1] != self.features:
            raise ValueError(f"the trees need {self.features} columns, and the shape is {values.shape}")
        rows = np.ascontiguousarray(values, dtype=np.float32)
        return rows, self.roots, self.feature, self.threshold, self.children, self.missing_side


@njit(cache=True)
def _average_upwards(value: Floats, children: Ints, weight: Floats) -> None:
    for node in range(len(value) - 1, -1, -1):
        left, right = children[node, 0], children[node, 1]
        if left != LEAF:
            value[node] = (weight[left] * value[left] + weight[right] * value[right]) / (weight[left] + weight[right])


@njit(cache=True, inline="always")
def _side(value: float, threshold: float, missing_side: int) -> Any:
    return np.uint8(missing_side) if np.isnan(value) else np.uint8(value > threshold)


@njit(cache=True, nogil=True)
def _leaves(rows: Floats, roots: Ints, feature: Ints, threshold: Floats, children: Ints, missing_side: Ints) -> Ints:
    leaves = np.empty((len(rows), len(roots)), dtype=np.int32)
    for start in range(0, len(rows), _BLOCK):
        for tree, root in enumerate(roots):
            for row in range(start, min(start + _BLOCK, len(rows))):
                node = root
                while feature[node] != LEAF:
                    node = children[node, _side(rows[row, feature[node]], threshold[node], missing_side[node])]
                leaves[row, tree] = node
    return leaves


@njit(cache=True, nogil=True)
def _total(
    rows: Floats, roots: Ints, feature: Ints, threshold: Floats, children: Ints, missing_side: Ints, value: Floats
) -> Floats:
    total = np.zeros(len(rows))
    for start in range(0, len(rows), _BLOCK):
        leaves = _leaves(rows[start : start + _BLOCK], roots, feature, threshold, children, missing_side)
        for row in range(len(leaves)):
            running = 0.0
            for leaf in leaves[row]:
                running += value[leaf]
            total[start + row] = running
    return total


@njit(cache=True, nogil=True)
def _contributions(
    rows: Floats, roots: Ints, feature: Ints, threshold: Floats, children: Ints, missing_side: Ints, value: Floats
) -> Floats:
    effects = np.zeros(rows.shape)
    for start in range(0, len(rows), _BLOCK):
        for root in roots:
            for row in range(start, min(start + _BLOCK, len(rows))):
                node = root
                while feature[node] != LEAF:
                    child = children[node, _side(rows[row, feature[node]], threshold[node], missing_side[node])]
                    effects[row, feature[node]] += value[child] - value[node]
                    node = child
    return effects
