"""What tuning asks of a family of survival models, and the data that it hands over."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sksurv.util import Surv

from theramark.arrays import Array, Bools, Floats, Ints
from theramark.models.linear import LinearPredictor
from theramark.models.pipeline import Predictor

# One point of a grid: a value for each hyperparameter.
Point = dict[str, Any]


@dataclass(frozen=True)
class Observed:
    """Training patients. `values` has shape (patients, features), with NaN where unknown.

    `genomic` marks the many weak features, such as genes, as against the covariates and TMB. Filling and scaling
    are learned from these patients alone, and are folded into the frozen predictor.
    """

    values: Floats
    time: Floats
    event: Bools
    genomic: Bools

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Ints | Bools) -> "Observed":
        return replace(self, values=self.values[rows], time=self.time[rows], event=self.event[rows])

    @property
    def outcome(self) -> Array:
        """Time and event as scikit-survival takes them."""
        outcome: Array = Surv.from_arrays(self.event, self.time)
        return outcome

    @cached_property
    def centre(self) -> Floats:
        centre: Floats = np.nansum(self.values, axis=0) / np.maximum(self._known, 1)
        return centre

    @cached_property
    def scale(self) -> Floats:
        """Each feature's range, as in the paper's min-max scaling."""
        spread = np.fmax.reduce(self.values) - np.fmin.reduce(self.values)
        return np.where(spread > 0, spread, 1.0)

    @cached_property
    def typical(self) -> Floats:
        """Each feature's lower median: a value that patients have, so that no tree can single out the unknown."""
        middle = np.maximum(self._known - 1, 0) // 2
        typical: Floats = np.nan_to_num(np.sort(self.values, axis=0)[middle, np.arange(len(middle))])
        return typical.astype(np.float32)

    def scaled(self, values: Floats) -> Floats:
        """For linear and kernel models: centred, over the range, and zero where unknown."""
        scaled: Floats = np.nan_to_num((values - self.centre) / self.scale)
        return scaled

    def filled(self, values: Floats) -> Floats:
        """For trees: in single precision, and typical where unknown."""
        return np.where(np.isnan(values), self.typical, values).astype(np.float32)

    def linear(self, slopes: Floats, intercept: float = 0.0) -> LinearPredictor:
        """Freeze slopes that were fitted to scaled values."""
        weights = slopes / self.scale
        return LinearPredictor(weights=weights, offsets=-weights * self.centre, intercept=intercept)

    @cached_property
    def _known(self) -> Ints:
        known: Ints = (~np.isnan(self.values)).sum(axis=0)
        return known


class Family(ABC):
    """Every score is a risk: higher means an earlier event."""

    @abstractmethod
    def paths(self, data: Observed) -> list[list[Point]]:
        """The grid, in groups whose points one fit can serve. Of points that tie, tuning takes the first."""

    @abstractmethod
    def score_path(self, training: Observed, values: Floats, path: Sequence[Point], seed: int) -> Floats:
        """Shape (points, samples): the risk of each row of `values`, or NaN at a point that could not be fitted."""

    @abstractmethod
    def fit(self, training: Observed, point: Point, seed: int) -> Predictor: ...
