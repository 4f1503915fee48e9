"""Start any set of services in one process, with tokens, limits, jobs, health, reflection and metrics."""

import importlib
import logging
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from theramark.analysis.executor import Executor
from theramark.errors import InputError, suggestion
from theramark_services.client import Client
from theramark_services.runtime import operations
from theramark_services.runtime.addresses import DEFAULT_HOST, SERVICE_PORTS, default_port, peer_addresses
from theramark_services.runtime.gate import Gate, GateInterceptor
from theramark_services.runtime.job_runner import running_jobs
from theramark_services.runtime.job_worker import WorkerSetup
from theramark_services.runtime.jobs import Jobs
from theramark_services.runtime.listening import check_exposure, listen_grpc
from theramark_services.runtime.monitor import monitoring
from theramark_services.runtime.ray_executor import make_executor
from theramark_services.runtime.settings import ServerSettings
from theramark_services.runtime.state import State
from theramark_services.runtime.tokens import Tokens

_LOG = logging.getLogger("theramark")


@dataclass(frozen=True)
class Runtime:
    """What a service's `servicer.add_to(server, runtime)` is given.

    `peers` reaches the other services. What is entered on `resources` is closed after the last gRPC call has ended.
    """

    state: State
    jobs: Jobs
    peers: Client
    gate: Gate
    host: str
    settings: ServerSettings
    resources: ExitStack
    stopping: threading.Event = field(default_factory=threading.Event)

    def ready(self) -> bool:
        return not self.stopping.is_set() and self.state.answers()


@contextmanager
def serving(
    services: Sequence[str] = (),
    host: str = DEFAULT_HOST,
    port: int | None = None,
    state: State | None = None,
    executor: Executor | None = None,
    settings: ServerSettings | None = None,
) -> Iterator[str]:
    """Serve these services, or all, until the block ends. Yields the address; port 0 takes a free one."""
    services = list(dict.fromkeys(services or SERVICE_PORTS))
    for name in services:
        if name not in SERVICE_PORTS:
            raise InputError(f"There is no service {name!r}. {suggestion(name, SERVICE_PORTS)}")
    settings = settings or ServerSettings.from_environment()
    check_exposure(host, settings)
    state = state or State()
    tokens = Tokens(state)
    if file := tokens.create_first():
        _LOG.info("Made the first token, with the admin role, in %s", file)
    gate = Gate(tokens, settings.max_concurrent_calls)
    server = _grpc_server(gate, settings)
    address = listen_grpc(server, host, default_port(services) if port is None else port, settings)
    addresses = peer_addresses(services, address)
    with ExitStack() as resources:
        token = resources.enter_context(tokens.for_service())
        peers = resources.enter_context(Client(addresses, token, settings))
        jobs = Jobs(state, peers.check_cohort, settings.max_queued_jobs)
        runtime = Runtime(state, jobs, peers, gate, host, settings, resources)
        for name in services:
            importlib.import_module(f"theramark_services.{name}.servicer").add_to(server, runtime)
        operations.add_to(server, jobs, state.artefacts, runtime.stopping)
        checks = _add_health_and_reflection(server, services)
        if settings.metrics_port:
            resources.enter_context(monitoring(host, settings.metrics_port, settings, tokens, jobs, runtime.ready))
        server.start()
        resources.callback(lambda: server.stop(settings.drain_seconds).wait())
        setup = WorkerSetup(state.home, executor or make_executor(), addresses, token, settings)
        with running_jobs(jobs, services, setup, settings.job_lease_seconds):
            try:
                yield address
            finally:
                runtime.stopping.set()
                checks.enter_graceful_shutdown()


def _grpc_server(gate: Gate, settings: ServerSettings) -> grpc.Server:
    # The gate refuses calls past the limit, and needs threads to do it in. No call ever waits for a thread.
    threads = 2 * settings.max_concurrent_calls + 16
    options = [
        # Otherwise a second server would silently share the port and half of the requests.
        ("grpc.so_reuseport", 0),
        ("grpc.max_receive_message_length", settings.max_message_mb << 20),
    ]
    return grpc.server(
        ThreadPoolExecutor(threads),
        interceptors=[GateInterceptor(gate)],
        options=options,
        maximum_concurrent_rpcs=threads,
    )


def _add_health_and_reflection(server: grpc.Server, services: Sequence[str]) -> health.HealthServicer:
    names = [
        *(f"theramark.v1.{name.capitalize()}Service" for name in (*services, "job")),
        *(["inference.GRPCInferenceService"] if "prediction" in services else []),
        "google.longrunning.Operations",
    ]
    checks = health.HealthServicer()
    for name in names:
        checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    return checks
