"""The log-rank test, stratified and weighted, as R's `survdiff` gives it."""

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel
from scipy.special import chdtrc

from theramark.arrays import Bools, Floats, Ints
from theramark.errors import InputError, LimitError, NotEstimableError
from theramark.stats.checks import follow_up, labelled

MOST_GROUPS = 100


class LogRank(BaseModel):
    """`observed` and `expected` are weighted events, by group in sorted order.

    With two groups, `z` is positive when the second (True, or 1) has more events than expected.
    """

    chi_squared: float
    degrees: int
    p: float
    z: float | None
    observed: list[float]
    expected: list[float]


def log_rank(
    time: ArrayLike,
    event: ArrayLike,
    group: ArrayLike,
    strata: ArrayLike | None = None,
    *,
    rho: float = 0.0,
    gamma: float = 0.0,
) -> LogRank:
    """Each time is weighted by S^`rho` (1 − S)^`gamma`, with S the stratum's pooled curve just before it."""
    time, event = follow_up(time, event)
    groups, member = labelled(group, "group", len(time))
    if not (0 <= rho <= 100 and 0 <= gamma <= 100):
        raise InputError("The log-rank weights rho and gamma must lie between 0 and 100.")
    if len(groups) < 2:
        raise NotEstimableError("A log-rank test needs two groups, and every patient is in the same one.")
    if len(groups) > MOST_GROUPS:
        raise LimitError(f"A log-rank test compares at most {MOST_GROUPS} groups, not {len(groups)}.")
    stratum = labelled(strata, "stratum", len(time))[1]
    by_stratum = np.split(np.argsort(stratum, kind="stable"), np.cumsum(np.bincount(stratum))[:-1])
    parts = [_moments(time[rows], event[rows], member[rows], len(groups), rho, gamma) for rows in by_stratum]
    observed, expected, variance = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
    # The last group adds nothing to the others, so it is left out.
    excess, variance = (observed - expected)[:-1], variance[:-1, :-1]
    tolerance = 1e-12 * max(1.0, np.trace(variance))
    degrees = int(np.linalg.matrix_rank(variance, tol=tolerance))
    if not degrees:
        raise NotEstimableError("No event falls while patients of two groups are at risk together.")
    chi_squared = max(0.0, excess @ np.linalg.pinv(variance, rcond=1e-12, hermitian=True) @ excess)
    return LogRank(
        chi_squared=chi_squared,
        degrees=degrees,
        p=chdtrc(degrees, chi_squared),
        z=-excess[0] / np.sqrt(variance[0, 0]) if len(groups) == 2 else None,
        observed=observed.tolist(),
        expected=expected.tolist(),
    )


def _moments(
    time: Floats, event: Bools, member: Ints, groups: int, rho: float, gamma: float
) -> tuple[Floats, Floats, Floats]:
    times, step = np.unique(time, return_inverse=True)
    leaving, events = (
        np.bincount(step * groups + member, weights, len(times) * groups).reshape(-1, groups)
        for weights in (None, event)
    )
    at_risk = np.cumsum(leaving[::-1], axis=0)[::-1]
    everyone, all_events = at_risk.sum(axis=1), events.sum(axis=1)
    before = np.append(1.0, np.cumprod(1 - all_events / everyone)[:-1])
    weight, share = before**rho * (1 - before) ** gamma, at_risk / everyone[:, None]
    spread = weight**2 * all_events * (everyone - all_events) / np.maximum(everyone - 1, 1)
    return weight @ events, (weight * all_events) @ share, np.diag(spread @ share) - (share.T * spread) @ share
