"""Uploaded cohorts, kept packed under an ID derived from their content."""

import hashlib
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from theramark.cohort import Cohort, load_cohort
from theramark.cohort.packed import PACKED_SUFFIX, pack_cohort, unpack_cohort
from theramark.errors import InputError, NotFoundError
from theramark_services.api.common_pb2 import FileChunk
from theramark_services.runtime.artefacts import Artefacts
from theramark_services.runtime.chunks import save_chunks

MAX_UPLOAD_BYTES = 20 << 30
PACKED_NAME = "cohort" + PACKED_SUFFIX


def read_upload(chunks: Iterable[FileChunk]) -> Cohort:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        save_chunks(chunks, folder, MAX_UPLOAD_BYTES)
        found = [path for path in folder.rglob("*") if path.suffix in (".toml", PACKED_SUFFIX)]
        if len(found) != 1:
            raise InputError(f"An upload needs exactly one cohort file (*.toml), and this one has {len(found)}.")
        return load_cohort(found[0], confined_to=folder)


class CohortStore:
    def __init__(self, artefacts: Artefacts) -> None:
        self._artefacts = artefacts

    def add(self, cohort: Cohort) -> str:
        packed = pack_cohort(cohort)
        cohort_id = hashlib.sha256(packed).hexdigest()[:32]
        self._artefacts.write(f"cohorts/{cohort_id}", {PACKED_NAME: packed})
        return cohort_id

    def packed(self, cohort_id: str) -> bytes:
        files = self._artefacts.read(f"cohorts/{cohort_id}") if re.fullmatch("[0-9a-f]{32}", cohort_id) else {}
        if PACKED_NAME not in files:
            raise NotFoundError("There is no cohort with this ID. Use the one that UploadCohort returned.")
        return files[PACKED_NAME]

    def get(self, cohort_id: str) -> Cohort:
        return unpack_cohort(self.packed(cohort_id))
