"""The random survival forest and extra survival trees."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn import config_context
from sksurv.tree import SurvivalTree

from theramark.arrays import Floats, Ints
from theramark.models.trees import TreePredictor
from theramark.stats.kaplan_meier import kaplan_meier
from theramark.survival.family import Family, Observed, Point
from theramark.survival.forest_kernel import grow_forest
from theramark.trees import LEAF, Trees
from theramark.validation.survival_curves import thinned


@dataclass(frozen=True)
class Forest(Family):
    """`leaves` are least leaf sizes. `shares` of the features are tried at a node, and at least their square root.

    A tree is grown on at most `most_draws` patients. With `compiled`, the kernel that tunes the forest also grows it:
    the rules are scikit-survival's, but not the random draws.
    """

    sizes: tuple[int, ...]
    depths: tuple[int, ...] = (5, 15, 25)
    extra: bool = False
    leaves: tuple[int, ...] = (3,)
    shares: tuple[float, ...] = (0.0,)
    most_draws: float = math.inf
    compiled: bool = False

    def paths(self, data: Observed) -> list[list[Point]]:
        features = data.values.shape[1]
        tried = sorted({max(math.isqrt(features), int(share * features)) for share in self.shares})
        return [
            [
                {"n_estimators": size, "max_depth": depth, "min_samples_leaf": leaf, "max_features": count}
                for size in self.sizes
                for depth in self.depths
            ]
            for leaf in self.leaves
            for count in tried
        ]

    def score_path(self, training: Observed, values: Floats, path: Sequence[Point], seed: int) -> Floats:
        """A smaller forest is the first trees of a larger one, and a shallower tree is the top of a deeper one."""
        return self._in_kernel(training, values, path, seed)[0].reshape(len(path), len(values))

    def fit(self, training: Observed, point: Point, seed: int) -> TreePredictor:
        if not self.compiled:
            return TreePredictor(trees=_frozen([tree for tree, _ in self._grown(training, point, seed)], training))
        nodes = self._in_kernel(training, training.values[:0], [point], seed)[1]
        parent, side, feature = nodes[:, :3].T.astype(np.int32, order="C")
        threshold, risk, weight = np.ascontiguousarray(nodes[:, 3:].T)
        roots, below = np.flatnonzero(parent < 0), np.flatnonzero(parent >= 0)
        children = np.full((len(nodes), 2), LEAF, dtype=np.int32)
        children[parent[below], side[below]] = below
        trees = Trees.mean_of(training.values.shape[1], roots, feature, threshold, children, risk, weight)
        return TreePredictor(trees=trees.with_missing_as(training.typical))

    def own_curves(self, training: Observed, point: Point, seed: int) -> dict[str, Any]:
        """The fields of a `ForestOutput` for the forest that `fit` grows."""
        forest, bags = zip(*self._grown(training, point, seed), strict=True)
        coarse = _coarse(training)
        trees, times = _frozen(forest, training), np.unique(coarse.time[coarse.event])
        leaves = trees.leaves(training.values)
        nodes, steps, drops = [], [], []
        for tree, bag in enumerate(bags):
            bag = bag[np.argsort(leaves[bag, tree], kind="stable")]
            for rows in np.split(bag, np.flatnonzero(np.diff(leaves[bag, tree])) + 1):
                own = np.unique(coarse.time[rows[coarse.event[rows]]])
                if len(own):
                    curve = kaplan_meier(coarse.time[rows], coarse.event[rows]).at(own)
                    nodes.append(np.full(len(own), leaves[rows[0], tree]))
                    steps.append(np.searchsorted(times, own))
                    drops.append(-np.diff(curve, prepend=1))
        table = csr_array(
            (np.concatenate(drops), (np.concatenate(nodes), np.concatenate(steps))), (len(trees.feature), len(times))
        )
        return {"times": times, "trees": trees, "starts": table.indptr, "steps": table.indices, "drops": table.data}

    def _in_kernel(self, training: Observed, values: Floats, path: Sequence[Point], seed: int) -> tuple[Floats, Floats]:
        ordered = _coarse(training).take(np.argsort(training.time, kind="stable"))
        step = np.searchsorted(np.unique(ordered.time[ordered.event]), ordered.time, side="right")
        columns = np.ascontiguousarray(training.filled(np.vstack([ordered.values, values])).T)
        sizes, depths = (np.unique([point[key] for point in path]) for key in ("n_estimators", "max_depth"))
        shape = (sizes, depths, path[0]["max_features"], path[0]["min_samples_leaf"], self._draws(training))
        grown: tuple[Floats, Floats] = grow_forest(columns, step, ordered.event, *shape, self.extra, seed)
        return grown

    def _grown(self, training: Observed, point: Point, seed: int) -> Iterator[tuple[Any, Ints]]:
        """The trees of scikit-survival's forest for this seed, each with its bootstrap sample.

        The forest class spends most of a small fit on cloning and checking, so its trees are called directly.
        """
        coarse, values = _coarse(training), training.filled(training.values)
        times = np.unique(coarse.time)
        outcome = (np.column_stack([coarse.time, coarse.event]), times, np.isin(times, coarse.time[coarse.event]))
        shape = {key: value for key, value in point.items() if key != "n_estimators"}
        random = np.random.RandomState(seed)
        for tree_seed in random.randint(np.iinfo(np.int32).max, size=int(point["n_estimators"])):
            random.seed(tree_seed)
            bag = random.randint(len(training), size=self._draws(training))
            random.seed(tree_seed)
            # Without `low_memory`, each node would keep two numbers for every distinct time.
            tree = SurvivalTree(
                **shape, splitter="random" if self.extra else "best", low_memory=True, random_state=random
            )
            with config_context(skip_parameter_validation=True, assume_finite=True):
                tree.fit(values, outcome, np.bincount(bag, minlength=len(training)).astype(float), check_input=False)
            yield tree.tree_, bag

    def _draws(self, training: Observed) -> int:
        return int(min(len(training), self.most_draws))


def _frozen(forest: Sequence[Any], training: Observed) -> Trees:
    return Trees.of(forest, scale=1 / len(forest)).with_missing_as(training.typical)


def _coarse(training: Observed) -> Observed:
    """A split takes time in proportion to the distinct times, so many are rounded up to a few hundred."""
    times = thinned(np.unique(training.time))
    return replace(training, time=times[np.searchsorted(times, training.time)])
