import numpy as np
import pytest
from tests.classifiers.cohorts import loris_sheet

from theramark.cohort.records import Patient, cohort_of
from theramark.models.format import from_files, to_files
from theramark.models.loris import loris

INPUTS = {"prior therapy": 1, "Albumin": "3,8", "NLR": 30, "AGE": 60}


def predict(tumour_type="Renal Cell Carcinoma", unit="per_mb", **changes):
    patient = Patient("p", tmb=70, tumour_type=tumour_type, covariates=INPUTS | changes)
    return from_files(to_files(loris())).predict(cohort_of([patient], unit))


def test_loris_gives_its_authors_scores(data, tmp_path):
    cohort = loris_sheet(data, tmp_path, "MSK_nonICB")
    probability = loris().predict(cohort).columns["probability"]
    assert len(probability) == 841
    # The published coefficients have four decimals.
    np.testing.assert_allclose(probability, cohort.clinical["LORIS"].astype(float), atol=1.5e-3)


def test_one_patient_gets_the_published_formula_with_its_caps():
    log_odds = 0.0371 * 50 - 0.8775 + 0.5382 * 3.8 - 0.033 * 25 + 0.0049 * 60 - 2.0886 + 0.5451
    answer = predict()
    assert answer.columns["probability"][0] == pytest.approx(1 / (1 + np.exp(-log_odds)))
    assert answer.contributions[0][0][:2] == ("TMB", 70)
    assert answer.flags == [[]]


def test_another_cancer_type_is_scored_without_a_term_and_flagged():
    answer = predict("Glioma")
    assert answer.score[0] == pytest.approx(predict().score[0] - 0.5451)
    assert "cancer type" in answer.flags[0][0]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"Albumin": 38}, "g/dL"),
        ({"prior therapy": 3}, "0 or 1"),
        ({"NLR": None}, "80%"),
        ({"unit": "count"}, "per_mb"),
    ],
)
def test_inputs_in_another_unit_or_missing_are_refused(changes, reason):
    assert reason in predict(**changes).status[0]
