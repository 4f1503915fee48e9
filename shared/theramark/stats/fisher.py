"""Fisher's exact test of 2 × 2 tables, one or many, as R's `fisher.test` gives it.

A table is four counts: carriers who responded, carriers who did not, others who responded and others who did not.
"""

from typing import Literal

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from pydantic import BaseModel
from scipy.special import ndtr, ndtri

from theramark.arrays import Floats, Ints
from theramark.errors import InputError, LimitError, NotEstimableError
from theramark.stats.checks import flags
from theramark.stats.estimate import ALPHA, Estimate

# With a zero cell: keep the exact p, or take the p of the corrected odds ratio, as the signature paper did.
ZeroCellP = Literal["exact", "corrected"]
_MOST_PATIENTS = 1_000_000


class FisherTest(BaseModel):
    """`odds_ratio` is the conditional estimate with its exact interval, and above 1 when carriers respond more.

    With a zero cell that would be zero or infinite, so 0.5 is added to every cell and `corrected` is set.
    """

    table: tuple[int, int, int, int]
    odds_ratio: Estimate
    p: float
    corrected: bool


def fisher_exact(carrier: ArrayLike, outcome: ArrayLike, zero_cell_p: ZeroCellP = "exact") -> FisherTest:
    """Two lists of 0 and 1, with one entry for each patient."""
    outcome = flags(outcome, "outcome")
    table = np.bincount(2 * ~flags(carrier, "carrier flag", len(outcome)) + ~outcome, minlength=4)
    return fisher_tests([table], zero_cell_p)[0]


def fisher_tests(tables: ArrayLike, zero_cell_p: ZeroCellP = "exact") -> list[FisherTest]:
    """`tables` has shape (tables, 4)."""
    tables = np.asarray(tables, dtype=float).reshape(-1, 4)
    if not ((tables >= 0) & (tables == np.round(tables))).all():
        raise InputError("Fisher's test needs counts: whole numbers, zero or more.")
    if (tables.sum(axis=1) > _MOST_PATIENTS).any():
        raise LimitError(f"Fisher's test takes at most {_MOST_PATIENTS:,} patients. Use the chi-squared test.")
    counts = tables.astype(np.int64)
    if not least_margins(counts).all():
        raise NotEstimableError("Fisher's test needs patients in both groups, and both outcomes.")
    corrected = (counts == 0).any(axis=1)
    log_ratio, error = _corrected_log_ratios(counts)
    log_ratios = log_ratio[:, None] + error[:, None] * ndtri([0.5, ALPHA / 2, 1 - ALPHA / 2])
    log_ratios[~corrected] = _conditional_log_ratios(counts[~corrected], ALPHA / 2)
    rows = zip(counts.tolist(), np.exp(log_ratios), fisher_p(counts, zero_cell_p), corrected.tolist(), strict=True)
    return [
        FisherTest(table=table, odds_ratio=Estimate(estimate=ratio, low=low, high=high), p=p, corrected=zero)
        for table, (ratio, low, high), p, zero in rows
    ]


def fisher_p(tables: Ints, zero_cell_p: ZeroCellP = "exact") -> Floats:
    """Two-sided p-values alone, for (tables, 4) counts that have no empty margin."""
    p: Floats = _exact_p(np.ascontiguousarray(tables, dtype=np.int64))
    if zero_cell_p == "corrected":
        zero = (tables == 0).any(axis=1)
        p[zero] = 2 * ndtr(-np.abs(np.divide(*_corrected_log_ratios(tables[zero]))))
    return p


def least_margins(tables: Ints) -> Ints:
    """The smallest row or column sum of each table."""
    least: Ints = (tables[:, [0, 2, 0, 1]] + tables[:, [1, 3, 2, 3]]).min(axis=1)
    return least


def _corrected_log_ratios(tables: Ints) -> tuple[Floats, Floats]:
    cells = tables + 0.5
    return np.log(cells) @ [1, -1, -1, 1], np.sqrt((1 / cells).sum(axis=1))


@njit(cache=True, nogil=True)
def _log_odds_of_tables(table: Ints) -> tuple[Floats, int]:
    """The log chance of each table with these margins, over that of this one, and this one's place among them."""
    a, b, c, d = table
    below, above = min(a, d), min(b, c)
    odds = np.zeros(below + above + 1)
    for moved in range(above):
        ratio = (b - moved) * (c - moved) / ((a + moved + 1) * (d + moved + 1))
        odds[below + moved + 1] = odds[below + moved] + np.log(ratio)
    for moved in range(below):
        ratio = (a - moved) * (d - moved) / ((b + moved + 1) * (c + moved + 1))
        odds[below - moved - 1] = odds[below - moved] + np.log(ratio)
    return odds, below


@njit(cache=True, nogil=True)
def _exact_p(tables: Ints) -> Floats:
    p = np.empty(len(tables))
    for row in range(len(tables)):
        odds, _ = _log_odds_of_tables(tables[row])
        chances = np.exp(odds - odds.max())
        # R's tolerance: a table within one part in ten million of this one's chance is as extreme.
        p[row] = min(chances[odds <= 1e-7].sum() / chances.sum(), 1.0)
    return p


@njit(cache=True, nogil=True)
def _conditional_log_ratios(tables: Ints, tail: float) -> Floats:
    """The estimate and both limits of each table's log odds ratio. Each is the root of a rising function."""
    found = np.empty((len(tables), 3))
    for row in range(len(tables)):
        odds, place = _log_odds_of_tables(tables[row])
        offset = np.arange(len(odds)) - float(place)
        for which, target in enumerate((offset, (offset >= 0) - tail, tail - (offset <= 0))):
            low, high = -40.0, 40.0
            while high - low > 1e-10:
                tilted = odds + offset * (low + high) / 2
                if (np.exp(tilted - tilted.max()) * target).sum() > 0:
                    high = (low + high) / 2
                else:
                    low = (low + high) / 2
            found[row, which] = low
    return found
