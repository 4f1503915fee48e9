"""Survival curves for any risk score, fitted to held-out scores so that they are no surer than validation allows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from theramark.arrays import Floats, Ints
from theramark.models.survival_output import HazardOutput, SurvivalOutput
from theramark.stats.cox import breslow_hazard, fit_cox
from theramark.validation.learner import Fit

# A curve has at most this many steps, beside one for each horizon.
MOST_STEPS = 480
# The precision of a normal prior on the log hazard ratio for one standard deviation of score.
_RIDGE = 4.0


@dataclass(frozen=True)
class RiskFit(Fit):
    """Each fit's score has its own scale: `centre` and `spread` are its mean and SD on the training patients.

    `own_curves`, if the model's own are wanted, makes its output from the fields that every output shares.
    """

    centre: float = 0.0
    spread: float = 1.0
    own_curves: Callable[..., SurvivalOutput] | None = None

    def standard(self, score: Floats) -> Floats:
        return (score - self.centre) / self.spread


def centre_and_spread(score: Floats) -> tuple[float, float]:
    return float(score.mean()), float(score.std()) if np.ptp(score) else 1.0


def thinned(times: Floats) -> Floats:
    """Ascending times, or `MOST_STEPS` of them evenly spaced by rank. The last is always kept."""
    kept: Floats = times[np.unique(np.linspace(0, len(times) - 1, MOST_STEPS).round().astype(int))]
    return kept


def hazard_curves(
    time: Floats, event: Floats, score: Floats, *, slope: float = 1.0, centre: float = 0.0, **shared: Any
) -> HazardOutput:
    """Breslow's baseline for the log hazard ratio `slope × (score − centre)`. It is exact at each horizon."""
    times, hazard = breslow_hazard(time, event, np.clip(slope * (score - centre), -500, 500))
    before_horizons = np.maximum(np.searchsorted(times, shared["horizons"], side="right") - 1, 0)
    kept = np.union1d(np.searchsorted(times, thinned(times)), before_horizons)
    return HazardOutput(times=times[kept], baseline=hazard[kept], slope=slope, centre=centre, **shared)


def calibrated(
    time: Floats, event: Floats, standard: Floats, centre: float = 0.0, spread: float = 1.0, **shared: Any
) -> HazardOutput:
    """A Cox model on held-out `standard` scores, shape (repeats, patients), for a fit with this centre and spread.

    Its slope is never negative, so with no signal every patient gets the cohort's own curve.
    """
    repeats = len(standard)
    time, event, score = np.tile(time, repeats), np.tile(event, repeats), standard.ravel()
    # Each patient stands once in every repeat, which ties them, and adds no evidence.
    slope = max(float(fit_cox(time, event, score, ties="breslow", ridge=_RIDGE * repeats).coefficients[0]), 0.0)
    return hazard_curves(time, event, centre + spread * score, slope=slope / spread, centre=centre, **shared)


def cross_fitted(time: Floats, event: Floats, standard: Floats, folds: Ints, times: Floats, **shared: Any) -> Floats:
    """Shape (repeats, patients, times): each fold's survival, from a calibration on the other folds alone."""
    survival = np.ones((*standard.shape, len(times)))
    for repeat, fold in np.ndindex(len(folds), folds.max() + 1):
        rows = folds[repeat] == fold
        output = calibrated(time[~rows], event[~rows], standard[repeat, ~rows][None], **shared)
        survival[repeat, rows] = output.survival_at(standard[repeat, rows], np.empty((rows.sum(), 0)), times)
    return survival
