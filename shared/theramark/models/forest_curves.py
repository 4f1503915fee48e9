"""A survival forest's own curves: the mean, over its trees, of the Kaplan–Meier curve in the sample's leaf."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from theramark.arrays import Floats
from theramark.models.survival_output import SurvivalOutput
from theramark.parts import Tensor
from theramark.trees import Trees


class ForestOutput(SurvivalOutput):
    """Only the steps of each leaf's curve are stored, so the size is at most trees × events.

    A node's steps are those from `starts[node]` to `starts[node + 1]`: it falls by `drops` at `times[steps]`.
    """

    kind = "models.forest_curves"
    trees: Trees
    starts: Tensor
    steps: Tensor
    drops: Tensor

    def survival(self, score: Floats, values: Floats) -> Floats:
        leaves = self.trees.leaves(values)
        samples, trees = leaves.shape
        in_leaf = csr_array(
            (np.full(leaves.size, 1 / trees), leaves.ravel(), np.arange(samples + 1) * trees),
            shape=(samples, len(self.trees.feature)),
        )
        curves: Floats = (1 - (in_leaf @ self._drops_by_node).toarray().cumsum(axis=1)).clip(0, 1)
        return curves

    @cached_property
    def _drops_by_node(self) -> Any:
        drops = csr_array((self.drops, self.steps, self.starts), (len(self.trees.feature), len(self.times)), copy=True)
        drops.check_format(full_check=True)
        return drops
