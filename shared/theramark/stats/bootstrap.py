"""The paired bootstrap of two AUCs, stratified by outcome, as pROC's `roc.test` draws it."""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from pydantic import BaseModel

from theramark.arrays import Floats, Ints
from theramark.errors import InputError, NotEstimableError
from theramark.stats.checks import flags, numbers
from theramark.stats.estimate import ALPHA, Estimate, Tested, wald
from theramark.stats.roc import auc

MOST_DRAWS = 100_000
_PICKS_AT_ONCE = 1 << 18


class BootstrapComparison(BaseModel):
    """Percentile intervals. The difference is `first` less `second`, tested against its bootstrap SD."""

    first: Estimate
    second: Estimate
    difference: Tested
    draws: int


def bootstrap_aucs(
    outcome: ArrayLike, score: ArrayLike, other: ArrayLike, draws: int = 2000, seed: int = 0
) -> BootstrapComparison:
    outcome = flags(outcome, "outcome")
    scores = [numbers(each, "score", len(outcome)) for each in (score, other)]
    if not 100 <= draws <= MOST_DRAWS:
        raise InputError(f"A bootstrap takes from 100 to {MOST_DRAWS:,} draws.")
    if min(outcome.sum(), (~outcome).sum()) < 2:
        raise NotEstimableError("A bootstrap of an AUC needs at least two patients of each class.")
    # For each score: the non-responders in its order, and how many of them lie below and up to each responder.
    order = np.array([np.argsort(each[~outcome]) for each in scores], dtype=np.uint32)
    below, up_to = (
        np.array([np.searchsorted(np.sort(each[~outcome]), each[outcome], side) for each in scores], dtype=np.uint32)
        for side in ("left", "right")
    )
    random, at_once = np.random.default_rng(seed), max(1, _PICKS_AT_ONCE // len(outcome))
    blocks = []
    for start in range(0, draws, at_once):
        rows = min(at_once, draws - start)
        picks = [random.integers(size, size=(rows, size), dtype=np.uint32) for size in (below.shape[1], order.shape[1])]
        blocks.append(_resampled_aucs(picks[0], picks[1], order, below, up_to))
    drawn, areas = np.vstack(blocks).T, [auc(outcome, each) for each in scores]

    def with_interval(value: float, values: Floats) -> Estimate:
        low, high = np.quantile(values, [ALPHA / 2, 1 - ALPHA / 2])
        return Estimate(estimate=value, low=low, high=high)

    gain, gains = areas[0] - areas[1], drawn[0] - drawn[1]
    return BootstrapComparison(
        first=with_interval(areas[0], drawn[0]),
        second=with_interval(areas[1], drawn[1]),
        difference=Tested(**dict(with_interval(gain, gains)), p=wald(gain, gains.std(ddof=1)).p),
        draws=draws,
    )


@njit(cache=True, nogil=True)
def _resampled_aucs(responders: Ints, others: Ints, order: Ints, below: Ints, up_to: Ints) -> Floats:
    areas = np.empty((len(responders), len(order)))
    copies, running = np.empty(others.shape[1], dtype=np.int64), np.zeros(others.shape[1] + 1, dtype=np.int64)
    for draw in range(len(responders)):
        copies[:] = 0
        for pick in others[draw]:
            copies[pick] += 1
        for score in range(len(order)):
            total = 0
            for place in range(len(copies)):
                total += copies[order[score, place]]
                running[place + 1] = total
            wins = 0
            for pick in responders[draw]:
                wins += running[below[score, pick]] + running[up_to[score, pick]]
            areas[draw, score] = wins / (2 * responders.shape[1] * others.shape[1])
    return areas
