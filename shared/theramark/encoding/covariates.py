"""Clinical covariates: numbers as they are, and categories one-hot."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from theramark.cohort.cohort import Cohort
from theramark.cohort.tables import column_key
from theramark.cohort.values import is_missing, label, number
from theramark.encoding.base import Encoder, Features


class CovariateEncoder(Encoder):
    """`ranges` holds each number's training range, and `levels` each category's training labels.

    A missing value is NaN, as is every column of a category that training never saw.
    """

    kind = "encoding.covariates"
    ranges: dict[str, tuple[float, float]]
    levels: dict[str, list[str]]

    @classmethod
    def fit(cls, cohort: Cohort, names: Sequence[str] | None = None) -> Self:
        ranges, levels = {}, {}
        for name in cohort.covariates if names is None else names:
            values = cohort.covariates[name]
            if values.dtype == object:
                levels[name] = sorted({label(value) for value in values if not is_missing(value)})
            elif not np.isnan(values).all():
                ranges[name] = (float(np.nanmin(values)), float(np.nanmax(values)))
        return cls(ranges=ranges, levels={name: seen for name, seen in levels.items() if seen})

    @cached_property
    def names(self) -> list[str]:
        return [*self.ranges, *(f"{name}={level}" for name, seen in self.levels.items() for level in seen)]

    def transform(self, cohort: Cohort) -> Features:
        values = np.full((len(cohort), len(self.names)), np.nan)
        features = Features(values, np.zeros(values.shape, dtype=bool))
        given = {column_key(name): cells for name, cells in cohort.covariates.items()}
        absent = np.full(len(cohort), np.nan)
        for column, (name, (low, high)) in enumerate(self.ranges.items()):
            cells = given.get(column_key(name), absent)
            if cells.dtype == object:
                parsed = [number(cell) for cell in cells]
                features.refusals |= {
                    row: f"{name} is not a number" for row, value in enumerate(parsed) if value is None
                }
                cells = np.array(parsed, dtype=float)
            values[:, column] = cells
            features.flag(np.isnan(cells), f"{name} is missing")
            features.flag((cells < low) | (cells > high), f"{name} is outside the training range")
        start = len(self.ranges)
        for name, seen in self.levels.items():
            cells = given.get(column_key(name), absent)
            position = {level: index for index, level in enumerate(seen)}
            level = np.array([position.get(label(cell), -1) for cell in cells], dtype=int)
            missing = np.array([is_missing(cell) for cell in cells], dtype=bool)
            values[level >= 0, start : start + len(seen)] = level[level >= 0, None] == np.arange(len(seen))
            features.flag(missing, f"{name} is missing")
            features.flag((level < 0) & ~missing, f"{name} holds a category not seen in training")
            start += len(seen)
        features.known = ~np.isnan(values)
        return features
