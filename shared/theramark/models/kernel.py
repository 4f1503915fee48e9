"""The kernel predictor, which serves support vector machines."""

from typing import Self

import numpy as np
from pydantic import model_validator

from theramark.arrays import Floats
from theramark.models.pipeline import Predictor
from theramark.parts import Tensor


class KernelPredictor(Predictor):
    """The score is `intercept + Σ weights[i] × exp(−gamma × |x − rows[i]|²)`, where x is `(values − centre) / scale`.

    A missing value counts as its `centre`. `rows` are training patients, on that same scale.
    """

    kind = "models.kernel"
    holds_patient_rows = True
    rows: Tensor
    weights: Tensor
    intercept: float
    gamma: float
    centre: Tensor
    scale: Tensor

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        if self.rows.shape != (len(self.weights), len(self.centre)) or self.scale.shape != self.centre.shape:
            raise ValueError("the kernel's arrays differ in length")
        return self

    def score(self, values: Floats) -> Floats:
        scores = [self._weighted(np.square(self.rows - row).sum(axis=1)).sum() for row in self._scaled(values)]
        total: Floats = np.array(scores, dtype=float) + self.intercept
        return total

    def contributions(self, values: Floats) -> Floats:
        """How far the score would move back if that one feature were at its centre."""
        effects = np.empty(values.shape)
        at_centre = np.square(self.rows)
        for effect, row in zip(effects, self._scaled(values), strict=True):
            gaps = np.square(self.rows - row)
            effect[:] = -(self._weighted(gaps.sum(axis=1))[:, None] * np.expm1(self.gamma * (gaps - at_centre))).sum(0)
        return effects

    def _scaled(self, values: Floats) -> Floats:
        # Beyond this many ranges every similarity is zero, and the limit keeps the exponentials finite.
        reach = 20 / np.sqrt(self.gamma)
        scaled: Floats = np.nan_to_num((values - self.centre) / self.scale).clip(-reach, reach)
        return scaled

    def _weighted(self, distances: Floats) -> Floats:
        terms: Floats = self.weights * np.exp(-self.gamma * distances)
        return terms
