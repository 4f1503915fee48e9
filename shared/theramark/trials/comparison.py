"""Survival set side by side for any groups of patients: their curves, rank tests and adjusted models."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel

from theramark.arrays import Array, Bools
from theramark.cohort import Cohort
from theramark.errors import NotEstimableError
from theramark.stats.attempts import Attempts
from theramark.stats.cox import fit_cox
from theramark.stats.kaplan_meier import Median, kaplan_meier
from theramark.stats.log_rank import LogRank, log_rank
from theramark.stats.regression import Term
from theramark.stats.rmst import Rmst, rmst, rmst_regression
from theramark.stats.schoenfeld import ProportionalHazards, schoenfeld_test
from theramark.trials.patients import survival_of
from theramark.trials.settings import ComparisonSettings
from theramark.trials.variables import design_of, strata_of

_WEIGHTS = {"early": (1, 0), "late": (0, 1)}


class GroupSurvival(BaseModel):
    patients: int
    events: int
    median: Median
    rmst: Rmst | None


class AdjustedModels(BaseModel):
    """Cox coefficients are log hazard ratios, and RMST coefficients are time. Both are of the same patients."""

    patients: int
    cox: list[Term]
    aic: float
    proportional_hazards: ProportionalHazards | None
    rmst: list[Term] | None
    left_out: dict[str, str]


def describe_groups(
    cohort: Cohort, groups: Mapping[str, Bools], tau: float | None, attempt: Attempts
) -> dict[str, GroupSurvival]:
    outcomes = {name: survival_of(cohort, rows) for name, rows in groups.items()}
    return {
        name: GroupSurvival(
            patients=len(time),
            events=int(event.sum()),
            median=kaplan_meier(time, event).median(),
            rmst=attempt(f"rmst of {name}", rmst, time, event, tau) if tau else None,
        )
        for name, (time, event) in outcomes.items()
    }


def other_rank_tests(cohort: Cohort, group: Array, strata: Sequence[str], attempt: Attempts) -> dict[str, LogRank]:
    """The stratified test, and those that weight early and late differences."""
    outcome, stratum = survival_of(cohort), strata_of(cohort, strata)
    weights = ({"stratified": (0, 0)} if strata else {}) | _WEIGHTS
    tests = {
        name: attempt(f"{name} log-rank test", log_rank, *outcome, group, stratum, rho=rho, gamma=gamma)
        for name, (rho, gamma) in weights.items()
    }
    return {name: test for name, test in tests.items() if test}


def adjusted_models(
    cohort: Cohort,
    leading: Mapping[str, Array],
    without: Sequence[str],
    strata: Sequence[str],
    tau: float | None,
    settings: ComparisonSettings,
    attempt: Attempts,
) -> AdjustedModels:
    """The `leading` terms, then the covariates but for those in `without`. Only the Cox model has `strata`."""
    design, stratum = design_of(cohort, settings.adjust, without), strata_of(cohort, strata)
    rows, names = design.complete, [*leading, *design.names]
    if not names or not rows.any():
        raise NotEstimableError("No patient has every covariate." if not rows.any() else "There is no covariate.")
    outcome = survival_of(cohort, rows)
    matrix = np.column_stack([*(values[rows] for values in leading.values()), design.matrix])
    within = None if stratum is None else stratum[rows]
    cox = fit_cox(*outcome, matrix, names, strata=within, ties=settings.ties, robust=settings.robust)
    means = None
    if tau:
        means = attempt("RMST model", rmst_regression, *outcome, matrix, names, tau=tau, jackknife=settings.jackknife)
    return AdjustedModels(
        patients=int(rows.sum()),
        cox=cox.terms(),
        aic=cox.aic,
        proportional_hazards=attempt("proportional hazards of the adjusted model", schoenfeld_test, cox),
        rmst=means.terms() if means else None,
        left_out=design.left_out,
    )
