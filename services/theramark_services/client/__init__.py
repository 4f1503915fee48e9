"""A Python client for a Theramark server. It raises the library's own errors."""

from theramark_services.client.client import Client

__all__ = ["Client"]
