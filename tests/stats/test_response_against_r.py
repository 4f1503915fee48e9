"""Association and model assessment against R's stats and pROC."""

import numpy as np
import pytest
from scipy.special import ndtri
from scipy.stats.contingency import odds_ratio
from statsmodels.stats.inter_rater import cohens_kappa
from tests.stats.agreement import agrees

from theramark.stats.arm_effect import score_by_arm
from theramark.stats.association import chi_squared, mann_whitney, spearman, welch, wilcoxon
from theramark.stats.bootstrap import bootstrap_aucs
from theramark.stats.calibration import aic, calibration
from theramark.stats.fisher import fisher_tests
from theramark.stats.groups import baseline_table
from theramark.stats.logistic import fit_logistic
from theramark.stats.multiplicity import benjamini_hochberg, holm
from theramark.stats.roc import auc, delong, delong_difference, youden_threshold
from theramark.stats.thresholds import call_accuracy, specificity_threshold


def crossed(first, second):
    return [[np.sum((first == row) & (second == column)) for column in np.unique(second)] for row in np.unique(first)]


def test_auc_and_delong(trial):
    agrees(delong(trial.response, trial.marker), trial.r["auc"])
    agrees(delong_difference(trial.response, trial.marker, trial.age), trial.r["delong"])


def test_a_score_worse_than_chance_is_never_flipped(trial):
    agrees(auc(trial.response, -trial.marker), trial.r["reversed"])
    assert trial.r["reversed"] < 0.5


def test_the_bootstrap_agrees_within_its_sampling_error(trial):
    found = bootstrap_aucs(trial.response, trial.marker, trial.age, draws=8000)
    agrees(-ndtri(found.difference.p / 2), abs(trial.r["bootstrap_z"]), tolerance=0.05)
    np.testing.assert_allclose([found.first.estimate, found.first.low, found.first.high], trial.r["auc"], atol=0.02)
    assert found == bootstrap_aucs(trial.response, trial.marker, trial.age, draws=8000)


def test_thresholds(trial):
    agrees(youden_threshold(trial.response, trial.marker), trial.r["youden"])
    agrees(specificity_threshold(trial.response, trial.marker, 0.9), trial.r["specific"])


def test_accuracy_of_calls(trial):
    found = call_accuracy(trial.response, trial.marker >= 0)
    for name, expected in trial.r["shares"].items():
        agrees(getattr(found, name), expected)
    kappa = cohens_kappa(np.array(crossed(trial.response, trial.marker >= 0)))
    agrees(found.kappa, [kappa.kappa, kappa.kappa_low, kappa.kappa_upp])


def test_logistic_regression_and_aic(trial):
    fit, expected = fit_logistic(trial.terms[:, 1:3], trial.response), trial.r["logistic"]
    agrees(fit.coefficients, expected["coefficients"])
    agrees(fit.covariance, expected["covariance"])
    agrees(aic(trial.response, expected["fitted"], 3), expected["aic"])
    agrees(score_by_arm(trial.response, trial.marker, trial.arm == 1, False).interaction, trial.r["by_arm"])


def test_calibration(trial):
    found = calibration(trial.response, trial.probability)
    agrees(found.slope, trial.r["slope"])
    agrees(found.intercept, trial.r["intercept"])


@pytest.mark.parametrize("side", ["two-sided", "greater", "less"])
def test_rank_tests(trial, side):
    found = mann_whitney(trial.marker[trial.response == 1], trial.marker[trial.response == 0], side)
    agrees([found.statistic, found.p, found.effect], [*trial.r["mann_whitney"][side], trial.r["auc"][0]])
    found = wilcoxon(trial.marker, trial.sex / 2, side)
    agrees([found.statistic, found.p], trial.r["wilcoxon"][side])


def test_welch_spearman_and_chi_squared(trial):
    agrees(welch(trial.marker[trial.response == 1], trial.marker[trial.response == 0]), trial.r["welch"])
    agrees(list(dict(spearman(trial.marker, trial.age)).values()), trial.r["spearman"])
    for name, column in (("chi_two", trial.response), ("chi_three", trial.site)):
        agrees(list(dict(chi_squared(crossed(trial.arm, column))).values()), trial.r[name])


def test_baseline_table(trial):
    (site,) = baseline_table({"site": trial.site.astype(str).astype(object)}, trial.arm)
    agrees([site.standardised_difference, site.p], [trial.r["site_difference"], trial.r["chi_three"][2]])
    (marker,) = baseline_table({"marker": trial.marker}, trial.response)
    pooled = np.sqrt((marker.first.sd**2 + marker.second.sd**2) / 2)
    agrees([marker.standardised_difference * pooled, marker.p], trial.r["welch"][::3])


def test_fisher(answers):
    for found, expected in zip(
        fisher_tests([each["table"] for each in answers["fisher"]]), answers["fisher"], strict=True
    ):
        assert found.p == pytest.approx(expected["p"], rel=1e-6, abs=0)
        assert found.corrected == (0 in expected["table"])
        if not found.corrected:
            # R stops its search for these roots at about four digits of 1/ratio, so SciPy checks the rest.
            np.testing.assert_allclose(1 / found.odds_ratio.estimate, 1 / expected["odds_ratio"][0], 1e-3, 2e-4)
            exact = odds_ratio(np.reshape(found.table, (2, 2)))
            agrees(found.odds_ratio, [exact.statistic, *exact.confidence_interval()])


def test_benjamini_hochberg_and_holm(answers):
    p, q, family = answers["adjustment"].values()
    agrees(holm([np.nan, *p]), [np.nan, *family])
    agrees(benjamini_hochberg([np.nan, *p]), [np.nan, *q])
    levels, place, counts = np.unique(p, return_inverse=True, return_counts=True)
    agrees(benjamini_hochberg(levels, counts)[place], q)
