"""Choose a family's grid point on inner folds, and fit it. A point that fails is recorded and passed over."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from theramark.arrays import Floats, Ints, derive_seed
from theramark.errors import NotEstimableError
from theramark.models.pipeline import Predictor
from theramark.stats.concordance import harrell_c_of_each
from theramark.survival.family import Family, Observed, Point
from theramark.validation.loop import stratified_folds

# How a numerical fit fails. NumPy's LinAlgError is a ValueError.
_FIT_ERRORS = (ArithmeticError, ValueError)
_NO_SCORE = "the fit diverged or did not converge"


@dataclass(frozen=True)
class Failure:
    point: Point
    reason: str


@dataclass
class Tuned:
    """`ranked` holds the points that can still be fitted, best first, each with its mean Harrell's C on inner folds."""

    family: Family
    ranked: list[tuple[Point, float]]
    failures: list[Failure]

    @property
    def c_index(self) -> float:
        return self.ranked[0][1] if self.ranked else -np.inf

    def fit(self, data: Observed, seed: int) -> Predictor | None:
        """The best point that can be fitted to all the patients; it is then the first of `ranked`."""
        while self.ranked:
            try:
                predictor = self.family.fit(data, self.ranked[0][0], seed)
                if np.isfinite(predictor.score(data.values)).all():
                    return predictor
                reason = _NO_SCORE
            except _FIT_ERRORS as error:
                reason = str(error)
            self.failures.append(Failure(self.ranked.pop(0)[0], reason))
        return None


def inner_splits(data: Observed, strata: Ints, folds: int, seed: int) -> list[tuple[Observed, Observed]]:
    """Training and test patients. A split is left out if it has no event to learn from, or no pair to judge by."""

    def usable() -> Iterator[tuple[Observed, Observed]]:
        fold_of = stratified_folds(strata, folds, derive_seed(seed, "inner"))
        for fold in np.unique(fold_of):
            training, test = data.take(fold_of != fold), data.take(fold_of == fold)
            with suppress(NotEstimableError):
                harrell_c_of_each(test.time, test.event, test.time[None])
                if training.event.any():
                    yield training, test

    return list(usable())


def tune(family: Family, data: Observed, splits: list[tuple[Observed, Observed]], seed: int) -> Tuned:
    tuned = Tuned(family, [], [])
    for path in family.paths(data):
        try:
            by_split = [
                _concordances(test, family.score_path(training, test.values, path, derive_seed(seed, "tune", number)))
                for number, (training, test) in enumerate(splits)
            ]
        except _FIT_ERRORS as error:
            tuned.failures += [Failure(point, str(error)) for point in path]
            continue
        means = np.mean(by_split, axis=0) if splits else np.full(len(path), 0.5)
        for point, mean in zip(path, means.tolist(), strict=True):
            if np.isnan(mean):
                tuned.failures.append(Failure(point, _NO_SCORE))
            else:
                tuned.ranked.append((point, mean))
    tuned.ranked.sort(key=lambda each: -each[1])
    return tuned


def _concordances(test: Observed, risks: Floats) -> Floats:
    finite = np.isfinite(risks).all(axis=1)
    return np.where(finite, harrell_c_of_each(test.time, test.event, np.nan_to_num(risks)), np.nan)
