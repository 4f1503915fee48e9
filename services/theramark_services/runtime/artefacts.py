"""Folders of files, on a local disk or at any fsspec URL."""

import io
import os
import posixpath
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from theramark.errors import InputError, UnavailableError

_PARTIAL = ".partial"


class Artefacts:
    def __init__(self, url: str) -> None:
        try:
            # Other replicas write here too, so a remembered listing would be wrong.
            self._files, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InputError(f"THERAMARK_ARTEFACTS_URL cannot be used: {error}") from None

    def write(self, folder: str, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            self.write_stream(folder, name, io.BytesIO(content))

    def write_stream(self, folder: str, name: str, source: BinaryIO) -> None:
        """The file appears whole or not at all, and is on the disk when this returns."""
        path = f"{self._root}/{folder}/{name}"
        with _reaching():
            if isinstance(self._files, LocalFileSystem):
                write_durably(Path(path), source)
                return
            partial = f"{path}.{uuid.uuid4().hex}{_PARTIAL}"
            self._files.makedirs(posixpath.dirname(path), exist_ok=True)
            with self._files.open(partial, "wb") as target:
                shutil.copyfileobj(source, target)
            self._files.mv(partial, path)

    def read(self, folder: str) -> dict[str, bytes]:
        """Every file below `folder`; nothing if it does not exist."""
        with _reaching():
            return {name: self._files.cat_file(path) for name, path in self._paths(folder).items()}

    def read_in_pieces(self, folder: str, size: int) -> Iterator[tuple[str, bytes]]:
        """As `read`, without holding a whole file. An empty file gives one empty piece."""
        with _reaching():
            for name, path in self._paths(folder).items():
                with self._files.open(path, "rb") as stream:
                    yield name, stream.read(size)
                    while piece := stream.read(size):
                        yield name, piece

    def remove(self, folder: str) -> None:
        with _reaching(), suppress(FileNotFoundError):
            self._files.rm(f"{self._root}/{folder}", recursive=True)

    def _paths(self, folder: str) -> dict[str, str]:
        root = f"{self._root}/{folder}"
        return {posixpath.relpath(path, root): path for path in self._files.find(root) if not path.endswith(_PARTIAL)}


def write_durably(path: Path, source: BinaryIO) -> None:
    """Replace `path` in one step with a file that only its owner can read."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}{_PARTIAL}")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as target:
            shutil.copyfileobj(source, target)
            target.flush()
            os.fsync(target.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    # Each of fsspec's back ends raises errors of its own.
    except Exception as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise UnavailableError(f"The artefact store is unavailable ({cause}).") from None
