"""The patients who can be analysed, as plain arrays, and the reasons that a cohort cannot be."""

from dataclasses import dataclass, replace

import numpy as np

from theramark.arrays import Array, Floats, Ints
from theramark.cohort import Cohort
from theramark.cohort.tables import column_key
from theramark.cohort.values import label
from theramark.encoding.covariates import CovariateEncoder
from theramark.errors import InputError, LimitError, listing, suggestion
from theramark.models.familiar_expression import is_flat
from theramark.validation.leakage import check_covariates

MAX_PATIENTS = 5000
_LEAST_IN_ARM, _LEAST_EVENTS_IN_ARM, _LEAST_GENES = 20, 10, 20
# Two tumours never lie this close, as a share of the median distance; copies that differ by rounding do.
_DUPLICATE_DISTANCE = 0.02


@dataclass(frozen=True)
class Trial:
    """`treated` and `event` are 0 or 1. Arms are permuted within `strata`, which are numbered from 0."""

    time: Floats
    event: Floats
    treated: Floats
    strata: Ints
    covariates: Floats

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Array) -> "Trial":
        return Trial(*(values[rows] for values in vars(self).values()))

    def within(self, groups: Ints) -> "Trial":
        """The same trial, with each stratum divided by `groups`."""
        return replace(self, strata=np.unique(self.strata * (groups.max() + 1) + groups, return_inverse=True)[1])


def eligible(cohort: Cohort) -> Cohort:
    """One sample for each patient who has expression, an arm and an outcome. The rest are counted."""
    if cohort.expression is None:
        raise InputError(
            "Finding responders needs tumour expression. Add [expression] to the cohort file. Without it, "
            "`stats arms` tests clinical subgroups, and `stats genes` tests variants."
        )
    measured = np.asarray(~np.isnan(cohort.expression.values).all(axis=1))
    cohort = with_outcomes(cohort.keep(measured, "no expression"))
    if len(cohort) > MAX_PATIENTS:
        raise LimitError(f"The trial has {len(cohort):,} patients, and the limit is {MAX_PATIENTS:,}.")
    _check_expression(cohort)
    return cohort


def with_outcomes(cohort: Cohort) -> Cohort:
    for column, section, reason in (("arm", "arm", "in neither arm"), ("time", "survival", "no survival outcome")):
        if column not in cohort.columns:
            raise InputError(f"Benefit is judged from two arms and their survival. Add [{section}] to the cohort file.")
        cohort = cohort.keep(~np.isnan(cohort.columns[column]), reason)
    cohort = cohort.one_sample_each()
    _check_arms(cohort)
    check_covariates(cohort)
    return cohort


def read_trial(cohort: Cohort) -> Trial:
    """A missing covariate takes the cohort's mean, which randomisation makes harmless."""
    covariates = CovariateEncoder.fit(cohort).transform(cohort).values
    covariates = np.where(np.isnan(covariates), np.nanmean(covariates, axis=0), covariates)
    time, event, treated = (np.asarray(cohort.columns[name], dtype=float) for name in ("time", "event", "arm"))
    trial = Trial(time, event, treated, np.zeros(len(cohort), dtype=int), covariates)
    spec = cohort.info.spec
    names = spec.arm.strata if spec and spec.arm else []
    columns = {column_key(name): cells for name, cells in cohort.clinical.items()}
    for name in names:
        if column_key(name) not in columns:
            raise InputError(f"[arm] strata: there is no column {name!r}. {suggestion(name, cohort.clinical)}")
        trial = trial.within(np.unique([label(cell) for cell in columns[column_key(name)]], return_inverse=True)[1])
    share = (np.bincount(trial.strata, treated) / np.bincount(trial.strata))[trial.strata]
    if np.mean((share > 0) & (share < 1)) < 0.5:
        raise InputError(
            f"[arm] strata: most patients are in a stratum of {listing(names)} that holds one arm only, so arms "
            "cannot be permuted. List only the factors by which the randomisation was stratified."
        )
    return trial


def check_distinct(distances: Floats, sample_ids: Array) -> None:
    """A copy of a sample would carry that patient's outcome into their own fold."""
    close = np.triu(distances <= _DUPLICATE_DISTANCE * np.median(distances), 1)
    _refuse_duplicates(np.argwhere(close)[:100].tolist(), sample_ids)


def check_not_repeated(cohort: Cohort) -> None:
    """A patient entered under two IDs would count twice. A panel's few genes can agree by chance, so times must too."""
    assert cohort.expression is not None
    first: dict[tuple[bytes, float], int] = {}
    records = enumerate(zip(cohort.expression.values, cohort.columns["time"], strict=True))
    pairs = [[first.setdefault((values.tobytes(), time), row), row] for row, (values, time) in records]
    _refuse_duplicates([pair for pair in pairs if pair[0] != pair[1]], cohort.sample_ids)


def _refuse_duplicates(rows: list[list[int]], sample_ids: Array) -> None:
    if rows:
        pairs = listing(f"{sample_ids[first]} = {sample_ids[second]}" for first, second in rows)
        raise InputError(f"Duplicate samples: these have the same expression: {pairs}. Keep one of each.")


def _check_arms(cohort: Cohort) -> None:
    arms = {"treated": cohort.columns["arm"] == 1, "control": cohort.columns["arm"] == 0}
    if not len(cohort):
        left_out = listing(f"{reason} × {count}" for reason, count in cohort.info.flow.items())
        raise InputError(f"No patient has an arm, an outcome and expression. Left out: {left_out}.")
    for name, rows in arms.items():
        if not rows.any():
            raise InputError(
                f"The cohort has one arm only: no patient with an outcome and expression is in the {name} arm. "
                "Benefit needs both. Check the codings under [arm]."
            )
    for name, rows in arms.items():
        patients, events = int(rows.sum()), int(cohort.columns["event"][rows].sum())
        if patients < _LEAST_IN_ARM or events < _LEAST_EVENTS_IN_ARM:
            raise InputError(
                f"Too few patients: the {name} arm has {patients}, with {events} events. Each arm needs at least "
                f"{_LEAST_IN_ARM} patients and {_LEAST_EVENTS_IN_ARM} events."
            )


def _check_expression(cohort: Cohort) -> None:
    assert cohort.expression is not None
    genes, values = cohort.expression.genes, cohort.expression.values
    if (missing := ~np.isfinite(values)).any():
        row, column = np.unravel_index(missing.argmax(), missing.shape)
        raise InputError(
            f"Expression values are missing: {missing.sum():,} of them, the first for {genes[column]!r} in "
            f"{cohort.sample_ids[row]!r}. "
            "Distances need a complete matrix: remove those genes or samples, or fill the values."
        )
    if (varying := np.count_nonzero(np.ptp(values, axis=0))) < _LEAST_GENES:
        raise InputError(f"Only {varying} genes vary between patients, and at least {_LEAST_GENES} are needed.")
    if (flat := is_flat(values)).any():
        raise InputError(
            f"These samples have one value for every gene, so were not measured: {listing(cohort.sample_ids[flat])}. "
            "Remove them from the matrix."
        )
