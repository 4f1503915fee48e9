"""Permutations within strata, and p-values from them."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from theramark.arrays import Array
from theramark.errors import InputError
from theramark.stats.checks import labelled
from theramark.stats.estimate import proportion

# Statistics closer than this are the same one, reached by different rounding.
TIE_TOLERANCE = 1e-9


class MonteCarloP(BaseModel):
    """A p-value from random draws, with the exact 95% interval of the value that endless draws would give."""

    p: float
    low: float
    high: float
    draws: int

    @classmethod
    def of(cls, as_extreme: int, draws: int) -> Self:
        """The observed data count as one more draw, so p is never zero."""
        share = proportion(as_extreme, draws)
        return cls(p=(as_extreme + 1) / (draws + 1), low=share.low, high=share.high, draws=draws)


def monte_carlo_p(observed: float, null: ArrayLike) -> MonteCarloP:
    """One-sided: larger is more extreme. Pass absolute values for a two-sided test."""
    null = np.asarray(null, dtype=float)
    if null.ndim != 1 or not len(null) or np.isnan(null + observed).any():
        raise InputError("A permutation test needs its statistic, as observed and in every draw.")
    return MonteCarloP.of(int(np.sum(null >= observed - TIE_TOLERANCE)), len(null))


def shuffled(values: ArrayLike, draws: int, seed: int, strata: ArrayLike | None = None) -> Array:
    """`draws` shuffles of `values` within strata, as (draws, patients)."""
    values, random = np.asarray(values), np.random.default_rng(seed)
    labels, stratum = labelled(strata, "stratum", len(values))
    out = np.empty((draws, len(values)), dtype=values.dtype)
    for index in range(len(labels)):
        rows = np.flatnonzero(stratum == index)
        out[:, rows] = values[random.permuted(np.tile(rows, (draws, 1)), axis=1)]
    return out
