"""The hypergeometric upper tail, in logarithms so that it never underflows."""

import math

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from theramark.arrays import Floats, Ints


def minus_log10_tail(hits: ArrayLike, marked: ArrayLike, drawn: ArrayLike, universe: ArrayLike) -> Floats:
    """−log10 P(X ≥ hits), when `drawn` of `universe` items are taken and `marked` are marked. Broadcasts."""
    counts = np.broadcast_arrays(hits, marked, drawn, universe)
    tails: Floats = _tails(*(each.astype(np.int64).ravel() for each in counts))
    return tails.reshape(counts[0].shape)


@njit(cache=True)
def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@njit(cache=True, nogil=True)
def _tails(hits: Ints, marked: Ints, drawn: Ints, universe: Ints) -> Floats:
    tails = np.zeros(len(hits))
    for index in range(len(hits)):
        k, good, n, total = hits[index], marked[index], drawn[index], universe[index]
        if k <= max(0, n + good - total):
            continue
        if k > min(good, n):
            tails[index] = np.inf
            continue
        # Sum outwards from the largest term, so that each term is a share of it.
        peak = max(k, (n + 1) * (good + 1) // (total + 2))
        shares = term = 1.0
        for x in range(peak, min(good, n)):
            term *= (good - x) * (n - x) / ((x + 1.0) * (total - good - n + x + 1))
            shares += term
            if term < 1e-17:
                break
        term = 1.0
        for x in range(peak, k, -1):
            term *= x * (total - good - n + x) / ((good - x + 1.0) * (n - x + 1))
            shares += term
        log_peak = _log_choose(good, peak) + _log_choose(total - good, n - peak) - _log_choose(total, n)
        tails[index] = max(0.0, -(log_peak + math.log(shares)) / math.log(10))
    return tails
