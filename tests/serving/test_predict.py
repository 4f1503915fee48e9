"""Predict, in each of its forms, against a real server."""

import base64
import csv
import io
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import grpc
import httpx
import numpy as np
import pyarrow.parquet
import pytest
from fhir.resources.R4B.riskassessment import RiskAssessment
from prometheus_client.parser import text_string_to_metric_families
from tests.serving.helpers import eventually, free_ports, request_for, shifted

from theramark.cohort.records import Patient, cohort_of, patient_at
from theramark.errors import InputError, LimitError, NotFoundError, UnavailableError
from theramark.models.linear import LinearPredictor
from theramark.models.scoring import score
from theramark.models.survival_output import HazardOutput
from theramark_services.api.prediction_pb2 import BatchPredictRequest, Document, GetModelRequest, PredictRequest
from theramark_services.client import Client
from theramark_services.prediction.batching import Batcher
from theramark_services.prediction.messages import as_json
from theramark_services.prediction.read_ahead import read_ahead
from theramark_services.prediction.scoring_job import SCORING

STK11 = [{"gene": "STK11", "protein_change": "p.Q37*"}]
BROKEN = Patient("broken", "training", [{"gene": "TP53", "effect": "no such effect"}])
MAF = b"Hugo_Symbol\tTumor_Sample_Barcode\tVariant_Classification\tHGVSp_Short\nSTK11\tA\tNonsense_Mutation\tp.Q37*\n"


def test_concurrent_callers_each_get_their_own_answer_and_record(platform, simulated, expected):
    def call(row):
        request = request_for(simulated, row, request_id=f"together-{row}")
        if row % 10 == 0:
            request.sample.variants.add(gene="TP53", effect="no such effect")
        try:
            return platform.stub.Predict(request).probability
        except grpc.RpcError as error:
            return error.code()

    with ThreadPoolExecutor(16) as callers:
        answers = list(callers.map(call, range(200)))
    assert answers == [expected[row] if row % 10 else grpc.StatusCode.INVALID_ARGUMENT for row in range(200)]
    recorded = {each["request_id"]: each["result"].get("probability") for each in platform.audit.records()}
    assert [recorded[f"together-{row}"] for row in range(200)] == [
        expected[row] if row % 10 else None for row in range(200)
    ]


def test_in_a_batch_and_a_stream_one_bad_sample_fails_no_other(platform, simulated, expected):
    patients = [patient_at(simulated, 0), BROKEN, Patient("no assay"), patient_at(simulated, 1)]
    batch = platform.client.predict_batch("planted", patients, "per_mb")
    assert [each.status[:7] for each in batch] == ["ok", "refused", "refused", "ok"]
    assert [each.sample_id for each in batch] == [each.sample_id for each in patients]
    assert [each.probability for each in batch if each.HasField("probability")] == expected[:2]
    requests = [request_for(simulated, 0), request_for(simulated, 1, model="absent"), request_for(simulated, 2)]
    first, second, third = platform.client.predict_stream(requests)
    assert (first.probability, third.probability) == (expected[0], expected[2])
    assert "no model 'absent'" in second.status


def test_a_long_stream_is_answered_in_order_and_audited_to_its_caller(platform, simulated, expected):
    requests = [request_for(simulated, row, request_id="streamed") for row in range(100)]
    assert [each.probability for each in platform.client.predict_stream(requests)] == expected[:100]
    records = platform.audit.records(request_id="streamed")
    assert [(each["caller"], each["result"]["probability"]) for each in records] == [
        ("first", each) for each in expected[:100]
    ]


def test_reading_ahead_is_bounded_and_ends_with_its_reader():
    taken = []
    items = read_ahead((taken.append(each) or each for each in range(100)), 3)
    assert next(items) == 0
    eventually(lambda: len(taken) == 3)
    items.close()
    eventually(lambda: all(each.name != "reading ahead" for each in threading.enumerate()), seconds=30)
    assert taken == [0, 1, 2]


def test_ids_are_echoed_and_the_audit_holds_the_subject_only_keyed(platform, simulated, expected):
    ids = {"subject_id": "MRN-77123", "specimen_id": "=S-55901", "request_id": "audited"}
    answer = platform.stub.Predict(request_for(simulated, 5, **ids))
    assert {name: getattr(answer, name) for name in ids} == ids
    platform.stub.Predict(request_for(simulated, 5, **ids))
    platform.stub.Predict(request_for(simulated, 6, **ids))
    first, again, other = platform.audit.records(subject_id="MRN-77123")
    assert (first["caller"], first["request_id"], first["model"]) == ("first", "audited", "planted:1")
    assert first["result"]["probability"] == expected[5]
    assert first["input_digest"] == again["input_digest"] != other["input_digest"]
    later = datetime.fromisoformat(other["time"]).astimezone(timezone(timedelta(hours=5)))
    assert list(platform.audit.records("MRN-77123", since=later))[-1] == other
    assert not list(platform.audit.records("MRN-77123", since=later + timedelta(seconds=1)))
    # In another process: closing these files in the server's own would drop SQLite's locks on them.
    stored = subprocess.run(["cat", *platform.state.home.glob("theramark.db*")], capture_output=True, check=True).stdout
    assert b"audited" in stored
    assert b"MRN-77123" not in stored and b"S-55901" not in stored and b"SIM-000005" not in stored


def test_outside_the_intended_use_is_refused_unless_overridden(platform, searched):
    use = searched.model.intended_use.model_copy(update={"tumour_types": ("Lung",)})
    platform.registry.register("lung", searched.model.model_copy(update={"intended_use": use}), ())
    for patient in (Patient("p", "training", STK11, tumour_type="Skin"), Patient("p", "x", STK11, ["STK11"])):
        with pytest.raises(InputError, match="refused"):
            platform.client.predict("lung", patient)
        assert "outside the intended use" in " ".join(platform.client.predict("lung", patient, override=True).flags)


def test_a_caller_can_learn_what_a_model_reads_and_what_a_sample_lacks(platform, searched):
    described = platform.stub.GetModel(GetModelRequest(model="planted", with_inputs=True))
    pipeline = searched.model.pipeline
    assert described.features[0] == pipeline.encoder.names[pipeline.importance.argmax()]
    assert "mutation" in described.intended_use["assays"]["SIM-PANEL"]
    with pytest.raises(InputError, match=f"it lacks '{described.features[0]}', '{described.features[1]}'"):
        platform.client.predict("planted", Patient("p", "one gene", genes=["NOT-IN-THE-MODEL"]))
    with pytest.raises(InputError, match="Name the model"):
        platform.client.predict("", Patient("p", "training"))


def test_a_score_that_is_not_finite_is_refused(searched):
    size = len(searched.model.pipeline.importance)
    predictor = LinearPredictor(weights=np.zeros(size), offsets=np.zeros(size), intercept=np.nan)
    model = searched.model.model_copy(
        update={"pipeline": searched.model.pipeline.model_copy(update={"predictor": predictor})}
    )
    (row,) = score(model, cohort_of([Patient("p", "training")])).to_pylist()
    assert (row["status"], row["predicted_class"]) == ("refused: the model has no finite score for these inputs", None)


def test_a_wrong_address_is_explained():
    with pytest.raises(InputError, match="HOST:PORT"):
        Client("http://127.0.0.1:50051")
    with (
        Client(f"127.0.0.1:{free_ports(1)[0]}", "any") as client,
        pytest.raises(UnavailableError, match="Cannot reach"),
    ):
        client.models()


def test_a_fhir_answer_is_valid_and_a_percentage(platform, simulated, expected):
    answer = platform.stub.Predict(request_for(simulated, 3, fhir=True, subject_id="Patient/7", specimen_id="B 1"))
    resource = RiskAssessment.model_validate_json(answer.risk_assessment)
    assert float(resource.prediction[0].probabilityDecimal) == pytest.approx(100 * expected[3], abs=1e-4)
    assert (resource.subject.reference, resource.basis[0].identifier.value) == ("Patient/7", "B 1")
    with pytest.raises(grpc.RpcError, match="needs a subject"):
        platform.stub.Predict(request_for(simulated, 3, fhir=True))


def test_a_survival_answer_has_its_curve_and_chances(platform, searched):
    output = HazardOutput(
        unit="months", times=np.array([1.0, 12.0]), follow_up=18, horizons=[6], cuts=[-1, 1],
        baseline=np.array([0.2, 0.9]), slope=0, centre=0,
    )  # fmt: skip
    platform.registry.register("timed", searched.model.model_copy(update={"output": output}), ())
    fields = {"horizons": [1, 2], "time_unit": "years", "fhir": True, "subject_id": "p"}
    answer = platform.client.predict("timed", Patient("p", "training"), **fields)
    assert list(answer.survival.survival) == pytest.approx(np.exp([-0.2, -0.9]))
    within, beyond = answer.survival.horizons
    assert (answer.survival.median_time, within.chance) == (12, pytest.approx(1 - np.exp(-0.9)))
    assert not beyond.HasField("chance") and "not estimable" in answer.flags[-1]
    (prediction,) = RiskAssessment.model_validate_json(answer.risk_assessment).prediction
    assert float(prediction.probabilityDecimal) == pytest.approx(100 * within.chance, abs=1e-4)
    assert (answer.survival.landmark, prediction.outcome.text) == (0, "The event within 1 years")

    card = searched.model.card.model_copy(update={"results": {"landmark": 3.0}})
    late = searched.model.model_copy(update={"output": output, "card": card})
    platform.registry.register("late", late, ())
    answer = platform.client.predict("late", Patient("p", "training"), **fields)
    (prediction,) = RiskAssessment.model_validate_json(answer.risk_assessment).prediction
    assert answer.survival.landmark == 3
    assert prediction.outcome.text == "The event within 1 years of the landmark at 3 months, given none before it"
    assert score(late, cohort_of([Patient("p", "training")]))["landmark"].to_pylist() == [3]


def test_a_document_scores_as_its_variants_do(platform):
    structured = platform.client.predict("planted", Patient("A", "training", STK11, calls=["mutation"]))
    assert structured.coverage < platform.client.predict("planted", Patient("A", "training", STK11)).coverage
    assert platform.client.predict("planted", Patient("A", "training", STK11)).coverage == 1
    parsed = platform.client.predict("planted", Patient("", "training"), document=Document(content=MAF))
    assert (parsed.sample_id, parsed.probability) == ("A", structured.probability)
    with pytest.raises(InputError, match="declares no assay"):
        platform.client.predict("planted", document=Document(content=MAF))
    two = Document(content=MAF + b"POLE\tB\tMissense_Mutation\tp.P286R\n")
    with pytest.raises(InputError, match="holds 2 samples"):
        platform.client.predict("planted", Patient("", "training"), document=two)
    assert platform.client.predict("planted", Patient("A", "training"), document=two).probability == parsed.probability


def test_promotion_and_roll_back_drop_no_request(platform, searched, simulated, expected):
    second = shifted(searched.model, 1)
    for model in (searched.model, second):
        platform.registry.register("moving", model, ())
    right = {1: expected[0], 2: second.predict(simulated).columns["probability"][0]}
    request, stop = request_for(simulated, 0, model="moving@production"), threading.Event()

    def keep_calling():
        seen = set()
        while not stop.wait(0.005):
            answer = platform.stub.Predict(request)
            seen.add((answer.model_version, answer.probability))
        return seen

    assert list(platform.client.promote("moving:1").aliases) == ["production"]
    with ThreadPoolExecutor(1) as background:
        seen = background.submit(keep_calling)
        try:
            platform.stub.Predict(request)
            # Straight in the database, as another replica would.
            platform.registry.promote("moving:2")
            assert platform.stub.Predict(request).model_version == 2
            platform.client.roll_back("moving")
            assert platform.stub.Predict(request).model_version == 1
        finally:
            stop.set()
    assert seen.result() <= set(right.items()) and seen.result()


def test_limits_are_refused_by_name(platform):
    with pytest.raises(LimitError, match="at most 1000"):
        platform.client.predict_batch("planted", [Patient("p", "training")] * 1001)
    with pytest.raises(LimitError, match=str(6 << 20)):
        platform.client.predict("planted", document=Document(content=bytes(7 << 20)))
    with pytest.raises(InputError, match="request_id must be"):
        platform.client.predict("planted", Patient("p", "training"), request_id="a\0b")
    with pytest.raises(grpc.RpcError) as refusal:
        platform.stub.BatchPredict(BatchPredictRequest(model="absent", requests=[PredictRequest()]))
    assert refusal.value.code() == grpc.StatusCode.NOT_FOUND


def test_the_batcher_gathers_what_waited_and_skips_what_was_cancelled():
    batches, busy, release = [], threading.Event(), threading.Event()
    before = set(threading.enumerate())
    batcher = Batcher(lambda items: (batches.append(items), busy.set(), release.wait()))
    (thread,) = (each for each in set(threading.enumerate()) - before if each.name == "batches")
    batcher.submit("a")
    busy.wait()
    waiting = {item: batcher.submit(item) for item in "bcd"}
    waiting["c"].cancel()
    assert not batcher.do_if_idle("e")
    release.set()
    waiting["d"].result()
    batcher.close()
    eventually(lambda: not thread.is_alive(), seconds=30)
    assert batcher.submit("late").cancelled()
    assert batches == [["a"], ["b", "d"]]


def test_a_scoring_job_writes_and_audits_every_row(platform, simulated, expected):
    unsequenced = replace(simulated, assay_index=np.append(-1, simulated.assay_index[1:]).astype(np.int32))
    name = platform.client.submit(SCORING, unsequenced, {"model": "planted"})
    platform.client.jobs().wait(name)
    rows = list(csv.DictReader(io.StringIO(platform.client.jobs().files(name)["scores.csv"].decode())))
    assert rows[0]["status"].startswith("refused")
    assert [float(row["probability"]) for row in rows[1:]] == expected[1:]
    assert [each["result"].get("probability") for each in platform.audit.records(request_id=name)] == [
        None,
        *expected[1:],
    ]
    files = platform.client.run(SCORING, simulated, {"model": "planted", "format": "parquet"})
    assert (
        pyarrow.parquet.ParquetFile(io.BytesIO(files["scores.parquet"])).read()["probability"].to_pylist() == expected
    )
    with pytest.raises(NotFoundError):
        platform.client.submit(SCORING, simulated, {"model": "absent"})


# Triton's client has its own copy of the protocol's messages, which cannot share a process with ours.
TRITON = """
import json, sys
import numpy as np, tritonclient.grpc as triton
address, token, *texts = sys.argv[1:]
client, headers = triton.InferenceServerClient(address), {"authorization": f"Bearer {token}"}
tensor = triton.InferInput("request", [len(texts)], "BYTES").set_data_from_numpy(np.array(texts, dtype=object))
result = client.infer("planted", [tensor], model_version="1", request_id="triton", headers=headers)
print(json.dumps({
    "ready": [client.is_server_live(), client.is_server_ready(), client.is_model_ready("planted", headers=headers),
              client.is_model_ready("absent", headers=headers)],
    "outputs": [each.name for each in client.get_model_metadata("planted", headers=headers).outputs],
    "status": [each.decode() for each in result.as_numpy("status")],
    "probability": result.as_numpy("probability").tolist(),
}))
"""


def test_tritons_client_scores_through_the_open_inference_protocol(platform, simulated, expected):
    texts = [as_json(request_for(simulated, 0)), "{not json", as_json(request_for(simulated, 1))]
    command = [sys.executable, "-c", TRITON, platform.address, platform.token, *texts]
    got = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert got["ready"] == [True, True, True, False]
    assert got["outputs"] == ["status", "probability", "score", "response"]
    assert [each[:7] for each in got["status"]] == ["ok", "refused", "ok"]
    assert got["probability"][::2] == expected[:2] and np.isnan(got["probability"][1])
    assert len(list(platform.audit.records(request_id="triton"))) == 2


def test_http_gives_the_same_answers_and_records_the_caller(platform, simulated, expected):
    token = platform.tokens.create("ward-7", "predict")
    body = json.loads(as_json(request_for(simulated, 4, request_id="over-http")))
    body["sample"]["covariates"]["age"] = 64
    with httpx.Client(base_url=platform.http, headers={"authorization": f"Bearer {token}"}, trust_env=False) as web:
        assert web.post("/v1/predict", json=body).json()["probability"] == expected[4]
        batch = web.post("/v1/batch-predict", json={"requests": [body, {"model": "planted"}]}).json()["responses"]
        assert [each["status"][:7] for each in batch] == ["ok", "refused"]
        assert web.post("/v1/predict", json=body | {"model": "absent"}).status_code == 404
        report = {"document": {"content": base64.b64encode(MAF).decode()}, "sample": {"assay": {"name": "training"}}}
        assert all("value" in each for each in web.post("/v1/predict", json=body).json()["contributions"])
        assert web.post("/v1/predict", json=report | {"model": "planted"}).json()["sample_id"] == "A"
        assert "subject_id" in json.dumps(web.get("/docs.json").json()["paths"]["/v1/predict"])
    assert {each["caller"] for each in platform.audit.records(request_id="over-http")} == {"ward-7"}


def test_http_takes_only_json_of_a_bounded_size_and_logs_none_of_it(platform, caplog):
    with httpx.Client(base_url=platform.http, headers=platform.headers, trust_env=False) as web:
        for kind in ("application/vnd.bentoml+pickle", "multipart/form-data"):
            assert web.post("/v1/predict", content=b"x", headers={"content-type": kind}).status_code == 400
        assert web.post("/v1/predict", json={"subject_id": "x" * (7 << 20)}).status_code == 429
        assert web.post("/v1/predict", json={"sample": {"tmb": "MRN-SECRET"}}).status_code == 400
        as_text = {"content-type": "application/json"}
        assert web.post("/v1/predict", content=b'{"subject_id": "MRN-SECRET', headers=as_text).status_code == 400
        assert web.post("/v1/batch-predict", json={"MRN-SECRET": {"tmb": 5}}).status_code == 400
        misplaced = web.post("/v1/predict", json={"sample": {"variants": [{"gene": "TP53"}, {"gen": "KRAS"}]}})
        assert misplaced.json() == {
            "code": "INVALID_ARGUMENT",
            "error": "sample.variants.1.gen: There is no such field.",
        }
        assert web.post("/v1/predict", json={"sample": {"variants": [{"depth": 1 << 40}]}}).status_code == 400
    assert "MRN-SECRET" not in caplog.text


def test_metrics_count_outcomes_and_hold_no_patient_data(platform, searched, simulated, expected):
    platform.registry.register("counted", searched.model, ())
    ignored = Patient("MRN-FLAGGED", "training", [{"gene": "STK11", "effect": "amplification"}], calls=["mutation"])
    answers = platform.client.predict_batch("counted", [patient_at(simulated, 0), ignored, BROKEN], "per_mb")
    text = httpx.get(f"{platform.metrics}/metrics", headers=platform.headers, trust_env=False).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def value(name, **labels):
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())

    for outcome in ("clean", "flagged", "refused"):
        assert value("theramark_predictions_total", model="counted:1", outcome=outcome) == 1
    assert value("theramark_prediction_score_sum", model="counted:1") == expected[0] + answers[1].probability
    assert value("theramark_requests_total", method="/theramark.v1.PredictionService/BatchPredict", code="OK") >= 1
    assert 'theramark_jobs{state="queued"} 0' in text
    assert "MRN-" not in text and "SIM-" not in text
