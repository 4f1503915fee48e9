from dataclasses import replace

import numpy as np
import pytest
from tests.classifiers.cohorts import loris_sheet, table_cohort

from theramark.cohort import load_cohort
from theramark.cohort.fingerprints import fingerprints, seen_before
from theramark.cohort.simulate import Simulation, simulate


def seen(training, cohort):
    known = {digest for sample in fingerprints(training) for digest in sample}
    return seen_before(cohort, known.intersection)


def renamed(cohort):
    ids = np.array([f"other {number}" for number in range(len(cohort))], dtype=object)
    return replace(cohort, sample_ids=ids, patient_ids=ids)


def test_the_rizvi_patients_in_samstein_are_recognised(data):
    rizvi, samstein = (load_cohort(data / "cohorts" / f"{name}.toml") for name in ("rizvi_2018", "samstein_2019"))
    shared = np.isin(rizvi.patient_ids, samstein.patient_ids)
    assert shared.sum() == 211
    assert seen(samstein, rizvi).tolist() == shared.tolist()
    assert seen(rizvi, samstein).sum() == 211
    # Without IDs, those with four mutations in common can still be found.
    by_content = seen(samstein, renamed(rizvi))
    assert by_content.sum() >= 150
    assert not by_content[~shared].any()


@pytest.mark.parametrize("sheet", ["Chowell_test", "Shim_NSCLC", "MSK_nonICB"])
def test_sheets_that_number_their_patients_alike_are_not_confused(data, tmp_path, sheet):
    training, other = loris_sheet(data, tmp_path, "Chowell_train"), loris_sheet(data, tmp_path, sheet)
    assert not seen(training, other).any()


def test_a_clinical_table_is_recognised_under_new_ids_or_with_other_covariates(data):
    training = load_cohort(data / "cohorts" / "chowell_train.toml")
    assert seen(training, renamed(training)).mean() > 0.99
    fewer = {name: values for name, values in training.covariates.items() if name != "Albumin"}
    assert seen(training, replace(training, covariates=fewer)).all()


def test_strangers_with_the_same_ids_and_few_facts_are_not_confused():
    def cohort(seed):
        rng = np.random.default_rng(seed)
        return table_cohort(
            np.zeros(300), rng.poisson(6, 300), sex=rng.choice(["f", "m"], 300), age=rng.poisson(60, 300)
        )

    assert not seen(cohort(0), cohort(1)).any()


def test_two_simulated_trials_with_the_same_ids_are_not_confused(simulated, tmp_path):
    other = load_cohort(simulate(tmp_path, Simulation(patients=600, genes=60, seed=1)))
    assert seen(simulated, simulated).all()
    assert seen(simulated, other).sum() <= 1


def test_expression_alone_identifies_a_patient(data):
    cohort = replace(load_cohort(data / "cohorts" / "breast_taxane.toml"), columns={})
    assert seen(cohort.take(np.arange(100)), renamed(cohort)).tolist() == (np.arange(len(cohort)) < 100).tolist()
