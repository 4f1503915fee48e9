"""Every feature through the library, the CLI, gRPC and HTTP, from its files to its results, with peak memory.

python -m benchmarks.interfaces [small] [large] [FEATURE...]

The library's time leaves out imports, and uses one core. The CLI's is the whole command. The server is one
`theramark serve` that has already run a job, and its memory counts all its processes.
"""

import json
import os
import subprocess
import sys
import tempfile
import urllib.request
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from benchmarks.features import SIZES, jobs, prepare
from benchmarks.harness import heading, in_new_process, run_command, timed, watching_memory
from tests.serving.helpers import free_ports, request_for
from tests.support import COMMAND

from theramark.analysis import Context
from theramark.cohort import load_cohort
from theramark.encoding.matrix import encode
from theramark.inspection.analysis import inspect
from theramark.models.scoring import score
from theramark_services.api.encoding_pb2 import EncodeCohortRequest
from theramark_services.client import Client
from theramark_services.prediction.messages import as_json
from theramark_services.prediction.registry import ModelRegistry
from theramark_services.prediction.scoring_job import SCORING
from theramark_services.runtime.state import State

INTERFACES = ("library", "CLI", "gRPC", "HTTP")
BATCH = 500


def library_analysis(folder, size, name):
    job = jobs(folder, size)[name]
    resolve_name(job.analysis.function)
    context = Context(registry=ModelRegistry(State()))
    return timed(lambda: job.analysis.run(job.cohort(), job.analysis.parse(job.settings()), context).files())[0]


def library_other(name, cohort, model):
    registry = ModelRegistry(State())
    work = {
        "inspect": lambda: inspect(cohort).files(),
        "encode": lambda: encode(load_cohort(cohort), ["hotspot"]),
        "score": lambda: score(registry.load(model), load_cohort(cohort)),
    }
    return timed(work[name])[0]


def command(words, out):
    return run_command([*COMMAND, *words, f"--out={out}"])[:2]


class Served:
    def __init__(self, process, client, http_port):
        self._process, self.client, self._http_port = process, client, http_port

    def measure(self, work):
        with watching_memory(self._process.pid) as held:
            seconds, _ = timed(work)
        return seconds, max(held)

    def analysis(self, job):
        return self.client.run(job.analysis, job.cohort(), job.settings())

    def encode(self, cohort):
        request = EncodeCohortRequest(cohort_id=self.client.upload(cohort), encodings=["hotspot"])
        return list(self.client.stub("encoding").EncodeCohort(request))

    def score_over_http(self, model, bodies):
        headers = {"authorization": f"Bearer {(State().home / 'token').read_text().strip()}"}
        address = f"http://127.0.0.1:{self._http_port}/v1/batch-predict"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for start in range(0, len(bodies), BATCH):
            body = json.dumps({"model": model, "requests": bodies[start : start + BATCH]}).encode()
            request = urllib.request.Request(address, body, headers | {"content-type": "application/json"})
            with opener.open(request) as answer:
                assert all("probability" in each for each in json.load(answer)["responses"])


def rows(folder, size, served):
    """By feature, a measurement to make for each interface that offers it."""
    cohort, model, out = folder / size / "cohort" / "cohort.toml", f"forest-{size}", folder / "out"
    loaded = load_cohort(cohort)
    bodies = [json.loads(as_json(request_for(loaded, row, ""))) for row in range(len(loaded))]

    def library(name):
        return partial(in_new_process, partial(library_other, name, cohort, model))

    found = {
        "inspect": [library("inspect"), partial(command, ["inspect", cohort], out)],
        "encode": [
            library("encode"),
            partial(command, ["encode", cohort, "--encoding=hotspot"], folder / "matrix.csv"),
            partial(served.measure, partial(served.encode, cohort)),
        ],
        "score": [
            library("score"),
            partial(command, ["score", model, cohort], folder / "scores.csv"),
            partial(served.measure, partial(served.client.run, SCORING, cohort, {"model": model})),
            partial(served.measure, partial(served.score_over_http, model, bodies)),
        ],
    }
    for name, job in jobs(folder, size).items():
        found[name] = [
            partial(in_new_process, partial(library_analysis, folder, size, name)),
            partial(command, job.words, out),
            partial(served.measure, partial(served.analysis, job)),
        ]
    return found


def main(folder, sizes, chosen):
    os.environ["THERAMARK_HOME"] = str(folder / "home")
    port, http, metrics = free_ports(3)
    ports = {"THERAMARK_HTTP_PORT": str(http), "THERAMARK_METRICS_PORT": str(metrics)}
    serve = [*COMMAND, "serve", f"--port={port}"]
    for size in sizes:
        prepare(folder, size)
    # A new install would otherwise count the compiling of kernels against the library.
    for name in jobs(folder, sizes[0]):
        if not chosen or name in chosen:
            in_new_process(partial(library_analysis, folder, sizes[0], name))
    with subprocess.Popen(serve, env=os.environ | ports, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            process.stdout.readline()
            with Client(f"127.0.0.1:{port}") as client:
                served = Served(process, client, http)
                served.analysis(jobs(folder, sizes[0])["search"])
                for size in sizes:
                    heading(f"Seconds and peak megabytes on {size} inputs")
                    print(f"{'':18}" + "".join(f"{name:>16}" for name in INTERFACES))
                    for name, measurements in rows(folder, size, served).items():
                        if not chosen or name in chosen:
                            cells = [f"{seconds:9.2f}{peak:7.0f}" for seconds, peak in (m() for m in measurements)]
                            print(f"{name:18}" + "".join(cells), flush=True)
        finally:
            process.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asked = [size for size in SIZES if size in sys.argv] or list(SIZES)
        main(Path(scratch), asked, set(sys.argv[1:]) - set(SIZES))
