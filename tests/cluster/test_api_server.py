"""A real Kubernetes API server judges every overlay."""

import copy
import subprocess

import pytest
import yaml
from tests.cluster.isolation import isolated, listening, start, wait_until
from tests.cluster.manifests import OVERLAYS, of_kind, pods, rendered, run, tool


def _apply_everything(folder, schemas, attempts):
    run("openssl", "genrsa", "-out", folder / "accounts.key", 2048)
    (folder / "tokens").write_text("test,test,test,system:masters\n")
    etcd = "http://127.0.0.1:2379"
    start(
        folder,
        "etcd",
        ["etcd", "--data-dir=/run/etcd", f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}"],
    )
    wait_until(lambda: listening("127.0.0.1", 2379), "etcd")
    flags = f"""--etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --cert-dir=certificates
        --endpoint-reconciler-type=none --token-auth-file=tokens --authorization-mode=RBAC --allow-privileged
        --service-account-issuer=test --service-account-key-file=accounts.key --service-cluster-ip-range=127.1.0.0/24
        --service-account-signing-key-file=accounts.key --disable-admission-plugins=ServiceAccount"""
    start(folder, "api-server", ["kube-apiserver", *flags.split()])

    def kubectl(*arguments, documents=()):
        connection = ["--server=https://127.0.0.1:6443", "--insecure-skip-tls-verify", "--token=test"]
        command = ["kubectl", *connection, f"--cache-dir={folder}/cache", *arguments]
        done = subprocess.run(command, input=yaml.safe_dump_all(documents), capture_output=True, text=True)
        return done.returncode, done.stderr

    wait_until(lambda: kubectl("get", "--raw=/readyz")[0] == 0, "the API server")
    assert kubectl("apply", "--server-side", "-f", schemas) == (0, "")
    # `kubectl wait` fails, instead of waiting, while a new schema has no conditions at all.
    wait_until(lambda: kubectl("wait", "--for=condition=established", "crd", "--all") == (0, ""), "the schemas")
    strictly = ["apply", "--server-side", "--validate=strict", "--warnings-as-errors", "-f", "-"]
    return {name: kubectl(*strictly, documents=documents) for name, documents in attempts.items()}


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


@pytest.mark.parametrize(("fault", "message"), [("unconfined", "violates PodSecurity"), ("misspelt", "maxReplica")])
def test_a_faulty_manifest_is_refused(answers, fault, message):
    status, said = answers[fault]
    assert status
    assert message in said
