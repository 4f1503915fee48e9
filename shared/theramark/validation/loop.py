"""The one validation loop: refit the whole procedure in each fold, and score those it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from theramark.analysis import AnalysisSettings, Context
from theramark.arrays import Array, Bools, Floats, Ints, derive_seed
from theramark.cohort import Cohort
from theramark.validation.learner import Fit, Learner, TrainingSet

OUTCOME_COLUMNS = ("response", "time", "event")


class ValidationSettings(AnalysisSettings):
    """`permutations` repeats the whole validation that many times on shuffled outcomes."""

    folds: int = Field(5, ge=2, le=20)
    repeats: int = Field(1, ge=1, le=100)
    permutations: int = Field(0, ge=0, le=100_000)


@dataclass(frozen=True)
class Plan:
    """Who is held out when. `folds` has shape (repeats, patients), over a cohort with one row a patient.

    Patients outside `trains`, such as a control arm, are scored by their fold's model but never train one.
    """

    folds: Ints
    trains: Bools
    seed: int
    outcomes: dict[str, Floats]

    @property
    def splits(self) -> list[tuple[int, int]]:
        return [(repeat, fold) for repeat in range(len(self.folds)) for fold in range(self.folds.max() + 1)]

    def training_set(self, repeat: int, fold: int) -> TrainingSet:
        rows = np.flatnonzero(self.trains & (self.folds[repeat] != fold))
        return TrainingSet(rows, derive_seed(self.seed, "fit", repeat, fold), self.outcomes)

    def whole(self) -> TrainingSet:
        return TrainingSet(np.flatnonzero(self.trains), derive_seed(self.seed, "final"), self.outcomes)


@dataclass(frozen=True)
class CrossValidation:
    """Held-out `scores`, shape (repeats, patients), and the fits behind them in the order of `Plan.splits`."""

    scores: Floats
    fits: list[Fit]


def stratified_folds(strata: Array, folds: int, seed: int) -> Ints:
    """Deal each stratum's patients, shuffled, round the folds, so that both stay as even as they can."""
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    assignment = np.empty(len(strata), dtype=np.int64)
    assignment[order] = np.arange(len(strata)) % folds
    return assignment


def make_plan(strata: Array, trains: Bools, settings: ValidationSettings) -> Plan:
    return Plan(_repeated_folds(strata, settings, settings.seed), trains, settings.seed, {})


def permuted_plans(cohort: Cohort, strata: Array, trains: Bools, settings: ValidationSettings) -> list[Plan]:
    """Plans in which the training patients have swapped outcomes, each with folds drawn afresh."""
    plans = []
    for number in range(settings.permutations):
        seed = derive_seed(settings.seed, "permutation", number)
        donor = np.arange(len(cohort))
        donor[trains] = np.random.default_rng(seed).permutation(donor[trains])
        outcomes = {name: cohort.columns[name][donor] for name in OUTCOME_COLUMNS if name in cohort.columns}
        plans.append(Plan(_repeated_folds(strata[donor], settings, seed), trains, seed, outcomes))
    return plans


def cross_validate(
    learner: Learner, cohort: Cohort, plans: Sequence[Plan], context: Context, *, final: bool = False
) -> tuple[list[CrossValidation], Fit | None]:
    """Run every plan as one batch of work and, with `final`, fit all of the first plan's training patients.

    Fits are kept for the first plan alone, since the others are permutations, wanted only for their scores.
    """
    sets = [plan.training_set(*split) for plan in plans for split in plan.splits]
    fits = learner.fit_many(cohort, [plans[0].whole(), *sets] if final else sets, context)
    final_fit = next(fits) if final else None
    runs: list[CrossValidation] = []
    for plan in plans:
        run = CrossValidation(np.full(plan.folds.shape, np.nan), [])
        for repeat, fold in plan.splits:
            fit, rows = next(fits), np.flatnonzero(plan.folds[repeat] == fold)
            run.scores[repeat, rows] = fit.pipeline.score(cohort.take(rows))
            if not runs:
                run.fits.append(fit)
        runs.append(run)
    return runs, final_fit


def _repeated_folds(strata: Array, settings: ValidationSettings, seed: int) -> Ints:
    return np.array(
        [
            stratified_folds(strata, settings.folds, derive_seed(seed, "folds", repeat))
            for repeat in range(settings.repeats)
        ]
    )
