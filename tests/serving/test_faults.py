"""Killed processes, full disks, outages and overload, with real processes."""

import json
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import httpx
import psutil
import pytest
from tests.serving.helpers import Server, eventually, free_ports, request_for
from tests.support import COMMAND, SMALL_SEARCH

from theramark.errors import CancelledError, UnavailableError
from theramark.models.format import to_archive, to_files
from theramark_services.api.prediction_pb2 import Document
from theramark_services.client import Client
from theramark_services.client.jobs import progress_of
from theramark_services.prediction.audit import Audit
from theramark_services.prediction.registry import ModelRegistry
from theramark_services.prediction.scoring_job import SCORING
from theramark_services.runtime.server import serving
from theramark_services.runtime.state import State
from theramark_services.search import SEARCH

SEARCHING = ("encoding", "search", "statistics", "prediction")


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_after_kill_9_a_job_resumes_and_gives_the_same_result(state, simulated, searched):
    def checkpoints():
        return {path: path.stat().st_mtime_ns for path in state.home.glob("artefacts/checkpoints/*/value")}

    with Server(*SEARCHING, job_lease_seconds=4) as server, Client(server.address) as client:
        name = client.submit(SEARCH, simulated, SMALL_SEARCH | {"name": "resumed"})
        (worker,) = eventually(psutil.Process(server.process.pid).children)
        eventually(checkpoints)
        server.kill()
        eventually(lambda: gone(worker))
        finished_before = checkpoints()
        assert finished_before and not ModelRegistry(state).list()
        server.launch().ready()
        rewritten = []

        def watch(*_):
            try:
                rewritten.extend(path for path, at in finished_before.items() if path.stat().st_mtime_ns != at)
            except FileNotFoundError:
                return

        eventually(lambda: succeeds(client.models))
        client.jobs().wait(name, watch)
        summary = json.loads(client.jobs().files(name)["result.json"])
    assert not rewritten
    for key in ("signatures", "validation", "baseline", "verdict"):
        assert summary[key] == searched.summary[key]
    assert [record.reference for record in ModelRegistry(state).list()] == ["resumed:1"]


def succeeds(call):
    try:
        call()
    except (UnavailableError, CancelledError, grpc.RpcError):
        return False
    return True


def test_cancelling_stops_the_work_and_sigterm_drains_and_requeues(own_home, simulated, searched, expected, tmp_path):
    ModelRegistry(State()).register("planted", searched.model, ())
    endless = {"generations": 5000}
    with Server(*SEARCHING, log=tmp_path / "log", drain_seconds=300) as server, Client(server.address) as client:
        jobs, first = client.jobs(), client.submit(SEARCH, simulated, endless)
        (worker,) = eventually(psutil.Process(server.process.pid).children)
        second = client.submit(SEARCH, simulated, endless)
        jobs.cancel(first)
        with pytest.raises(CancelledError):
            jobs.wait(first)
        eventually(lambda: gone(worker) and progress_of(jobs.get(second)).state == "running")

        def across_sigterm():
            yield request_for(simulated, 0, subject_id="MRN-4410")
            eventually(lambda: list(Audit(State()).records()))
            server.process.terminate()
            eventually(lambda: not succeeds(client.models))
            yield request_for(simulated, 1)

        assert [each.probability for each in client.predict_stream(across_sigterm())] == expected[:2]
        assert server.process.wait() == 0
    with State().database.connect() as connection:
        assert connection.exec_driver_sql("SELECT state FROM jobs ORDER BY created_at").all() == [
            ("cancelled",),
            ("queued",),
        ]
    log = (tmp_path / "log").read_text()
    assert "started" in log and not any(word in log for word in ("MRN-4410", "SIM-0", "Traceback", "tmk_"))


# Dies at the given flush to disk, so every point between two durable writes is tried.
KILLED_FREEZE = """
import os, signal, sys
from theramark.models.format import load_model
from theramark_services.prediction.registry import ModelRegistry
from theramark_services.runtime.state import State
model, flush = load_model(sys.argv[1]), os.fsync
for fatal in range(1, 7):
    if not os.fork():
        left = iter(range(fatal - 1, -1, -1))
        os.fsync = lambda file: flush(file) if next(left) else os.kill(os.getpid(), signal.SIGKILL)
        ModelRegistry(State()).register("m", model, ())
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def test_a_kill_or_a_full_disk_during_a_freeze_leaves_no_half_model(own_home, searched, tmp_path):
    (file := tmp_path / "m.theramark").write_bytes(to_archive(searched.model))
    registry = ModelRegistry(State())
    assert registry.list() == []
    endings = subprocess.run([sys.executable, "-c", KILLED_FREEZE, file], check=True, stdout=subprocess.PIPE).stdout
    assert list(map(int, endings.split())) == [-signal.SIGKILL] * 6
    assert registry.list() == []

    # Past this size, every write fails, as on a full disk.
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    full = subprocess.run([*COMMAND, "models", "import", file], preexec_fn=little_room, capture_output=True, text=True)
    assert (full.returncode, "unavailable" in full.stderr, "Traceback" in full.stderr) == (2, True, False)
    assert registry.list() == []
    assert to_files(registry.load(registry.register("m", searched.model, ()))) == to_files(searched.model)


def test_with_the_database_down_callers_get_unavailable_until_it_is_back(
    postgres, own_home, monkeypatch, searched, simulated, expected
):
    monkeypatch.setenv("THERAMARK_DATABASE_URL", postgres.new_database())
    ModelRegistry(state := State()).register("planted", searched.model, ())
    (metrics,) = free_ports(1)
    with Server("prediction", metrics_port=metrics) as server, Client(server.address) as client:

        def probes():
            return [
                httpx.get(f"http://127.0.0.1:{metrics}/{at}", trust_env=False).status_code for at in ("livez", "readyz")
            ]

        predict = client.stub("prediction").Predict
        predict(request_for(simulated, 0, request_id="before"))
        postgres.stop()
        try:
            with pytest.raises(grpc.RpcError) as refusal:
                predict(request_for(simulated, 0, request_id="during"))
            assert (refusal.value.code(), probes()) == (grpc.StatusCode.UNAVAILABLE, [200, 503])
        finally:
            postgres.start()
        assert predict(request_for(simulated, 0, request_id="after")).probability == expected[0]
        assert probes() == [200, 200]
    assert [each["request_id"] for each in Audit(state).records()] == ["before", "after"]
    state.database.dispose()


def test_with_encoding_down_documents_get_unavailable_until_it_is_back(own_home, monkeypatch, searched, simulated):
    ModelRegistry(State()).register("planted", searched.model, ())
    maf = b"Hugo_Symbol\tTumor_Sample_Barcode\tVariant_Classification\nSTK11\tA\tNonsense_Mutation\n"
    request = request_for(simulated, 0, document=Document(content=maf))
    del request.sample.variants[:]
    with Server("encoding") as encoding:
        monkeypatch.setenv("THERAMARK_ENCODING_ADDRESS", encoding.address)
        with serving(["prediction"], port=0) as address:
            client = Client({"prediction": address, "encoding": encoding.address})
            predict = client.stub("prediction").Predict
            before = predict(request).probability
            job = client.submit(SCORING, simulated, {"model": "planted"})
            encoding.kill()
            with pytest.raises(grpc.RpcError) as refusal:
                predict(request)
            assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE
            assert predict(request_for(simulated, 1)).status == "ok"
            eventually(lambda: "Waiting to retry" in progress_of(client.jobs().get(job)).stage)
            encoding.launch().ready()
            eventually(lambda: succeeds(lambda: predict(request)))
            assert predict(request).probability == before
            assert client.jobs().wait(job).HasField("response")
            client.close()


def test_at_twice_the_limit_every_answer_is_right_and_audited(own_home, searched, simulated, expected):
    """The soak in benchmarks/serving.py does the same for longer, and watches memory."""
    ModelRegistry(State()).register("planted", searched.model, ())
    requests = [request_for(simulated, row, request_id=str(row)) for row in range(600)]
    with Server("prediction", max_concurrent_calls=4) as server, Client(server.address) as client:
        predict = client.stub("prediction").Predict
        predict(request_for(simulated, 0, request_id="warm"))

        def call(request):
            try:
                return predict(request).probability
            except grpc.RpcError as error:
                assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
                return None

        with ThreadPoolExecutor(8) as callers:
            answers = {str(row): each for row, each in enumerate(callers.map(call, requests)) if each is not None}
        # Nothing may be left in memory to be written later.
        server.kill()
    assert 0 < len(answers) < len(requests)
    assert answers == {row: expected[int(row)] for row in answers}
    recorded = {each["request_id"]: each["result"]["probability"] for each in Audit(State()).records()}
    assert recorded == answers | {"warm": expected[0]}
