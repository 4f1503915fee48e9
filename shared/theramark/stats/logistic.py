"""Logistic regression, small and fast enough to run inside folds."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from theramark.arrays import Array, Floats
from theramark.errors import NotEstimableError

_MAX_STEPS = 100


class LogisticFit(NamedTuple):
    """The intercept comes first."""

    coefficients: Floats
    covariance: Floats


def fit_logistic(predictors: Floats, outcome: Array, ridge: float = 0.0) -> LogisticFit:
    """Maximise the log-likelihood less `ridge`/2 times the squared slopes. `predictors` is (n,) or (n, p)."""
    design = np.column_stack([np.ones(len(outcome)), predictors])
    penalty = np.append(0.0, np.full(design.shape[1] - 1, ridge))

    def objective(coefficients: Floats) -> float:
        linear = design @ coefficients
        return float(outcome @ linear - np.logaddexp(0, linear).sum() - penalty @ coefficients**2 / 2)

    coefficients = np.zeros(design.shape[1])
    for _ in range(_MAX_STEPS):
        fitted = expit(design @ coefficients)
        information = (design.T * (fitted * (1 - fitted))) @ design + np.diag(penalty)
        try:
            covariance = np.linalg.inv(information)
        except np.linalg.LinAlgError:
            break
        step = covariance @ (design.T @ (outcome - fitted) - penalty * coefficients)
        if np.abs(step).max() < 1e-9:
            return LogisticFit(coefficients + step, covariance)
        floor = objective(coefficients) - 1e-9
        while objective(coefficients + step) < floor:
            step /= 2
        coefficients = coefficients + step
    raise NotEstimableError("The logistic fit did not converge: a predictor is constant or separates the outcomes.")
