"""Bayesian logistic regression in which each group of coefficients learns how much it should shrink."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from theramark.arrays import Floats

_ROUNDS, _DAMPING = 20, 0.4
# A prior's own shares count for as many coefficients as this, against those of its group.
_PRIOR_WEIGHT = 10


class Prior(NamedTuple):
    """A mixture of four normals. Coefficients with equal priors form a group, which learns its shares together."""

    group: str
    deviations: tuple[float, ...]
    shares: tuple[float, ...]
    means: tuple[float, ...] = (0, 0, 0, 0)


class Posterior(NamedTuple):
    """`left_out` approximates each patient's log odds under a fit to the other patients."""

    intercept: float
    slopes: Floats
    left_out: Floats


def fit_shrunken(predictors: Floats, response: Floats, priors: Sequence[Prior]) -> Posterior:
    """Posterior means, by Laplace's method for the likelihood and expectation propagation for the priors.

    Each round takes a Newton step with a normal stand-in for each prior. It then refits each stand-in to what the
    data and the other coefficients say of its coefficient, and each group's shares to its members.
    """
    design = np.column_stack([np.ones(len(response)), predictors])
    _, deviations, first_shares, means = (np.array(field) for field in zip(*priors, strict=True))
    variances, shares = deviations**2, first_shares
    group = np.unique([str(prior) for prior in priors], return_inverse=True)[1]
    together = (group[:, None] == group).astype(float)
    mean, variance = _moments(shares, means, variances)
    precision, pull = 1 / variance, mean / variance
    log_odds = np.full(len(response), logit(response.mean()))
    for _ in range(_ROUNDS):
        fitted = expit(log_odds)
        weights = fitted * (1 - fitted)
        covariance = np.linalg.inv((design.T * weights) @ design + np.diag(np.append(0, precision)))
        coefficients = covariance @ (design.T @ (weights * log_odds + response - fitted) + np.append(0, pull))
        log_odds = design @ coefficients

        marginal = np.diag(covariance)[1:]
        data_precision, data_pull = np.maximum(1 / marginal - precision, 0), coefficients[1:] / marginal - pull
        joint = data_precision[:, None] + 1 / variances
        centres = (data_pull[:, None] + means / variances) / joint
        evidence = (centres**2 * joint - means**2 / variances - np.log(variances * joint)) / 2
        membership = softmax(np.log(shares) + evidence, axis=1)
        mean, variance = _moments(membership, centres, 1 / joint)
        wanted = np.maximum(1 / variance - data_precision, 1 / variances.max(axis=1))
        pull = _DAMPING * pull + (1 - _DAMPING) * (mean * (wanted + data_precision) - data_pull)
        precision = _DAMPING * precision + (1 - _DAMPING) * wanted
        shares = together @ membership + _PRIOR_WEIGHT * first_shares
        shares /= shares.sum(axis=1, keepdims=True)
    uncertainty = ((design @ covariance) * design).sum(axis=1)
    left_out = log_odds - uncertainty * (response - expit(log_odds)) / (1 - weights * uncertainty)
    return Posterior(float(coefficients[0]), coefficients[1:], left_out)


def _moments(shares: Floats, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    mean = (shares * means).sum(axis=1)
    return mean, (shares * (variances + (means - mean[:, None]) ** 2)).sum(axis=1)
