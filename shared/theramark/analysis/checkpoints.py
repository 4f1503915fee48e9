"""Finished work, kept under a key made from its inputs, so that an interrupted analysis resumes."""

import hashlib
import pickle
from types import SimpleNamespace
from typing import Any, Protocol

from theramark import __version__


class Checkpoints(Protocol):
    """Holds pickles that an analysis wrote for itself, so no one else may be able to write to it."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...


class _CanonicalPickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> Any:
        # A set's order differs from one process to the next.
        return sorted(map(repr, value)) if isinstance(value, set | frozenset) else None


def key_of(*inputs: object) -> str:
    """The same for equal inputs in any process, under one release."""
    digest = hashlib.sha256()
    pickler = _CanonicalPickler(SimpleNamespace(write=digest.update), protocol=4)
    pickler.fast = True
    pickler.dump((__version__, inputs))
    return digest.hexdigest()
