"""Survival statistics against R's survival and geepack, on trials with ties, zero times and heavy censoring."""

import numpy as np
import pytest
from sksurv import metrics
from sksurv.util import Surv
from tests.stats.agreement import agrees

from theramark.stats.concordance import concordance, concordance_difference, harrell_c, harrell_c_of_each, uno_c
from theramark.stats.cox import breslow_hazard, fit_cox
from theramark.stats.held_out import HeldOut, assess
from theramark.stats.interaction import cox_interaction, rank_fraction, rmst_interaction
from theramark.stats.kaplan_meier import kaplan_meier
from theramark.stats.log_rank import log_rank
from theramark.stats.rmst import pseudo_observations, rmst_difference, rmst_regression
from theramark.stats.schoenfeld import schoenfeld_test
from theramark.stats.subgroup_effects import effect_by_subgroup
from theramark.stats.time_dependent import brier_scores, integrated_brier_score, time_dependent_auc


@pytest.mark.parametrize("scale", ["log", "log-log"])
def test_kaplan_meier(trial, scale):
    curve, expected = kaplan_meier(*trial.outcome), trial.r[scale]
    for name in ("time", "at_risk", "survival"):
        agrees(getattr(curve, name), expected[name])
    for ours, theirs in zip(curve.interval(scale), (expected["low"], expected["high"]), strict=True):
        theirs = np.array(theirs, dtype=float)
        assert np.isfinite(ours).all()
        agrees(ours[~np.isnan(theirs)], theirs[~np.isnan(theirs)])
    agrees(curve.median(scale), expected["median"])


@pytest.mark.parametrize("kind", ["plain", "stratified", "weighted", "three"])
def test_log_rank(trial, kind):
    strata = trial.site if kind in ("stratified", "weighted") else None
    test = log_rank(*trial.outcome, trial.site if kind == "three" else trial.arm, strata, rho=kind == "weighted")
    for name, expected in trial.r["log_rank"][kind].items():
        agrees(getattr(test, name), expected)
    if kind != "three":
        agrees(test.z, np.sign(test.observed[1] - test.expected[1]) * np.sqrt(test.chi_squared))


@pytest.mark.parametrize("kind", ["efron", "breslow", "efron_stratified", "breslow_stratified"])
def test_cox(trial, kind):
    options = {"ties": kind.split("_")[0], "strata": trial.site if "stratified" in kind else None}
    fit, expected = fit_cox(*trial.outcome, trial.terms, **options), trial.r["cox"][kind]
    assert not fit.problems
    for name in ("coefficients", "covariance", "log_likelihood", "aic"):
        agrees(getattr(fit, name), expected[name])
    agrees(fit.martingale_residuals(), expected["martingale"])
    agrees(fit.baseline_hazard(1)[1] * np.exp(fit.risk(np.zeros(4))), expected["hazard"])
    agrees(fit_cox(*trial.outcome, trial.terms, robust=True, **options).covariance, expected["robust"])
    test = schoenfeld_test(fit)
    rows = [(each.chi_squared, each.degrees, each.p) for each in (*test.terms.values(), test.overall)]
    agrees(rows, expected["schoenfeld"])


def test_ridge_and_breslow_hazard(trial):
    agrees(fit_cox(*trial.outcome, trial.terms, ridge=5).coefficients, trial.r["ridge"])
    expected = trial.r["cox"]["breslow"]
    agrees(breslow_hazard(*trial.outcome, trial.terms @ expected["coefficients"])[1], expected["hazard"])


def test_rmst(trial):
    found, expected = rmst_difference(*trial.outcome, trial.arm, trial.r["tau"]), trial.r["rmst"]
    for arm in ("treated", "control"):
        agrees([getattr(found, arm).estimate, getattr(found, arm).standard_error], expected[arm])
    agrees(found.difference.estimate, expected["treated"][0] - expected["control"][0])
    agrees(found.difference.standard_error, np.hypot(expected["treated"][1], expected["control"][1]))


@pytest.mark.parametrize("jackknife", ["exact", "infinitesimal"])
def test_pseudo_observations(trial, jackknife):
    agrees(pseudo_observations(*trial.outcome, trial.r["tau"], jackknife), trial.r["pseudo"][jackknife])


def test_pseudo_observation_regression(trial):
    fit = rmst_regression(*trial.outcome, trial.terms, tau=trial.r["tau"])
    agrees(fit.coefficients, trial.r["gee"]["coefficients"])
    agrees(fit.covariance, trial.r["gee"]["covariance"])


@pytest.mark.parametrize("form", ["continuous", "cut"])
def test_interactions(trial, form):
    marker = rank_fraction(trial.marker) if form == "continuous" else trial.marker >= 0
    data = (*trial.outcome, trial.arm, marker, trial.terms[:, 2:])
    for found in (cox_interaction(*data), rmst_interaction(*data, tau=trial.r["tau"])):
        for name, expected in trial.r[form][found.scale].items():
            agrees(getattr(found, name), expected)


def test_interaction_with_three_levels(trial):
    agrees(effect_by_subgroup(*trial.outcome, trial.arm, trial.site).interaction.chi_squared, trial.r["by_site"])


def test_concordance(trial):
    harrell, uno, tau = trial.r["harrell"], trial.r["uno"], trial.r["tau"]
    agrees(concordance(*trial.outcome, trial.marker), harrell)
    agrees(concordance(*trial.outcome, trial.marker, uno=True, tau=tau), uno)
    agrees([harrell_c(*trial.outcome, trial.marker), uno_c(*trial.outcome, trial.marker, tau)], [harrell[0], uno[0]])
    agrees(harrell_c_of_each(*trial.outcome, [trial.marker, -trial.marker]), [harrell[0], 1 - harrell[0]])
    agrees(concordance_difference(*trial.outcome, trial.marker, trial.age), trial.r["c_difference"])


def test_an_external_cohort_gets_an_interval_and_a_paired_test(trial):
    found = assess(HeldOut(trial.event, trial.marker[None], {"age": trial.age[None]}, time=trial.time))
    agrees(found.value, trial.r["harrell"])
    agrees(found.baselines["age"].difference, trial.r["c_difference"])


def test_time_dependent_measures(trial):
    agrees(time_dependent_auc(*trial.outcome, trial.marker, trial.r["horizons"]), trial.r["time_auc"])
    agrees(brier_scores(*trial.outcome, trial.r["predicted"], trial.r["horizons"]), trial.r["brier"])


def test_integrated_brier_score_is_the_mean_of_r_scores_over_time(trial):
    horizons, scores = np.array(trial.r["horizons"]), np.array(trial.r["brier"])
    expected = np.average((scores[1:] + scores[:-1]) / 2, weights=np.diff(horizons))
    agrees(integrated_brier_score(*trial.outcome, trial.r["predicted"], horizons), expected)


def test_integrated_brier_score_against_scikit_survival():
    random, horizons = np.random.default_rng(3), np.array([0.1, 0.15, 0.4, 0.5, 1.2])
    hazard, leaves = np.exp(random.normal(size=300)), random.exponential(1.5, 300)
    dies = random.exponential(1 / hazard)
    time, event, survival = np.minimum(dies, leaves), dies < leaves, np.exp(-np.outer(hazard, horizons))
    outcome = Surv.from_arrays(event, time)
    expected = metrics.integrated_brier_score(outcome, outcome, survival, horizons)
    agrees(integrated_brier_score(time, event, survival, horizons), expected)


def test_times_found_by_subtraction_keep_their_ties(trial):
    entry = np.random.default_rng(0).uniform(0, 50, len(trial.time)).round(1)
    outcome = ((entry + trial.time) - entry, trial.event)
    assert (outcome[0] != trial.time).any()
    agrees(fit_cox(*outcome, trial.terms).coefficients, trial.r["cox"]["efron"]["coefficients"])
    agrees(log_rank(*outcome, trial.arm).chi_squared, trial.r["log_rank"]["plain"]["chi_squared"])
    agrees(kaplan_meier(*outcome).survival, trial.r["log"]["survival"])
    agrees(concordance(*outcome, trial.marker), trial.r["harrell"])
    agrees(pseudo_observations(*outcome, trial.r["tau"]), trial.r["pseudo"]["exact"])
