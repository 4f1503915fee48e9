"""Refuse covariates that give the outcome away, or that were not read as the user meant."""

import re

import numpy as np

from theramark.arrays import Array, Floats
from theramark.cohort import Cohort
from theramark.cohort.spec import CohortSpec
from theramark.cohort.tables import column_key
from theramark.cohort.values import label, number
from theramark.errors import InputError
from theramark.stats.roc import auc

_RESPONSE_WORDS = re.compile("bor|bcor|borr|orr|response|responder|recist")
_SURVIVAL_WORDS = re.compile(
    "os|pfs|dfs|dss|rfs|efs|ttp|ttf|dcb|survival|progressed|progression|death|dead|deceased|vital|cnsr|censored"
)
# No baseline measurement agrees with an outcome this well, in at least this many patients.
_NEAR_COPY, _ENOUGH_PATIENTS = 0.95, 20


def check_covariates(cohort: Cohort, *, survival: bool = False) -> None:
    """In a `survival` analysis from a landmark, the response is already known, and so may be a covariate."""
    spec = cohort.info.spec or CohortSpec.model_construct()
    response_known = survival and spec.landmark is not None
    endpoints = [each for each in (spec.survival, *spec.endpoints.values()) if each]
    declared = [name for each in endpoints for name in (each.time, each.status)]
    declared += [spec.response.column] if spec.response and not response_known else []
    at_baseline = {column_key(name) for name in spec.known_at_baseline}
    supplied_tmb = {spec.tmb: cohort.columns["tmb"]} if spec.tmb else {}
    for name, values in (cohort.covariates | supplied_tmb).items():
        _check_not_mistyped(name, values)
        if column_key(name) in map(column_key, declared):
            raise InputError(f"The covariate {name!r} is one of the cohort's declared outcomes. Remove it.")
        if column_key(name) not in at_baseline and (reason := _why_suspect(name, values, cohort, response_known)):
            raise InputError(
                f"The covariate {name!r} {reason}, so a model that used it would look better than it is. Remove "
                "it or, if it was measured before treatment, list it under known_at_baseline."
            )


def _check_not_mistyped(name: str, values: Array) -> None:
    """One stray word would otherwise turn a number into hundreds of categories."""
    if values.dtype == object:
        cells = {cell for cell in values if cell is not None}
        words = sorted(cell for cell in cells if number(cell) is None)
        if words and len(cells) - len(words) > max(10, 4 * len(words)):
            raise InputError(f"The covariate {name!r} is numeric but for {words[0]!r}. Correct that or leave it blank.")


def _why_suspect(name: str, values: Array, cohort: Cohort, response_known: bool) -> str | None:
    patterns = [_SURVIVAL_WORDS] if response_known else [_SURVIVAL_WORDS, _RESPONSE_WORDS]
    if any(pattern.fullmatch(word) for pattern in patterns for word in _words(name)):
        return "is named like an outcome"
    present = np.array([cell is not None for cell in values]) if values.dtype == object else ~np.isnan(values)
    for column, outcome in cohort.columns.items():
        if column.partition(":")[0] not in ("time", "event") and (column != "response" or response_known):
            continue
        rows = present & ~np.isnan(outcome)
        if (
            rows.sum() >= _ENOUGH_PATIENTS
            and np.ptp(outcome[rows])
            and _agreement(values[rows], outcome[rows]) >= _NEAR_COPY
        ):
            return f"is nearly a copy of the {column}"
    return None


def _words(name: str) -> list[str]:
    return [word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _agreement(values: Array, outcome: Floats) -> float:
    """From 0 or 0.5 (unrelated) to 1 (a copy), in either direction."""
    binary = np.isin(outcome, (0, 1)).all()
    if values.dtype == object:
        labels = [label(cell) for cell in values]
        # With few patients to a category, any outcome would fit.
        if not binary or len(set(labels)) > len(labels) / 5:
            return 0.0
        level = np.unique(labels, return_inverse=True)[1]
        values = (np.bincount(level, outcome) / np.bincount(level))[level]
    if binary:
        return 0.5 + abs(auc(outcome, values) - 0.5) if np.bincount(outcome.astype(int)).min() >= 5 else 0.0
    ranks = [np.unique(each, return_inverse=True)[1] for each in (values, outcome)]
    return float(abs(np.asarray(np.corrcoef(ranks))[0, 1])) if np.ptp(values) else 0.0
