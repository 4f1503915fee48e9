"""The executor on a Ray cluster of several nodes, reached as a service reaches it."""

import os
import threading
import time
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from unittest.mock import DEFAULT, patch

import numpy as np
import pytest
from tests.cluster.isolation import isolated
from tests.cluster.manifests import tool
from tests.cluster.ray_nodes import CLIENT_ADDRESS, RayNodes, kill_node, small_jobs
from tests.serving.helpers import eventually

from theramark.analysis import Context
from theramark.errors import InputError, TheramarkError, UnavailableError
from theramark_services.runtime import ray_executor

QUICK_DEATH = {"RAY_health_check_period_ms": "300", "RAY_health_check_initial_delay_ms": "0"}


def _disturb(folder):
    nodes = RayNodes(folder, "a token")
    nodes.head("--include-dashboard=false", **QUICK_DEATH)
    os.environ["RAY_CLIENT_RECONNECT_GRACE_PERIOD"] = "2"
    executor = ray_executor.make_executor(CLIENT_ADDRESS)

    jobs = small_jobs(folder)
    # No search worker exists yet, so the first job also shows that its tasks go to their own group.
    seen = {
        "responders": _losing_its_worker(jobs["responders"], "leave-one-out", nodes, folder),
        "search": _losing_its_worker(jobs["search"], "search", nodes, folder),
    }
    seen["groups"] = list(executor.map(_groups_asked_for, None, range(3)))
    seen["addresses"] = set(executor.map(_address_of, np.zeros(100_000), range(10)))
    seen["refusal"] = _error_of(executor, _refuse)
    values = executor.map(_leave_mark, folder, range(400))
    next(values)
    eventually(lambda: len(list(folder.glob("mark-*"))) >= 256, "the first tasks to start")
    time.sleep(1)
    seen["started"] = len(list(folder.glob("mark-*")))
    seen["in order"] = list(values)
    with patch.object(ray_executor, "__version__", "0.0.1"):
        seen["other release"] = _error_of(executor, _groups_asked_for)
    nodes.kill_all()
    seen["no head"] = _error_of(executor, _groups_asked_for)
    nodes.head("--include-dashboard=false")
    return seen | {"new head": _workers_after_a_failed_fork(executor)}


def _workers_after_a_failed_fork(executor):
    """The first try to connect gets the error that a real head gives now and then."""
    import ray

    failure = ConnectionAbortedError("Traceback\nRuntimeError: Starting Ray client server failed.")
    with patch.object(ray, "init", wraps=ray.init, side_effect=chain([failure], repeat(DEFAULT))) as init:
        workers = executor.workers
    assert init.call_count >= 2
    return workers


def _losing_its_worker(job, group, nodes, folder):
    """The group's only worker is killed in the middle of a task, and a new one joins."""
    marks = folder / group
    marks.mkdir()
    worker = nodes.worker(group)

    def replace_worker():
        eventually((marks / "held").exists, "a task to be under way")
        kill_node(worker)
        nodes.worker(group)

    threading.Thread(target=replace_worker, daemon=True).start()
    result = job(Context(_HoldingOneTask(marks)))
    return result.summary, _tables_of(result), (marks / "held").exists() and worker.poll() is not None


class _HoldingOneTask(ray_executor.RayExecutor):
    """The job's second task never ends at its first try, so the job can finish only if it is tried again."""

    def __init__(self, marks):
        super().__init__(CLIENT_ADDRESS)
        self._marks = marks

    def map(self, task, shared, items):
        held = partial(_held_once, task, self._marks)
        held.__module__ = task.__module__
        return super().map(held, shared, items)


def _held_once(task, marks, shared, item):
    value = task(shared, item)
    if (marks / "first").exists() and not (marks / "held").exists():
        (marks / "held").touch()
        threading.Event().wait()
    (marks / "first").touch()
    return value


def _tables_of(result):
    return {name: table.to_csv() for name, table in result.tables.items()}


def _error_of(executor, task):
    with pytest.raises(TheramarkError) as raised:
        next(executor.map(task, None, [0]))
    return raised.value


def _groups_asked_for(shared, item):
    import ray

    return ray.get_runtime_context().get_assigned_resources()


def _address_of(shared, item):
    return os.getpid(), shared.ctypes.data, shared.flags.writeable


def _refuse(shared, item):
    raise InputError("Too few patients.")


def _leave_mark(folder, item):
    Path(folder, f"mark-{item}").touch()
    return item


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    tool("kustomize")
    outcome = isolated(_disturb, tmp_path_factory.mktemp("nodes"))
    outcome.assert_stayed_inside()
    return outcome.value


@pytest.mark.parametrize("job", ["search", "responders"])
def test_a_job_that_loses_its_worker_gives_the_undisturbed_result(seen, tmp_path, job):
    summary, tables, killed = seen[job]
    undisturbed = small_jobs(tmp_path)[job](Context())
    assert killed
    np.testing.assert_equal(summary, undisturbed.summary)
    assert tables == _tables_of(undisturbed)


def test_a_task_asks_for_a_core_of_its_group(seen):
    assert seen["groups"] == [{"CPU": 1, "search": 1}] * 3


def test_tasks_read_one_copy_of_what_they_share(seen):
    assert len(seen["addresses"]) == len({process for process, _, _ in seen["addresses"]})
    assert not any(writeable for _, _, writeable in seen["addresses"])


def test_submission_waits_for_results_to_be_taken(seen):
    assert seen["started"] == 256
    assert seen["in order"] == list(range(1, 400))


def test_a_refusal_in_a_task_arrives_as_itself(seen):
    assert (type(seen["refusal"]), str(seen["refusal"])) == (InputError, "Too few patients.")


def test_a_worker_of_another_release_is_refused(seen):
    assert "They must be the same" in str(seen["other release"])


def test_a_lost_head_is_an_outage_and_its_replacement_is_found(seen):
    assert isinstance(seen["no head"], UnavailableError)
    assert seen["new head"] == 64
