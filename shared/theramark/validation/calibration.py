"""Calibration and the class threshold, fitted on out-of-fold scores alone."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from theramark.arrays import Floats, Ints
from theramark.models.response import ResponseOutput
from theramark.stats.folds import POOLED_VARIANCE_FACTOR
from theramark.stats.logistic import fit_logistic
from theramark.stats.roc import youden_threshold
from theramark.stats.thresholds import specificity_threshold

# In log odds for one standard deviation of score. The least slope keeps a useless score's order
# while leaving its probabilities at the prevalence; the ridge keeps a perfect score's slope finite.
_LEAST_SLOPE, _RIDGE = 1e-3, 0.25
# The prior variance of the factor by which a site's slope differs from the model's.
_SITE_VARIANCE = 0.25
# Above a tied score by more than its rounding error.
_CLEARANCE = 1e-9


def calibrate(scores: Floats, response: Floats, specificity: float | None = None) -> ResponseOutput:
    """Platt scaling of `scores`, shape (repeats, patients), that never reverses them.

    The slope is shrunk by the share of it that noise could explain, 1/z², so that a score with no
    signal gives probabilities near the prevalence. The threshold reaches `specificity`, or else is Youden's.
    """
    centre, spread = float(scores.mean()), float(scores.std()) or 1.0
    standard, outcome = (scores.ravel() - centre) / spread, np.tile(response, len(scores))
    fit = fit_logistic(standard, outcome, _RIDGE * len(scores))
    # Repeats score the same patients again, which adds no information about them.
    noise = fit.covariance[1, 1] * len(scores) * POOLED_VARIANCE_FACTOR
    fitted = fit.coefficients[1]
    slope = max(fitted - noise / fitted if fitted > 0 else 0.0, _LEAST_SLOPE)
    return _with_slope(slope / spread, scores.ravel(), outcome, specificity)


def lowest_threshold(scores: Floats, response: Floats, specificity: float) -> float:
    """The threshold below which a fit misses `specificity` even on the patients that trained it.

    A shallow forest gives whole groups of patients one score, which moves from fit to fit. So a threshold set on
    other fits' scores can fall just under such a group, and call all of it.
    """
    return float(np.quantile(scores[response == 0], specificity, method="inverted_cdf")) + _CLEARANCE


def recalibrated(
    output: ResponseOutput, scores: Floats, response: Floats, specificity: float | None = None
) -> ResponseOutput:
    """Move a calibration to a site's own patients. A small cohort changes the slope less than the intercept."""
    log_odds = output.slope * scores.ravel()
    outcome, factor = np.tile(response, len(scores)), 1.0
    if np.ptp(log_odds):
        standard = (log_odds - log_odds.mean()) / log_odds.std()
        fit = fit_logistic(standard, outcome, _RIDGE)
        fitted, variance = fit.coefficients[1] / log_odds.std(), fit.covariance[1, 1] / log_odds.var()
        factor += (fitted - 1) * _SITE_VARIANCE / (_SITE_VARIANCE + variance)
    return _with_slope(output.slope * max(factor, _LEAST_SLOPE), scores.ravel(), outcome, specificity)


def _with_slope(slope: float, score: Floats, outcome: Floats, specificity: float | None) -> ResponseOutput:
    """The intercept makes the mean probability the response rate."""
    centred = slope * (score - score.mean())
    shift = brentq(lambda shift: expit(shift + centred).mean() - outcome.mean(), -100, 100)
    threshold = (
        youden_threshold(outcome, score) if specificity is None else specificity_threshold(outcome, score, specificity)
    )
    return ResponseOutput(intercept=shift - slope * score.mean(), slope=slope, threshold=threshold)


def cross_fitted(
    scores: Floats, response: Floats, folds: Ints, fit: Callable[[Floats, Floats], ResponseOutput] = calibrate
) -> tuple[Floats, Floats]:
    """Probabilities and calls (1 for responder), each from a calibration that never saw the patient's fold."""
    probability, called = np.empty(scores.shape), np.empty(scores.shape)
    for repeat, score in enumerate(scores):
        for fold in np.unique(folds[repeat]):
            rows = folds[repeat] == fold
            output = fit(score[None, ~rows], response[~rows])
            probability[repeat, rows] = output.probability(score[rows])
            called[repeat, rows] = score[rows] >= output.threshold
    return probability, called
