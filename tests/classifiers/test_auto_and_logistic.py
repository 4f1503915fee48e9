import numpy as np
import pytest
from scipy.special import logit
from tests.classifiers.cohorts import clinical_cohort, settings_for, table_cohort

from theramark.classifiers.auto import AutoLearner
from theramark.classifiers.inputs import Inputs
from theramark.classifiers.logistic import LogisticLearner
from theramark.classifiers.shrinkage import Prior, fit_shrunken
from theramark.models.curves import CurvePredictor
from theramark.stats.logistic import fit_logistic
from theramark.stats.roc import auc

CLINICAL = {"encodings": ["tmb", "covariates"]}


def sparse_data(patients, features):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(patients, features))
    return values, (rng.logistic(size=patients) < 1.5 * values[:, 0]).astype(float)


def test_curves_equal_numpy_interpolation_and_a_missing_value_adds_nothing():
    curves = [(np.array([0.0, 1, 4]), np.array([1.0, -1, 5])), (np.array([2.0]), np.array([7.0]))]
    values = np.column_stack([[-1, 0, 0.25, 1, 3, 4, 9, np.nan]] * 2)
    expected = np.column_stack([np.interp(values[:-1, 0], *curve) for curve in curves])
    np.testing.assert_allclose(CurvePredictor.of(curves).contributions(values), [*expected, [0, 0]])


def test_with_a_plain_normal_prior_the_fit_is_ridge_and_left_out_scores_match_refits():
    values, response = sparse_data(80, 6)
    posterior = fit_shrunken(values, response, [Prior("all", (0.5,) * 4, (0.25,) * 4)] * 6)
    np.testing.assert_allclose(np.append(*posterior[:2]), fit_logistic(values, response, 4).coefficients, atol=1e-8)
    refits = [fit_logistic(np.delete(values, row, 0), np.delete(response, row), 4).coefficients for row in range(80)]
    exact = [fit[0] + row @ fit[1:] for fit, row in zip(refits, values, strict=True)]
    np.testing.assert_allclose(posterior.left_out, exact, atol=0.02)


def test_a_mixture_prior_keeps_the_one_real_effect_and_shrinks_the_rest():
    values, response = sparse_data(300, 60)
    slopes = fit_shrunken(values, response, [Prior("all", (0.02, 0.1, 0.5, 2), (0.25,) * 4)] * 60).slopes
    assert slopes[0] == pytest.approx(1.5, abs=0.35)
    assert np.abs(slopes[1:]).mean() < np.abs(fit_logistic(values, response, 4).coefficients[2:]).mean() / 4


@pytest.mark.parametrize(("changes", "sign"), [({}, 1), ({"decreasing": ["TMB"]}, -1)])
def test_auto_is_monotone_in_tmb_whatever_the_data_say(changes, sign):
    rng = np.random.default_rng(0)
    tmb = rng.lognormal(2, 1, 300)
    response = rng.random(300) < np.where(abs(np.log(tmb) - 2) < 0.7, 0.7, 0.1)
    cohort = table_cohort(response, tmb, noise=rng.normal(size=300))
    pipeline = AutoLearner(settings_for("auto", **CLINICAL, **changes)).fit(cohort, 0).pipeline
    steps = sign * np.diff(pipeline.score(table_cohort(np.zeros(300), np.sort(tmb), noise=np.zeros(300))))
    assert steps.min() >= -1e-12
    assert steps.sum() > 0.3


@pytest.mark.parametrize(
    ("features", "kept"),
    [
        ((), ["PDL1>=1", "PDL1>=50", "LDH (1=high)", "site=a", "site=b", "site=c", "age>=65=yes"]),
        (("site=a", "site=b", "age>=65"), ["site=a", "site=b", "age>=65=yes"]),
    ],
)
def test_only_a_level_that_mirrors_another_is_dropped(features, kept):
    pdl1 = np.arange(60)
    numbers = {"PDL1>=1": pdl1 >= 1, "PDL1>=50": pdl1 >= 50, "LDH (1=high)": pdl1 % 2}
    cohort = table_cohort(pdl1 % 2, **numbers, site=list("abc") * 20, **{"age>=65": ["yes", "no"] * 30})
    settings = settings_for("auto", encodings=["covariates"], features=features)
    inputs = Inputs.of(cohort, settings, 0).usable(settings)
    assert inputs.names == kept
    assert [role == "measure" for role in inputs.roles] == [name in numbers for name in kept]


def test_auto_leans_on_the_forest_when_only_an_interaction_matters():
    def cohort(seed):
        rng = np.random.default_rng(seed)
        first, second = rng.normal(size=(2, 300))
        return table_cohort(rng.random(300) < np.where(first * second > 0, 0.85, 0.15), first=first, second=second)

    fit = AutoLearner(settings_for("auto", encodings=["covariates"])).fit(cohort(0), 0)
    assert fit.details > 0.8 > 0.5 > AutoLearner(settings_for("auto", **CLINICAL)).fit(clinical_cohort(), 0).details
    assert auc(cohort(1).columns["response"], fit.pipeline.score(cohort(1))) > 0.75


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_frozen_logistic_model_equals_scikit_learn(l1_ratio):
    learner, new = LogisticLearner(settings_for("logistic", l1_ratio=l1_ratio, **CLINICAL)), clinical_cohort(seed=1)
    inputs, fitted = learner.regress(clinical_cohort(), 0)
    values = inputs.encoder.transform(new).values
    expected = logit(fitted.predict_proba(CurvePredictor.of(inputs.curves).contributions(values))[:, 1])
    (frozen,) = learner.fit(clinical_cohort(), 0).pipeline.predictor.members
    np.testing.assert_allclose(frozen.score(values), expected, atol=1e-9)
    assert auc(new.columns["response"], expected) > 0.75
