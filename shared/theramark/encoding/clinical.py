"""Covariates ready for any learner: one-hot, scaled to the training range, and imputed by random forests."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel

from theramark.arrays import Bools, Floats, derive_seed
from theramark.cohort.cohort import Cohort
from theramark.encoding.base import Encoder, Features
from theramark.encoding.covariates import CovariateEncoder
from theramark.parts import Tensor
from theramark.trees import Trees

_ROUNDS = 3
_FOREST = {"n_estimators": 25, "max_depth": 8, "min_samples_leaf": 3, "max_features": 0.5}


class Imputer(BaseModel):
    """Predicts the columns from `start` to `stop`, one covariate's, from all the others."""

    start: int
    stop: int
    is_category: bool
    trees: Trees
    node_values: Tensor

    @classmethod
    def fit(cls, values: Floats, columns: slice, is_category: bool, seed: int) -> Self:
        from sklearn.ensemble import RandomForestRegressor

        # On one-hot columns a regressor's squared error is the Gini impurity, so one forest serves both.
        target = values[:, columns] if columns.stop - columns.start > 1 else values[:, columns.start]
        forest = RandomForestRegressor(**_FOREST, random_state=seed).fit(np.delete(values, columns, axis=1), target)
        return cls(
            start=columns.start,
            stop=columns.stop,
            is_category=is_category,
            trees=Trees.of(forest.estimators_),
            node_values=np.concatenate([tree.tree_.value[:, :, 0] for tree in forest.estimators_]),
        )

    def fill(self, values: Floats, rows: Bools) -> None:
        if rows.any():
            leaves = self.trees.leaves(np.delete(values[rows], slice(self.start, self.stop), axis=1))
            # A running sum adds the trees in one order, however many rows there are.
            mean = self.node_values[leaves].cumsum(axis=1)[:, -1] / leaves.shape[1]
            values[rows, self.start : self.stop] = _likeliest(mean) if self.is_category else mean


class ClinicalEncoder(Encoder):
    """No value is NaN. `typical` holds the training medians and commonest categories, which start the imputation.

    A covariate that was complete in training has no forest, and takes its typical value.
    """

    kind = "encoding.clinical"
    covariates: CovariateEncoder
    typical: Tensor
    imputers: list[Imputer]

    @classmethod
    def fit(cls, cohort: Cohort, names: Sequence[str] | None = None, seed: int = 0) -> Self:
        covariates = CovariateEncoder.fit(cohort, names)
        values = _scaled(covariates, covariates.transform(cohort).values)
        missing = np.isnan(values)
        blocks = _blocks(covariates)
        typical = np.zeros(values.shape[1])
        for columns, is_category in blocks:
            seen = values[~missing[:, columns.start], columns]
            typical[columns] = _likeliest(seen.mean(axis=0, keepdims=True))[0] if is_category else np.median(seen)
        values = np.where(missing, typical, values)
        incomplete = [block for block in blocks if missing[:, block[0].start].any() and len(blocks) > 1]
        incomplete.sort(key=lambda block: missing[:, block[0].start].sum())
        imputers: dict[int, Imputer] = {}
        for _ in range(_ROUNDS if len(incomplete) > 1 else 1):
            for columns, is_category in incomplete:
                rows = missing[:, columns.start]
                imputer = Imputer.fit(values[~rows], columns, is_category, derive_seed(seed, "impute", columns.start))
                imputer.fill(values, rows)
                imputers[columns.start] = imputer
        return cls(covariates=covariates, typical=typical, imputers=list(imputers.values()))

    @cached_property
    def names(self) -> list[str]:
        return self.covariates.names

    def transform(self, cohort: Cohort) -> Features:
        features = self.covariates.transform(cohort)
        missing = ~features.known
        features.values = np.where(missing, self.typical, _scaled(self.covariates, features.values))
        for _ in range(_ROUNDS if len(self.imputers) > 1 else 1):
            for imputer in self.imputers:
                imputer.fill(features.values, missing[:, imputer.start])
        return features


def _scaled(covariates: CovariateEncoder, values: Floats) -> Floats:
    for column, (low, high) in enumerate(covariates.ranges.values()):
        values[:, column] = (values[:, column] - low) / (high - low or 1)
    return values


def _blocks(covariates: CovariateEncoder) -> list[tuple[slice, bool]]:
    """Each covariate's columns, and whether it is a category."""
    widths = [1] * len(covariates.ranges) + [len(levels) for levels in covariates.levels.values()]
    stops = np.cumsum(widths, dtype=int).tolist()
    return [
        (slice(stop - width, stop), index >= len(covariates.ranges))
        for index, (width, stop) in enumerate(zip(widths, stops, strict=True))
    ]


def _likeliest(shares: Floats) -> Floats:
    one_hot: Floats = np.eye(shares.shape[1])[shares.argmax(axis=1)]
    return one_hot
