"""From a caller's reference to a model that is loaded and ready."""

import threading
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from theramark.cohort.records import Patient, cohort_of
from theramark.errors import TheramarkError
from theramark.models.frozen import FrozenModel
from theramark_services.prediction.registry import ModelRegistry
from theramark_services.runtime.recent import Recent

_LOADED_MODELS = 32


class Served(NamedTuple):
    name: str
    version: int
    model: FrozenModel

    @property
    def reference(self) -> str:
        return f"{self.name}:{self.version}"


def warmed(model: FrozenModel) -> FrozenModel:
    """The first prediction loads kernels and builds tables, which must not hold up other models' callers."""
    model.predict(cohort_of([Patient("", "training")]))
    return model


class Catalogue:
    """A version never changes, so a request that has found one is unaffected by a promotion."""

    def __init__(self, registry: ModelRegistry) -> None:
        self._registry = registry
        self._versions = Recent(registry.resolve)
        self._loaded = lru_cache(_LOADED_MODELS)(self._load)
        self._loading: dict[str, threading.Lock] = {}

    def __call__(self, reference: str) -> Served:
        version = self._versions(reference)
        # Callers that arrive together load a version once.
        with self._loading.get(version) or self._loading.setdefault(version, threading.Lock()):
            return self._loaded(version)

    def load_promoted(self) -> None:
        """Any failure is left for the caller of that model to hear of."""
        with suppress(TheramarkError):
            for reference in list(self._registry.aliases())[-_LOADED_MODELS:]:
                with suppress(TheramarkError):
                    self(reference)

    def _load(self, version: str) -> Served:
        record = self._registry.find(version)
        return Served(record.name, record.version, warmed(self._registry.load_for_serving(record)))
