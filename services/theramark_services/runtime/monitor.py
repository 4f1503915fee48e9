"""Probes and metrics over HTTP: /livez and /readyz, which need no token, and /metrics, which takes any."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from theramark.errors import UnavailableError
from theramark_services.runtime import metrics
from theramark_services.runtime.jobs import Jobs
from theramark_services.runtime.listening import listen_tcp, ssl_context
from theramark_services.runtime.settings import Tls
from theramark_services.runtime.status import UnauthenticatedError
from theramark_services.runtime.tokens import PREDICT, Tokens


class _Server(ThreadingHTTPServer):
    def handle_error(self, request: Any, client_address: Any) -> None:
        """A probe that hangs up, or speaks without TLS, is not worth a traceback."""


@contextmanager
def monitoring(host: str, port: int, tls: Tls, tokens: Tokens, jobs: Jobs, ready: Callable[[], bool]) -> Iterator[None]:
    def page(path: str, authorization: str) -> tuple[HTTPStatus, bytes]:
        if path == "/metrics":
            tokens.authorise(authorization, PREDICT)
            for state, count in jobs.counts().items():
                metrics.JOBS.labels(state).set(count)
            return HTTPStatus.OK, generate_latest(metrics.REGISTRY)
        if path not in ("/livez", "/readyz"):
            return HTTPStatus.NOT_FOUND, b""
        return HTTPStatus.OK if path == "/livez" or ready() else HTTPStatus.SERVICE_UNAVAILABLE, b""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            try:
                status, body = page(self.path.partition("?")[0], self.headers.get("authorization", ""))
            except UnauthenticatedError:
                status, body = HTTPStatus.UNAUTHORIZED, b""
            except UnavailableError:
                status, body = HTTPStatus.SERVICE_UNAVAILABLE, b""
            self.send_response(status)
            self.send_header("content-type", CONTENT_TYPE_LATEST)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            """Probes come every few seconds."""

    listener = listen_tcp(host, port)
    # A kubelet has no certificate to present, so this port never asks for one.
    if context := ssl_context(tls, verify_clients=False):
        listener = context.wrap_socket(listener, server_side=True, do_handshake_on_connect=False)
    with _Server((host, port), Handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = listener
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
