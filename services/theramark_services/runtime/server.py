"""Start any set of services in one process, with health and reflection."""

import importlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from theramark.analysis import Context
from theramark.analysis.executor import Executor
from theramark.errors import InputError, suggestion
from theramark_services.client import Client
from theramark_services.runtime import operations
from theramark_services.runtime.addresses import DEFAULT_HOST, SERVICE_PORTS, default_port, peer_addresses
from theramark_services.runtime.jobs import Jobs
from theramark_services.runtime.ray_executor import make_executor
from theramark_services.runtime.state import State
from theramark_services.runtime.status import StatusInterceptor

_THREADS, _DRAIN_SECONDS = 32, 10


@dataclass(frozen=True)
class Runtime:
    """What a service's `servicer.add_to(server, runtime)` is given. `peers` reaches the other services."""

    state: State
    jobs: Jobs
    peers: Client


@contextmanager
def serving(
    services: Sequence[str] = (),
    host: str = DEFAULT_HOST,
    port: int | None = None,
    state: State | None = None,
    executor: Executor | None = None,
) -> Iterator[str]:
    """Serve these services, or all, until the block ends. Yields the address; port 0 takes a free one."""
    services = list(dict.fromkeys(services or SERVICE_PORTS))
    for name in services:
        if name not in SERVICE_PORTS:
            raise InputError(f"There is no service {name!r}. {suggestion(name, SERVICE_PORTS)}")
    # Without so_reuseport=0, a second server would silently share the port and half of the requests.
    server = grpc.server(
        ThreadPoolExecutor(_THREADS),
        interceptors=[StatusInterceptor()],
        options=[("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", 64 << 20)],
    )
    address = _listen(server, host, default_port(services) if port is None else port)
    state = state or State()
    with Client(peer_addresses(services, address)) as peers:
        context = Context(executor or make_executor(), peers.cohort, peers.assess, peers.registry)
        runtime = Runtime(state, Jobs(state, context), peers)
        for name in services:
            importlib.import_module(f"theramark_services.{name}.servicer").add_to(server, runtime)
        operations.add_to(server, runtime.jobs)
        checks = _add_health_and_reflection(server, services)
        server.start()
        try:
            yield address
        finally:
            checks.enter_graceful_shutdown()
            runtime.jobs.close()
            server.stop(_DRAIN_SECONDS).wait()


def _listen(server: grpc.Server, host: str, port: int) -> str:
    bracketed = f"[{host}]" if ":" in host else host
    try:
        port = server.add_insecure_port(f"{bracketed}:{port}")
    except RuntimeError:
        raise InputError(f"Cannot listen on {host}:{port}. Is it in use? Choose another with --port.") from None
    return f"{DEFAULT_HOST if host in ('0.0.0.0', '::') else bracketed}:{port}"


def _add_health_and_reflection(server: grpc.Server, services: Sequence[str]) -> health.HealthServicer:
    names = [
        *(f"theramark.v1.{name.capitalize()}Service" for name in (*services, "job")),
        "google.longrunning.Operations",
    ]
    checks = health.HealthServicer()
    for name in names:
        checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    return checks
