"""A frozen model as files: JSON and safetensors, each under a SHA-256. No pickle, and no code."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path

import safetensors.numpy

from theramark.arrays import Array
from theramark.errors import InputError, IntegrityError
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
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise IntegrityError(f"The model's files are incomplete or damaged ({type(error).__name__}).") from None
    if not isinstance(model, FrozenModel):
        raise IntegrityError("The files do not hold a frozen model.")
    return model


def check_may_leave(model: FrozenModel, include_patient_rows: bool) -> None:
    if model.holds_patient_rows and not include_patient_rows:
        raise InputError(
            "This model holds its training patients' data. To export it all the same, add --include-patient-rows."
        )


def to_archive(model: FrozenModel, *, include_patient_rows: bool = False) -> bytes:
    """The model as one file: a plain zip of its three."""
    check_may_leave(model, include_patient_rows)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in to_files(model).items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def load_model(path: str | Path, digest: str | None = None) -> FrozenModel:
    """Open an exported file, or a model's folder such as `model/` in an analysis's results."""
    try:
        if Path(path).is_dir():
            files = {name: Path(path, name).read_bytes() for name in FILES if Path(path, name).is_file()}
        else:
            with zipfile.ZipFile(path) as archive:
                # A compressed member could expand to any size.
                stored = {each.filename for each in archive.infolist() if each.compress_type == zipfile.ZIP_STORED}
                files = {name: archive.read(name) for name in FILES if name in stored}
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    except (zipfile.BadZipFile, EOFError, RuntimeError):
        raise IntegrityError(f"{path}: not an exported model, or a damaged one.") from None
    return from_files(files, digest)


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
