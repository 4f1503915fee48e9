"""State stored by earlier releases opens whole, and every kind of model in it answers as it did."""

import json
import shutil
from pathlib import Path

import pytest

from theramark.cohort.records import patient_at
from theramark.errors import InputError
from theramark.models.format import load_model, to_archive, to_files
from theramark_services.client import Client
from theramark_services.prediction.audit import Audit
from theramark_services.prediction.registry import ModelRegistry
from theramark_services.runtime.server import serving
from theramark_services.runtime.state import State
from theramark_services.runtime.tokens import Tokens

FORMATS = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*"))


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def stored(request, own_home):
    shutil.copytree(request.param / "home", own_home)
    return request.param


def test_every_model_cohort_job_and_record_is_still_there(stored):
    state, expected = State(), json.loads((stored / "expected.json").read_text())
    (record,) = Audit(state).records(subject_id="SIM-000003")
    assert record["result"]["probability"] == expected["signatures"]["values"][3]
    Tokens(state).create("later", "admin", save=True)
    with serving(["encoding", "prediction"], port=0) as address, Client(address) as client:
        for name, was in expected.items():
            cohort = client.cohort(was["cohort_id"])
            patients = [patient_at(cohort, row) for row in range(len(cohort))]
            answers = client.predict_batch(name, patients, cohort.info.tmb_unit, fhir=True, subject_id="p")
            assert [getattr(each, was["column"]) for each in answers] == pytest.approx(was["values"], rel=1e-6), name
            assert len(set(was["values"])) > 1 and all(each.risk_assessment for each in answers)
        (job,) = client.jobs().list("succeeded")
        assert client.jobs().files(job.name)["scores.csv"].count(b'"ok"') == 8
        assert client.registry.resolve("signatures@production") == "signatures:1"
    assert to_files(load_model(stored / "logistic.theramark")) == to_files(ModelRegistry(state).load("logistic"))


def test_a_model_with_patients_rows_leaves_only_on_request(stored):
    for name in ("kernel", "benefit-geometric"):
        model = ModelRegistry(State()).load(name)
        with pytest.raises(InputError, match="--include-patient-rows"):
            to_archive(model)
        assert to_archive(model, include_patient_rows=True)
