"""The test of proportional hazards from Schoenfeld's residuals, as R's `cox.zph` gives it."""

import numpy as np
from pydantic import BaseModel

from theramark.errors import NotEstimableError
from theramark.stats.cox import CoxFit
from theramark.stats.estimate import ChiSquared
from theramark.stats.kaplan_meier import kaplan_meier


class ProportionalHazards(BaseModel):
    """A small p says that the term's hazard ratio changes with time."""

    terms: dict[str, ChiSquared]
    overall: ChiSquared


def schoenfeld_test(fit: CoxFit) -> ProportionalHazards:
    """Grambsch and Therneau's score test of a trend in each coefficient, on the Kaplan–Meier time scale."""
    state, means = fit.state, fit.state.work.means
    clock = 1 - kaplan_meier(state.time, state.sets.event).at(state.time[state.sets.rows], just_before=True)
    clock -= clock.mean()
    score = (state.design[:, state.sets.rows] - means) @ clock
    mixed, of_trend = (
        (state.design * state.over_risk_sets(power)) @ state.design.T - (means * power) @ means.T
        for power in (clock, clock**2)
    )
    variance = of_trend - mixed @ np.linalg.solve(state.work.information + np.diag(state.penalty), mixed)
    if not len(score) or np.linalg.eigvalsh(variance).min() < 1e-10:
        raise NotEstimableError("There are too few distinct event times to test proportional hazards.")
    names = [name for name, kept in zip(fit.names, state.kept, strict=True) if kept]
    each = zip(names, score**2 / np.diag(variance), strict=True)
    return ProportionalHazards(
        terms={name: ChiSquared.of(statistic, 1) for name, statistic in each if name not in fit.problems},
        overall=ChiSquared.of(score @ np.linalg.solve(variance, score), len(score)),
    )
