"""An encoder and a predictor: what a learner returns, and the code path of validation and serving alike."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from theramark.arrays import Array, Floats
from theramark.cohort.cohort import Cohort
from theramark.encoding.base import Encoder
from theramark.parts import Part, Tensor


class Predictor(Part):
    """Features to a score. A row's result depends on that row alone."""

    # Whether the part stores training patients' rows, as kernel and neighbour methods do.
    holds_patient_rows: ClassVar[bool] = False

    @abstractmethod
    def score(self, values: Floats) -> Floats:
        """Shape (samples,), from `values` of shape (samples, features)."""

    @abstractmethod
    def contributions(self, values: Floats) -> Floats:
        """Shape (samples, features): how far each feature moves the score."""

    def explained(self, values: Floats) -> tuple[Floats, Floats]:
        """Exactly `score` and `contributions`. A predictor that finds both in one pass overrides this."""
        return self.score(values), self.contributions(values)

    def importance(self, training_values: Floats) -> Floats:
        """Each feature's mean absolute contribution."""
        mean: Floats = np.abs(self.contributions(training_values)).mean(axis=0)
        return mean


class Output(Part):
    """A score to what users are told."""

    # The scores file's main column: `probability`, `risk` or `benefit`.
    column: ClassVar[str]
    # `module:function` that judges this kind of model on an external cohort, if there is one.
    evaluator: ClassVar[str | None] = None

    @abstractmethod
    def columns(self, score: Floats, values: Floats) -> dict[str, Array]:
        """One array of length `samples` for each column of the scores file, `column` first."""


class Pipeline(Part):
    """`importance` weighs each feature, to judge how much of the model's input a sample supplies."""

    kind = "models.pipeline"
    encoder: Encoder
    predictor: Predictor
    importance: Tensor

    def score(self, cohort: Cohort) -> Floats:
        return self.predictor.score(self.encoder.transform(cohort).values)
