"""Real servers, databases and certificates for the serving tests. Everything is on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from tests.support import COMMAND

from theramark.cohort.records import patient_at
from theramark_services.api.prediction_pb2 import PredictRequest
from theramark_services.prediction.samples import sample_of


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def eventually(condition, what="the condition", seconds=300):
    """The first true value that `condition` gives. A refused connection counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError(f"Waited {seconds} s for {what}.")


def request_for(cohort, row, model="planted", **fields):
    return PredictRequest(model=model, sample=sample_of(patient_at(cohort, row), "per_mb"), **fields)


def shifted(model, by):
    """Another model, whose every probability differs."""
    output = model.output.model_copy(update={"intercept": model.output.intercept + by})
    return model.model_copy(update={"output": output})


class Server:
    """`theramark serve` in a process that a test may kill and start again on the same port."""

    def __init__(self, *arguments, port=None, log=None, **environment):
        self.address = f"127.0.0.1:{port or free_ports(1)[0]}"
        self._command = [*COMMAND, "serve", *map(str, arguments), "--workers=1", "--port", self.address.split(":")[1]]
        self._environment = os.environ | {f"THERAMARK_{key.upper()}": str(value) for key, value in environment.items()}
        self._log = log

    def launch(self):
        with self._log.open("a") if self._log else ExitStack() as log:
            self.process = subprocess.Popen(
                self._command, env=self._environment, stdout=subprocess.PIPE, stderr=log if self._log else None
            )
        return self

    def ready(self):
        assert self.process.stdout.readline().startswith(b"Serving")
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait()

    def __enter__(self):
        return self.launch().ready()

    def __exit__(self, *exception):
        self.stop()


@dataclass
class Postgres:
    programs: Path
    folder: Path
    port: int

    def run(self, program, *arguments):
        # PostgreSQL refuses to run as root.
        user = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}
        command = [self.programs / program, *map(str, arguments)]
        subprocess.run(command, check=True, cwd=self.folder, stdout=subprocess.DEVNULL, **user)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        self.run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        self.run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate")

    def new_database(self):
        name = f"t{os.urandom(6).hex()}"
        self.run("createdb", "-h", "127.0.0.1", "-p", self.port, "-U", "theramark", name)
        return f"postgresql://theramark@127.0.0.1:{self.port}/{name}"


@contextmanager
def running_postgres():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        pytest.skip("PostgreSQL is not installed.")
    with tempfile.TemporaryDirectory() as folder:
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
        server = Postgres(Path(found).resolve().parent, Path(folder), free_ports(1)[0])
        server.run("initdb", "-D", "data", "-U", "theramark", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        server.start()
        try:
            yield server
        finally:
            server.stop()
