"""The files behind a cohort: where they may be, and the hash of each one read."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from theramark.errors import InputError


@dataclass
class Sources:
    """Resolves the paths in a cohort file. With `confined_to`, as on a server, none may leave that folder."""

    folder: Path
    confined_to: Path | None = None
    hashes: dict[str, str] = field(default_factory=dict)

    def locate(self, name: str | Path) -> Path:
        path = self.folder / name
        if self.confined_to and not path.resolve().is_relative_to(self.confined_to.resolve()):
            raise InputError(f"{name}: the path leads outside the uploaded files.")
        if not path.exists():
            raise InputError(f"{name}: no such file. Paths are relative to the cohort file.")
        return path

    def file(self, name: str | Path) -> Path:
        return self.record(self.locate(name))

    def record(self, path: Path) -> Path:
        """Note the file's SHA-256, so that a result says exactly what it was computed from."""
        key = str(path.relative_to(self.folder)) if path.is_relative_to(self.folder) else path.name
        try:
            with path.open("rb") as stream:
                self.hashes[key] = hashlib.file_digest(stream, "sha256").hexdigest()
        except OSError as error:
            raise InputError(f"{key}: cannot be read ({error.strerror}).") from None
        return path
