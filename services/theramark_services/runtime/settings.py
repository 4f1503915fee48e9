"""A server's limits and TLS files. Each is read from the environment as THERAMARK_ and its name in capitals."""

import os
from pathlib import Path
from typing import Any, Self

from pydantic import Field, FilePath, model_validator

from theramark.settings import Settings


class _FromEnvironment(Settings):
    @classmethod
    def from_environment(cls, **given: Any) -> Self:
        """What is `given`, unless it is None, outranks the environment."""
        found = {name: value for name in cls.model_fields if (value := os.environ.get(f"THERAMARK_{name.upper()}"))}
        return cls.parse(found | {name: value for name, value in given.items() if value is not None}, "THERAMARK_*")


class Tls(_FromEnvironment):
    """`tls_cert` and `tls_key` identify this process, to its clients and to the servers that it calls.

    `tls_ca` verifies those servers, in place of the system's authorities, and `tls_server_name` is the name
    expected of them, in place of the address. With `tls_client_ca`, clients need a certificate that it signed.
    """

    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    tls_ca: FilePath | None = None
    tls_client_ca: FilePath | None = None
    tls_server_name: str | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.tls_cert) != bool(self.tls_key) or (self.tls_client_ca and not self.tls_cert):
            raise ValueError("TLS needs both THERAMARK_TLS_CERT and THERAMARK_TLS_KEY")
        return self


class ServerSettings(Tls):
    http_port: int | None = Field(None, ge=1, le=65535)
    metrics_port: int | None = Field(None, ge=1, le=65535)
    max_message_mb: int = Field(64, ge=1, le=2047)
    max_concurrent_calls: int = Field(64, ge=1)
    max_queued_jobs: int = Field(100, ge=1)
    drain_seconds: float = Field(20, ge=0)
    job_lease_seconds: float = Field(15, ge=1)


def home_folder() -> Path:
    return Path(os.environ.get("THERAMARK_HOME") or "~/.theramark").expanduser().absolute()


def token_file(home: Path | None = None) -> Path:
    """Where the first start leaves its token, and where local clients look for one."""
    return (home or home_folder()) / "token"
