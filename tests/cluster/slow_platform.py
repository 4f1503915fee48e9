"""The dev overlay's own commands and settings, with PostgreSQL, S3 and Ray, where there is only loopback."""

import json
import os
import re
import shutil
import ssl
import subprocess
import urllib.request
from pathlib import Path

import pytest
import s3fs
from tests.cluster.isolation import isolated, listening
from tests.cluster.manifests import of_kind, run, tool
from tests.cluster.pods import Pods
from tests.cluster.ray_nodes import CLIENT_ADDRESS, RayNodes
from tests.serving.helpers import eventually
from tests.support import ROOT, SMALL_OPTIONS, scores_in

from theramark.cohort import load_cohort
from theramark.cohort.records import patient_at
from theramark_services.client import Client
from theramark_services.runtime.addresses import SERVICE_PORTS
from theramark_services.runtime.settings import Tls

PROBES = ("startupProbe", "livenessProbe", "readinessProbe")
MODEL, AUTHORITY = "response@production", "/run/theramark/tls/ca.crt"


def _operate(folder, cohort):
    """The steps of docs/cluster.md."""
    pods = Pods(folder, "dev")
    ray = RayNodes(folder, pods.secrets["theramark-ray"]["auth_token"])
    seen = {"probes": _install(pods, ray)}
    token = pods.run("prediction", "theramark", "tokens", "create", "operator", "--role=admin")
    pods.secrets["theramark-batch"]["token"] = token

    search = ["search", cohort, *SMALL_OPTIONS, "--name=response", f"--out={folder}/out"]
    pods.run("score", "theramark", *search, "--server=theramark-search:50051")
    seen["search"] = json.loads((folder / "out" / "result.json").read_text())
    seen["replicas"] = _ask_each_replica(pods, token, patient_at(load_cohort(cohort), 0))
    shutil.copytree(cohort.parent, "/run/theramark/batch", dirs_exist_ok=True)
    pods.run("score")
    seen["batch"] = scores_in("/run/theramark/batch/score.csv")
    seen["metrics"] = _scrape(pods, token)
    seen["stored"], seen["restored"] = _back_up_and_restore(pods, folder, cohort)
    seen["ray job"] = _ray_job(cohort)
    stranger = ["theramark", "search", cohort, *SMALL_OPTIONS, f"--out={folder}/refused", f"--ray={CLIENT_ADDRESS}"]
    refused = subprocess.run(stranger, env=os.environ | {"RAY_AUTH_TOKEN": "mistyped"}, capture_output=True, text=True)
    return seen | {"wrong token": refused.stderr, "addresses": pods.addresses}


def _install(pods, ray):
    pods.start("s3")
    pods.start_postgres()
    # The RayJob's head has this setting, and its driver inherits it.
    ray.head(THERAMARK_HOME="/run/theramark/files/home")
    ray.worker("search")
    eventually(lambda: listening("theramark-s3", 8333), "S3")
    pods.run("migrate")
    for name in SERVICE_PORTS:
        pods.start(name)
    pods.start("prediction", replica="second")
    probes = [(name, kind) for name in [*SERVICE_PORTS, "second"] for kind in PROBES]
    probes += [("ray-head", kind) for kind in PROBES[1:]]
    return {probe: eventually(lambda probe=probe: pods.probe(*probe), probe) for probe in probes}


def _ask_each_replica(pods, token, patient):
    answers = []
    for replica in ("prediction", "second"):
        with Client(
            f"{pods.addresses[replica]}:50051", token, Tls(tls_ca=AUTHORITY, tls_server_name="theramark")
        ) as client:
            if not answers:
                client.promote("response")
            answers.append((client.predict(MODEL, patient, "per_mb").probability, len(client.jobs().list())))
    return answers


def _scrape(pods, token):
    # Prometheus calls a pod's address and expects the name `theramark`.
    with Path("/etc/hosts").open("a") as hosts:
        hosts.write(f"{pods.addresses['prediction']} theramark\n")
    request = urllib.request.Request("https://theramark:9090/metrics", headers={"authorization": f"Bearer {token}"})
    with urllib.request.urlopen(request, context=ssl.create_default_context(cafile=AUTHORITY)) as answer:
        return answer.read().decode()


def _back_up_and_restore(pods, folder, cohort):
    state = pods.secrets["theramark-state"]
    database = state["THERAMARK_DATABASE_URL"]
    store = s3fs.S3FileSystem(
        key=state["AWS_ACCESS_KEY_ID"], secret=state["AWS_SECRET_ACCESS_KEY"], endpoint_url="http://theramark-s3:8333"
    )
    pods.run("migrate", "pg_dump", "--format=custom", f"--file={folder}/dump", database)
    store.get("theramark/artefacts", str(folder / "backup"), recursive=True)
    pods.run("migrate", "psql", database, "--command=CREATE DATABASE theramark2")
    pods.run("migrate", "pg_restore", "--no-owner", "--single-transaction", f"--dbname={database}2", folder / "dump")
    store.put(str(folder / "backup"), "theramark/restored", recursive=True)
    stored = store.find("theramark/artefacts")
    store.rm(stored)
    restored = {"THERAMARK_DATABASE_URL": f"{database}2", "THERAMARK_ARTEFACTS_URL": "s3://theramark/restored"}
    pods.run("migrate", "theramark", "score", MODEL, cohort, f"--out={folder}/restored.csv", **restored)
    return stored, scores_in(folder / "restored.csv")


def _ray_job(cohort):
    shutil.copytree(cohort.parent, "/run/theramark/files/cohort")
    entry_point = of_kind("one-off", "RayJob")["theramark-run"]["spec"]["entrypoint"]
    run("ray", "job", "submit", "--address=http://127.0.0.1:8265", "--", *entry_point.split(), *SMALL_OPTIONS)
    return json.loads(Path("/run/theramark/files/out/result.json").read_text())


@pytest.fixture(scope="module")
def outcome(tmp_path_factory, simulated_file):
    for name in ("kustomize", "weed", "initdb"):
        tool(name)
    return isolated(_operate, tmp_path_factory.mktemp("platform"), simulated_file)


def test_every_probe_passes_with_tls_on(outcome):
    assert set(outcome.value["probes"].values()) == {200}


@pytest.mark.parametrize("way", ["search", "ray job"])
def test_a_search_on_the_cluster_gives_the_result_of_one_process(outcome, searched, way):
    for key in ("signatures", "validation", "contributions"):
        assert outcome.value[way][key] == searched.summary[key]


def test_each_replica_sees_the_model_and_the_job(outcome, expected):
    assert outcome.value["replicas"] == [(expected[0], 1)] * 2


def test_the_cron_job_scores_the_cohort(outcome, expected):
    assert outcome.value["batch"] == expected


def test_artefacts_are_in_s3_and_a_restored_backup_scores_alike(outcome, expected):
    assert any(path.endswith(".safetensors") for path in outcome.value["stored"])
    assert not [path for path in outcome.value["stored"] if path.endswith(".partial")]
    assert outcome.value["restored"] == expected


def test_the_alerts_and_dashboard_ask_for_metrics_that_are_served(outcome):
    monitoring = ROOT / "deploy" / "monitoring"
    asked = (monitoring / "alerts.yaml").read_text() + (monitoring / "dashboard.json").read_text()
    served = outcome.value["metrics"]
    names = set(re.findall(r"\b(?:theramark|process)_\w+", asked))
    assert len(names) >= 6
    assert names <= set(re.findall(r"^\w+", served, re.MULTILINE))
    for label in re.findall(r'(?:method|state)="[^"]+"', asked):
        assert label in served


def test_ray_refuses_a_wrong_token_with_a_plain_message(outcome):
    assert "Cannot use the Ray cluster" in outcome.value["wrong token"]
    assert "Traceback" not in outcome.value["wrong token"]


def test_nothing_connects_beyond_the_configured_addresses(outcome):
    outcome.assert_stayed_inside([*of_kind("dev", "Service"), "theramark-ray-head-svc"])
    address = outcome.value["addresses"]
    configured = {(address["postgres"], 5432), (address["s3"], 8333), ("127.0.0.1", 10001)}
    configured |= {(address[name], 50051) for name in ("encoding", "search", "statistics", "prediction")}
    assert configured <= outcome.connections
    assert {host for host, _ in outcome.connections} <= {*address.values(), "127.0.0.1", "127.0.0.53", "::1"}


def _search_locally(folder, cohort):
    run("theramark", "search", cohort, *SMALL_OPTIONS, "--workers=2", f"--out={folder}/out")


def test_a_run_on_a_laptop_connects_only_to_its_own_ray(tmp_path, simulated_file):
    isolated(_search_locally, tmp_path, simulated_file).assert_stayed_inside()
