"""Small cohorts for the classifiers' tests."""

import json

import numpy as np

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
