"""A real Kubernetes API server judges every overlay, and the manual's commands."""

import copy
import json
import os
import shutil
import subprocess

import pytest
import yaml
from tests.cluster.isolation import isolated, listening, start
from tests.cluster.manifests import OVERLAYS, of_kind, pods, rendered, run, secrets_in, tool
from tests.docs.pages import blocks
from tests.serving.helpers import eventually
from tests.support import ROOT

from theramark import __version__

# No controller runs, so a wait would never end.
_NO_WAITING = 'kubectl() { [[ $1 == wait || $2 == status ]] || command kubectl "$@"; }\n'


def _apply_everything(folder, schemas, attempts):
    run("openssl", "genrsa", "-out", folder / "accounts.key", 2048)
    (folder / "tokens").write_text("test,test,test,system:masters\n")
    etcd = "http://127.0.0.1:2379"
    start(
        folder,
        "etcd",
        ["etcd", "--data-dir=/run/etcd", f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}"],
    )
    eventually(lambda: listening("127.0.0.1", 2379), "etcd")
    flags = f"""--etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --cert-dir=certificates
        --endpoint-reconciler-type=none --token-auth-file=tokens --authorization-mode=RBAC --allow-privileged
        --service-account-issuer=test --service-account-key-file=accounts.key --service-cluster-ip-range=127.1.0.0/24
        --service-account-signing-key-file=accounts.key --disable-admission-plugins=ServiceAccount"""
    start(folder, "api-server", ["kube-apiserver", *flags.split()])
    settings = {
        "clusters": [
            {"name": "test", "cluster": {"server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": True}}
        ],
        "users": [{"name": "test", "user": {"token": "test"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(yaml.safe_dump(settings))
    os.environ.update(KUBECONFIG=f"{folder}/kubeconfig", KUBECACHEDIR=f"{folder}/cache")

    def kubectl(*arguments, documents=()):
        command = ["kubectl", *arguments]
        done = subprocess.run(command, input=yaml.safe_dump_all(documents), capture_output=True, text=True)
        return done.returncode, done.stderr

    eventually(lambda: kubectl("get", "--raw=/readyz")[0] == 0, "the API server")
    assert kubectl("apply", "--server-side", "-f", schemas) == (0, "")
    # `kubectl wait` fails, instead of waiting, while a new schema has no conditions at all.
    eventually(lambda: kubectl("wait", "--for=condition=established", "crd", "--all") == (0, ""), "the schemas")
    strictly = ["apply", "--server-side", "--validate=strict", "--warnings-as-errors", "-f", "-"]
    seen = _follow_the_manual(folder)
    return seen | {name: kubectl(*strictly, documents=documents) for name, documents in attempts.items()}


def _follow_the_manual(folder):
    from ray.autoscaler._private.kuberay.node_provider import worker_delete_patch, worker_replica_patch

    for name in ("deploy", "k8s"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("secrets"))

    def type_in(telltale):
        (script,) = [block.text for block in blocks("docs/cluster.md", "sh") if telltale in block.text]
        run("bash", "-eo", "pipefail", "-c", _NO_WAITING + script, cwd=folder)

    def items(*arguments):
        return json.loads(run("kubectl", "get", *arguments, "--output=json"))["items"]

    def secrets():
        return {each["metadata"]["name"]: each["data"] for each in items("secrets")}

    type_in("k8s/base/namespace")
    type_in("k8s/overlays/dev")
    seen = {"secrets": secrets(), "policies": items("networkpolicies", "--all-namespaces")}
    scaling = json.dumps([worker_replica_patch(0, 2), worker_delete_patch(0, ["idle"])])
    run("kubectl", "patch", "raycluster/theramark-ray", "--type=json", f"--patch={scaling}", "--field-manager=ray")
    overlay = folder / "k8s" / "overlays" / "dev" / "kustomization.yaml"
    overlay.write_text(overlay.read_text().replace(__version__, "next"))
    type_in("k8s/overlays/dev")
    type_in("rollout restart")
    return seen | {"upgraded": json.dumps(items("rayclusters,deployments,jobs,cronjobs")), "renewed": secrets()}


def _as_pods(overlay):
    """Pod Security only warns of a Deployment, and does not look inside a RayCluster. It refuses a pod."""
    (namespace,) = of_kind(overlay, "Namespace")
    made = []
    for name, template in copy.deepcopy(pods(overlay)).items():
        spec = template["spec"]
        if f"theramark-{name}" in of_kind(overlay, "StatefulSet"):
            spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]
        metadata = {"name": f"{overlay}-{name}", "namespace": namespace}
        made.append({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    return made


@pytest.fixture(scope="module")
def answers(tmp_path_factory, data):
    tool("kube-apiserver")
    attempts = {}
    for overlay in OVERLAYS:
        # Two overlays share a namespace, and a Job cannot be changed.
        attempts[overlay] = [
            each | {"metadata": each["metadata"] | {"name": overlay}} if each["kind"] == "Job" else each
            for each in rendered(overlay)
        ]
        attempts[f"{overlay} pods"] = _as_pods(overlay)
    unconfined = _as_pods("dev")[0]
    unconfined["metadata"]["name"] = "unconfined"
    del unconfined["spec"]["securityContext"]
    misspelt = copy.deepcopy(of_kind("dev", "RayCluster")["theramark-ray"])
    misspelt["spec"]["workerGroupSpecs"][0]["maxReplica"] = 2
    attempts |= {"unconfined": [unconfined], "misspelt": [misspelt]}
    return isolated(_apply_everything, tmp_path_factory.mktemp("api"), data / "kuberay", attempts).value


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_the_overlay_is_accepted_and_its_pods_are_restricted(answers, overlay):
    assert answers[overlay] == (0, "")
    assert answers[f"{overlay} pods"] == (0, "")


def test_installing_closes_no_other_namespace(answers):
    assert {policy["metadata"]["namespace"] for policy in answers["policies"]} == {"theramark"}


def test_the_manual_makes_the_secrets_that_the_other_tests_assume(answers, tmp_path):
    assumed = secrets_in(tmp_path / "secrets")
    # These two hold tokens, which only a running platform can make.
    del assumed["theramark-metrics"], assumed["theramark-batch"]
    assert {name: set(keys) for name, keys in answers["secrets"].items()} == {
        name: set(keys) for name, keys in assumed.items()
    }


def test_an_upgrade_after_ray_has_scaled_replaces_every_image(answers):
    assert "theramark-worker:next" in answers["upgraded"]
    assert f":{__version__}" not in answers["upgraded"]


def test_renewal_changes_the_certificate_and_keeps_its_authority(answers):
    before, after = (answers[moment]["theramark-tls"] for moment in ("secrets", "renewed"))
    assert {name for name in before if before[name] != after[name]} == {"tls.crt", "tls.key"}


@pytest.mark.parametrize(("fault", "message"), [("unconfined", "violates PodSecurity"), ("misspelt", "maxReplica")])
def test_a_faulty_manifest_is_refused(answers, fault, message):
    status, said = answers[fault]
    assert status
    assert message in said
