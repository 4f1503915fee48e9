"""Cox's proportional-hazards regression, as R's `coxph` gives it. A positive coefficient means an earlier event."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from theramark.arrays import Array, Bools, Floats
from theramark.errors import InputError, NotEstimableError, listing
from theramark.stats import cox_kernel
from theramark.stats.checks import columns, follow_up, labelled, numbers, two_arms
from theramark.stats.cox_kernel import RiskSets, Ties, Workspace
from theramark.stats.estimate import ChiSquared, Tested
from theramark.stats.regression import REDUNDANT, Regression

SEPARATES = "separates the events, so its hazard ratio would be infinite or zero and its fit is penalised"
# The normal prior on the log hazard ratio of a term that separates the events, across its two levels or two SDs.
_PRIOR_SD = 2.0
_TOLERANCE = 1e-9


@dataclass(frozen=True)
class CoxState:
    """The solver's view of a fit: the `kept` columns over their `scale`, as (columns, sorted patients)."""

    sets: RiskSets
    design: Floats
    penalty: Floats
    kept: Bools
    scale: Floats
    work: Workspace
    time: Floats
    strata: Array

    def in_patient_order(self, values: Floats) -> Floats:
        return values[np.argsort(self.sets.order)]

    def over_risk_sets(self, by_event: Floats) -> Floats:
        """Each patient's expected events, with each event's part multiplied by `by_event`."""
        out = np.empty(len(self.time))
        cox_kernel.accumulate(self.sets, by_event * self.work.hazard, self.work.weight, np.empty(len(out) + 1), out)
        return out


@dataclass(frozen=True)
class CoxFit(Regression):
    """Risk and the baseline hazard are relative to a patient at `centre`, the covariates' means."""

    centre: Floats
    log_likelihood: float
    state: CoxState = field(repr=False)

    @property
    def aic(self) -> float:
        return 2 * (int(self.state.kept.sum()) - self.log_likelihood)

    def risk(self, covariates: ArrayLike) -> Floats:
        """The log hazard ratio of each row; higher is an earlier event."""
        rows: Floats = np.asarray(covariates, dtype=float).reshape(-1, len(self.centre))
        return (rows - self.centre) @ self.coefficients

    def martingale_residuals(self) -> Floats:
        """Each patient's events less those expected, in the order given."""
        return self.state.in_patient_order(self.state.sets.event - self.state.work.expected)

    def baseline_hazard(self, stratum: object = None) -> tuple[Floats, Floats]:
        """The distinct event times, ascending, and the cumulative hazard at each. Survival is exp(−H·exp(risk))."""
        state, labels = self.state, self.state.strata.tolist()
        if len(labels) > 1 and stratum not in labels:
            raise InputError(f"Each stratum has its own baseline hazard. Name one of {listing(labels)}.")
        index = labels.index(stratum) if len(labels) > 1 else 0
        within = (state.sets.rows >= state.sets.bounds[index]) & (state.sets.rows < state.sets.bounds[index + 1])
        times, step = np.unique(state.time[state.sets.rows[within]], return_inverse=True)
        return times, np.cumsum(np.bincount(step, state.work.hazard[within]))


def fit_cox(
    time: ArrayLike,
    event: ArrayLike,
    covariates: ArrayLike | None,
    names: Sequence[str] | None = None,
    *,
    strata: ArrayLike | None = None,
    ties: Ties = "efron",
    ridge: ArrayLike = 0.0,
    robust: bool = False,
) -> CoxFit:
    """Maximise the partial log-likelihood less `ridge`/2 times each squared coefficient.

    `covariates` is (patients,) or (patients, columns), and `ridge` one number or one for each column. A column
    that is constant or separates the events is named in `problems`, and its coefficient stays finite.
    """
    time, event = follow_up(time, event)
    matrix, names = columns(covariates, names, len(time))
    ridge = np.broadcast_to(np.asarray(ridge, dtype=float), len(names))
    if ties not in ("efron", "breslow") or not (np.isfinite(ridge) & (ridge >= 0)).all():
        raise InputError("A Cox model's ties are 'efron' or 'breslow', and its ridge penalty is zero or more.")
    labels, stratum = labelled(strata, "stratum", len(time))
    sets = cox_kernel.risk_sets(time, event, stratum, ties)
    centre, varies = matrix.mean(axis=0), np.ptp(matrix, axis=0) > 0
    scale = np.where(varies, matrix.std(axis=0), 1.0)
    design = np.ascontiguousarray(((matrix - centre) * varies / scale)[sets.order].T)
    penalty = ridge / scale**2
    kept = varies & _informative(sets, design, penalty)
    design, penalty, scale = design[kept], penalty[kept], scale[kept]
    standard, separating, work = _solve(sets, design, penalty)
    likelihood = cox_kernel.evaluate(sets, design, standard, work)
    state = CoxState(sets, design, penalty, kept, scale, work, time[sets.order], labels)
    inverse = np.linalg.inv(work.information + np.diag(penalty))
    if robust:
        influence = inverse @ _score_residuals(state)
        inverse = influence @ influence.T
    coefficients, covariance = np.zeros(len(names)), np.zeros((len(names), len(names)))
    coefficients[kept], covariance[np.ix_(kept, kept)] = standard / scale, inverse / np.outer(scale, scale)
    problems = {names[column]: REDUNDANT for column in np.flatnonzero(~kept)}
    problems |= {names[column]: SEPARATES for column in np.flatnonzero(kept)[separating]}
    return CoxFit(names, coefficients, covariance, problems, centre, likelihood, state)


def hazard_ratio(
    time: ArrayLike,
    event: ArrayLike,
    treated: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    ties: Ties = "efron",
    robust: bool = False,
) -> Tested:
    """Treated against control, unadjusted. Refused when it would be infinite or zero."""
    time, event = follow_up(time, event)
    arm = two_arms(treated, len(time))
    if not (event[arm].any() and event[~arm].any()):
        raise NotEstimableError("One of the two groups has no events, so the hazard ratio would be infinite or zero.")
    return fit_cox(time, event, arm, ["group"], strata=strata, ties=ties, robust=robust).term("group").exp()


def likelihood_ratio(fit: CoxFit, simpler: CoxFit) -> ChiSquared:
    """The test of the terms that `fit` adds. With few patients in a group it keeps its level better than Wald's."""
    for name in fit.names:
        fit.z(name)
    gain = max(fit.log_likelihood - simpler.log_likelihood, 0)
    return ChiSquared.of(2 * gain, len(fit.names) - len(simpler.names))


def breslow_hazard(time: ArrayLike, event: ArrayLike, risk: ArrayLike) -> tuple[Floats, Floats]:
    """As `CoxFit.baseline_hazard`, for log hazard ratios that come from any model."""
    time, event = follow_up(time, event)
    times, step = np.unique(time, return_inverse=True)
    at_risk = np.cumsum(np.bincount(step, np.exp(numbers(risk, "risk score", len(time))))[::-1])[::-1]
    events = np.bincount(step, event)
    return times[events > 0], np.cumsum(events[events > 0] / at_risk[events > 0])


def _informative(sets: RiskSets, design: Floats, penalty: Floats) -> Bools:
    work = cox_kernel.workspace(sets, len(design))
    cox_kernel.evaluate(sets, design, np.zeros(len(design)), work)
    cox_kernel.factorise(work.information, penalty, cox_kernel.least_pivot(sets), work.factor)
    return np.diag(work.factor) > 0


def _solve(sets: RiskSets, design: Floats, penalty: Floats) -> tuple[Floats, Bools, Workspace]:
    """Fit, adding to `penalty` for the columns that run off to infinity until none does."""
    work, separating = cox_kernel.workspace(sets, len(design)), np.zeros(len(design), dtype=bool)
    while True:
        coefficients = np.zeros(len(design))
        if cox_kernel.maximise(sets, design, penalty, coefficients, _TOLERANCE, work):
            return coefficients, separating, work
        spread = np.array([np.ptp(values) if len(np.unique(values)) == 2 else 2.0 for values in design])
        drift = np.abs(work.step) * spread
        running_off = (drift > 0.02 * drift.max()) & ~separating
        if not running_off.any():
            raise NotEstimableError("The Cox fit did not converge. Use fewer covariates, or a ridge penalty.")
        separating |= running_off
        penalty[running_off] += (spread[running_off] / _PRIOR_SD) ** 2


def _score_residuals(state: CoxState) -> Floats:
    """Each patient's part in the score, as (columns, sorted patients)."""
    sets, work = state.sets, state.work
    tie = np.unique(sets.through, return_inverse=True)[1]
    residuals = state.design * (sets.event - work.expected)
    for column, mean in zip(residuals, work.means, strict=True):
        column += state.over_risk_sets(mean)
        column[sets.rows] -= (np.bincount(tie, mean) / np.bincount(tie))[tie]
    return residuals
