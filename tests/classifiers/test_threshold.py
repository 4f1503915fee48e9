"""The threshold's specificity when many patients share a score."""

import numpy as np
import pytest
from tests.classifiers.cohorts import settings_for, table_cohort

from theramark.classifiers import classify
from theramark.validation.calibration import lowest_threshold


@pytest.mark.parametrize(("specificity", "reached"), [(0.6, 0.6), (0.61, 0.9), (0.9, 0.9), (0.95, 1)])
def test_the_lowest_threshold_clears_a_tied_group(specificity, reached):
    scores, response = np.repeat([0.0, 1, 2, 3], [6, 3, 1, 5]), np.repeat([0, 1], [10, 5])
    assert (scores[:10] < lowest_threshold(scores, response, specificity)).mean() == reached


@pytest.mark.parametrize("seed", range(3))
def test_a_group_that_straddles_the_target_is_not_called(seed):
    # Calling the middle grade would leave a specificity of 0.6; calling the top one alone, 0.9.
    grade = np.repeat([0, 1, 2, 0, 1, 2], [60, 30, 10, 10, 20, 30])
    response = np.repeat([0, 1], [100, 60])
    cohort = table_cohort(response, np.random.default_rng(0).lognormal(2, 1, 160), grade=grade)
    result = classify(cohort, settings_for("forest", features=["grade"], seed=seed))
    called = result.model.predict(cohort).columns["predicted_class"] == "responder"
    assert np.array_equal(called, grade == 2)
    assert result.summary["validation"]["specificity"] == pytest.approx(0.9)
    assert result.summary["beyond_tmb"]["model_specificity"] == pytest.approx(0.9)
