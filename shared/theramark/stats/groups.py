"""Two groups of patients side by side: a baseline table, and a continuous marker."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from theramark.arrays import Array, Bools, Floats
from theramark.errors import InputError, NotEstimableError
from theramark.stats.association import Alternative, RankTest, chi_squared, mann_whitney, welch
from theramark.stats.attempts import Attempts
from theramark.stats.checks import flags, numbers
from theramark.stats.estimate import Tested
from theramark.stats.fisher import FisherTest, fisher_exact

# The exome paper tests whole numbers that span no more than this as "none" against "any".
_SMALL_COUNT_RANGE = 5


class Spread(BaseModel):
    """`sd` is None for one patient."""

    patients: int
    mean: float
    sd: float | None
    median: float
    lower_quartile: float
    upper_quartile: float


class LevelCounts(BaseModel):
    level: str
    first: int
    second: int


class BaselineRow(BaseModel):
    """A number has `first` and `second` and Welch's p; a category has `levels` and the chi-squared p.

    The standardised difference is first less second; for a category it is Yang and Dalton's, which has no sign.
    """

    variable: str
    missing: int
    first: Spread | None = None
    second: Spread | None = None
    levels: list[LevelCounts] = []
    standardised_difference: float | None = None
    p: float | None = None
    not_estimable: dict[str, str] = {}


class MarkerComparison(BaseModel):
    """`any_against_none` is given for small counts, such as mutations in a short gene list."""

    first: Spread
    second: Spread
    mann_whitney: RankTest | None
    welch: Tested | None
    standardised_difference: float | None
    any_against_none: FisherTest | None
    not_estimable: dict[str, str]


def spread(values: ArrayLike) -> Spread:
    values = numbers(values, "value in one of the groups")
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    sd = values.std(ddof=1) if len(values) > 1 else None
    return Spread(
        patients=len(values), mean=values.mean(), sd=sd, median=median, lower_quartile=lower, upper_quartile=upper
    )


def standardised_difference(first: Floats, second: Floats) -> float:
    """The difference in means over the root mean of the two variances."""
    if min(len(first), len(second)) < 2 or not (np.ptp(first) or np.ptp(second)):
        raise NotEstimableError("A standardised difference needs two values in each group, and values that vary.")
    return float((first.mean() - second.mean()) / np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 2))


def compare_marker(first: ArrayLike, second: ArrayLike, alternative: Alternative = "two-sided") -> MarkerComparison:
    """A marker's values in two groups, such as responders and non-responders."""
    first, second = numbers(first, "value in the first group"), numbers(second, "value in the second group")
    both, attempt, counted = np.append(first, second), Attempts(), None
    if both.min() == 0 and both.max() <= _SMALL_COUNT_RANGE and (both == both.round()).all():
        counted = attempt("any_against_none", fisher_exact, both > 0, np.arange(len(both)) < len(first))
    return MarkerComparison(
        first=spread(first),
        second=spread(second),
        mann_whitney=attempt("mann_whitney", mann_whitney, first, second, alternative),
        welch=attempt("welch", welch, first, second),
        standardised_difference=attempt("standardised_difference", standardised_difference, first, second),
        any_against_none=counted,
        not_estimable=attempt.reasons,
    )


def baseline_table(variables: Mapping[str, Array], in_first: ArrayLike) -> list[BaselineRow]:
    """Floats (NaN is missing) are numbers; an object array (None is missing) is a category."""
    group = flags(in_first, "group flag")
    if group.all() or not group.any():
        raise NotEstimableError("One of the two groups is empty.")
    if any(len(values) != len(group) for values in variables.values()):
        raise InputError("Every variable needs one value for each patient.")
    if any(values.dtype.kind == "f" and np.isinf(values).any() for values in variables.values()):
        raise InputError("A variable has an infinite value. Mark a missing one as NaN.")
    return [
        (_number_row if values.dtype.kind in "fiu" else _category_row)(name, values, group)
        for name, values in variables.items()
    ]


def _number_row(name: str, values: Array, group: Bools) -> BaselineRow:
    known, attempt = ~np.isnan(values), Attempts()
    first, second = values[known & group], values[known & ~group]
    test = attempt("p", welch, first, second)
    return BaselineRow(
        variable=name,
        missing=int((~known).sum()),
        first=attempt("first", spread, first),
        second=attempt("second", spread, second),
        standardised_difference=attempt("standardised_difference", standardised_difference, first, second),
        p=test.p if test else None,
        not_estimable=attempt.reasons,
    )


def _category_row(name: str, values: Array, group: Bools) -> BaselineRow:
    known, attempt = np.array([value is not None for value in values]), Attempts()
    levels, level = np.unique(values[known].astype(str), return_inverse=True)
    counts = np.array([np.bincount(level[rows[known]], minlength=len(levels)) for rows in (group, ~group)])
    test = attempt("p", chi_squared, counts)
    return BaselineRow(
        variable=name,
        missing=int((~known).sum()),
        levels=[
            LevelCounts(level=each, first=first, second=second)
            for each, (first, second) in zip(levels.tolist(), counts.T.tolist(), strict=True)
        ],
        standardised_difference=attempt("standardised_difference", _category_difference, counts),
        p=test.p if test else None,
        not_estimable=attempt.reasons,
    )


def _category_difference(counts: Array) -> float:
    """Mahalanobis's distance between the groups' shares, in closed form."""
    if counts.shape[1] < 2 or not counts.prod(axis=0).any():
        raise NotEstimableError("A standardised difference needs two levels, and one that both groups share.")
    first, second = counts / counts.sum(axis=1, keepdims=True)
    distance = np.sum((first - second) ** 2 / (first + second)) / 2
    return float(2 * np.sqrt(distance / (1 - distance)))
