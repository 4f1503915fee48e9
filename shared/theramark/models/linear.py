"""The linear predictor, which serves naive Bayes, logistic and Cox models."""

import numpy as np

from theramark.arrays import Floats
from theramark.models.pipeline import Predictor
from theramark.parts import Tensor


class LinearPredictor(Predictor):
    """A known feature adds `weight × value + offset` to the intercept. A missing one adds nothing."""

    kind = "models.linear"
    weights: Tensor
    offsets: Tensor
    intercept: float

    def contributions(self, values: Floats) -> Floats:
        terms: Floats = np.multiply(values, self.weights, dtype=float, order="C")
        terms += self.offsets
        terms[np.isnan(terms)] = 0
        return terms

    def score(self, values: Floats) -> Floats:
        # A sum along each row, unlike a matrix product, gives the same bits whatever the batch.
        total: Floats = self.contributions(values).sum(axis=1) + self.intercept
        return total
