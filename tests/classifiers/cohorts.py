"""Small cohorts for the classifiers' tests."""

import json

import numpy as np

from theramark.classifiers import ClassifySettings
from theramark.cohort import Cohort, load_cohort
from theramark.cohort.cohort import CohortInfo


def table_cohort(response, tmb=None, **covariates):
    """Patients numbered from 1, with no variants."""
    ids = np.array([str(number + 1) for number in range(len(response))], dtype=object)
    arrays = {name: np.asarray(values) for name, values in covariates.items()}
    return Cohort(
        sample_ids=ids,
        patient_ids=ids,
        assay_index=np.full(len(ids), -1),
        columns={"response": np.asarray(response, float)} | ({} if tmb is None else {"tmb": np.asarray(tmb, float)}),
        covariates={name: each.astype(object if each.dtype.kind in "UO" else float) for name, each in arrays.items()},
        info=CohortInfo(tmb_unit=None if tmb is None else "per_mb"),
    )


def loris_sheet(data, folder, sheet):
    """One of the LORIS workbook's sheets, with the model's inputs and no outcome."""
    path = folder / f"{sheet}.toml"
    path.write_text(
        'tmb = "TMB"\ntmb_unit = "per_mb"\n'
        'covariates = ["Systemic_therapy_history", "Albumin", "NLR", "Age", "CancerType"]\n'
        f'[[clinical]]\nfile = {json.dumps(str(data / "cohorts/loris/loris.xlsx"))}\nsheet = "{sheet}"\n'
    )
    return load_cohort(path)


def clinical_cohort(patients=200, seed=0, shift=0.0):
    """Response rises with TMB and albumin and differs by cancer type. A tenth of the albumin values are missing."""
    rng = np.random.default_rng(seed)
    tmb, albumin = rng.lognormal(2, 0.8, patients), rng.normal(4, 0.5, patients)
    cancer = rng.choice(["Lung", "Skin", "Pancreas"], patients)
    log_odds = np.log(tmb) - 3 + 2 * (albumin - 4) + (cancer == "Skin") - (cancer == "Pancreas") + shift
    response = rng.random(patients) < 1 / (1 + np.exp(-log_odds))
    albumin[rng.random(patients) < 0.1] = np.nan
    return table_cohort(response, tmb, albumin=albumin, noise=rng.normal(size=patients), cancer_type=cancer)


def settings_for(method, **changes):
    """Small enough for a test."""
    small = {"forest": {"trees": 40, "screening_splits": 3}}.get(method, {})
    return ClassifySettings.parse({"method": method, "repeats": 1} | small | changes)
