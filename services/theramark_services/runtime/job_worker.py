"""The process that runs a server's jobs, at low priority, so that a job can neither stall nor crash the server."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NamedTuple

import grpc

from theramark.analysis import Context
from theramark.analysis.executor import Executor
from theramark.errors import UnavailableError
from theramark_services.client import Client
from theramark_services.client.registry import RemoteRegistry
from theramark_services.runtime.analysis import Analysis
from theramark_services.runtime.checkpoints import StoredCheckpoints
from theramark_services.runtime.jobs import Job
from theramark_services.runtime.settings import Tls
from theramark_services.runtime.state import State
from theramark_services.runtime.status import status_of

# Enough for Predict to come first, and not so much that a busy machine starves the job.
_NICENESS = 5
_EXIT_SECONDS = 5
_START = f"import sys; from {__name__} import main; main(int(sys.argv[1]))"


@dataclass(frozen=True)
class WorkerSetup:
    home: Path
    executor: Executor
    addresses: dict[str, str]
    token: str
    tls: Tls


class Progress(NamedTuple):
    stage: str
    done: int
    total: int


class Succeeded(NamedTuple):
    summary: dict[str, Any]


class Failed(NamedTuple):
    code: int
    message: str


class Worker:
    """The server's handle on the process. It starts with the first job and is kept, with its Ray, for the next."""

    def __init__(self, setup: WorkerSetup) -> None:
        self._setup = setup
        self._process: subprocess.Popen[bytes] | None = None

    def begin(self, analysis: Analysis, job: Job) -> None:
        if self._process is None or self._process.poll() is not None:
            self.stop()
            self._pipe, theirs = Pipe()
            with theirs:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _START, str(theirs.fileno())],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    process_group=0,
                )
            os.setpriority(os.PRIO_PROCESS, self._process.pid, os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS)
        # A large job would block until the process has started, and meanwhile the lease must be renewed.
        threading.Thread(target=_send, args=(self._pipe, (self._setup, analysis, job)), daemon=True).start()

    def next_message(self, timeout: float) -> Progress | Succeeded | Failed | None:
        try:
            return self._pipe.recv() if self._pipe.poll(timeout) else None
        except (EOFError, OSError):
            self.stop()
            return Failed(grpc.StatusCode.UNAVAILABLE.value[0], "The job's process died, perhaps for lack of memory.")

    def stop(self) -> None:
        if self._process:
            process, self._process = self._process, None
            try:
                process.communicate(timeout=_EXIT_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            self._pipe.close()


def _send(pipe: Connection, message: object) -> None:
    with suppress(OSError):
        pipe.send(message)


def main(descriptor: int) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    threading.Thread(target=_exit_with_server, daemon=True).start()
    pipe = Connection(descriptor)
    with suppress(EOFError, ConnectionError):
        while True:
            setup, analysis, job = pipe.recv()
            pipe.send(_perform(setup, analysis, job, pipe))


def _exit_with_server() -> None:
    """Standard input ends when the server stops this process, and also when the server is killed."""
    os.read(0, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(_EXIT_SECONDS)
    os._exit(1)


def _perform(setup: WorkerSetup, analysis: Analysis, job: Job, pipe: Connection) -> Succeeded | Failed:
    try:
        state = State(setup.home)
        checkpoints = StoredCheckpoints(state.artefacts)
        with Client(setup.addresses, setup.token, setup.tls) as peers:
            context = Context(
                executor=setup.executor,
                cohorts=peers.cohort,
                assessor=peers.assess,
                # A job that is run again then finds the version that it has already frozen.
                registry=RemoteRegistry(peers.stub("prediction"), request_id=job.id),
                progress=lambda stage, done, total: _send(pipe, Progress(stage, int(done), int(total))),
                checkpoints=checkpoints,
            )
            summary = analysis.perform(job, context, state)
        with suppress(UnavailableError):
            checkpoints.clear()
        return Succeeded(summary)
    except Exception as error:
        code, message = status_of(error)
        return Failed(code.value[0], message)
