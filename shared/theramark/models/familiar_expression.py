"""Expression that must resemble the training patients'. It catches a scale that is declared wrongly."""

from typing import Self

import numpy as np

from theramark.arrays import Floats
from theramark.cohort.cohort import Cohort
from theramark.encoding.base import Encoder, Features
from theramark.encoding.expression import ExpressionEncoder
from theramark.parts import Tensor

_MARGIN = 1.25


class FamiliarExpression(Encoder):
    """A gene that a sample lacks is NaN. `limits` bound the sample's mean and root-mean-square deviation."""

    kind = "models.familiar_expression"
    expression: ExpressionEncoder
    limits: Tensor

    @classmethod
    def around(cls, expression: ExpressionEncoder, training_values: Floats) -> Self:
        deviations = _deviations(training_values, expression.mean)
        # Normalised samples hardly differ in their mean, so each limit has a floor in units of the usual deviation.
        floors = np.median(deviations[:, 1]) * np.array([0.5, 2.0])
        return cls(expression=expression, limits=np.maximum(_MARGIN * deviations.max(axis=0), floors))

    @property
    def names(self) -> list[str]:
        return self.expression.names

    def transform(self, cohort: Cohort) -> Features:
        features = self.expression.transform(cohort)
        features.values[~features.known] = np.nan
        deviations = _deviations(features.values, self.expression.mean)
        for row in np.flatnonzero(~(deviations <= self.limits).all(axis=1)).tolist():
            features.values[row] = np.nan
            features.refusals.setdefault(
                row,
                "the expression values are unlike any in training: check that they are on the scale "
                f"{self.expression.scale}, and were normalised as the trial's were",
            )
        return features


def _deviations(values: Floats, mean: Floats) -> Floats:
    deviations = np.zeros((len(values), 2))
    for row, sample in enumerate(values):
        if len(known := (sample - mean)[~np.isnan(sample)]):
            deviations[row] = abs(known.mean()), np.sqrt(np.square(known).mean())
    return deviations
