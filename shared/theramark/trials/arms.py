"""`theramark stats arms`: the treated arm against the control arm."""

from functools import partial

import numpy as np

from theramark.analysis import CohortRef, Context, Result
from theramark.analysis.result import conclude
from theramark.arrays import Array, Bools
from theramark.cohort import Cohort
from theramark.encoding.tmb import has_tmb
from theramark.stats.attempts import Attempts
from theramark.stats.cox import fit_cox, hazard_ratio
from theramark.stats.estimate import proportion
from theramark.stats.fisher import fisher_exact
from theramark.stats.groups import baseline_table
from theramark.stats.interaction import ARM
from theramark.stats.kaplan_meier import censoring_curve
from theramark.stats.log_rank import log_rank
from theramark.stats.multiplicity import benjamini_hochberg
from theramark.stats.rmst import rmst_difference
from theramark.stats.schoenfeld import schoenfeld_test
from theramark.stats.subgroup_effects import effect_by_subgroup
from theramark.trials.arms_report import arms_report
from theramark.trials.comparison import adjusted_models, describe_groups, other_rank_tests
from theramark.trials.findings import ArmsFindings, ResponseByArm, Subgroup
from theramark.trials.patients import (
    counted_for_response,
    declared_strata,
    followed,
    has_response,
    horizon,
    in_an_arm,
    opened,
    populations,
    survival_of,
)
from theramark.trials.settings import ArmsSettings
from theramark.trials.variables import as_groups, baseline_variables, known, strata_of, variable


def compare_arms(cohort: CohortRef, settings: ArmsSettings | None = None, context: Context | None = None) -> Result:
    """The headline figures are unadjusted and unstratified; the adjusted and stratified ones stand beside them."""
    settings, context = settings or ArmsSettings(), context or Context()
    assigned = in_an_arm(opened(cohort, settings.endpoint, context))
    patients = in_an_arm(followed(assigned))
    arms, outcome, attempt = populations(patients), survival_of(patients), Attempts()
    treated, strata = arms["treated"], settings.strata or declared_strata(patients)
    tau, tau_note = attempt("tau", horizon, patients, arms.values(), settings.tau) or (None, None)
    means = attempt("rmst_difference", rmst_difference, *outcome, treated, tau) if tau else None
    ratio_within = partial(hazard_ratio, *outcome, treated, ties=settings.ties, robust=settings.robust)
    ratio = attempt("hazard_ratio", ratio_within)
    stratified = drift = None
    if strata:
        stratified = attempt("stratified_hazard_ratio", ratio_within, strata=strata_of(patients, strata))
    if ratio:
        drift = attempt("proportional_hazards", schoenfeld_test, fit_cox(*outcome, treated, ties=settings.ties))
    at_baseline = baseline_variables(patients)
    if has_tmb(patients):
        at_baseline["TMB"] = variable(patients, "tmb")
    subgroups = baseline_variables(patients, settings.subgroups) if settings.subgroups else at_baseline
    found = ArmsFindings(
        hazard_ratio=ratio,
        rmst_difference=means.difference if means else None,
        log_rank=attempt("log_rank", log_rank, *outcome, treated),
        events=int(outcome[1].sum()),
        tau=tau,
        tau_note=tau_note,
        randomised=patients.info.randomised,
        median_follow_up=censoring_curve(*outcome).median(),
        arms=describe_groups(patients, arms, tau, attempt),
        stratified_hazard_ratio=stratified,
        other_rank_tests=other_rank_tests(patients, treated, strata, attempt),
        proportional_hazards=drift.overall if drift else None,
        adjusted=attempt("adjusted", adjusted_models, patients, {ARM: treated}, (), strata, tau, settings, attempt),
        response=attempt("response", _response, assigned) if "response" in patients.columns else None,
        subgroups=_subgroups(patients, treated, subgroups, settings, attempt),
        baseline=baseline_table(at_baseline | subgroups, treated),
        not_estimable=attempt.reasons,
    )
    return conclude(Result(dict(found), arms_report(patients, found, settings)), "arms", patients, settings, context)


def _response(assigned: Cohort) -> ResponseByArm:
    """Of everyone in an arm, with a survival time or without."""
    cohort = assigned.one_sample_each()
    evaluable, rows = has_response(cohort), counted_for_response(cohort)
    test = fisher_exact(cohort.columns["arm"][rows], cohort.columns["response"][rows] == 1)
    responded, failed, control_responded, control_failed = test.table
    return ResponseByArm(
        treated=proportion(responded, responded + failed),
        control=proportion(control_responded, control_responded + control_failed),
        fisher=test,
        unevaluable=int((~evaluable).sum()),
    )


def _subgroups(
    cohort: Cohort, treated: Bools, variables: dict[str, Array], settings: ArmsSettings, attempt: Attempts
) -> dict[str, Subgroup]:
    found = {}
    for name, values in variables.items():
        rows = known(values)
        data = (*survival_of(cohort, rows), treated[rows], as_groups(values, name)[rows], settings.ties)
        if effects := attempt(f"subgroups of {name}", effect_by_subgroup, *data):
            found[name] = effects
            attempt.reasons |= {f"{name}: {level}": reason for level, reason in effects.not_estimable.items()}
    rates = benjamini_hochberg([each.interaction.p if each.interaction else np.nan for each in found.values()])
    return {
        name: Subgroup(**dict(effects), q=None if np.isnan(rate) else rate)
        for (name, effects), rate in zip(found.items(), rates, strict=True)
    }
