"""The executor for long work: Ray, on this machine or on a cluster."""

import atexit
import itertools
import logging
import os
import secrets
import shutil
import site
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from theramark.analysis.executor import Executor, InProcess, Item, Shared, Value, run_task
from theramark.errors import TheramarkError, UnavailableError

_NO_OUTBOUND = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
_LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_TASKS_AHEAD_PER_WORKER = 4
_STARTING = threading.Lock()


def make_executor(address: str | None = None, workers: int | None = None) -> Executor:
    """One worker needs no Ray. Otherwise Ray starts when the first task does."""
    return InProcess() if workers == 1 and not address else RayExecutor(address, workers)


@contextmanager
def private_ray_home() -> Iterator[None]:
    """Start local Ray processes inside this block, and they contact nothing beyond loopback.

    Even with usage statistics off, Ray asks cloud metadata addresses about the machine unless it finds
    a cluster configuration in its home folder.
    """
    os.environ.update(_NO_OUTBOUND | _LOOPBACK_ONLY)
    os.environ.setdefault("PYTHONUSERBASE", site.getuserbase())
    home = tempfile.mkdtemp(prefix="theramark-ray-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    token = Path(home, ".ray", "auth_token")
    token.parent.mkdir(mode=0o700)
    token.touch(mode=0o600)
    token.write_text(secrets.token_hex(32))
    own_home = str(Path.home())
    os.environ["HOME"] = home
    try:
        yield
    finally:
        os.environ["HOME"] = own_home


class RayExecutor:
    def __init__(self, address: str | None = None, workers: int | None = None) -> None:
        self._address, self._local_workers = address, workers

    @property
    def workers(self) -> int:
        return max(1, int(self._ray().cluster_resources().get("CPU", 0))) if self._address else self._cores()

    def map(self, task: Callable[[Shared, Item], Value], shared: Shared, items: Sequence[Item]) -> Iterator[Value]:
        ray = self._ray()
        remote, stored = ray.remote(run_task), ray.put(shared)
        waiting = iter(items)
        running: deque[Any] = deque()
        try:
            while True:
                # Submitting only a little ahead bounds the results held in memory.
                room = _TASKS_AHEAD_PER_WORKER * self.workers - len(running)
                running.extend(remote.remote(task, stored, item) for item in itertools.islice(waiting, max(room, 0)))
                if not running:
                    return
                yield ray.get(running.popleft())
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, TheramarkError):
                raise error.cause from None
            raise
        finally:
            for reference in running if ray.is_initialized() else ():
                ray.cancel(reference)

    def _cores(self) -> int:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self._local_workers or usable or 1

    def _ray(self) -> Any:
        with _STARTING:
            os.environ.update(_NO_OUTBOUND | ({} if self._address else _LOOPBACK_ONLY))
            import ray

            if ray.is_initialized():
                return ray
            quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
            if self._address:
                try:
                    ray.init(self._address, **quiet)
                except (ConnectionError, ValueError) as error:
                    raise UnavailableError(f"Cannot reach the Ray cluster at {self._address}: {error}") from None
            else:
                with private_ray_home():
                    ray.init("local", num_cpus=self._local_workers, include_dashboard=False, **quiet)
            return ray
