"""The additive predictor: one piecewise-linear curve for each feature."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numba import njit
from pydantic import model_validator

from theramark.arrays import Floats, Ints
from theramark.models.pipeline import Predictor
from theramark.parts import Tensor


class CurvePredictor(Predictor):
    """Feature j's curve joins the points from `starts[j]` up to `starts[j + 1]`, and is flat beyond its ends.

    The score is the intercept plus each curve's height. A missing value adds nothing.
    """

    kind = "models.curves"
    starts: Tensor
    knots: Tensor
    heights: Tensor
    intercept: float = 0.0

    @classmethod
    def of(cls, curves: Sequence[tuple[Floats, Floats]], intercept: float = 0.0) -> Self:
        """`curves` holds each feature's knots, ascending, and its heights at them."""
        return cls(
            starts=np.cumsum([0, *(len(knots) for knots, _ in curves)]),
            knots=np.concatenate([[], *(knots for knots, _ in curves)]),
            heights=np.concatenate([[], *(heights for _, heights in curves)]),
            intercept=intercept,
        )

    @model_validator(mode="after")
    def _stays_in_bounds(self) -> Self:
        """The compiled look-up checks no index, and a model may come from elsewhere."""
        ends = self.starts[:1].tolist() + self.starts[-1:].tolist()
        if ends != [0, len(self.knots)] or self.knots.shape != self.heights.shape or (np.diff(self.starts) < 1).any():
            raise ValueError("a curve points outside its arrays")
        return self

    def contributions(self, values: Floats) -> Floats:
        if values.shape[1] != len(self.starts) - 1:
            raise ValueError(f"there are {len(self.starts) - 1} curves, and the shape is {values.shape}")
        heights: Floats = _heights(np.ascontiguousarray(values, dtype=float), self.starts, self.knots, self.heights)
        return heights

    def score(self, values: Floats) -> Floats:
        total: Floats = self.contributions(values).sum(axis=1) + self.intercept
        return total


@njit(cache=True, nogil=True)
def _heights(values: Floats, starts: Ints, knots: Floats, heights: Floats) -> Floats:
    found = np.zeros(values.shape)
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            value, at, last = values[row, column], starts[column], starts[column + 1] - 1
            if np.isnan(value):
                continue
            while at < last and knots[at + 1] <= value:
                at += 1
            found[row, column] = heights[at]
            if at < last and value > knots[at]:
                found[row, column] += (
                    (heights[at + 1] - heights[at]) * (value - knots[at]) / (knots[at + 1] - knots[at])
                )
    return found
