"""A baseline that loses a covariate makes any model look better."""

import numpy as np
import pytest
from tests.classifiers.cohorts import table_cohort

from theramark.errors import InputError
from theramark.stats.roc import auc
from theramark.validation.baselines import CovariateBaseline


@pytest.mark.parametrize("unit", [1e-15, 1e15])
def test_a_covariates_unit_does_not_change_the_baseline(unit):
    rng = np.random.default_rng(0)
    level = rng.lognormal(size=90)
    response = level + rng.normal(size=90) > 1
    plain, scaled = (table_cohort(response, level=level * each, same=np.full(90, 0.1 * each)) for each in (1, unit))
    expected = CovariateBaseline().fit(plain, 0).pipeline.score(plain)
    assert CovariateBaseline().fit(scaled, 0).pipeline.score(scaled) == pytest.approx(expected)


@pytest.mark.parametrize(("code", "patients"), [(9999, 1), (-9999, 1), (999, 6), (1e20, 2)])
def test_a_code_for_unknown_does_not_take_a_covariate_from_the_baseline(code, patients):
    rng = np.random.default_rng(0)
    age, noise = rng.normal(62, 10, 300).round(), rng.normal(size=300)
    response = age + rng.normal(0, 10, 300) > 65
    coded = age.copy()
    coded[np.flatnonzero(response == (code < 0))[:patients]] = code
    cohort = table_cohort(response, age=coded, noise=noise)
    assert auc(response, CovariateBaseline().fit(cohort, 0).pipeline.score(cohort)) > auc(response, age) - 0.05


def test_a_number_that_no_measurement_has_is_refused():
    with pytest.raises(InputError, match=r"'level' holds -3\.4e\+38"):
        CovariateBaseline().fit(table_cohort(np.arange(4) > 1, level=np.array([1, 2, -3.4e38, 4])), 0)
