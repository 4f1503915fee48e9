"""Clinical covariates: numbers as they are, and categories one-hot."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from theramark.arrays import Ints
from theramark.cohort.cohort import Cohort
from theramark.cohort.tables import column_key
from theramark.cohort.values import is_missing, label, number
from theramark.encoding.base import Encoder, Features
from theramark.errors import InputError, listing

_MISSING, _UNSEEN = -1, -2
_MANY_NUMBERS = 8
# Some programs write such a number for a missing one, and trees, which work in single precision, could not hold it.
_NO_MEASUREMENT = 1e30
# An equals sign in a comparison or in brackets is part of a column's own name.
_BEFORE_LEVEL = re.compile(r"(?:[<>!]=|\([^()]*\)|\[[^][]*]|[^=])*")


def variable_of(feature: str) -> str:
    """`sex` for `sex=female`, but all of `PDL1>=50` or `LDH (1=high)`."""
    return str(_BEFORE_LEVEL.findall(feature)[0])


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
                _check_is_category(cohort, name)
                levels[name] = sorted({label(value) for value in values if not is_missing(value)})
            elif not np.isnan(values).all():
                ranges[name] = (float(np.nanmin(values)), float(np.nanmax(values)))
                if abs(extreme := max(ranges[name], key=abs)) >= _NO_MEASUREMENT:
                    raise InputError(f"The covariate {name!r} holds {extreme:g}. Leave an unknown value blank.")
        return cls(ranges=ranges, levels={name: seen for name, seen in levels.items() if seen})

    @cached_property
    def names(self) -> list[str]:
        return [*self.ranges, *(f"{name}={level}" for name, seen in self.levels.items() for level in seen)]

    @cached_property
    def _positions(self) -> dict[str, dict[str, int]]:
        """Each level's column within its covariate. A stored level may end in a full stop, which labels drop."""
        return {name: {label(level): seen.index(level) for level in seen[::-1]} for name, seen in self.levels.items()}

    def select(self, columns: Ints) -> Encoder:
        """Covariates with no chosen feature are dropped, so they are no longer asked for."""
        owners = [*self.ranges, *(name for name, seen in self.levels.items() for _ in seen)]
        used = {owners[column] for column in columns}
        smaller = type(self)(
            ranges={name: span for name, span in self.ranges.items() if name in used},
            levels={name: seen for name, seen in self.levels.items() if name in used},
        )
        return Encoder.select(smaller, np.array([smaller.names.index(self.names[column]) for column in columns]))

    def transform(self, cohort: Cohort) -> Features:
        values = np.full((len(cohort), len(self.names)), np.nan)
        features = Features(values, np.zeros(values.shape, dtype=bool))
        given = {column_key(name): cells for name, cells in cohort.covariates.items()}
        absent = np.full(len(cohort), np.nan)
        for column, name in enumerate(self.ranges):
            cells = given.get(column_key(name), absent)
            if cells.dtype == object:
                parsed = [number(cell) for cell in cells]
                features.refusals |= {
                    row: f"{name} is not a number" for row, value in enumerate(parsed) if value is None
                }
                cells = np.array(parsed, dtype=float)
            values[:, column] = cells
            features.flag(np.isnan(cells), f"{name} is missing")
        start = len(self.ranges)
        for name, seen in self.levels.items():
            cells = given.get(column_key(name), absent)
            position = self._positions[name]
            written = [None if cell != cell else cell for cell in cells.tolist()]
            codes = {
                cell: _MISSING if is_missing(cell) else position.get(label(cell), _UNSEEN) for cell in set(written)
            }
            level = np.array([codes[cell] for cell in written], dtype=int)
            values[level >= 0, start : start + len(seen)] = level[level >= 0, None] == np.arange(len(seen))
            features.flag(level == _MISSING, f"{name} is missing")
            features.flag(level == _UNSEEN, f"{name} holds a category not seen in training")
            start += len(seen)
        features.known = ~np.isnan(values)
        features.flag_outside(list(self.ranges), self.ranges)
        return features


def _check_is_category(cohort: Cohort, name: str) -> None:
    """One stray word in a column of numbers must not turn each number into a category."""
    if cohort.info.spec and name in cohort.info.spec.categories:
        return
    written = {cell for cell in cohort.covariates[name] if not is_missing(cell)}
    words = sorted(str(cell) for cell in written if number(cell) is None)
    if words and len(written) - len(words) >= max(_MANY_NUMBERS, 2 * len(words)):
        raise InputError(
            f"The covariate {name!r} is mostly numbers, but also holds {listing(words, most=3)}. Correct those or "
            "leave them blank, or list it under 'categories' in the cohort file."
        )
