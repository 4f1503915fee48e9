"""A frozen model as files: JSON and safetensors, each under a SHA-256. No pickle, and no code."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import safetensors.numpy

from theramark.arrays import Array
from theramark.errors import IntegrityError
from theramark.models.frozen import FrozenModel
from theramark.parts import flatten, restore

FORMAT_VERSION = 1
MANIFEST, STRUCTURE, ARRAYS = FILES = ("manifest.json", "model.json", "arrays.safetensors")


def to_files(model: FrozenModel) -> dict[str, bytes]:
    """The same model always gives the same bytes."""
    arrays: dict[str, Array] = {}
    files = {
        STRUCTURE: json.dumps(flatten(model, arrays), allow_nan=False).encode(),
        ARRAYS: safetensors.numpy.save(arrays),
    }
    manifest = {"format_version": FORMAT_VERSION, "sha256": {name: _sha256(data) for name, data in files.items()}}
    return {MANIFEST: json.dumps(manifest, indent=2).encode(), **files}


def digest_of(files: Mapping[str, bytes]) -> str:
    """The model's identity. The manifest holds the other files' hashes, so its own covers them all."""
    return _sha256(files[MANIFEST])


def from_files(files: Mapping[str, bytes], digest: str | None = None) -> FrozenModel:
    """Verify and load. `digest`, recorded elsewhere, also catches a manifest rewritten to match altered files."""
    try:
        if digest is not None and digest_of(files) != digest:
            raise IntegrityError(f"The model's {MANIFEST} was altered after it was frozen.")
        manifest = json.loads(files[MANIFEST])
        if manifest["format_version"] > FORMAT_VERSION:
            raise IntegrityError(f"The model has format {manifest['format_version']}. Upgrade Theramark to open it.")
        for name in (STRUCTURE, ARRAYS):
            if _sha256(files[name]) != manifest["sha256"][name]:
                raise IntegrityError(f"The model's {name} was altered after it was frozen: its SHA-256 differs.")
        model = restore(json.loads(files[STRUCTURE]), safetensors.numpy.load(files[ARRAYS]))
    except (KeyError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise IntegrityError(f"The model's files are incomplete or damaged ({type(error).__name__}).") from None
    if not isinstance(model, FrozenModel):
        raise IntegrityError("The files do not hold a frozen model.")
    return model


def load_model(folder: str | Path, digest: str | None = None) -> FrozenModel:
    """Open a model's folder, such as `model/` in an analysis's results."""
    paths = {name: Path(folder, name) for name in FILES}
    return from_files({name: path.read_bytes() for name, path in paths.items() if path.is_file()}, digest)


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
