"""Is a held-out score predictive of benefit from treatment, or only prognostic?"""

from typing import Literal

import numpy as np
from pydantic import BaseModel

from theramark.arrays import Bools, Floats
from theramark.errors import NotEstimableError
from theramark.stats.checks import two_arms
from theramark.stats.estimate import Tested, wald
from theramark.stats.folds import POOLED_VARIANCE_FACTOR
from theramark.stats.logistic import fit_logistic


class ArmEffect(BaseModel):
    """Log odds ratios of response (or log hazard ratios) for one SD of score, by arm, and their difference."""

    call: Literal["predictive", "prognostic", "no_evidence"]
    treated: Tested
    control: Tested
    interaction: Tested


def score_by_arm(
    response: Floats, score: Floats, treated: Bools, cross_validated: bool, time: Floats | None = None
) -> ArmEffect:
    """The logistic interaction of arm with score.

    `predictive` needs a positive interaction and a score that works in the treated arm. `prognostic`
    needs one that works in the control arm. `cross_validated` says that the treated arm trained the folds.
    With `time`, `response` flags events, a higher score means an earlier one, and each arm gets a Cox fit.
    """
    treated = two_arms(treated, len(score))
    if np.ptp(score) == 0:
        raise NotEstimableError("The score is the same for every patient.")
    standard = (score - score.mean()) / score.std()
    fits = [
        _slope(response[rows], standard[rows], None if time is None else time[rows]) for rows in (treated, ~treated)
    ]
    slopes = [slope for slope, _ in fits]
    variances = [fits[0][1] * (POOLED_VARIANCE_FACTOR if cross_validated else 1), fits[1][1]]
    in_treated, in_control = (wald(slope, np.sqrt(variance)) for slope, variance in zip(slopes, variances, strict=True))
    interaction = wald(slopes[0] - slopes[1], np.sqrt(sum(variances)))
    call: Literal["predictive", "prognostic", "no_evidence"] = "no_evidence"
    if interaction.verdict == "better" and in_treated.verdict == "better":
        call = "predictive"
    elif in_control.verdict == "better":
        call = "prognostic"
    return ArmEffect(call=call, treated=in_treated, control=in_control, interaction=interaction)


def _slope(outcome: Floats, score: Floats, time: Floats | None) -> tuple[float, float]:
    """The score's coefficient and its variance."""
    if time is None:
        logistic = fit_logistic(score, outcome)
        return logistic.coefficients[1], logistic.covariance[1, 1]
    # Numba is slow to import, and only survival outcomes need it.
    from theramark.stats.cox import fit_cox

    cox = fit_cox(time, outcome, score, ["score"])
    return cox.term("score").estimate, cox.covariance[0, 0]
