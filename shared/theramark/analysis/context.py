"""An analysis's surroundings. The library and the CLI pass local ones; a service passes gRPC clients."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Protocol

from pydantic import Field, StringConstraints

from theramark.analysis.checkpoints import Checkpoints, key_of
from theramark.analysis.executor import Executor, InProcess, Item, Shared, Value
from theramark.cohort import Cohort, load_cohort
from theramark.errors import InputError
from theramark.models.frozen import MODEL_NAME, FrozenModel
from theramark.settings import Settings
from theramark.stats.held_out import Assessment, HeldOut, assess

# A cohort, or whatever the context's source knows it by: a path locally, an ID on a server.
CohortRef = Cohort | str | Path


class AnalysisSettings(Settings):
    """With `name`, the model is frozen into the registry."""

    seed: int = Field(0, ge=0)
    name: Annotated[str, StringConstraints(pattern=MODEL_NAME)] | None = None


class Registry(Protocol):
    def register(self, name: str, model: FrozenModel, fingerprints: Sequence[bytes]) -> str:
        """Store a new version with its training patients' fingerprints. Returns `name:version`."""

    def resolve(self, reference: str) -> str:
        """The version that a reference stands for now, as `name:version`."""

    def load(self, reference: str) -> FrozenModel: ...

    def recognised(self, reference: str, fingerprints: Sequence[bytes]) -> set[bytes]:
        """Those of the fingerprints that belong to the model's training patients."""


def _silent(stage: str, done: int, total: int) -> None:
    """Report no progress."""


@dataclass(frozen=True)
class Context:
    """`progress` hears of each finished task, and may raise `CancelledError` to stop the analysis."""

    executor: Executor = field(default_factory=InProcess)
    cohorts: Callable[[str], Cohort] = load_cohort
    assessor: Callable[[HeldOut], Assessment] = assess
    registry: Registry | None = None
    progress: Callable[[str, int, int], None] = _silent
    checkpoints: Checkpoints | None = None

    def open(self, cohort: CohortRef) -> Cohort:
        return cohort if isinstance(cohort, Cohort) else self.cohorts(str(cohort))

    def models(self) -> Registry:
        if self.registry is None:
            raise InputError("A model's name needs a registry: pass Context(registry=...).")
        return self.registry

    def map(
        self,
        stage: str,
        task: Callable[[Shared, Item], Value],
        shared: Shared,
        items: Sequence[Item],
        *,
        quick: bool = False,
        resumable: bool = False,
    ) -> Iterator[Value]:
        """`Executor.map` with progress.

        `quick` work, shorter than starting a worker, stays in this process. The values of `resumable` work
        are checkpointed, so they should be small beside the time that they take.
        """
        self.progress(stage, 0, len(items))
        executor = InProcess() if quick else self.executor
        if resumable:
            values = self.resuming(lambda left: executor.map(task, shared, left), (task, shared), items)
        else:
            values = executor.map(task, shared, items)
        for done, value in enumerate(values, start=1):
            self.progress(stage, done, len(items))
            yield value

    def resuming(
        self, work: Callable[[Sequence[Item]], Iterator[Value]], inputs: object, items: Sequence[Item]
    ) -> Iterator[Value]:
        """A value for each item: from its checkpoint, or else from `work`, which `inputs` must determine."""
        if self.checkpoints is None:
            yield from work(items)
            return
        common = key_of(inputs)
        keys = [key_of(common, item) for item in items]
        saved = [self.checkpoints.get(key) for key in keys]
        left = [item for item, stored in zip(items, saved, strict=True) if stored is None]
        fresh = work(left) if left else iter(())
        for key, stored in zip(keys, saved, strict=True):
            if stored is None:
                value = next(fresh)
                self.checkpoints.put(key, pickle.dumps(value))
                yield value
            else:
                yield pickle.loads(stored)
