"""Inference from cross-validation folds, whose training sets overlap."""

import numpy as np
from scipy.special import stdtr, stdtrit

from theramark.arrays import Floats
from theramark.stats.estimate import ALPHA, Tested

# Held-out scores of different folds share training outcomes, which can as much as double the variance
# of a statistic pooled over them.
POOLED_VARIANCE_FACTOR = 2.0


def corrected_mean(values: Floats, null: float = 0.0) -> Tested:
    """The mean of `values`, shape (repeats, folds), with Nadeau and Bengio's corrected t interval and test."""
    mean, degrees = float(values.mean()), values.size - 1
    error = float(np.sqrt(values.var(ddof=1) * (1 / values.size + 1 / (values.shape[1] - 1))))
    margin = stdtrit(degrees, 1 - ALPHA / 2) * error
    p = 2 * stdtr(degrees, -abs(mean - null) / error) if error > 1e-12 else float(np.isclose(mean, null))
    return Tested(estimate=mean, low=mean - margin, high=mean + margin, p=p)


def permutation_p(observed: float, null: Floats) -> float:
    """One-sided: the share of draws at least as large, counting the observed value as one of them."""
    return float((1 + np.sum(null >= observed - 1e-12)) / (1 + len(null)))
