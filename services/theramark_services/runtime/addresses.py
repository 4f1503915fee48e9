"""The services, and where each is found."""

import ipaddress
import os
from collections.abc import Collection

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 50051
# A service that runs by itself has its own default port, so that all can share a machine with no settings.
SERVICE_PORTS = {
    "encoding": 50061,
    "search": 50062,
    "classifier": 50063,
    "survival": 50064,
    "responder": 50065,
    "statistics": 50066,
    "prediction": 50067,
}


def default_port(services: Collection[str]) -> int:
    return SERVICE_PORTS[next(iter(services))] if len(services) == 1 else DEFAULT_PORT


def peer_addresses(own_services: Collection[str], own_address: str) -> dict[str, str]:
    """`THERAMARK_<SERVICE>_ADDRESS` if set; else this process, or that service's default port on loopback."""
    return {
        name: os.environ.get(f"THERAMARK_{name.upper()}_ADDRESS")
        or (own_address if name in own_services else f"{DEFAULT_HOST}:{port}")
        for name, port in SERVICE_PORTS.items()
    }


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
