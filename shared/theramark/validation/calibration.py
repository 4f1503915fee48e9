"""Calibration and the class threshold, fitted on out-of-fold scores alone."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from theramark.arrays import Floats, Ints
from theramark.models.response import ResponseOutput
from theramark.stats.folds import POOLED_VARIANCE_FACTOR
from theramark.stats.logistic import fit_logistic
from theramark.stats.roc import youden_threshold

# In log odds for one standard deviation of score. The least slope keeps a useless score's order
# while leaving its probabilities at the prevalence; the ridge keeps a perfect score's slope finite.
_LEAST_SLOPE, _RIDGE = 1e-3, 0.25


def calibrate(scores: Floats, response: Floats) -> ResponseOutput:
    """Platt scaling of `scores`, shape (repeats, patients), that never reverses them.

    The slope is shrunk by the share of it that noise could explain, 1/z², so that a score with no
    signal gives probabilities near the prevalence.
    """
    centre, spread = float(scores.mean()), float(scores.std()) or 1.0
    standard, outcome = (scores.ravel() - centre) / spread, np.tile(response, len(scores))
    fit = fit_logistic(standard, outcome, _RIDGE * len(scores))
    # Repeats score the same patients again, which adds no information about them.
    noise = fit.covariance[1, 1] * len(scores) * POOLED_VARIANCE_FACTOR
    fitted = fit.coefficients[1]
    slope = max(fitted - noise / fitted if fitted > 0 else 0.0, _LEAST_SLOPE)
    intercept = brentq(lambda shift: expit(shift + slope * standard).mean() - outcome.mean(), -100, 100)
    return ResponseOutput(
        intercept=intercept - slope * centre / spread,
        slope=slope / spread,
        threshold=youden_threshold(outcome, scores.ravel()),
    )


def cross_fitted(scores: Floats, response: Floats, folds: Ints) -> tuple[Floats, Floats]:
    """Probabilities and calls (1 for responder), each from a calibration that never saw the patient's fold."""
    probability, called = np.empty(scores.shape), np.empty(scores.shape)
    for repeat, score in enumerate(scores):
        for fold in np.unique(folds[repeat]):
            rows = folds[repeat] == fold
            output = calibrate(score[None, ~rows], response[~rows])
            probability[repeat, rows] = output.probability(score[rows])
            called[repeat, rows] = score[rows] >= output.threshold
    return probability, called
