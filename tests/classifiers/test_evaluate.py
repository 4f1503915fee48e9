"""External validation and a site's recalibration."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from tests.classifiers.cohorts import clinical_cohort, settings_for, table_cohort

from theramark.analysis import Context
from theramark.classifiers import classify
from theramark.errors import InputError
from theramark.validation.evaluate import EvaluateSettings, evaluate
from theramark.validation.recalibrate import RecalibrateSettings, recalibrate

TRAINING, SITE = clinical_cohort(400), clinical_cohort(600, seed=1, shift=1.5)


@pytest.fixture(scope="module")
def context(registry):
    context = Context(registry=registry)
    classify(TRAINING, settings_for("logistic", name="clinical"), context)
    recalibrate(SITE, RecalibrateSettings(model="clinical", name="clinical-at-site", specificity=0.9), context)
    return context


def judged(model, cohort, context):
    return evaluate(cohort, EvaluateSettings(model=model, override=True), context)


def joined(*cohorts):
    """One cohort, its patients numbered afresh."""
    both = [each.columns | each.covariates for each in cohorts]
    return table_cohort(**{name: np.concatenate([each[name] for each in both]) for name in both[0]})


def test_a_new_cohort_with_the_same_ids_is_judged_in_full(context):
    cohort = clinical_cohort(1500, seed=2)
    result = judged("clinical", cohort, context)
    scores = result.tables["scores"]
    assert result.summary["cohort"]["patients"] == 1500
    assert result.summary["overlap_checked"]
    assert result.summary["validation"]["auc"]["estimate"] == pytest.approx(
        roc_auc_score(scores["response"], scores["probability"])
    )
    assert result.summary["calibration"]["slope"]["estimate"] == pytest.approx(1, abs=0.25)


def test_a_recalibrated_model_ranks_alike_and_fits_its_site(context):
    later = clinical_cohort(1500, seed=3, shift=1.5)
    before, after = (judged(name, later, context).summary["validation"] for name in ("clinical", "clinical-at-site"))
    assert after["auc"] == before["auc"]
    assert after["mean_probability"] == pytest.approx(later.columns["response"].mean(), abs=0.04)
    assert after["brier"] < before["brier"] - 0.03
    assert after["specificity"] == pytest.approx(0.9, abs=0.04)


def test_the_patients_of_a_model_and_of_its_recalibration_are_both_left_out(context):
    mixed = joined(clinical_cohort(100, seed=4), TRAINING, SITE)
    # A patient without albumin, or with a rare round value, has too few digits to be known under a new ID.
    known = mixed.keep(~np.isnan(mixed.covariates["albumin"]), "no albumin")
    new = (known.sample_ids.astype(int) <= 100).sum()
    judged_ids = judged("clinical-at-site", known, context).tables["scores"]["sample_id"].astype(int)
    assert (judged_ids <= 100).sum() == new
    assert (judged_ids > 100).sum() <= 0.005 * len(known)


def test_a_model_is_neither_judged_nor_recalibrated_on_its_own_patients(context):
    with pytest.raises(InputError, match="400 of the cohort's patients trained this model"):
        judged("clinical", TRAINING, context)
    with pytest.raises(InputError, match="trained this model"):
        recalibrate(TRAINING, RecalibrateSettings(model="clinical"), context)


def test_a_model_without_fingerprints_says_so_and_still_refuses_its_own_files(context):
    model, files = context.registry.load("clinical"), {"clinical.csv": "0123"}
    card = model.card.model_copy(update={"inputs": files})
    context.registry.register("imported", model.model_copy(update={"card": card}), [])
    summary = judged("imported", SITE, context).summary
    assert not summary["overlap_checked"]
    assert "no fingerprints" in summary["summary"]
    with pytest.raises(InputError, match="trained this model"):
        judged("imported", replace(TRAINING, info=TRAINING.info.model_copy(update={"inputs": files})), context)


def test_loris_is_a_baseline_and_can_be_recalibrated(data, context):
    path = data / "cohorts/chowell_train.toml"
    published = judged("loris", path, context).summary
    assert list(published["baselines"]) == ["tmb", "covariates"]
    beside = classify(path, settings_for("logistic", folds=2)).summary["baselines"]
    assert list(beside) == ["tmb", "loris", "covariates"]
    assert beside["loris"]["auc"]["estimate"] == pytest.approx(published["validation"]["auc"]["estimate"], abs=0.005)
    figures = recalibrate(path, RecalibrateSettings(model="loris", name="our-loris"), context).summary["recalibration"]
    assert figures["before"]["mean_probability"] > 0.4
    assert figures["after"]["mean_probability"] == pytest.approx(figures["response_rate"], abs=0.005)
