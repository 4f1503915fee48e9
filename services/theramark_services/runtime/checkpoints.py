"""Checkpoints in the artefact store."""

from theramark_services.runtime.artefacts import Artefacts


class StoredCheckpoints:
    """One analysis's checkpoints. Call `clear` once its results are safe."""

    def __init__(self, artefacts: Artefacts) -> None:
        self._artefacts = artefacts
        self._used: set[str] = set()

    def get(self, key: str) -> bytes | None:
        if (value := self._artefacts.read(f"checkpoints/{key}").get("value")) is not None:
            self._used.add(key)
        return value

    def put(self, key: str, value: bytes) -> None:
        self._artefacts.write(f"checkpoints/{key}", {"value": value})
        self._used.add(key)

    def clear(self) -> None:
        while self._used:
            self._artefacts.remove(f"checkpoints/{self._used.pop()}")
