"""The additive half of `auto`: a gentle curve for each number and a shrunken effect for each gene and category."""

from collections import Counter

import numpy as np
from scipy.optimize import isotonic_regression

from theramark.arrays import Floats, Ints
from theramark.classifiers.inputs import Inputs, Role
from theramark.classifiers.shrinkage import Prior, fit_shrunken
from theramark.encoding.covariates import variable_of
from theramark.models.curves import CurvePredictor

# In log odds: for one standard deviation of a number, or for carrying a gene or a level.
_NUMBER = Prior("numbers", (0.05, 0.15, 0.35, 0.9), (0.25, 0.35, 0.3, 0.1))
_INDICATOR = _NUMBER._replace(deviations=(0.1, 0.3, 0.7, 1.8))
_LEVEL = Prior("levels", (0.1, 0.3, 0.6, 1.2), (0.2, 0.4, 0.3, 0.1))
_GENE = Prior("genes", (0.05, 0.3, 0.8, 1.6), (0.85, 0.1, 0.04, 0.01))
_PROFILE = Prior("profiles", (0.01, 0.03, 0.15, 0.6), (0.7, 0.28, 0.015, 0.005))
_BEND = Prior("bends", (0.02, 0.08, 0.2, 0.6), (0.45, 0.35, 0.17, 0.03))
_DIRECTED = Prior("directed", (0.15, 0.15, 0.3, 0.6), (0.2, 0.4, 0.3, 0.1), (0.1, 0.4, 0.4, 0.8))


def fit_additive(inputs: Inputs, response: Floats, directions: Ints) -> tuple[CurvePredictor, Floats]:
    """The model, and each patient's approximate left-out log odds. A direction of 1 or −1 makes a curve monotone."""
    curved = np.flatnonzero([len(knots) > 2 for knots, _ in inputs.curves] & (inputs.roles != Role.PROFILE))
    bends = {column: _bend(*inputs.curves[column], inputs.values[:, column]) for column in curved.tolist()}
    bent = CurvePredictor.of([(inputs.curves[column][0], bend) for column, bend in bends.items()])
    posterior = fit_shrunken(
        np.hstack([inputs.scaled, bent.contributions(inputs.values[:, curved])]),
        response,
        _priors(inputs, directions) + [_BEND] * len(bends),
    )
    bend_slopes = dict(zip(bends, posterior.slopes[len(directions) :], strict=True))
    curves = []
    for column, (knots, scaled) in enumerate(inputs.curves):
        heights = posterior.slopes[column] * scaled + bend_slopes.get(column, 0) * bends.get(column, 0)
        if directions[column]:
            heights = _monotone(knots, heights, inputs.values[:, column], directions[column] > 0)
        curves.append((knots, heights))
    return CurvePredictor.of(curves, posterior.intercept), posterior.left_out


def _priors(inputs: Inputs, directions: Ints) -> list[Prior]:
    levels = Counter(map(variable_of, inputs.names))
    priors = []
    for name, role, (knots, _), direction in zip(inputs.names, inputs.roles, inputs.curves, directions, strict=True):
        if direction:
            priors.append(_DIRECTED._replace(means=tuple(int(direction) * mean for mean in _DIRECTED.means)))
        elif role == Role.CATEGORY and levels[variable_of(name)] > 1:
            priors.append(_LEVEL._replace(group=variable_of(name)))
        else:
            priors.append(
                {Role.GENE: _GENE, Role.PROFILE: _PROFILE}.get(role, _NUMBER if len(knots) > 2 else _INDICATOR)
            )
    return priors


def _bend(knots: Floats, scaled: Floats, values: Floats) -> Floats:
    """A rounded V about the mean, standardised. Unlike a square, it grows no faster than the line that it bends."""
    heights = np.sqrt(1 + 4 * scaled**2)
    of_patients = np.interp(values[~np.isnan(values)], knots, heights)
    bend: Floats = (heights - of_patients.mean()) / max(of_patients.std(), 0.1)
    return bend


def _monotone(knots: Floats, heights: Floats, values: Floats, increasing: bool) -> Floats:
    """The nearest monotone curve, each knot weighing as much as the patients beside it."""
    nearest = np.searchsorted((knots[1:] + knots[:-1]) / 2, values[~np.isnan(values)])
    patients = np.bincount(nearest, minlength=len(knots)) + 1e-6
    monotone: Floats = isotonic_regression(heights, weights=patients, increasing=increasing).x
    return monotone
