"""Inference from cross-validation folds, whose training sets overlap."""

import numpy as np

from theramark.arrays import Floats
from theramark.stats.estimate import Tested, student
from theramark.stats.permutation import monte_carlo_p

# Held-out scores of different folds share training outcomes, which can as much as double the variance
# of a statistic pooled over them.
POOLED_VARIANCE_FACTOR = 2.0


def corrected_mean(values: Floats, null: float = 0.0) -> Tested:
    """The mean of `values`, shape (repeats, folds), with Nadeau and Bengio's corrected t interval and test."""
    known = values[~np.isnan(values)]
    mean, degrees = float(known.mean()), known.size - 1
    error = float(np.sqrt(known.var(ddof=1) * (1 / known.size + 1 / (values.shape[1] - 1))))
    if error <= 1e-12:
        return Tested(estimate=mean, low=mean, high=mean, p=float(np.isclose(mean, null)))
    return student(mean, error, degrees, null)


def permutation_p(observed: float, null: Floats) -> float:
    """One-sided: the share of draws at least as large, counting the observed value as one of them."""
    return monte_carlo_p(observed, null).p if len(null) else 1.0
