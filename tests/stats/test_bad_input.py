"""What cannot be estimated gets a named reason: never a NaN, and never a number that looks valid."""

import numpy as np
import pytest

from theramark.errors import InputError, LimitError, NotEstimableError
from theramark.stats.association import mann_whitney, spearman, spearman_columns, welch, wilcoxon
from theramark.stats.calibration import aic, calibration
from theramark.stats.combinations import scan_combinations
from theramark.stats.concordance import concordance, harrell_c
from theramark.stats.cox import fit_cox, hazard_ratio
from theramark.stats.fisher import fisher_tests
from theramark.stats.interaction import cox_interaction, rmst_interaction
from theramark.stats.kaplan_meier import kaplan_meier
from theramark.stats.log_rank import log_rank
from theramark.stats.logistic import fit_logistic
from theramark.stats.performance import PerformanceSettings, Predictions, performance
from theramark.stats.rmst import longest_tau, rmst, rmst_difference, rmst_regression
from theramark.stats.roc import auc
from theramark.stats.thresholds import call_accuracy, specificity_threshold
from theramark.stats.time_dependent import time_dependent_auc

TIME = np.array([0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9, 9.0])
EVENT = np.array([1, 1, 0, 1, 1, 1, 0, 1, 1, 1, 0, 0])
ARM = np.array([0, 1, 0, 1, 1, 0, 1, 0, 0, 1, 0, 1])
SCORE = np.array([5, 3, 8, 1, 9, 2, 7, 4, 0, 6, 3, 5.0])
NONE, ALL = np.zeros(12), np.ones(12)


@pytest.mark.parametrize(
    ("call", "error", "reason"),
    [
        (lambda: kaplan_meier(TIME - 1, EVENT), InputError, "time is negative"),
        (lambda: kaplan_meier([1, np.nan], [1, 1]), InputError, "finite number"),
        (lambda: kaplan_meier(TIME, EVENT + 1), InputError, "values seen are '1', '2'"),
        (lambda: kaplan_meier(TIME, EVENT[1:]), InputError, "one status for each patient"),
        (lambda: kaplan_meier([], []), NotEstimableError, "no patient"),
        (lambda: log_rank(TIME, NONE, ARM), NotEstimableError, "no events"),
        (lambda: log_rank(TIME, EVENT, ALL), NotEstimableError, "two groups"),
        (lambda: log_rank(TIME, EVENT, ARM, strata=ARM), NotEstimableError, "at risk together"),
        (lambda: log_rank(TIME, EVENT, [None, *"abababababa"]), InputError, "none missing"),
        (lambda: hazard_ratio(TIME, EVENT, ALL), NotEstimableError, "control arm is empty"),
        (lambda: hazard_ratio(TIME, EVENT * ARM, ARM), NotEstimableError, "has no events"),
        (lambda: hazard_ratio(TIME, EVENT, TIME < 4), NotEstimableError, "separates the events"),
        (lambda: fit_cox(TIME, EVENT, np.where(ARM, np.nan, 1), ["age"]), InputError, "'age' are missing"),
        (lambda: rmst(TIME, EVENT, 10), NotEstimableError, "beyond follow-up, which ends at 9"),
        (lambda: rmst(TIME, EVENT, -1), InputError, "positive number"),
        (lambda: rmst_difference(TIME, EVENT, NONE, 5), NotEstimableError, "treated arm is empty"),
        (lambda: rmst_difference(TIME + 1, EVENT, ARM, 0.5), NotEstimableError, "Too few events"),
        (lambda: cox_interaction(TIME, EVENT, ARM, ARM), NotEstimableError, "same for every patient in the treated"),
        (lambda: cox_interaction(TIME, EVENT, ARM, TIME > 8), NotEstimableError, "no events among treated .* high"),
        (lambda: rmst_interaction(TIME, EVENT, ARM, SCORE, tau=20), NotEstimableError, "beyond follow-up"),
        (lambda: harrell_c([1, 2], [0, 1], [1, 2]), NotEstimableError, "known to outlast"),
        (lambda: concordance([1, 2, 3], [1, 0, 0], [1, 2, 3]), NotEstimableError, "two events"),
        (lambda: time_dependent_auc(TIME, EVENT, SCORE, 9), NotEstimableError, "followed beyond time 9"),
        (lambda: auc(ALL, SCORE), NotEstimableError, "both responders and non-responders"),
        (lambda: auc(ARM + 1, SCORE), InputError, "0 or 1"),
        (lambda: fit_logistic(TIME, TIME > 4), NotEstimableError, "did not converge"),
        (lambda: calibration(ARM, SCORE), InputError, "between 0 and 1"),
        (lambda: calibration(ARM, ALL / 2), NotEstimableError, "vary"),
        (lambda: aic(ARM, NONE, 1), NotEstimableError, "infinite"),
        (lambda: mann_whitney(ALL, ALL), NotEstimableError, "Every value is the same"),
        (lambda: wilcoxon(SCORE, SCORE), NotEstimableError, "Every pair"),
        (lambda: welch([1], SCORE), NotEstimableError, "two values in each group"),
        (lambda: spearman(ALL, SCORE), NotEstimableError, "vary"),
        (lambda: fisher_tests([0, 0, 3, 4]), NotEstimableError, "both groups"),
        (lambda: scan_combinations(SCORE[:, None], ARM), InputError, "1, 0, or NaN"),
        (lambda: scan_combinations(np.zeros((12, 2001)), ARM, 3), LimitError, "2,000 features"),
    ],
)
def test_a_named_reason(call, error, reason):
    with pytest.raises(error, match=reason):
        call()


@pytest.mark.parametrize("extra", [ALL * 0.1, 3 * SCORE - ARM])
def test_a_constant_or_collinear_covariate_is_named_and_changes_nothing(extra):
    terms, names = np.column_stack([ARM, SCORE, extra]), ["arm", "score", "extra"]
    for fit_to in (fit_cox, lambda *data: rmst_regression(*data, tau=8)):
        fit, plain = fit_to(TIME, EVENT, terms, names), fit_to(TIME, EVENT, terms[:, :2], names[:2])
        assert list(fit.problems) == ["extra"]
        assert dict(fit.term("arm")) == pytest.approx(dict(plain.term("arm")))
        assert fit.terms()[-1].coefficient is None


@pytest.mark.parametrize("separating", [1 - EVENT, -TIME - EVENT / -10, 1e6 * (TIME < 4)])
def test_a_covariate_that_separates_the_events_is_named_and_penalised(separating):
    fit = fit_cox(TIME, EVENT, np.column_stack([separating, SCORE]), ["separating", "score"])
    assert "separates the events" in fit.problems["separating"]
    assert 0.5 < abs(fit.coefficients[0]) * np.ptp(separating) < 12
    assert fit.terms()[0].wald is None
    with pytest.raises(NotEstimableError, match="'separating' separates"):
        fit.term("separating")


def test_a_curve_that_reaches_zero_is_known_for_ever():
    assert rmst([1, 2, 3], [1, 1, 1], 50).estimate == pytest.approx(2)
    assert longest_tau([1, 2, 3, 9], [1, 1, 1, 0], [1, 1, 0, 0]) == 9
    assert longest_tau([1, 2, 3, 9], [1, 0, 1, 0], [1, 1, 0, 0]) == 2


def test_a_median_that_is_not_reached_says_so():
    assert f"{kaplan_meier([1, 2, 3], [0, 0, 0]).median()}".startswith("not reached")


def test_a_specificity_that_no_score_reaches_calls_nobody():
    outcome, score = np.array([0, 1, 0, 1]), np.array([4.0, 3, 2, 1])
    found = call_accuracy(outcome, score >= specificity_threshold(outcome, score, 0.9))
    assert (found.specificity.estimate, found.ppv) == (1, None)
    assert found.not_estimable["ppv"] == "No patient was called positive."


def test_a_constant_column_is_not_correlated():
    rho, p = spearman_columns(np.column_stack([ALL, TIME]), TIME)
    assert np.isnan([rho[0], p[0]]).all()
    assert (rho[1], p[1]) == pytest.approx((1, 0))


def test_a_subgroup_with_one_outcome_does_not_cost_the_others():
    labels = np.where((ARM == 1) & (TIME < 4), "responders", "mixed")
    found = performance(Predictions(ARM, SCORE / 10), PerformanceSettings(probability=True), {"kind": labels})
    mixed, responders = (each.performance for each in found.subgroups)
    assert mixed.auc.estimate == auc(ARM[labels == "mixed"], SCORE[labels == "mixed"])
    assert responders.auc is None
    assert set(responders.not_estimable) == {"auc", "calibration_fit"}
    assert responders.operating_points[0].threshold == found.overall.operating_points[0].threshold
