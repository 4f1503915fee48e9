"""A Ray cluster on loopback, whose nodes offer what the manifests say. For use inside `isolated`, which ends them."""

import json
import os
import shlex
import signal
import sys
from contextlib import suppress
from functools import partial

import psutil
from tests.cluster.isolation import listening, start
from tests.cluster.manifests import ray_cluster, ray_groups
from tests.responders.support import SMALL, SMALL_TRIAL
from tests.serving.helpers import eventually
from tests.support import SMALL_SEARCH

from theramark.cohort.simulate import Simulation, simulate
from theramark.responders import ResponderSettings, responders
from theramark.responders.simulate import simulate_trial
from theramark.search import SearchSettings, search
from theramark_services.runtime.ray_executor import private_ray_home

CLIENT_ADDRESS = "ray://127.0.0.1:10001"
# Ray would otherwise take a third of the machine's memory for each node.
STORE_BYTES = 500_000_000


def small_jobs(folder):
    """The two long analyses by name, each as a function of a context. Their cohorts are the same in any folder."""
    cohort = simulate(folder / "cohort", Simulation(patients=300, genes=60))
    return {
        "responders": partial(responders, simulate_trial(folder / "trial", SMALL_TRIAL), ResponderSettings(**SMALL)),
        "search": partial(search, cohort, SearchSettings(**SMALL_SEARCH)),
    }


def autoscaling_config(overlay):
    """What Ray's own autoscaler makes of the RayCluster."""
    from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr

    cluster = {"metadata": {"name": "test", "namespace": "test"}, "spec": ray_cluster(overlay)}
    return _derive_autoscaling_config_from_ray_cr(cluster)


class RayNodes:
    """Gives this process the cluster's token."""

    def __init__(self, folder, token):
        self._folder, self._started = folder, []
        os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=token)

    def head(self, *options, **variables):
        # KubeRay pastes these into a shell command.
        given = " ".join(f"--{key}={value}" for key, value in ray_groups("dev")["head"]["rayStartParams"].items())
        command = ["ray", "start", "--head", "--block", f"--object-store-memory={STORE_BYTES}", *shlex.split(given)]
        with private_ray_home():
            self._started.append(start(self._folder, "ray-head", [*command, *options], variables))
        eventually(lambda: listening("127.0.0.1", 10001), "Ray's head")

    def worker(self, group):
        with private_ray_home():
            offered = autoscaling_config("dev")["available_node_types"][group]["resources"]
            node = start(self._folder, f"ray-{group}", [sys.executable, "-m", __name__, json.dumps(offered)])
        self._started.append(node)
        return node

    def kill_all(self):
        for node in self._started:
            if node.poll() is None:
                kill_node(node)


def kill_node(node):
    for process in [node, *node.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    node.wait()


def _run_worker(offered):
    """As ray.cluster_utils does it, since `ray start` adds workers only to a cluster that is not kept on loopback."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    settings = RayParams(
        gcs_address="127.0.0.1:6379",
        num_cpus=offered.pop("CPU"),
        memory=offered.pop("memory"),
        resources=offered,
        object_store_memory=STORE_BYTES,
        include_log_monitor=False,
        dashboard_agent_listen_port=0,
        min_worker_port=0,
        max_worker_port=0,
    )
    node = Node(settings, head=False)
    print(node.node_id, flush=True)
    signal.pause()


if __name__ == "__main__":
    _run_worker(json.loads(sys.argv[1]))
