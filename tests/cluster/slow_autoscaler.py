"""Ray's autoscaler, with the dev overlay's groups: each job takes its own workers from zero, and they go again."""

import numpy as np
import pytest
import yaml
from tests.cluster.isolation import isolated
from tests.cluster.manifests import tool
from tests.cluster.ray_nodes import CLIENT_ADDRESS, STORE_BYTES, RayNodes, autoscaling_config, small_jobs
from tests.serving.helpers import eventually

from theramark.analysis import Context
from theramark_services.runtime.ray_executor import LEAVE_ONE_OUT_GROUP, SEARCH_GROUP, make_executor

IDLE_SECONDS = 8


def _start_head(folder):
    """Its autoscaler starts processes on this machine, where KubeRay would make pods."""
    from ray.autoscaler._private.fake_multi_node import node_provider as local

    config = autoscaling_config("dev")
    config["provider"] |= {
        "type": "external",
        "module": f"{local.__name__}.FakeMultiNodeProvider",
        "use_node_id_as_ip": True,
        "launch_multiple": True,
    }
    kinds = config["available_node_types"]
    kinds[local.FAKE_HEAD_NODE_TYPE] = kinds.pop(config["head_node_type"])
    for kind in kinds.values():
        # This provider cannot give a node an amount of memory.
        del kind["resources"]["memory"]
        kind["resources"]["object_store_memory"] = STORE_BYTES
    config |= {"head_node_type": local.FAKE_HEAD_NODE_TYPE, "idle_timeout_minutes": IDLE_SECONDS / 60}
    (folder / "autoscaling.yaml").write_text(yaml.safe_dump(config))
    RayNodes(folder, "a token").head(
        "--include-dashboard=false",
        f"--autoscaling-config={folder}/autoscaling.yaml",
        AUTOSCALER_UPDATE_INTERVAL_S="1",
        RAY_FAKE_CLUSTER="1",
        RAY_enable_autoscaler_v2="1",
        RAY_CLOUD_INSTANCE_ID=local.FAKE_HEAD_NODE_ID,
    )


def _scale(folder):
    import ray

    _start_head(folder)
    executor = make_executor(CLIENT_ADDRESS)
    assert executor.workers > 1

    def workers():
        alive = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        return tuple(sum(group in offered for offered in alive) for group in (SEARCH_GROUP, LEAVE_ONE_OUT_GROUP))

    def watch(job):
        counts = [workers()]
        summary = job(Context(executor, progress=lambda *_: counts.append(workers()))).summary
        eventually(lambda: not any(workers()), "the workers to go")
        return summary, counts

    return {name: watch(job) for name, job in small_jobs(folder).items()}


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    tool("kustomize")
    outcome = isolated(_scale, tmp_path_factory.mktemp("autoscaler"))
    outcome.assert_stayed_inside()
    return outcome.value


@pytest.mark.parametrize(("job", "most"), [("search", [2, 0]), ("responders", [0, 2])])
def test_a_job_takes_its_own_group_from_zero_to_its_limit(seen, job, most):
    _, counts = seen[job]
    assert counts[0] == (0, 0)
    assert np.max(counts, axis=0).tolist() == most


def test_workers_that_come_and_go_leave_the_results_as_they_were(seen, tmp_path):
    for name, job in small_jobs(tmp_path).items():
        np.testing.assert_equal(seen[name][0], job(Context()).summary)
