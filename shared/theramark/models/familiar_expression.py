"""Expression that must resemble the training patients'. It catches a scale that is declared wrongly."""

from typing import Self

import numpy as np

from theramark.arrays import Bools, Floats
from theramark.cohort.cohort import Cohort
from theramark.encoding.base import Encoder, Features
from theramark.encoding.expression import ExpressionEncoder
from theramark.parts import Tensor

_MARGIN = 1.25
# A few training samples that failed, or were on another scale, must not widen the limits past twice this quantile.
_USUAL_SHARE = 0.95
# Fewer genes than this can be equal by chance.
_LEAST_FLAT_GENES = 5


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
        seen = np.minimum(_MARGIN * deviations.max(axis=0), 2 * np.quantile(deviations, _USUAL_SHARE, axis=0))
        return cls(expression=expression, limits=np.maximum(seen, floors))

    @property
    def names(self) -> list[str]:
        return self.expression.names

    def transform(self, cohort: Cohort) -> Features:
        features = self.expression.transform(cohort)
        features.values[~features.known] = np.nan
        deviations = _deviations(features.values, self.expression.mean)
        for row in np.flatnonzero(~(deviations <= self.limits).all(axis=1) | is_flat(features.values)).tolist():
            features.values[row] = np.nan
            features.refusals.setdefault(
                row,
                "the expression values are unlike any in training: check that they are on the scale "
                f"{self.expression.scale}, and were normalised as the trial's were",
            )
        return features


def is_flat(values: Floats) -> Bools:
    """Samples with one value for every gene: a failed library, a placeholder, or z-scores of a single patient."""
    enough = np.count_nonzero(~np.isnan(values), axis=1) >= _LEAST_FLAT_GENES
    flat: Bools = enough & (np.fmax.reduce(values, axis=1) == np.fmin.reduce(values, axis=1))
    return flat


def _deviations(values: Floats, mean: Floats) -> Floats:
    deviations = np.zeros((len(values), 2))
    for row, sample in enumerate(values):
        if len(known := (sample - mean)[~np.isnan(sample)]):
            deviations[row] = abs(known.mean()), np.sqrt(np.square(known).mean())
    return deviations
