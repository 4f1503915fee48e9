"""The main job through the real command and real servers."""

import json
import os
import shutil
from contextlib import ExitStack

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from tests.serving.helpers import free_ports
from tests.support import SMALL_OPTIONS, SMALL_SEARCH, scores_in, server_process, theramark

from theramark.cohort.records import Patient, patient_at
from theramark.errors import InputError, NotFoundError
from theramark_services.api import encoding_pb2
from theramark_services.client import Client
from theramark_services.runtime.chunks import to_chunks
from theramark_services.search import SEARCH


def test_two_ray_workers_give_the_result_of_one_process(simulated_file, searched, tmp_path):
    theramark("search", simulated_file, "--out", tmp_path, "--workers", 2, *SMALL_OPTIONS)
    summary = json.loads((tmp_path / "result.json").read_text())
    for key in ("signatures", "validation", "contributions"):
        assert summary[key] == searched.summary[key]


def test_the_library_score_and_grpc_give_the_same_probability(simulated_file, simulated, expected, client, tmp_path):
    theramark("score", "planted", simulated_file, "--out", tmp_path / "scores.csv")
    assert scores_in(tmp_path / "scores.csv") == expected
    answers = [client.predict("planted", patient_at(simulated, row), "per_mb") for row in range(60)]
    assert [answer.probability for answer in answers] == expected[:60]
    assert np.ptp(expected[:60]) > 0.3
    assert (answers[0].model_version, answers[0].sample_id) == (1, "SIM-000000")


def test_predict_names_the_features_behind_its_answer(searched, client):
    answer = client.predict("planted", Patient("p", "training", [{"gene": "LKB1", "protein_change": "p.Q37*"}]))
    assert answer.contributions[0].feature.startswith("STK11")
    assert answer.contributions[0].effect < 0
    assert answer.predicted_class == "non_responder"


@pytest.mark.parametrize(
    ("patient", "message"),
    [
        (Patient("p"), "declares no assay"),
        (Patient("p", "another panel"), "genes of the sample's assay are not known"),
        (Patient("p", "tiny", genes=["TP53"]), "of the model's inputs"),
        (Patient("p", "exome", [{"gene": "TP53", "effect": "broken"}]), "is not known"),
    ],
)
def test_predict_refuses_what_it_cannot_score(searched, client, patient, message):
    with pytest.raises(InputError, match=message):
        client.predict("planted", patient)


def test_an_unknown_model_is_not_found(client):
    with pytest.raises(NotFoundError):
        client.predict("absent", Patient("p", "exome"))


def test_health_and_reflection_on_loopback(address, client):
    assert address.startswith("127.0.0.1:")
    channel = client.channel("search")
    request = health_pb2.HealthCheckRequest(service="theramark.v1.SearchService")
    assert health_pb2_grpc.HealthStub(channel).Check(request).status == health_pb2.HealthCheckResponse.SERVING
    assert "theramark.v1.PredictionService" in ProtoReflectionDescriptorDatabase(channel).get_services()


def test_an_upload_cannot_name_a_file_on_the_server(simulated_file, client):
    spec = f'[[clinical]]\nfile = "{simulated_file.parent / "clinical.csv"}"'.encode()
    with pytest.raises(grpc.RpcError, match="outside the uploaded files") as refusal:
        client.stub("encoding").UploadCohort(
            encoding_pb2.UploadCohortRequest(chunk=each) for each in to_chunks({"c.toml": spec})
        )
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_a_job_with_bad_input_fails_with_the_cause(simulated, client):
    with pytest.raises(InputError, match="both classes are needed"):
        client.run(SEARCH, simulated.with_columns(response=np.ones(600)))


def test_one_service_to_a_process_gives_the_librarys_result(simulated_file, simulated, searched, expected):
    ports = dict(zip(("encoding", "statistics", "prediction", "search"), free_ports(4), strict=True))
    addresses = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
    environment = os.environ | {f"THERAMARK_{name.upper()}_ADDRESS": address for name, address in addresses.items()}
    with ExitStack() as running:
        for name, port in ports.items():
            running.enter_context(server_process(name, "--port", port, "--workers", 1, env=environment))
        client, stages = running.enter_context(Client(addresses)), []
        files = client.run(
            SEARCH, simulated_file, SMALL_SEARCH | {"name": "remote"}, lambda stage, *_: stages.append(stage)
        )
        probability = client.predict("remote", patient_at(simulated, 3), "per_mb").probability
    summary = json.loads(files["result.json"])
    for key in ("signatures", "validation", "baseline", "verdict"):
        assert summary[key] == searched.summary[key]
    assert probability == expected[3]
    assert stages


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("covariates =", "covariats =", "unknown key 'covariats'. Did you mean 'covariates'?"),
        ("non_responder =", "nonresponder =", "Did you mean 'non_responder'?"),
        ('column = "benefit"', 'column = "benfit"', "no column 'benfit'. Did you mean 'benefit'?"),
        ('responder = ["yes"]', 'responder = ["CR"]', "0 responders"),
        ('"age", "sex"', '"age", "pfs_months"', "declared outcomes"),
        ("SIM-0", "TCGA-", "no ID in common"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_writes_nothing(simulated_file, tmp_path, old, new, message):
    folder = shutil.copytree(simulated_file.parent, tmp_path / "cohort")
    for path in (folder / "cohort.toml", folder / "variants.tsv"):
        path.write_text(path.read_text().replace(old, new))
    assert (
        message
        in theramark("search", folder / "cohort.toml", "--out", tmp_path / "out", "--name", "bad", status=2).stderr
    )
    assert [path.name for path in tmp_path.iterdir()] == ["cohort"]
