"""Ports, and the TLS on them."""

import socket
import ssl

import grpc

from theramark.errors import InputError
from theramark_services.runtime.addresses import DEFAULT_HOST, is_loopback
from theramark_services.runtime.settings import Tls


def check_exposure(host: str, tls: Tls) -> None:
    if not tls.tls_cert and not is_loopback(host):
        raise InputError(f"Listening on {host} needs TLS. Give --tls-cert and --tls-key, or stay on {DEFAULT_HOST}.")
    # gRPC would report a bad certificate only as a failure to bind.
    ssl_context(tls)


def ssl_context(tls: Tls, *, verify_clients: bool = True) -> ssl.SSLContext | None:
    if not tls.tls_cert:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(tls.tls_cert, tls.tls_key, password="")
        if verify_clients and tls.tls_client_ca:
            context.load_verify_locations(tls.tls_client_ca)
            context.verify_mode = ssl.CERT_REQUIRED
    except OSError as error:
        raise InputError(f"The TLS files must be PEM, with an unencrypted key that fits ({error.strerror}).") from None
    return context


def listen_grpc(server: grpc.Server, host: str, port: int, tls: Tls) -> str:
    """Returns the address at which this process can call itself."""
    bracketed = f"[{host}]" if ":" in host else host
    try:
        if tls.tls_cert and tls.tls_key:
            authority = tls.tls_client_ca.read_bytes() if tls.tls_client_ca else None
            identity = (tls.tls_key.read_bytes(), tls.tls_cert.read_bytes())
            credentials = grpc.ssl_server_credentials([identity], authority, require_client_auth=bool(authority))
            port = server.add_secure_port(f"{bracketed}:{port}", credentials)
        else:
            port = server.add_insecure_port(f"{bracketed}:{port}")
    except RuntimeError:
        raise _taken(host, port) from None
    return f"{DEFAULT_HOST if host in ('0.0.0.0', '::') else bracketed}:{port}"


def listen_tcp(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError:
        raise _taken(host, port) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _taken(host: str, port: int) -> InputError:
    return InputError(f"Cannot listen on {host}:{port}. Is it in use? Choose another port.")
