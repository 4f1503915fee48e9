"""A baseline that loses a covariate makes any model look better."""

import numpy as np
import pytest
from tests.classifiers.cohorts import table_cohort

from theramark.validation.baselines import CovariateBaseline


@pytest.mark.parametrize("unit", [1e-15, 1e15])
def test_a_covariates_unit_does_not_change_the_baseline(unit):
    rng = np.random.default_rng(0)
    level = rng.lognormal(size=90)
    response = level + rng.normal(size=90) > 1
    plain, scaled = (table_cohort(response, level=level * each, same=np.full(90, 0.1 * each)) for each in (1, unit))
    expected = CovariateBaseline().fit(plain, 0).pipeline.score(plain)
    assert CovariateBaseline().fit(scaled, 0).pipeline.score(scaled) == pytest.approx(expected)
