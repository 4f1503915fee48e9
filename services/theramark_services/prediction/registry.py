"""The authority on models: immutable versions in the database, and their files in the artefact store."""

import hmac
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import func, insert, select
from sqlalchemy.exc import IntegrityError as VersionTaken

from theramark.errors import InputError, NotFoundError
from theramark.models.format import digest_of, from_files, to_files
from theramark.models.frozen import MODEL_NAME, FrozenModel
from theramark_services.prediction.bento_store import BentoStore
from theramark_services.runtime.state import State
from theramark_services.runtime.tables import models

_FINGERPRINT_BYTES = 16


@dataclass(frozen=True)
class ModelRecord:
    name: str
    version: int
    digest: str
    created_at: datetime
    card: dict[str, Any]

    @property
    def reference(self) -> str:
        return f"{self.name}:{self.version}"


_RECORDS = select(models.c.name, models.c.version, models.c.digest, models.c.created_at, models.c.card)


class ModelRegistry:
    """A reference is `name`, for the latest version, or `name:version`."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._bento = BentoStore(state.home / "bentoml" / "models")

    def register(self, name: str, model: FrozenModel, fingerprints: Sequence[bytes]) -> str:
        if not re.fullmatch(MODEL_NAME, name):
            raise InputError("A model's name is up to 48 lower-case letters, digits, dots, hyphens and underscores.")
        files, key = to_files(model), secrets.token_bytes(32)
        # Files first, under their digest: until the row is committed nothing refers to them.
        self._state.artefacts.write(f"models/{digest_of(files)}", files)
        row = {
            "name": name,
            "digest": digest_of(files),
            "created_at": datetime.now(UTC),
            "card": model.card.model_dump(mode="json"),
            "fingerprint_key": key,
            "fingerprints": b"".join(sorted({_keyed(key, each) for each in fingerprints})),
        }
        while True:
            try:
                with self._state.database.begin() as connection:
                    latest = connection.scalar(select(func.max(models.c.version)).where(models.c.name == name))
                    version = (latest or 0) + 1
                    connection.execute(insert(models).values(row | {"version": version}))
                break
            except VersionTaken:
                continue
        self._bento.add(name, version, files)
        return f"{name}:{version}"

    def find(self, reference: str) -> ModelRecord:
        name, _, version = reference.partition(":")
        query = _RECORDS.where(models.c.name == name).order_by(models.c.version.desc())
        if version not in ("", "latest"):
            query = query.where(models.c.version == (int(version) if re.fullmatch(r"\d{1,9}", version) else 0))
        with self._state.database.connect() as connection:
            if (row := connection.execute(query.limit(1)).first()) is None:
                raise NotFoundError(f"There is no model {reference!r}. `theramark models` lists those there are.")
        return ModelRecord(*row)

    def list(self, offset: int = 0, limit: int | None = None) -> list[ModelRecord]:
        with self._state.database.connect() as connection:
            return [
                ModelRecord(*row)
                for row in connection.execute(_RECORDS.order_by(models.c.id).offset(offset).limit(limit))
            ]

    def files(self, record: ModelRecord) -> dict[str, bytes]:
        return self._state.artefacts.read(f"models/{record.digest}")

    def load(self, reference: str) -> FrozenModel:
        record = self.find(reference)
        return from_files(self.files(record), record.digest)

    def load_for_serving(self, record: ModelRecord) -> FrozenModel:
        """Through this process's BentoML store, which is first brought into line with the authority."""
        files = self.files(record)
        from_files(files, record.digest)
        return from_files(self._bento.add(record.name, record.version, files), record.digest)

    def recognised(self, reference: str, fingerprints: Sequence[bytes]) -> set[bytes]:
        record = self.find(reference)
        query = select(models.c.fingerprint_key, models.c.fingerprints).where(
            models.c.name == record.name, models.c.version == record.version
        )
        with self._state.database.connect() as connection:
            key, joined = connection.execute(query).one()
        stored = {joined[start : start + _FINGERPRINT_BYTES] for start in range(0, len(joined), _FINGERPRINT_BYTES)}
        return {each for each in fingerprints if _keyed(key, each) in stored}


def _keyed(key: bytes, fingerprint: bytes) -> bytes:
    return hmac.digest(key, fingerprint, "sha256")[:_FINGERPRINT_BYTES]
