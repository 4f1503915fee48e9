"""The commands, and a built Bento."""

import json
import re
import shutil
import subprocess
import sys

import httpx
import pytest
from tests.serving.helpers import eventually, free_ports, request_for
from tests.support import scores_in
from typer.testing import CliRunner

from theramark.errors import InputError
from theramark_services.cli.main import app
from theramark_services.prediction.messages import as_json
from theramark_services.prediction.registry import ModelRegistry
from theramark_services.runtime.state import State


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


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
        assert scores_in(tmp_path / "s.csv") == expected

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
