"""Refuse covariates that give the outcome away, or that were not read as the user meant."""

import re

import numpy as np

from theramark.arrays import Array, Floats
from theramark.cohort import Cohort
from theramark.cohort.spec import CohortSpec
from theramark.cohort.tables import column_key
from theramark.cohort.values import label
from theramark.encoding.covariates import CovariateEncoder
from theramark.errors import InputError
from theramark.stats.roc import auc

_RESPONSE_WORDS = re.compile("bor|bcor|borr|orr|responses?|responders?|responded|recist|benefit")
_SURVIVAL_WORDS = re.compile(
    "(os|pfs|dfs|dss|rfs|efs|ttp|ttf|dor)(time|days?|weeks?|months?|years?|status|event)?"
    "|dcb|survival|progressed|progression|death|dead|died|deceased|alive|vital|cnsr|censor|censored|outcome"
)
# No baseline measurement agrees with an outcome this well, in at least this many patients.
_NEAR_COPY, _ENOUGH_PATIENTS = 0.95, 20


def check_covariates(cohort: Cohort, *, survival: bool = False) -> None:
    """In a `survival` analysis from a landmark, the response is already known, and so may be a covariate."""
    # Fitting refuses a column of numbers with a stray word, which the checks below would take for categories.
    CovariateEncoder.fit(cohort)
    spec = cohort.info.spec or CohortSpec.model_construct()
    response_known = survival and spec.landmark is not None
    endpoints = [each for each in (spec.survival, *spec.endpoints.values()) if each]
    declared = [name for each in endpoints for name in (each.time, each.status)]
    declared += [spec.response.column] if spec.response and not response_known else []
    at_baseline = {column_key(name) for name in spec.known_at_baseline}
    supplied_tmb = {spec.tmb: cohort.columns["tmb"]} if spec.tmb else {}
    for name, values in (cohort.covariates | supplied_tmb).items():
        if column_key(name) in map(column_key, declared):
            raise InputError(f"The covariate {name!r} is one of the cohort's declared outcomes. Remove it.")
        if column_key(name) not in at_baseline and (reason := _why_suspect(name, values, cohort, response_known)):
            raise InputError(
                f"The covariate {name!r} {reason}, so a model that used it would look better than it is. Remove "
                "it or, if it was measured before treatment, list it under known_at_baseline."
            )


def _why_suspect(name: str, values: Array, cohort: Cohort, response_known: bool) -> str | None:
    patterns = [_SURVIVAL_WORDS] if response_known else [_SURVIVAL_WORDS, _RESPONSE_WORDS]
    if any(pattern.fullmatch(word) for pattern in patterns for word in _words(name)):
        return "is named like an outcome"
    present = np.array([cell is not None for cell in values]) if values.dtype == object else ~np.isnan(values)
    for column, outcome in cohort.columns.items():
        if column.partition(":")[0] not in ("time", "event") and (column != "response" or response_known):
            continue
        known = ~np.isnan(outcome)
        if _copies(values[known & present], outcome[known & present]):
            return f"is nearly a copy of the {column}"
        if _copies(present[known].astype(float), outcome[known]):
            return f"gives the {column} away by whether it is blank"
    return None


def _copies(values: Array, outcome: Floats) -> bool:
    return len(values) >= _ENOUGH_PATIENTS and bool(np.ptp(outcome)) and _agreement(values, outcome) >= _NEAR_COPY


def _words(name: str) -> list[str]:
    """Divided both with regard to case (`BestResponse`) and without (`DoR`, `PFStime`)."""
    return [
        word.casefold() for rule in (r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", "[A-Za-z]+") for word in re.findall(rule, name)
    ]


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
