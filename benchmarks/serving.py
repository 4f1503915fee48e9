"""Predict beside a stock BentoML service, during a search and under overload; and batch scoring.

python -m benchmarks.serving [throughput] [search] [soak] [batch] [million] [trees]
"""

import json
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import grpc
import numpy as np
import psutil
from benchmarks.harness import best_seconds, heading, run_command, timed
from benchmarks.load import floor, grpc_alone, grpc_load, http_load
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from tests.serving.helpers import Server, eventually, free_ports, request_for
from tests.support import COMMAND

from theramark.cohort import load_cohort
from theramark.cohort.simulate import Simulation, simulate
from theramark.encoding.genes import GeneEncoder
from theramark.models.frozen import Card, FrozenModel
from theramark.models.intended_use import IntendedUse
from theramark.models.linear import LinearPredictor
from theramark.models.pipeline import Pipeline
from theramark.models.response import ResponseOutput
from theramark.models.trees import TreePredictor
from theramark_services.api.prediction_pb2 import BatchPredictRequest, PredictResponse
from theramark_services.client import Client
from theramark_services.client.jobs import progress_of
from theramark_services.prediction.audit import Audit
from theramark_services.prediction.messages import as_json
from theramark_services.prediction.registry import ModelRegistry
from theramark_services.runtime.state import State
from theramark_services.search import SEARCH

SECONDS, SOAK_SECONDS, CALLERS, LIMIT = 3, 24, 32, 64
CALLS = ["--calls=mutation", "--calls=copy_number", "--calls=rearrangement"]


class Bench:
    def __init__(self, folder):
        self.folder = folder
        os.environ.update(THERAMARK_HOME=str(folder / "home"), BENTOML_HOME=str(folder), BENTOML_DO_NOT_TRACK="true")
        self.cohort = load_cohort(simulate(folder / "training", Simulation(patients=1000, genes=300)))
        unseen = load_cohort(simulate(folder / "unseen", Simulation(patients=500, genes=300, seed=1)))
        encoder = GeneEncoder.fit(self.cohort)
        values, response = encoder.transform(self.cohort).values, self.cohort.columns["response"]
        linear = LogisticRegression().fit(values, response)
        forest = RandomForestClassifier(500, random_state=0).fit(values, response)
        (folder / "peer.pickle").write_bytes(pickle.dumps((encoder, {"linear": linear, "forest": forest})))
        weights = linear.coef_[0].astype(float)
        predictors = {
            "linear": LinearPredictor(weights=weights, offsets=0 * weights, intercept=linear.intercept_[0]),
            "forest": TreePredictor.of_forest(forest.estimators_),
        }
        self.forest, self.unseen = forest, encoder.transform(unseen).values
        self.right, self.requests = {}, {}
        for name, predictor in predictors.items():
            model = FrozenModel(
                pipeline=Pipeline(encoder=encoder, predictor=predictor, importance=np.ones(len(weights))),
                output=ResponseOutput(intercept=0, slope=1, threshold=0),
                intended_use=IntendedUse.of(self.cohort),
                card=Card(method=name, cohort="simulated", patients=len(self.cohort), simulated=True),
            )
            ModelRegistry(State()).register(name, model, ())
            self.right[name] = model.predict(unseen).columns["probability"]
            self.requests[name] = [request_for(unseen, row, name, subject_id=f"p{row}") for row in range(len(unseen))]
        self.payloads = {name: [each.SerializeToString() for each in found] for name, found in self.requests.items()}
        print(f"{len(weights)} features; {unseen.variants.num_rows / len(unseen):.0f} variants a patient")

    @property
    def token(self):
        return (self.folder / "home" / "token").read_text().strip()

    @contextmanager
    def peer(self):
        (port,) = free_ports(1)
        command = [sys.executable, "-m", "bentoml", "serve", "benchmarks.serving_peer:Peer", "--host=127.0.0.1"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        environment = os.environ | {"PEER_MODELS": str(self.folder / "peer.pickle")}
        with subprocess.Popen([*command, f"--port={port}"], env=environment, **quiet) as process:
            try:
                eventually(lambda: listening(port))
                yield port
            finally:
                process.terminate()

    def throughput(self):
        heading(f"Predict from raw variants: {CALLERS} callers for throughput, one for latency")
        http, metrics = free_ports(2)
        with self.peer() as peer, Server("prediction", http_port=http, metrics_port=metrics) as server:
            for name, payloads in self.payloads.items():
                bodies = [as_json(each) for each in self.requests[name]]
                theirs = [json.dumps({key: json.loads(body)[key] for key in ("model", "sample")}) for body in bodies]
                loads = {
                    "stock BentoML": (http_load, (peer, "/predict", "", theirs)),
                    "Theramark, HTTP": (http_load, (http, "/v1/predict", self.token, bodies)),
                    "Theramark, gRPC": (grpc_load, (server.address, self.token, payloads)),
                }
                base = None
                for label, (load, target) in loads.items():
                    list(load(*target, 2, 0.5))
                    own = time.process_time()
                    seconds, answers = timed(lambda: list(load(*target, CALLERS, SECONDS)))  # noqa: B023
                    rate, busy = len(answers) / seconds, (time.process_time() - own) / seconds
                    assert all(isinstance(answer, bytes) for *_, answer in answers)
                    alone = grpc_alone(*target, SECONDS) if load is grpc_load else load(*target, 1, SECONDS / 2)
                    base = base or rate
                    print(
                        f"{name:7}{label:17}{rate:7.0f} a second ({rate / base:5.1f}x), generator {busy:.0%} busy; "
                        f"one client {percentiles(alone)}"
                    )
            with Client(server.address) as client:
                requests = self.requests["forest"] * 2
                batch = partial(client.stub("prediction").BatchPredict, BatchPredictRequest(requests=requests))
                for label, call in (
                    ("BatchPredict", batch),
                    ("StreamPredict", lambda: list(client.predict_stream(requests))),
                ):
                    print(f"forest {label}, one client: {len(requests) / timed(call)[0]:.0f} a second")
            least = percentiles(floor(server.address, self.folder, SECONDS))
            print(f"An empty gRPC call and one flush to the disk: {least}")

    def search(self):
        heading("One client's latency while the same server runs a search with the paper's settings")
        with Server() as server, Client(server.address) as client:
            list(grpc_alone(server.address, self.token, self.payloads["linear"], 0.5))
            job = client.submit(SEARCH, self.cohort)
            eventually(lambda: progress_of(client.jobs().get(job)).total > 1)
            print(percentiles(grpc_alone(server.address, self.token, self.payloads["linear"], 2 * SECONDS)))
            assert progress_of(client.jobs().get(job)).state == "running"
            client.jobs().cancel(job)

    def soak(self):
        heading(f"{2 * LIMIT} callers on a server that admits {LIMIT}, for {SOAK_SECONDS} s")
        before, outcomes, memory, refusals = sum(1 for _ in Audit(State()).records()), Counter(), [], []
        with Server("prediction", max_concurrent_calls=LIMIT) as server:
            process, start = psutil.Process(server.process.pid), time.monotonic()
            load = grpc_load(server.address, self.token, self.payloads["forest"], 2 * LIMIT, SOAK_SECONDS)
            for number, took, answer in load:
                if isinstance(answer, grpc.StatusCode):
                    outcomes[answer.name] += 1
                    refusals.append((number, took, answer))
                else:
                    right = PredictResponse.FromString(answer).probability == self.right["forest"][number]
                    outcomes["right" if right else "wrong"] += 1
                if time.monotonic() - start > (len(memory) + 1) * SOAK_SECONDS / 8:
                    memory.append(process.memory_info().rss >> 20)
            server.kill()
        records = sum(1 for _ in Audit(State()).records()) - before
        print(f"{dict(outcomes)}; {records} audit records; MB at each eighth {memory}")
        print(f"a refusal takes {percentiles(refusals)}" if refusals else "none was refused")

    def trees(self):
        heading("Scoring 16,000 rows with full-depth trees, on one core")
        rng = np.random.default_rng(0)
        dense = rng.normal(size=(18_000, 30))
        outcome = dense[:, 0] + dense[:, 1] * dense[:, 2] + rng.normal(size=len(dense)) > 0
        cases = {
            "500 trees, 300 genes": (self.forest, rng.permuted(np.tile(self.unseen, (32, 1)), axis=0)),
            "100 trees, 30 numbers": (RandomForestClassifier(100).fit(dense[:2000], outcome[:2000]), dense[2000:]),
        }
        for label, (forest, values) in cases.items():
            works = (forest.predict_proba, TreePredictor.of_forest(forest.estimators_).score)
            theirs, ours = (best_seconds(partial(work, values), 3) for work in works)
            print(f"{label}: scikit-learn {theirs:.2f} s, Theramark {ours:.2f} s ({theirs / ours:.1f}x)")

    def million(self):
        self.batch([(2000, "linear")])

    def batch(self, cases=((0, "linear"), (0, "forest"), (200, "linear"), (200, "forest"))):
        heading("theramark score, from a MAF to CSV, with start-up")
        header, *rows = (self.folder / "unseen" / "variants.tsv").read_text().splitlines(keepends=True)
        first = "".join(row for row in rows if "SIM-000000" in row)
        for copies, model in cases:
            with (maf := self.folder / "batch.maf").open("w") as file:
                file.write(header + first * (not copies))
                file.writelines("".join(rows).replace("SIM-0", f"P{copy}-") for copy in range(copies))
            command = [*COMMAND, "score", model, maf, "--assay=training", *CALLS, "--out", self.folder / "scores.csv"]
            seconds, peak, said = run_command(command)
            print(f"{model}: {said.split(' into')[0]} ({maf.stat().st_size >> 20} MB) in {seconds:.1f} s, {peak} MB")


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def percentiles(calls):
    median, tail = np.percentile([1000 * took for _, took, _ in calls], [50, 99])
    return f"p50 {median:.1f} ms, p99 {tail:.1f} ms"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        for part in sys.argv[1:] or ["throughput", "search", "soak", "batch", "million", "trees"]:
            getattr(bench, part)()
