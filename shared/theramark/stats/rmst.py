"""Restricted mean survival time: the area under the Kaplan–Meier curve up to tau, and its pseudo-observations."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from theramark.arrays import Floats
from theramark.errors import InputError, NotEstimableError
from theramark.stats.checks import follow_up, two_arms
from theramark.stats.estimate import Estimate, Tested, wald
from theramark.stats.kaplan_meier import KaplanMeier, kaplan_meier
from theramark.stats.regression import Regression, robust_least_squares

Jackknife = Literal["exact", "infinitesimal"]


class Rmst(Estimate):
    standard_error: float


class RmstDifference(Tested):
    standard_error: float


class RmstComparison(BaseModel):
    """`difference` is treated less control, so a positive one is time gained."""

    tau: float
    treated: Rmst
    control: Rmst
    difference: RmstDifference


def known_until(time: ArrayLike, event: ArrayLike) -> float:
    """The end of follow-up, or infinity for a curve that has reached zero."""
    return _known_until(kaplan_meier(time, event))


def longest_tau(time: ArrayLike, event: ArrayLike, treated: ArrayLike) -> float:
    """The last time at which both arms' curves are known."""
    time, event = follow_up(time, event, need_events=False)
    arm = two_arms(treated, len(time))
    return min(float(time.max()), *(known_until(time[rows], event[rows]) for rows in (arm, ~arm)))


def rmst(time: ArrayLike, event: ArrayLike, tau: float) -> Rmst:
    """As R's `survfit` gives it. A tau beyond follow-up is refused, never extrapolated."""
    curve = kaplan_meier(time, event)
    area, after = _areas(curve, tau)
    error = float(np.sqrt(after**2 @ curve.greenwood))
    return Rmst(**wald(area, error).clipped(0, max(tau, area)).model_dump(), standard_error=error)


def rmst_difference(time: ArrayLike, event: ArrayLike, treated: ArrayLike, tau: float) -> RmstComparison:
    time, event = follow_up(time, event)
    arm = two_arms(treated, len(time))
    with_drug, control = (rmst(time[rows], event[rows], tau) for rows in (arm, ~arm))
    error = float(np.hypot(with_drug.standard_error, control.standard_error))
    if not error:
        raise NotEstimableError(f"Too few events happen before time {tau:g} to compare the arms.")
    difference = RmstDifference(**wald(with_drug.estimate - control.estimate, error).model_dump(), standard_error=error)
    return RmstComparison(tau=tau, treated=with_drug, control=control, difference=difference)


def pseudo_observations(time: ArrayLike, event: ArrayLike, tau: float, jackknife: Jackknife = "exact") -> Floats:
    """Each patient's part in the RMST: by leaving them out (Andersen 2004), or as R's `survival::pseudo` does."""
    time, event = follow_up(time, event)
    if not (event & (time < tau)).any():
        raise NotEstimableError(f"No event happens before time {tau:g}.")
    curve = kaplan_meier(time, event)
    area, after = _areas(curve, tau)
    step, patients = np.searchsorted(curve.time, time), len(time)
    if jackknife == "infinitesimal":
        own = event * (after / np.maximum(curve.at_risk - curve.events, 1))[step]
        influence: Floats = np.cumsum(after * curve.greenwood)[step] - own
        return area + patients * influence
    # Up to their own time, leaving out any patient gives one and the same curve; after it, the hazards are unchanged.
    widths, others = _widths(curve, tau), np.maximum(curve.at_risk - 1, 1)
    without = np.cumprod(1 - curve.events / others)
    reached = np.append(1.0, without[:-1])[step] * (1 - (curve.events[step] - event) / others[step])
    area_before = min(curve.time[0], tau) + np.append(0.0, np.cumsum(without * widths)[:-1])
    still_to_come = np.divide(after, curve.survival, out=widths, where=curve.survival > 0)
    left_out: Floats = area_before[step] + reached * still_to_come[step]
    return area + (patients - 1) * (area - left_out)


def rmst_regression(
    time: ArrayLike,
    event: ArrayLike,
    covariates: ArrayLike,
    names: Sequence[str] | None = None,
    *,
    tau: float,
    jackknife: Jackknife = "exact",
) -> Regression:
    """Pseudo-observations regressed on covariates, with robust errors. A coefficient is time gained."""
    return robust_least_squares(pseudo_observations(time, event, tau, jackknife), covariates, names)


def _known_until(curve: KaplanMeier) -> float:
    return float(curve.time[-1]) if curve.survival[-1] > 0 else np.inf


def _widths(curve: KaplanMeier, tau: float) -> Floats:
    return np.diff(np.minimum(curve.time, tau), append=tau)


def _areas(curve: KaplanMeier, tau: float) -> tuple[float, Floats]:
    """The whole area, and the area from each of the curve's times on."""
    if not 0 < tau < np.inf:
        raise InputError("The RMST's horizon, tau, must be a positive number.")
    if tau > _known_until(curve):
        raise NotEstimableError(f"The horizon {tau:g} is beyond follow-up, which ends at {curve.time[-1]:g}.")
    after = np.cumsum((curve.survival * _widths(curve, tau))[::-1])[::-1]
    return float(min(curve.time[0], tau) + after[0]), after
