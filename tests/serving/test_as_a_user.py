"""The walk-through in docs/api.md, the commands, and a built Bento."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from fhir.resources.R4B.riskassessment import RiskAssessment
from tests.serving.helpers import Server, eventually, free_ports, request_for
from typer.testing import CliRunner

from theramark.errors import InputError
from theramark_services.cli.main import app
from theramark_services.prediction.audit import Audit
from theramark_services.prediction.messages import as_json
from theramark_services.prediction.registry import ModelRegistry
from theramark_services.runtime.addresses import SERVICE_PORTS
from theramark_services.runtime.state import State

API_DOC = Path(__file__).parents[2] / "docs" / "api.md"


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_grpcurl_alone_follows_the_docs_on_seven_processes(data, own_home):
    if not shutil.which("grpcurl"):
        pytest.skip("grpcurl is not installed.")
    walk = API_DOC.read_text().partition("## A walk through")[2].partition("\n## ")[0]
    _, _, helper, *steps = re.findall(r"```sh\n(.*?)```", walk, re.DOTALL)
    ports = dict(zip(SERVICE_PORTS, free_ports(7), strict=True))
    addresses = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
    peers = {f"{name}_address": address for name, address in addresses.items()}

    def shell(script, token, **variables):
        environment = os.environ | {name.upper(): at for name, at in addresses.items()} | {"TOKEN": token} | variables
        script = ["bash", "-eo", "pipefail", "-c", helper + script]
        return subprocess.run(script, cwd=data, env=environment, capture_output=True, text=True, timeout=600)

    with ExitStack() as running:
        servers = [Server(name, port=port, **peers).launch() for name, port in ports.items()]
        for server in servers:
            running.callback(server.stop)
        for server in servers:
            server.ready()
        for step in steps:
            refused = shell(step, "", COHORT="c", JOB="j")
            assert refused.returncode and "Unauthenticated" in refused.stderr
        assert ModelRegistry(State()).list() == []
        done = shell("".join(steps), (own_home / "token").read_text().strip())
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout[done.stdout.rindex("\n{\n") :])
    assert '"state": "succeeded"' in done.stdout and len(steps) == 5
    assert (answer["model"], answer["model_version"], answer["request_id"]) == ("rizvi", 1, "order-1")
    (prediction,) = RiskAssessment.model_validate_json(answer["risk_assessment"]).prediction
    assert float(prediction.probabilityDecimal) == pytest.approx(100 * answer["probability"], abs=1e-4)
    (record,) = Audit(State()).records(request_id="order-1")
    assert record["result"]["probability"] == answer["probability"]


def test_models_jobs_and_scores_through_a_server(platform, simulated_file, expected, tmp_path, monkeypatch):
    monkeypatch.setenv("THERAMARK_TOKEN", platform.token)
    there, file = ("--server", platform.address), tmp_path / "copy.theramark"
    command("models", "export", "planted", "--out", file, *there)
    assert [command("models", "import", file, *there) for _ in "12"] == ["Imported copy:1.\n", "Imported copy:2.\n"]
    for version in (1, 2):
        command("models", "promote", f"copy:{version}", *there)
    assert command("models", "rollback", "copy", *there) == "copy@production is now version 1.\n"
    assert re.search(r"copy:1\t.*\t@production\n", command("models", *there))
    for model, where in (("copy@production", there), (file, ())):
        assert "Scored 600 of 600" in command("score", model, simulated_file, "--out", tmp_path / "s.csv", *where)
        with (tmp_path / "s.csv").open() as stream:
            assert [float(row["probability"]) for row in csv.DictReader(stream)] == expected
    job, _, *described = command("jobs", *there).split()
    assert described == ["score", "first", "succeeded"]
    command("jobs", "watch", job, "--out", tmp_path / "again", *there)
    assert json.loads((tmp_path / "again" / "result.json").read_text())["model"] == "copy:1"
    assert "succeeded" in command("jobs", "cancel", job, *there)


def test_tokens_and_migrate(own_home):
    assert "schema" in command("migrate")
    assert re.fullmatch(r"tmk_[\w-]{43}\n", command("tokens", "create", "ward", "--role", "research"))
    command("tokens", "revoke", "ward")
    assert re.fullmatch(r"ward\tresearch\t\S+\trevoked \S+\n", command("tokens"))
    for arguments, message in ((["ward"], "is taken"), (["x", "--role", "service"], "no role")):
        with pytest.raises(InputError, match=message):
            command("tokens", "create", *arguments)


def test_a_built_bento_serves_with_tokens_and_audit(own_home, searched, simulated, expected, tmp_path, monkeypatch):
    monkeypatch.setenv("BENTOML_HOME", str(tmp_path / "bentoml"))
    monkeypatch.setenv("BENTOML_DO_NOT_TRACK", "true")
    ModelRegistry(State()).register("planted", searched.model, ())
    command("models", "package", "planted", "--out", tmp_path / "build")
    bentoml, (port,) = [sys.executable, "-m", "bentoml"], free_ports(1)
    subprocess.run([*bentoml, "build"], cwd=tmp_path / "build", check=True, stdout=subprocess.DEVNULL)
    # The Bento must stand without the registry that it came from.
    shutil.rmtree(own_home)
    serve = [*bentoml, "serve", "theramark-planted:latest", "--host=127.0.0.1", f"--port={port}"]
    with (
        subprocess.Popen(serve, cwd=tmp_path) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120) as web,
    ):

        def ready():
            assert process.poll() is None
            try:
                return web.get("/readyz").status_code == 200
            except httpx.TransportError:
                return False

        try:
            eventually(ready)
            body = json.loads(as_json(request_for(simulated, 2, request_id="packaged")))
            assert web.post("/v1/predict", json=body).status_code == 401
            web.headers["authorization"] = f"Bearer {(own_home / 'token').read_text().strip()}"
            assert web.post("/v1/predict", json=body).json()["probability"] == expected[2]
        finally:
            process.terminate()
    assert json.loads(command("audit", "--request-id", "packaged"))["model"] == "planted:1"
