"""The compiled scans and permutations, against plain loops over the libraries that they outrun."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv
from statsmodels.stats.contingency_tables import Table2x2

from theramark.arrays import derive_seed
from theramark.stats.calibration import calibration_curve, decision_curve
from theramark.stats.combinations import scan_combinations
from theramark.stats.cox import fit_cox
from theramark.stats.fisher import fisher_tests
from theramark.stats.interaction import cox_interaction
from theramark.stats.interaction_permutation import InteractionData, null_z, permute_arms, random_partitions
from theramark.stats.multiplicity import westfall_young
from theramark.stats.permutation import monte_carlo_p, shuffled


@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_scan_equals_a_loop_over_scipy(size):
    random = np.random.default_rng(size)
    altered = (random.random((150, 10)) < np.linspace(0.02, 0.7, 10)).astype(float)
    outcome = random.random(150) < 0.25 + 0.7 * altered[:, 7] * altered[:, 8]
    altered[:40, 6] = altered[100:, 9] = np.nan
    expected = {}
    for features in combinations(range(10), size):
        carrier = altered[:, features].prod(axis=1)
        table = np.array([[np.sum((carrier == state) & rows) for rows in (outcome, ~outcome)] for state in (1, 0)])
        if min(*table.sum(axis=0), *table.sum(axis=1)) >= 5:
            expected[features] = tuple(table.ravel()), stats.fisher_exact(table).pvalue
    p = [each for _, each in expected.values()]
    rates = dict(zip(expected, stats.false_discovery_control(p), strict=True))
    scan = scan_combinations(altered, outcome, size, keep=7)
    assert scan.tested == len(expected)
    assert scan.discoveries == sum(rate < 0.05 for rate in rates.values()) > 0
    assert [each.p for each in scan.strongest] == pytest.approx(sorted(p)[:7], rel=1e-9, abs=0)
    for each in scan.strongest:
        assert each.table == expected[each.features][0]
        assert each.q == pytest.approx(rates[each.features], rel=1e-9, abs=0)


def test_the_zero_cell_correction():
    cells = [5, 0, 64, 158]
    reference = Table2x2(np.reshape(cells, (2, 2)) + 0.5)
    (exact,), (corrected,) = fisher_tests(cells), fisher_tests(cells, "corrected")
    assert exact.odds_ratio == corrected.odds_ratio
    assert list(dict(exact.odds_ratio).values()) == pytest.approx([reference.oddsratio, *reference.oddsratio_confint()])
    assert corrected.p == pytest.approx(reference.oddsratio_pvalue())


@pytest.mark.parametrize("column", [0, 1])
def test_each_draw_equals_a_fresh_fit(trial, column):
    data, high = InteractionData(*trial.outcome, trial.arm, trial.terms[:, 2:], trial.site), trial.marker >= 0
    fit, values = data.fit(high), [trial.arm == 1, high][column]
    found = null_z([fit], column, values, trial.sex, 12, seed=3)[:, 0]
    order = fit.state.sets.order
    drawn = shuffled(values[order], 12, derive_seed(3, column, 0), trial.sex[order])[:, np.argsort(order)]
    pairs = [(each, high) if column == 0 else (trial.arm, each) for each in (values, *drawn)]
    expected = [cox_interaction(*trial.outcome, *pair, data.covariates, strata=trial.site).z for pair in pairs]
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6)


def test_permutation_p_values_are_near_the_asymptotic_ones(trial):
    data, markers = InteractionData(*trial.outcome, trial.arm), [trial.age, trial.age > 62]
    tests = permute_arms(data, markers, draws=2000)
    for test in (*tests, random_partitions(data, markers[1], draws=2000)):
        assert test.permutation.p == pytest.approx(2 * stats.norm.sf(abs(test.z)), abs=0.08)
        assert test.permutation.p <= test.family.p <= 2 * test.permutation.p + 1e-3
    assert tests == permute_arms(data, markers, draws=2000)


def test_a_draw_with_no_estimate_is_counted():
    time, arm, high = np.arange(12.0), np.arange(12) % 2, np.isin(np.arange(12), (2, 3, 8, 9))
    (test,) = permute_arms(InteractionData(time, np.ones(12), arm), [high], draws=500)
    assert 20 < test.failed_draws < 400


def test_shuffles_keep_each_stratum_and_are_uniform():
    drawn = shuffled(np.arange(5), 6000, 0, list("ababa"))
    assert (drawn % 2 == np.arange(5) % 2).all()
    counts = np.unique(drawn, axis=0, return_counts=True)[1]
    assert len(counts) == 12
    assert stats.chisquare(counts).pvalue > 0.01


def test_monte_carlo_interval():
    found, expected = monte_carlo_p(90, np.arange(100)), stats.binomtest(10, 100).proportion_ci()
    assert (found.p, found.low, found.high) == pytest.approx((11 / 101, *expected))


def test_westfall_young_follows_its_definition():
    random = np.random.default_rng(0)
    null = (random.normal(size=(300, 3)) + random.normal(size=(300, 1))) * [1, 10, 100]
    observed = np.array([1.0, 31, 220])
    pooled = np.vstack([observed, null])
    p = (pooled[None] >= pooled[:, None]).mean(axis=1)
    expected, floor, left = {}, 0, list(np.argsort(p[0]))
    while left:
        floor = expected[left[0]] = max(floor, np.mean(p[:, left].min(axis=1) <= p[0, left[0]]))
        left.pop(0)
    assert [each.p for each in westfall_young(observed, null)] == pytest.approx([expected[test] for test in range(3)])


def test_a_wide_ridge_fit_equals_scikit_survival(trial):
    terms = np.random.default_rng(0).normal(size=(len(trial.time), 60))
    peer = CoxPHSurvivalAnalysis(alpha=4, ties="efron", tol=1e-14).fit(terms, Surv.from_arrays(trial.event, trial.time))
    np.testing.assert_allclose(fit_cox(*trial.outcome, terms, ridge=4).coefficients, peer.coef_, atol=1e-6)


def test_calibration_and_decision_curves_by_hand():
    outcome, probability = [0, 0, 1, 0, 1, 1], [0.1, 0.1, 0.1, 0.5, 0.6, 0.7]
    bins = [
        (each.patients, each.predicted, each.observed.estimate) for each in calibration_curve(outcome, probability, 2)
    ]
    np.testing.assert_allclose(bins, [(3, 0.1, 1 / 3), (3, 0.6, 2 / 3)])
    _, model, treat_all = decision_curve(outcome, probability, [0.2, 0.5])
    np.testing.assert_allclose([model, treat_all], [[(2 - 1 / 4) / 6, 1 / 6], [(3 - 3 / 4) / 6, 0]])
