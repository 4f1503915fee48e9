"""What every statistic asks of its arrays, with the reason when they fall short."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from theramark.arrays import Array, Bools, Floats, Ints
from theramark.errors import InputError, NotEstimableError, listing

# R's tolerance for tied times, as a share of the mean distinct time.
_SAME_TIME = float(np.sqrt(np.finfo(float).eps))


def numbers(values: ArrayLike, what: str, patients: int | None = None) -> Floats:
    """One finite number for each patient."""
    array = np.asarray(values, dtype=float)
    if array.ndim != 1 or patients not in (None, len(array)):
        raise InputError(f"Give one {what} for each patient.")
    if not len(array):
        raise NotEstimableError(f"There is no patient with a {what}.")
    if not np.isfinite(array).all():
        raise InputError(f"Every {what} must be a finite number. Leave out the patients who have none.")
    return array


def flags(values: ArrayLike, what: str, patients: int | None = None) -> Bools:
    """One 0 or 1 for each patient. Other codings, such as 1 and 2, are never guessed."""
    array = numbers(values, what, patients)
    if ((array != 0) & (array != 1)).any():
        seen = listing(f"{value:g}" for value in np.unique(array))
        raise InputError(f"Every {what} must be 0 or 1. The values seen are {seen}.")
    raised: Bools = array == 1
    return raised


def probabilities(values: ArrayLike, what: str, patients: int | None = None) -> Floats:
    array = numbers(values, what, patients)
    if array.min() < 0 or array.max() > 1:
        raise InputError(f"Every {what} must lie between 0 and 1.")
    return array


def follow_up(time: ArrayLike, event: ArrayLike, *, need_events: bool = True) -> tuple[Floats, Bools]:
    """Times of zero are kept, and times that differ only by rounding error are tied."""
    times = numbers(time, "follow-up time")
    if times.min() < 0:
        raise InputError("A follow-up time is negative.")
    events = flags(event, "status", len(times))
    if need_events and not events.any():
        raise NotEstimableError("There are no events: every status is 0 (censored).")
    return with_exact_ties(times), events


def with_exact_ties(times: Floats) -> Floats:
    """As R's `timefix`: 12.3 − 2.1 and 10.2 are one time, though not one float. A missing time stays missing."""
    distinct = np.unique(times[np.isfinite(times)])
    # Merging moves the mean, so go on until a second call would change nothing.
    while len(distinct) > 1 and (close := np.diff(distinct) <= _SAME_TIME * max(1.0, distinct.mean())).any():
        merged, distinct = distinct[1:][close], distinct[np.append(True, ~close)]
        moved, times = np.append(merged, np.nan)[np.searchsorted(merged, times)] == times, times.copy()
        times[moved] = distinct[np.searchsorted(distinct, times[moved]) - 1]
    return times


def two_arms(treated: ArrayLike, patients: int) -> Bools:
    arm = flags(treated, "treatment flag", patients)
    if arm.all() or not arm.any():
        raise NotEstimableError(f"The {'control' if arm.all() else 'treated'} arm is empty.")
    return arm


def labelled(labels: ArrayLike | None, what: str, patients: int) -> tuple[Array, Ints]:
    """The sorted distinct labels, and each patient's position among them. None is one label for all."""
    if labels is None:
        return np.zeros(1), np.zeros(patients, dtype=np.intp)
    array = np.asarray(labels)
    if array.shape != (patients,) or (array != array).any() or (array.dtype == object and None in array):
        raise InputError(f"Give one {what} for each patient, with none missing.")
    return np.unique(array, return_inverse=True)


def columns(values: ArrayLike | None, names: Sequence[str] | None, patients: int) -> tuple[Floats, list[str]]:
    """A (patients, columns) matrix of finite numbers, and its columns' names: x1, x2 and so on by default."""
    matrix = np.empty((patients, 0)) if values is None else np.asarray(values, dtype=float)
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or len(matrix) != patients:
        raise InputError("Every covariate needs one value for each patient.")
    named = [f"x{column + 1}" for column in range(matrix.shape[1])] if names is None else list(names)
    if len(set(named)) != len(named) or len(named) != matrix.shape[1]:
        raise InputError("Every covariate needs a name of its own.")
    if incomplete := [named[column] for column in np.flatnonzero(~np.isfinite(matrix).all(axis=0))]:
        raise InputError(f"Values of {listing(incomplete)} are missing or infinite. Leave out those patients.")
    return matrix, named
