"""Gradient boosting of the Cox likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor
from sksurv.ensemble import GradientBoostingSurvivalAnalysis

from theramark.arrays import Floats
from theramark.models.trees import TreePredictor
from theramark.survival.boosting_kernel import DEPTH, boosted_risks, martingale_residuals
from theramark.survival.family import Family, Observed, Point
from theramark.trees import Trees

_LARGE_COHORT = 3000


@dataclass(frozen=True)
class Boosting(Family):
    """scikit-survival's gradient takes time in proportion to the square of the patients. With `linear_time`, or in a
    large cohort, the same trees are fitted to the same gradient from a running sum."""

    sizes: tuple[int, ...] = (100, 200, 300)
    rates: tuple[float, ...] = (0.01, 0.1, 0.5, 0.9)
    linear_time: bool = False

    def paths(self, data: Observed) -> list[list[Point]]:
        return [[{"learning_rate": rate, "n_estimators": size} for size in self.sizes] for rate in self.rates]

    def score_path(self, training: Observed, values: Floats, path: Sequence[Point], seed: int) -> Floats:
        """A smaller ensemble is the first stages of a larger one."""
        ordered = training.take(np.argsort(training.time, kind="stable"))
        columns = np.ascontiguousarray(training.filled(np.vstack([ordered.values, values])).T)
        sizes, rate = np.array(self.sizes), path[0]["learning_rate"]
        risks: Floats = boosted_risks(columns, ordered.time, ordered.event, sizes, rate, seed)
        return risks

    def fit(self, training: Observed, point: Point, seed: int) -> TreePredictor:
        grow = _in_linear_time if self.linear_time or len(training) > _LARGE_COHORT else _by_library
        with config_context(skip_parameter_validation=True):
            trees = Trees.of(grow(training, point, seed), scale=point["learning_rate"])
        return TreePredictor(trees=trees.with_missing_as(training.typical))


def _by_library(training: Observed, point: Point, seed: int) -> list[Any]:
    model = GradientBoostingSurvivalAnalysis(**point, max_depth=DEPTH, random_state=seed)
    # The estimator goes on to fit a baseline hazard, unused here, which overflows once the fit saturates.
    with np.errstate(all="ignore"):
        return list(model.fit(training.filled(training.values), training.outcome).estimators_[:, 0])


def _in_linear_time(training: Observed, point: Point, seed: int) -> list[Any]:
    ordered = training.take(np.argsort(training.time, kind="stable"))
    values, score, trees = training.filled(ordered.values), np.zeros(len(training)), []
    by_column, random = np.asfortranarray(values), np.random.RandomState(seed)
    for _ in range(point["n_estimators"]):
        tree = DecisionTreeRegressor(max_depth=DEPTH, random_state=random)
        trees.append(tree.fit(by_column, martingale_residuals(score, ordered.time, ordered.event), check_input=False))
        score += point["learning_rate"] * tree.predict(values, check_input=False)
    return trees
