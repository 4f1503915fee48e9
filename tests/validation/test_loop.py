from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score
from tests.support import write

from theramark.analysis import Context
from theramark.cohort import load_cohort
from theramark.validation.baselines import CovariateBaseline
from theramark.validation.loop import ValidationSettings, stratified_folds
from theramark.validation.response import validate_response


class Recording(CovariateBaseline):
    def __init__(self):
        self.trained_on = []

    def fit(self, training, seed):
        self.trained_on.append(list(training.patient_ids))
        return super().fit(training, seed)


def validate(cohort, learner=None, **settings):
    learner = learner or CovariateBaseline()
    return validate_response(learner, cohort, ValidationSettings(**settings), Context(), method="test", subject="It")


@given(st.lists(st.integers(0, 3), min_size=5, max_size=200), st.integers(2, 5), st.integers(0, 99))
def test_folds_are_even_overall_and_within_each_stratum(strata, count, seed):
    strata = np.array(strata)
    folds = stratified_folds(strata, count, seed)
    for rows in (slice(None), *(strata == each for each in set(strata))):
        assert np.ptp(np.bincount(folds[rows], minlength=count)) <= 1


def test_no_patient_is_scored_by_a_model_that_saw_them_or_counted_twice(simulated):
    paired = replace(simulated, patient_ids=np.array([f"patient {row // 2}" for row in range(600)], dtype=object))
    learner = Recording()
    validated = validate(paired, learner, repeats=2)
    assert len(validated.training) == 300
    assert validated.training.info.flow == {"a further sample of the same patient": 300}
    final, *by_fold = learner.trained_on
    assert sorted(final) == sorted(set(paired.patient_ids))
    for (repeat, fold), trained_on in zip(np.ndindex(2, 5), by_fold, strict=True):
        held_out = validated.training.patient_ids[validated.held_out.folds[repeat] == fold]
        assert sorted([*trained_on, *held_out]) == sorted(final)


def test_the_headline_is_the_mean_fold_auc_with_the_corrected_interval(simulated):
    result = validate(simulated, repeats=3).result
    table = result.tables["held_out"].groupby(["repeat", "fold"])
    ours, tmb = (
        np.array([roc_auc_score(rows["response"], rows[name]) for _, rows in table]) for name in ("score", "tmb")
    )
    correction = np.sqrt(1 / 15 + 120 / 480)
    auc = result.summary["validation"]["auc"]
    assert (auc.low, auc.high) == pytest.approx(stats.t.interval(0.95, 14, ours.mean(), ours.std(ddof=1) * correction))
    gain = ours - tmb
    p = 2 * stats.t.sf(abs(gain.mean()) / (gain.std(ddof=1) * correction), 14)
    assert result.summary["baseline"]["difference"]["p"] == pytest.approx(p)


def test_tmb_is_never_flipped_to_suit_the_data(simulated):
    response = simulated.columns["response"]
    reversed_tmb = np.random.default_rng(0).exponential(10 - 7 * response)
    assert validate(simulated.with_columns(tmb=reversed_tmb)).result.summary["baseline"]["auc"].estimate < 0.35


def test_a_baseline_is_compared_on_the_patients_that_have_it(simulated):
    tmb = np.where(np.arange(600) % 3, simulated.columns["tmb"], np.nan)
    summary = validate(simulated.with_columns(tmb=tmb)).result.summary
    assert (summary["baselines"]["tmb"]["patients"], summary["baselines"]["covariates"]["patients"]) == (400, 600)


def test_the_verdict_sets_a_baseline_against_the_model_on_the_same_patients(simulated):
    tmb = np.where(np.arange(600) % 3, np.nan, simulated.columns["tmb"])
    result = validate(simulated.with_columns(tmb=tmb)).result
    table = result.tables["held_out"].dropna(subset="tmb").groupby("fold")
    ours, theirs = (
        np.mean([roc_auc_score(rows["response"], rows[name]) for _, rows in table]) for name in ("score", "tmb")
    )
    assert f"in the 200 patients that both can score, {ours:.2f} against {theirs:.2f} (p" in result.report.verdict
    assert result.report.headlines["AUC of TMB alone"].endswith(", in 200 patients")
    assert "both can score" not in validate(simulated).result.report.verdict


def test_a_cohort_without_tmb_is_not_said_to_be_compared_with_it(simulated_file, tmp_path):
    spec = f"""
        covariates = ["age"]
        clinical = [{{ file = "{simulated_file.with_name("clinical.csv")}" }}]
        response = {{ column = "benefit", responder = ["yes"], non_responder = ["no"] }}
    """
    report = validate(load_cohort(write(tmp_path, cohort_toml=spec))).result.report
    assert "than the covariates:" in report.verdict
    assert "TMB" not in report.html()
