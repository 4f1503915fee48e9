"""The classifier through the real command and a real server."""

import json

import pytest
from tests.classifiers.cohorts import settings_for
from tests.support import server_process, theramark

from theramark.classifiers import ClassifySettings, classify
from theramark.cohort.records import Patient, patient_at
from theramark.cohort.simulate import Simulation, simulate
from theramark.validation.recalibrate import RecalibrateSettings
from theramark_services.api import classifier_pb2
from theramark_services.classifier import RECALIBRATE
from theramark_services.client import Client


@pytest.mark.parametrize("settings", [ClassifySettings, RecalibrateSettings])
def test_the_api_has_every_setting(settings):
    assert set(getattr(classifier_pb2, settings.__name__).DESCRIPTOR.fields_by_name) == set(settings.model_fields)


def test_a_server_trains_recalibrates_and_serves_what_the_library_does(simulated_file, simulated, tmp_path):
    expected = classify(simulated, settings_for("auto", folds=2, options={"min_frequency": 0.05}))
    site = simulate(tmp_path / "site", Simulation(patients=200, genes=60, seed=3, response_rate=0.6))
    with server_process("--port", 0, "--workers", 1) as address, Client(address) as client:
        changes = ["--repeats=1", "--set=folds=2", "--set=options={min_frequency=0.05}", "--name=blend"]
        theramark("classify", simulated_file, *changes, "--server", address, "--out", tmp_path / "out")
        summary = json.loads((tmp_path / "out/result.json").read_text())
        for key in ("validation", "features", "importance"):
            assert summary[key] == expected.summary[key]
        files = client.run(RECALIBRATE, site, {"model": "blend", "name": "blend"})
        assert json.loads(files["result.json"])["model"] == "blend:2"
        first, second = (client.predict(name, patient_at(simulated, 0), "per_mb") for name in ("blend:1", "blend:2"))
        assert first.probability == expected.model.predict(simulated).columns["probability"][0] < second.probability

        inputs = {"prior_therapy": 0, "albumin": 4, "NLR": 3, "age": 60}
        answer = client.predict("loris", Patient("p", tmb=10, tumour_type="Melanoma", covariates=inputs), "per_mb")
        assert answer.probability == pytest.approx(0.6505, abs=1e-4)
