"""Harrell's and Uno's C, as R's `concordance` gives them. A higher risk means an earlier event.

A pair counts when one patient's event is known to come first, which includes an event tied with a censoring. Tied
risks count half. Variances are the infinitesimal jackknife's, and the direction is never flipped.
"""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from theramark.arrays import Bools, Floats, Ints
from theramark.errors import NotEstimableError
from theramark.stats.checks import follow_up, numbers
from theramark.stats.estimate import Estimate, Tested, wald
from theramark.stats.kaplan_meier import censoring_curve

_NO_PAIRS = "A C-index needs an event that another patient is known to outlast."


def harrell_c(time: ArrayLike, event: ArrayLike, risk: ArrayLike) -> float:
    return _with_influence(time, event, risk, False, None)[0]


def harrell_c_of_each(time: ArrayLike, event: ArrayLike, risks: ArrayLike) -> Floats:
    """Harrell's C of each row of `risks`, (candidates, patients), in one call: for tuning."""
    time, event = follow_up(time, event)
    ranks = np.array(np.unique(numbers(np.ravel(risks), "risk score"), return_inverse=True)[1]).reshape(-1, len(time))
    moment = _moments(time, event)
    agreeing, pairs = _totals_of_each(np.argsort(-moment), moment, ranks, event.astype(float))
    if not pairs[0]:
        raise NotEstimableError(_NO_PAIRS)
    values: Floats = agreeing / pairs
    return values


def uno_c(time: ArrayLike, event: ArrayLike, risk: ArrayLike, tau: float | None = None) -> float:
    """Weighted against censoring, which is estimated on these patients; only events up to `tau` count."""
    return _with_influence(time, event, risk, True, tau)[0]


def concordance(
    time: ArrayLike, event: ArrayLike, risk: ArrayLike, *, uno: bool = False, tau: float | None = None
) -> Estimate:
    """C with its interval, for risks of patients that played no part in training."""
    value, influence = _with_influence(time, event, risk, uno, tau)
    _need_two_events(event)
    return wald(value, float(np.linalg.norm(influence))).clipped()


def concordance_difference(
    time: ArrayLike, event: ArrayLike, risk: ArrayLike, other: ArrayLike, *, uno: bool = False, tau: float | None = None
) -> Tested:
    """The paired test of C(risk) − C(other)."""
    ours, theirs = (_with_influence(time, event, each, uno, tau) for each in (risk, other))
    _need_two_events(event)
    return wald(ours[0] - theirs[0], float(np.linalg.norm(ours[1] - theirs[1])))


def _need_two_events(event: ArrayLike) -> None:
    if np.count_nonzero(event) < 2:
        raise NotEstimableError("An interval for a C-index needs at least two events.")


def _with_influence(
    time: ArrayLike, event: ArrayLike, risk: ArrayLike, uno: bool, tau: float | None
) -> tuple[float, Floats]:
    time, event = follow_up(time, event)
    rank = np.unique(numbers(risk, "risk score", len(time)), return_inverse=True)[1]
    weight = (event if tau is None else event & (time <= tau)).astype(float)
    if uno:
        weight /= censoring_curve(time, event).at(time, just_before=True) ** 2
    moment = _moments(time, event)
    order = np.argsort(moment)
    # A patient takes part in pairs both as the earlier event and as the one who outlasts it.
    as_first = weight * _pairs_with_those_before(order[::-1].copy(), moment, rank, np.ones(len(time)))
    agreeing, pairs = as_first + _pairs_with_those_before(order, moment, rank.max() - rank, weight)
    total = as_first[1].sum()
    if not total:
        raise NotEstimableError(_NO_PAIRS)
    value = float(as_first[0].sum() / total)
    return value, (agreeing - value * pairs) / total


def _moments(time: Floats, event: Bools) -> Ints:
    """Times as whole numbers, with a censoring just after the events that it is tied with."""
    moments: Ints = 2 * np.unique(time, return_inverse=True)[1] + ~event
    return moments


@njit(cache=True, nogil=True)
def _totals_of_each(latest_first: Ints, moment: Ints, ranks: Ints, event: Floats) -> Floats:
    totals = np.empty((2, len(ranks)))
    for row in range(len(ranks)):
        rank = np.searchsorted(np.sort(ranks[row]), ranks[row])
        totals[:, row] = _pairs_with_those_before(latest_first, moment, rank, np.ones(len(rank))) @ event
    return totals


@njit(cache=True, nogil=True)
def _pairs_with_those_before(order: Ints, moment: Ints, rank: Ints, weight: Floats) -> Floats:
    """Of the patients at moments before each one's own in `order`: the weight ranked below it, and all the weight."""
    tree, at_rank = np.zeros(len(rank) + 1), np.zeros(len(rank))
    pairs, entered, total = np.empty((2, len(rank))), 0, 0.0
    for patient in order:
        while moment[order[entered]] != moment[patient]:
            earlier = order[entered]
            total += weight[earlier]
            at_rank[rank[earlier]] += weight[earlier]
            node = rank[earlier] + 1
            while node < len(tree):
                tree[node] += weight[earlier]
                node += node & -node
            entered += 1
        below, node = at_rank[rank[patient]] / 2, rank[patient]
        while node:
            below += tree[node]
            node -= node & -node
        pairs[0, patient], pairs[1, patient] = below, total
    return pairs
