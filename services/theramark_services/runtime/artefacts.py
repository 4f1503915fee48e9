"""Folders of files, on a local disk or at any fsspec URL."""

import posixpath
import uuid
from collections.abc import Mapping
from contextlib import suppress

import fsspec

_PARTIAL = ".partial"


class Artefacts:
    def __init__(self, url: str) -> None:
        self._files, self._root = fsspec.url_to_fs(url)

    def write(self, folder: str, files: Mapping[str, bytes]) -> None:
        """Each file appears whole or not at all."""
        for name, content in files.items():
            path = f"{self._root}/{folder}/{name}"
            partial = f"{path}.{uuid.uuid4().hex}{_PARTIAL}"
            self._files.makedirs(posixpath.dirname(path), exist_ok=True)
            self._files.pipe_file(partial, content)
            self._files.mv(partial, path)

    def read(self, folder: str) -> dict[str, bytes]:
        """Every file below `folder`; nothing if it does not exist."""
        root = f"{self._root}/{folder}"
        paths = [path for path in self._files.find(root) if not path.endswith(_PARTIAL)]
        return {posixpath.relpath(path, root): self._files.cat_file(path) for path in paths}

    def remove(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            self._files.rm(f"{self._root}/{folder}", recursive=True)
