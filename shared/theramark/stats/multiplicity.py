"""Adjustments for testing many hypotheses."""

import numpy as np
from numpy.typing import ArrayLike

from theramark.arrays import Floats, Ints
from theramark.errors import InputError
from theramark.stats.permutation import TIE_TOLERANCE, MonteCarloP


def benjamini_hochberg(p: ArrayLike, counts: ArrayLike | None = None) -> Floats:
    """False discovery rates. NaN marks a test that was not made; `counts` says how many tests share each p."""
    p, order = _ascending(p)
    rank = np.cumsum((np.ones(len(p)) if counts is None else np.asarray(counts))[order])
    q = np.full(len(p), np.nan)
    q[order] = np.minimum.accumulate((p[order] * rank[-1:] / rank)[::-1])[::-1]
    return q


def holm(p: ArrayLike) -> Floats:
    """P-values adjusted for the chance of any false claim in the family. NaN marks a test that was not made."""
    p, order = _ascending(p)
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def westfall_young(observed: ArrayLike, null: ArrayLike) -> list[MonteCarloP]:
    """Step-down min-p: each test's p-value, adjusted for the family. The smallest tests the family as a whole.

    `observed` is (tests,) and `null` is (draws, tests), from the same draws. Larger is more extreme, so pass |z| for
    two-sided tests; the tests need not share a scale.
    """
    observed, null = np.asarray(observed, dtype=float), np.asarray(null, dtype=float)
    if null.ndim != 2 or null.shape[1:] != observed.shape or not null.size or np.isnan(null + observed).any():
        raise InputError("Westfall–Young needs each test's statistic, as observed and in every draw.")
    pooled = np.vstack([observed, null]).T
    as_extreme = np.array([len(each) - np.searchsorted(np.sort(each), each - TIE_TOLERANCE) for each in pooled])
    order = np.argsort(as_extreme[:, 0], kind="stable")
    least = np.minimum.accumulate(as_extreme[order[::-1], 1:])[::-1]
    exceeding = np.maximum.accumulate((least <= as_extreme[order, :1]).sum(axis=1))
    return [MonteCarloP.of(count, len(null)) for count in exceeding[np.argsort(order)].tolist()]


def _ascending(p: ArrayLike) -> tuple[Floats, Ints]:
    """The p-values, and the order of those that are not NaN."""
    p = np.asarray(p, dtype=float)
    if p.ndim != 1 or ((p < 0) | (p > 1)).any():
        raise InputError("Give a list of p-values between 0 and 1.")
    return p, np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
