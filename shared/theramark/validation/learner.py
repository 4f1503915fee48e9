"""What the validation loop asks of a learning procedure."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from theramark.analysis import Context
from theramark.arrays import Floats, Ints
from theramark.cohort import Cohort
from theramark.models.pipeline import Pipeline


@dataclass(frozen=True)
class TrainingSet:
    """Rows of a cohort to learn from. `outcomes` replace its columns, as a permutation does."""

    rows: Ints
    seed: int
    outcomes: dict[str, Floats]

    def of(self, cohort: Cohort) -> Cohort:
        return cohort.with_columns(**self.outcomes).take(self.rows)


@dataclass(frozen=True)
class Fit:
    """`details` is the learner's own record of the fit, for its report."""

    pipeline: Pipeline
    details: Any = None


class Learner(ABC):
    """Everything that learns from data, from encoding to tuning, happens inside `fit`."""

    stage: ClassVar[str] = "Fitting"
    # Whether a fit takes less time than sending it to a worker.
    quick: ClassVar[bool] = False

    @abstractmethod
    def fit(self, training: Cohort, seed: int) -> Fit: ...

    def fit_many(self, cohort: Cohort, sets: Sequence[TrainingSet], context: Context) -> Iterator[Fit]:
        """One task for each training set. Override this to divide the work more finely."""
        return context.map(self.stage, _fit_one, (self, cohort), sets, quick=self.quick, resumable=not self.quick)


def _fit_one(shared: tuple[Learner, Cohort], training: TrainingSet) -> Fit:
    learner, cohort = shared
    return learner.fit(training.of(cohort), training.seed)
