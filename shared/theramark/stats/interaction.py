"""Does the effect of treatment depend on a marker? On the Cox and RMST scales, adjusted or not.

The marker must have been made without these patients' outcomes: scores that share outcomes need a test that
derives them again under each permutation.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from theramark.arrays import Bools, Floats
from theramark.errors import NotEstimableError
from theramark.stats.checks import columns, follow_up, numbers, two_arms
from theramark.stats.cox import CoxFit, fit_cox
from theramark.stats.cox_kernel import Ties
from theramark.stats.estimate import ALPHA, Tested
from theramark.stats.regression import Regression
from theramark.stats.rmst import Jackknife, longest_tau, rmst_regression

TERMS = ARM, MARKER, PRODUCT = "treatment", "marker", "treatment × marker"
Call = Literal["predictive", "prognostic", "no_evidence"]


class Interaction(BaseModel):
    """Hazard ratios on the Cox scale, where `interaction` is their ratio; differences in time on the RMST scale.

    `effect_low` and `effect_high` are the treatment's effect at marker values of 0 and 1. `marker_in_control` is the
    effect of one unit of marker without treatment. `z` is the interaction's coefficient over its standard error.
    `problems` names the covariates that were left out or penalised.
    """

    scale: Literal["cox", "rmst"]
    interaction: Tested
    z: float
    effect_low: Tested
    effect_high: Tested
    marker_in_control: Tested
    call: Call
    problems: dict[str, str]


def marker_call(interaction_p: float, in_control_p: float) -> Call:
    """Predictive if the marker changes the effect of treatment, or else prognostic if it matters without it."""
    return "predictive" if interaction_p < ALPHA else "prognostic" if in_control_p < ALPHA else "no_evidence"


def rank_fraction(values: ArrayLike) -> Floats:
    """Mid-ranks from 0 (lowest) to 1 (highest): a continuous marker that needs no cut-point and has no outliers."""
    _, level, counts = np.unique(numbers(values, "marker value"), return_inverse=True, return_counts=True)
    fraction: Floats = (np.cumsum(counts) - (counts + 1) / 2)[level] / max(len(level) - 1, 1)
    return fraction


def cox_interaction(
    time: ArrayLike,
    event: ArrayLike,
    treated: ArrayLike,
    marker: ArrayLike,
    covariates: ArrayLike | None = None,
    names: list[str] | None = None,
    *,
    strata: ArrayLike | None = None,
    ties: Ties = "efron",
) -> Interaction:
    """`marker` is continuous, or true above a cut-point. An interaction below 1 means more benefit when it is high."""
    return _described(fit_interaction(time, event, treated, marker, covariates, names, strata, ties), "cox")


def fit_interaction(
    time: ArrayLike,
    event: ArrayLike,
    treated: ArrayLike,
    marker: ArrayLike,
    covariates: ArrayLike | None,
    names: list[str] | None,
    strata: ArrayLike | None,
    ties: Ties,
) -> CoxFit:
    time, event = follow_up(time, event)
    design, names = _design(len(time), treated, marker, covariates, names)
    for cell, rows in _cells(design).items():
        if not event[rows].any():
            raise NotEstimableError(f"There are no events among {cell}.")
    return fit_cox(time, event, design, names, strata=strata, ties=ties)


def rmst_interaction(
    time: ArrayLike,
    event: ArrayLike,
    treated: ArrayLike,
    marker: ArrayLike,
    covariates: ArrayLike | None = None,
    names: list[str] | None = None,
    *,
    tau: float,
    jackknife: Jackknife = "exact",
) -> Interaction:
    """By pseudo-observation regression. A positive interaction means more time gained when the marker is high."""
    time, event = follow_up(time, event)
    design, names = _design(len(time), treated, marker, covariates, names)
    if tau > (longest := longest_tau(time, event, treated)):
        raise NotEstimableError(f"The horizon {tau:g} is beyond follow-up, which ends at {longest:g} in one arm.")
    for cell, rows in _cells(design).items():
        if not (event & (time < tau))[rows].any():
            raise NotEstimableError(f"There are no events before time {tau:g} among {cell}.")
    return _described(rmst_regression(time, event, design, names, tau=tau, jackknife=jackknife), "rmst")


def _design(
    patients: int, treated: ArrayLike, marker: ArrayLike, covariates: ArrayLike | None, names: list[str] | None
) -> tuple[Floats, list[str]]:
    arm, marker = two_arms(treated, patients), numbers(marker, "marker value", patients)
    for name, rows in (("treated", arm), ("control", ~arm)):
        if np.ptp(marker[rows]) == 0:
            raise NotEstimableError(f"The marker is the same for every patient in the {name} arm.")
    matrix, names = columns(covariates, names, patients)
    return np.column_stack([arm, marker, arm * marker, matrix]), [*TERMS, *names]


def _cells(design: Floats) -> dict[str, Bools]:
    """The groups that must each hold an event: the arms, split by the marker if it has two levels."""
    arms = {"treated patients": design[:, 0] == 1, "control patients": design[:, 0] == 0}
    levels = np.unique(design[:, 1])
    if len(levels) > 2:
        return arms
    return {
        f"{arm} with a {name} marker": rows & (design[:, 1] == level)
        for arm, rows in arms.items()
        for name, level in zip(("low", "high"), levels, strict=True)
    }


def _described(fit: Regression, scale: Literal["cox", "rmst"]) -> Interaction:
    terms = [fit.term(PRODUCT), fit.term(ARM), fit.term(ARM, PRODUCT), fit.term(MARKER)]
    product, low, high, in_control = (term.exp() if scale == "cox" else term for term in terms)
    return Interaction(
        scale=scale,
        interaction=product,
        z=fit.z(PRODUCT),
        effect_low=low,
        effect_high=high,
        marker_in_control=in_control,
        call=marker_call(product.p, in_control.p),
        problems=fit.problems,
    )
