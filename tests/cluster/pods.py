"""Stands in for a kubelet inside `isolated`: each pod is a process with a loopback address of its own."""

import os
import ssl
import urllib.request
from pathlib import Path

import psycopg
from tests.cluster.isolation import start
from tests.cluster.manifests import image_environment, launch_of, of_kind, pods, run, secrets_in, selects
from tests.serving.helpers import eventually


class Pods:
    def __init__(self, folder, overlay):
        self._folder, self._overlay, self._templates = folder, overlay, pods(overlay)
        self.secrets = secrets_in(folder / "secrets")
        self.addresses = {name: f"127.0.1.{number}" for number, name in enumerate(self._templates, start=1)}
        # KubeRay names the head's Service after its cluster.
        hosts = [f"127.0.0.1 {name}-head-svc\n" for name in of_kind(overlay, "RayCluster")]
        for name, service in of_kind(overlay, "Service").items():
            selector = {"matchLabels": service["spec"]["selector"]}
            (pod,) = [pod for pod, each in self._templates.items() if selects(selector, each["metadata"]["labels"])]
            hosts.append(f"{self.addresses[pod]} {name}\n")
        with Path("/etc/hosts").open("a") as file:
            file.writelines(hosts)

    def start(self, name, replica=None):
        """With `replica`, a further pod of that name from the same template."""
        if replica:
            self.addresses[replica] = f"127.0.1.{len(self.addresses) + 1}"
            self._templates[replica] = self._templates[name]
        return start(self._folder, replica or name, *self._launch(name, replica or name))

    def run(self, name, *command, **changes):
        """The pod's own command, as a Job runs it, or another, as `kubectl exec` does."""
        own, variables = self._launch(name, name)
        return run(*(command or own), env=os.environ | variables | changes).strip()

    def start_postgres(self):
        """What the image's entry point does. PostgreSQL refuses to run as root."""
        _, variables = self._launch("postgres", "postgres")
        user, password = variables["POSTGRES_USER"], variables["POSTGRES_PASSWORD"]
        other = ["unshare", "--user", "--map-user=65534", "--map-group=65534"]
        (self._folder / "password").write_text(password)
        initdb = ["initdb", "--no-sync", "--auth=scram-sha-256", "-U", user, f"--pwfile={self._folder}/password"]
        run(*other, *initdb, env=os.environ | variables)
        start(self._folder, "postgres", [*other, "postgres", "-h", self.addresses["postgres"], "-k", "/run"], variables)

        def create():
            try:
                with psycopg.connect(
                    host="theramark-postgres", user=user, password=password, dbname="postgres"
                ) as each:
                    each.autocommit = True
                    return each.execute(f"CREATE DATABASE {user}")
            except psycopg.OperationalError:
                return False

        eventually(create, "PostgreSQL")

    def probe(self, name, kind):
        """The status that the probe gets. Like a kubelet, it does not verify the certificate."""
        (container,) = self._templates[name]["spec"]["containers"]
        asked = container[kind]["httpGet"]
        port = {each["name"]: each["containerPort"] for each in container["ports"]}.get(asked["port"], asked["port"])
        host = "127.0.0.1" if name == "ray-head" else self.addresses[name]
        address = f"{asked.get('scheme', 'http').lower()}://{host}:{port}{asked['path']}"
        with urllib.request.urlopen(address, timeout=20, context=ssl._create_unverified_context()) as answer:
            return answer.status

    def _launch(self, name, pod):
        command, variables = launch_of(self._overlay, name, self.secrets)
        spec = self._templates[name]["spec"]
        secrets = {volume["name"]: volume["secret"] for volume in spec.get("volumes", []) if "secret" in volume}
        for mount in spec["containers"][0].get("volumeMounts", []):
            Path(mount["mountPath"]).mkdir(parents=True, exist_ok=True)
            files = self.secrets[secrets[mount["name"]]["secretName"]] if mount["name"] in secrets else {}
            for file, text in files.items():
                if not (path := Path(mount["mountPath"], file)).exists():
                    path.write_text(text)
        # The image's processor and cache would only make Numba compile again.
        image = {key: value for key, value in image_environment().items() if not key.startswith("NUMBA_")}
        home = self._folder / f"home-{pod}"
        home.mkdir(exist_ok=True)
        variables = image | {"HOME": str(home), "THERAMARK_HOME": str(home)} | variables
        return [word.replace("0.0.0.0", self.addresses[pod]) for word in command], variables
