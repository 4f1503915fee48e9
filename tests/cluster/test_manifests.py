"""The manifests, compose file and Dockerfile, held against the product."""

import json
import re
import shlex
import shutil
import subprocess
from importlib.metadata import version

import pytest
import typer
import yaml
from tests.cluster.manifests import (
    OVERLAYS,
    image_environment,
    launch_of,
    of_kind,
    pods,
    ray_cluster,
    rendered,
    run,
    secrets_in,
    selects,
)
from tests.cluster.ray_nodes import autoscaling_config
from tests.support import ROOT

from theramark import __version__
from theramark_services.cli.main import app
from theramark_services.runtime import ray_executor
from theramark_services.runtime.addresses import SERVICE_PORTS
from theramark_services.runtime.settings import ServerSettings

PLATFORMS = ("dev", "production")
MONITORING = ROOT / "deploy" / "monitoring"


@pytest.fixture(scope="module")
def deploy(tmp_path_factory):
    """A copy of deploy/ with its secrets made."""
    folder = tmp_path_factory.mktemp("copy") / "deploy"
    shutil.copytree(ROOT / "deploy", folder, ignore=shutil.ignore_patterns("secrets"))
    return folder


@pytest.fixture(scope="module")
def secrets(deploy):
    return secrets_in(deploy / "secrets")


@pytest.fixture(scope="module")
def compose(deploy, secrets):
    files = [f"--file={deploy}/compose.yaml", f"--env-file={deploy}/secrets/compose.env"]
    return json.loads(run("docker-compose", *files, "config", "--format=json"))["services"]


def parsed(command):
    """The parameters of a `theramark` command line, by the real parser."""
    program, name, *arguments = command
    assert program == "theramark"
    return typer.main.get_command(app).commands[name].make_context(name, arguments).params


def unknown_settings(variables):
    source = "".join(path.read_text() for path in (ROOT / "services").rglob("*.py"))
    known = {*re.findall(r'"(THERAMARK_\w+)"', source)}
    known |= {f"THERAMARK_{name.upper()}" for name in ServerSettings.model_fields}
    known |= {f"THERAMARK_{name.upper()}_ADDRESS" for name in SERVICE_PORTS}
    return {name for name in variables if name.startswith("THERAMARK_")} - known


def allowed(overlay, source, target, port):
    """Whether the NetworkPolicies let one pod call another. Each end has to allow it."""
    labels = {name: pod["metadata"]["labels"] for name, pod in pods(overlay).items()}

    def allows(own, other, direction, peers):
        return any(
            selects(peer["podSelector"], labels[other])
            for policy in of_kind(overlay, "NetworkPolicy").values()
            if selects(policy["spec"]["podSelector"], labels[own])
            for rule in policy["spec"].get(direction, [])
            if port in [each["port"] for each in rule.get("ports", [{"port": port}])]
            for peer in rule.get(peers, [{"podSelector": {}}])
            if set(peer) == {"podSelector"}
        )

    return allows(source, target, "egress", "to") and allows(target, source, "ingress", "from")


@pytest.mark.parametrize("overlay", PLATFORMS)
@pytest.mark.parametrize("name", SERVICE_PORTS)
def test_each_service_listens_where_the_others_look_for_it(overlay, name, secrets):
    command, variables = launch_of(overlay, name, secrets)
    given = parsed(command)
    assert list(given["services"]) == [name]
    listening = {given["port"], *(int(value) for key, value in variables.items() if key.endswith("_PORT"))}
    pod = pods(overlay)[name]
    ports = {each["name"]: each["containerPort"] for each in pod["spec"]["containers"][0]["ports"]}
    assert set(ports.values()) == listening
    host, port = variables[f"THERAMARK_{name.upper()}_ADDRESS"].split(":")
    service = of_kind(overlay, "Service")[host]["spec"]
    assert selects({"matchLabels": service["selector"]}, pod["metadata"]["labels"])
    assert {each["port"]: ports[each["targetPort"]] for each in service["ports"]}[int(port)] == given["port"]
    assert pod["spec"]["terminationGracePeriodSeconds"] > 2 * ServerSettings().drain_seconds + 10


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_every_command_and_setting_exists(overlay, secrets):
    launches = [launch_of(overlay, name, secrets) for name in pods(overlay)]
    launches += [(shlex.split(job["spec"]["entrypoint"]), {}) for job in of_kind(overlay, "RayJob").values()]
    commands = [command for command, _ in launches if command[:1] == ["theramark"]]
    assert [parsed(command) for command in commands]
    assert unknown_settings(name for _, variables in launches for name in variables) == set()


def test_the_compose_file_runs_commands_and_settings_that_exist(compose):
    from ray.scripts.scripts import start

    assert parsed(compose["theramark"]["command"])["ray"] == "ray://ray-head:10001"
    assert unknown_settings([*compose["theramark"]["environment"], *image_environment()]) == set()
    for node in ("ray-head", "ray-worker"):
        assert start.make_context("start", compose[node]["command"][2:]).params["block"]
    for service in compose.values():
        mounted = {each["target"] for each in service.get("secrets", [])}
        assert {value for value in service.get("environment", {}).values() if value.startswith("/run/")} <= mounted
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))


def test_compose_builds_its_image_once(compose):
    assert [name for name, service in compose.items() if "build" in service] == ["theramark"]


def test_secrets_made_again_keep_their_passwords_and_name_the_address_that_callers_use(tmp_path):
    first, second = (secrets_in(tmp_path) for _ in range(2))
    assert [name for name in first if first[name] != second[name]] == ["theramark-tls"]
    for name in ("theramark", "theramark-prediction.theramark"):
        run("openssl", "verify", "-CAfile", "ca.crt", "-verify_hostname", name, "tls.crt", cwd=tmp_path)


def test_secrets_are_not_scattered_among_other_files(tmp_path):
    (tmp_path / "tls.crt").write_text("the operator's own")
    done = subprocess.run([ROOT / "deploy" / "make-secrets", tmp_path], capture_output=True, text=True)
    assert (done.returncode, [file.read_text() for file in tmp_path.iterdir()]) == (2, ["the operator's own"])


def test_the_s3_server_keeps_its_index_on_its_volume(secrets):
    (mount,) = pods("dev")["s3"]["spec"]["containers"][0]["volumeMounts"]
    assert launch_of("dev", "s3", secrets)[1]["WEED_LEVELDB2_DIR"].startswith(f"{mount['mountPath']}/")


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_ray_offers_what_tasks_ask_for_and_starts_from_zero(overlay):
    head, *groups = autoscaling_config(overlay)["available_node_types"].values()
    assert (head["resources"]["CPU"], head["resources"][ray_executor.WORKER_GROUPS]) == (0, 1)
    for group, resource in zip(groups, (ray_executor.SEARCH_GROUP, ray_executor.LEAVE_ONE_OUT_GROUP), strict=True):
        assert 0 == group["min_workers"] < group["max_workers"]
        assert group["resources"][resource] == group["resources"]["CPU"]
    assert ray_cluster(overlay)["authOptions"]["mode"] == "token"
    assert ray_cluster(overlay)["rayVersion"] == version("ray")


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_pods_run_this_release_with_requests_and_no_secret_is_in_the_manifests(overlay):
    for pod in pods(overlay).values():
        (container,) = pod["spec"]["containers"]
        assert set(container["resources"]["requests"]) == {"cpu", "memory"}
        assert "theramark" not in container["image"] or container["image"].endswith(f":{__version__}")
    assert "Secret" not in {each["kind"] for each in rendered(overlay)}


@pytest.mark.parametrize("overlay", PLATFORMS)
def test_prediction_alone_is_scaled_and_protected(overlay):
    (scaler,), (budget,) = (
        of_kind(overlay, kind).values() for kind in ("HorizontalPodAutoscaler", "PodDisruptionBudget")
    )
    assert "replicas" not in of_kind(overlay, "Deployment")[scaler["spec"]["scaleTargetRef"]["name"]]["spec"]
    covered = [
        name for name, pod in pods(overlay).items() if selects(budget["spec"]["selector"], pod["metadata"]["labels"])
    ]
    assert covered == ["prediction"]


@pytest.mark.parametrize(
    ("source", "target", "port", "expected"),
    [
        ("search", "encoding", 50051, True),
        ("score", "prediction", 50051, True),
        ("responder", "ray-head", 10001, True),
        ("ray-search", "ray-head", 6379, True),
        ("ray-head", "ray-leave-one-out", 10002, True),
        ("prometheus", "prediction", 9090, True),
        ("migrate", "postgres", 5432, True),
        ("prediction", "s3", 8333, True),
        ("prediction", "ray-head", 10001, False),
        ("search", "ray-head", 8265, False),
        ("ray-search", "postgres", 5432, False),
        ("ray-head", "s3", 8333, False),
        ("score", "postgres", 5432, False),
        ("prometheus", "prediction", 50051, False),
    ],
)
def test_the_network_allows_only_what_is_needed(source, target, port, expected):
    assert allowed("dev", source, target, port) is expected


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_the_network_is_closed_by_default(overlay):
    policy = of_kind(overlay, "NetworkPolicy")["deny-all-but-dns"]["spec"]
    assert (policy["podSelector"], policy["policyTypes"], policy.get("ingress")) == ({}, ["Ingress", "Egress"], None)


def test_the_images_keep_ray_from_calling_out():
    assert ray_executor.NO_OUTBOUND.items() <= image_environment().items()
    assert f"> {image_environment()['HOME']}/ray_bootstrap_config.yaml" in (ROOT / "deploy" / "Dockerfile").read_text()


def test_prometheus_accepts_its_settings_and_the_dashboards_queries(tmp_path):
    for place in ("compose", "kubernetes"):
        settings = yaml.safe_load((MONITORING / f"prometheus-{place}.yaml").read_text())
        # Debian builds promtool without the code that finds pods.
        settings["scrape_configs"][0].pop("kubernetes_sd_configs", None)
        (tmp_path / "prometheus.yaml").write_text(yaml.safe_dump(settings))
        run("promtool", "check", "config", "--syntax-only", tmp_path / "prometheus.yaml")
    panels = json.loads((MONITORING / "dashboard.json").read_text().replace("$__rate_interval", "5m"))["panels"]
    rules = [{"record": f"panel_{panel['id']}", "expr": panel["targets"][0]["expr"]} for panel in panels]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": rules}]}))
    run("promtool", "check", "rules", tmp_path / "rules.yaml", MONITORING / "alerts.yaml")


def test_each_alert_fires_on_its_fault_and_none_on_a_healthy_platform():
    cases = ROOT / "tests" / "cluster" / "alert_cases.yaml"
    run("promtool", "test", "rules", cases)
    assert set(re.findall(r"alert: (\w+)", (MONITORING / "alerts.yaml").read_text())) == set(
        re.findall(r'alertname="(\w+)"', cases.read_text())
    )
