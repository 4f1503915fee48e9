from dataclasses import replace

import numpy as np
import pytest

from theramark.cohort import load_cohort
from theramark.errors import InputError
from theramark.validation.leakage import check_covariates


def with_covariate(cohort, name, values, **spec):
    info = cohort.info.model_copy(update={"spec": cohort.info.spec.model_copy(update=spec)})
    return replace(cohort, covariates={name: values}, info=info)


@pytest.mark.parametrize(
    "name",
    [
        "OS_MONTHS",
        "PFS(days)",
        "BestResponse",
        "recist",
        "vital status",
        "pfs_months",
        "PFStime",
        "osmonths",
        "DURABLE_CLINICAL_BENEFIT",
        "DoR",
    ],
)
def test_an_outcome_field_is_refused(simulated, name):
    with pytest.raises(InputError, match="outcome"):
        check_covariates(with_covariate(simulated, name, simulated.covariates["age"]))


@pytest.mark.parametrize("name", ["dose", "Histology", "osteo_mets", "PDL1_SCORE"])
def test_a_name_that_only_contains_those_letters_is_not_refused(simulated, name):
    check_covariates(with_covariate(simulated, name, simulated.covariates["age"]))
    with pytest.raises(InputError, match="named like an outcome"):
        check_covariates(with_covariate(simulated, f"{name} OS", simulated.covariates["age"]))


def near_copies(cohort):
    response = cohort.columns["response"]
    noisy = np.where(np.arange(600) % 40, response, 1 - response)
    return [1 - noisy, np.where(noisy == 1, "good", "poor").astype(object), np.log1p(cohort.columns["time"])]


@pytest.mark.parametrize("which", range(3))
def test_a_near_copy_is_refused_unless_known_at_baseline(simulated, which):
    values = near_copies(simulated)[which]
    with pytest.raises(InputError, match="nearly a copy"):
        check_covariates(with_covariate(simulated, "x", values))
    check_covariates(with_covariate(simulated, "x", values, known_at_baseline=["x"]))


def test_a_declared_outcome_is_refused_whatever_is_said_of_it(simulated):
    with pytest.raises(InputError, match="declared outcomes"):
        check_covariates(
            with_covariate(simulated, "benefit", simulated.covariates["age"], known_at_baseline=["benefit"])
        )


def test_one_typing_slip_does_not_turn_a_number_into_categories(simulated):
    ages = np.array(["6O", *map(str, simulated.covariates["age"][1:])], dtype=object)
    with pytest.raises(InputError, match="mostly numbers, but also holds '6O'"):
        check_covariates(with_covariate(simulated, "age", ages))
    check_covariates(with_covariate(simulated, "age", ages, categories=["age"]))


def test_a_covariate_recorded_only_for_responders_is_refused(simulated):
    age = simulated.covariates["age"]
    with pytest.raises(InputError, match="gives the response away by whether it is blank"):
        check_covariates(with_covariate(simulated, "x", np.where(simulated.columns["response"] == 1, age, np.nan)))
    check_covariates(with_covariate(simulated, "x", np.where(np.arange(600) % 3, age, np.nan)))


@pytest.mark.parametrize(("name", "leak"), [("rizvi_2018", "PFS_MONTHS"), ("liu_2019", "OS"), ("oak", "PFS")])
def test_real_covariates_pass_and_a_real_outcome_does_not(data, name, leak):
    cohort = load_cohort(data / "cohorts" / f"{name}.toml")
    check_covariates(cohort)
    with pytest.raises(InputError, match="outcome"):
        check_covariates(with_covariate(cohort, leak, cohort.clinical[leak].astype(float)))


def test_a_landmark_admits_the_response_to_a_survival_analysis_alone(simulated):
    cohort = with_covariate(simulated, "benefit", simulated.columns["response"], landmark=3)
    check_covariates(cohort, survival=True)
    with pytest.raises(InputError, match="declared outcomes"):
        check_covariates(cohort)
    with pytest.raises(InputError, match="named like an outcome"):
        check_covariates(with_covariate(simulated, "OS", simulated.covariates["age"], landmark=3), survival=True)
