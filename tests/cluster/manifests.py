"""The rendered manifests, and the programs that read them."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
import yaml
from tests.support import ROOT

OVERLAYS = sorted(folder.name for folder in (ROOT / "k8s" / "overlays").iterdir())
PATH = os.pathsep.join(
    map(
        str,
        [
            Path(sys.executable).parent,
            *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
            ROOT / ".tools" / "conda" / "bin",
            ROOT / ".tools" / "prometheus" / "usr" / "bin",
            os.environ["PATH"],
            "/usr/sbin",
        ],
    )
)


def tool(name):
    return shutil.which(name, path=PATH) or pytest.skip(f"{name} is absent. Run .ci/tools.")


def run(name, *arguments, timeout=300, **options):
    """Run a program that must succeed, and return what it printed."""
    command = [tool(name), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


@cache
def rendered(overlay):
    return list(yaml.safe_load_all(run("kustomize", "build", ROOT / "k8s" / "overlays" / overlay)))


def of_kind(overlay, kind):
    return {each["metadata"]["name"]: each for each in rendered(overlay) if each["kind"] == kind}


def ray_cluster(overlay):
    (spec,) = [
        each["spec"].get("rayClusterSpec", each["spec"]) for each in rendered(overlay) if each["kind"].startswith("Ray")
    ]
    return spec


def ray_groups(overlay):
    spec = ray_cluster(overlay)
    return {"head": spec["headGroupSpec"]} | {group["groupName"]: group for group in spec["workerGroupSpecs"]}


def pods(overlay):
    """Every pod template by name, Ray's among them."""
    found = {f"ray-{name}": group["template"] for name, group in ray_groups(overlay).items()}
    for each in rendered(overlay):
        spec = each.get("spec", {})
        if template := spec.get("jobTemplate", each).get("spec", {}).get("template"):
            found[each["metadata"]["name"].removeprefix("theramark-")] = template
    return found


def selects(selector, labels):
    assert all(rule["operator"] == "In" for rule in selector.get("matchExpressions", []))
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(rule["key"]) in rule["values"] for rule in selector.get("matchExpressions", [])
    )


def launch_of(overlay, name, secrets):
    """The command and environment that a kubelet would give a pod's container."""
    pod = pods(overlay)[name]
    (container,) = pod["spec"]["containers"]
    labels = pod["metadata"]["labels"]
    fields = {"metadata.name": name} | {f"metadata.labels['{key}']": value for key, value in labels.items()}
    variables = {}
    for source in container.get("envFrom", []):
        if "secretRef" in source:
            variables |= secrets[source["secretRef"]["name"]]
        else:
            variables |= of_kind(overlay, "ConfigMap")[source["configMapRef"]["name"]]["data"]
    for variable in container.get("env", []):
        match variable.get("valueFrom"):
            case {"fieldRef": {"fieldPath": path}}:
                variables[variable["name"]] = fields[path]
            case {"secretKeyRef": {"name": secret, "key": key}}:
                variables[variable["name"]] = secrets[secret][key]
            case _:
                variables[variable["name"]] = variable["value"]
    words = container.get("command", []) + container.get("args", [])
    return [re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], word) for word in words], variables


def secrets_in(folder):
    """Run deploy/make-secrets, and return the Secrets that docs/cluster.md makes of its files."""
    subprocess.run([ROOT / "deploy" / "make-secrets", folder], check=True)
    made = {file.name: file.read_text() for file in Path(folder).iterdir()}
    return {
        "theramark-tls": {name: made[name] for name in ("tls.crt", "tls.key", "ca.crt")},
        "theramark-ray": {"auth_token": made["ray-token"]},
        "theramark-metrics": {"token": made["metrics-token"]},
        "theramark-batch": {"token": ""},
        "theramark-state": {
            "THERAMARK_DATABASE_URL": "postgresql://theramark@theramark-postgres/theramark",
            "PGPASSWORD": made["database-password"],
            "AWS_ACCESS_KEY_ID": "theramark",
            "AWS_SECRET_ACCESS_KEY": made["artefacts-key"],
        },
    }


def image_environment():
    """What the Dockerfile sets in both images."""
    runtime = (ROOT / "deploy" / "Dockerfile").read_text().partition("AS runtime")[2].replace("\\\n", "")
    return dict(pair.split("=", 1) for line in re.findall(r"^ENV (.*)", runtime, re.MULTILINE) for pair in line.split())
