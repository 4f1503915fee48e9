"""Fisher's test of every feature, pair or triple against response, with exact false discovery rates.

Combinations are counted one first feature at a time. Only the strongest are kept, with a tally of the p-values of
all the others, which is all that Benjamini and Hochberg's adjustment needs.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from pydantic import BaseModel

from theramark.arrays import Array, Bools, Floats, Ints
from theramark.errors import InputError, LimitError, NotEstimableError
from theramark.stats.checks import flags
from theramark.stats.estimate import ALPHA
from theramark.stats.fisher import FisherTest, ZeroCellP, fisher_p, fisher_tests, least_margins
from theramark.stats.multiplicity import benjamini_hochberg

MOST_FEATURES = {1: 1_000_000, 2: 20_000, 3: 2_000}
# A pair's or triple's table is packed into one word, as four 16-bit counts.
MOST_PATIENTS = 65_535


class Combination(FisherTest):
    """`features` are column numbers. A carrier has all of them; `q` is the false discovery rate."""

    features: tuple[int, ...]
    q: float


class Scan(BaseModel):
    """`tested` combinations met the minimum margin, and `discoveries` of them have q below 0.05."""

    tested: int
    discoveries: int
    strongest: list[Combination]


def scan_combinations(
    altered: ArrayLike,
    outcome: ArrayLike,
    size: int = 1,
    *,
    min_margin: int = 5,
    keep: int = 1000,
    zero_cell_p: ZeroCellP = "exact",
    progress: Callable[[int, int], None] | None = None,
) -> Scan:
    """`altered` is (patients, features): 1, 0, or NaN for not profiled, which leaves that patient out of its tables.

    A combination is tested if every row and column of its table holds `min_margin` patients.
    """
    outcome, altered = flags(outcome, "outcome"), np.asarray(altered)
    _check(altered, outcome, size, min_margin, keep)
    levels: Array = np.empty(0)
    tally: Array = np.empty(0)
    best: list[Array] = [np.empty(0), np.empty((0, size), dtype=np.int64), np.empty((0, 4), dtype=np.int64)]
    blocks = (
        _singles(altered, outcome, min_margin) if size == 1 else _joint(altered, outcome, size, min_margin, progress)
    )
    for features, tables, table_of in blocks:
        p = fisher_p(tables, zero_cell_p)
        levels, level = np.unique(np.append(levels, p), return_inverse=True)
        tally = np.bincount(level, np.append(tally, np.bincount(table_of, minlength=len(p))))
        rows = np.flatnonzero((p < (best[0][-1] if len(best[0]) == keep else 2))[table_of])
        new = (p[table_of[rows]], features[rows], tables[table_of[rows]])
        best = [np.concatenate(both) for both in zip(best, new, strict=True)]
        order = np.argsort(best[0], kind="stable")[:keep]
        best = [each[order] for each in best]
    q = benjamini_hochberg(levels, tally)
    found = zip(fisher_tests(best[2], zero_cell_p), best[1].tolist(), q[np.searchsorted(levels, best[0])], strict=True)
    return Scan(
        tested=int(tally.sum()),
        discoveries=int(tally[q < ALPHA].sum()),
        strongest=[Combination(**dict(test), features=features, q=rate) for test, features, rate in found],
    )


def _check(altered: Array, outcome: Bools, size: int, min_margin: int, keep: int) -> None:
    if size not in MOST_FEATURES or min(min_margin, keep) < 1:
        raise InputError("A combination has 1, 2 or 3 features; the minimum margin and the number kept are 1 or more.")
    if (
        altered.ndim != 2
        or len(altered) != len(outcome)
        or ((altered != 0) & (altered != 1) & ~np.isnan(altered)).any()
    ):
        raise InputError("Each feature needs one value for each patient: 1, 0, or NaN for not profiled.")
    if altered.shape[1] > MOST_FEATURES[size]:
        raise LimitError(f"Combinations of {size} are tested among at most {MOST_FEATURES[size]:,} features.")
    if size > 1 and len(outcome) > MOST_PATIENTS:
        raise LimitError(f"Pairs and triples are tested in at most {MOST_PATIENTS:,} patients.")
    if outcome.all() or not outcome.any():
        raise NotEstimableError("A test against response needs both responders and non-responders.")


def _singles(altered: Floats, outcome: Bools, min_margin: int) -> Iterator[tuple[Ints, Ints, Ints]]:
    tables = np.column_stack([(altered == state)[rows].sum(axis=0) for state in (1, 0) for rows in (outcome, ~outcome)])
    tested = np.flatnonzero(least_margins(tables) >= min_margin)
    yield tested[:, None], tables[tested], np.arange(len(tested))


def _joint(
    altered: Floats, outcome: Bools, size: int, min_margin: int, progress: Callable[[int, int], None] | None
) -> Iterator[tuple[Ints, Ints, Ints]]:
    """For each first feature: its combinations, their distinct tables, and each one's place among those."""

    def packed(marked: Bools) -> Array:
        bits = np.packbits(marked.T, axis=1)
        return np.ascontiguousarray(np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8)))).view(np.uint64)

    # Responders fill the first words and the others the rest, so each word is counted once.
    carriers, known = (
        np.hstack([packed(marked[outcome]), packed(marked[~outcome])]) for marked in (altered == 1, ~np.isnan(altered))
    )
    width, split = len(carriers), -(-int(outcome.sum()) // 64)
    room = width * width // 2 if size == 3 else width
    features, keys = np.empty((room, size), dtype=np.int64), np.empty(room, dtype=np.uint64)
    for first in range(width):
        count = _count_from(first, carriers, known, split, min_margin, features, keys)
        distinct = np.unique(keys[:count])
        tables = (distinct[:, None] >> np.arange(0, 64, 16, dtype=np.uint64)).astype(np.int64) & 0xFFFF
        if count:
            yield features[:count], tables, np.searchsorted(distinct, keys[:count])
        if progress:
            progress(first + 1, width)


@njit(cache=True, inline="always")
def _in_both(left: Array, right: Array, start: int, stop: int) -> int:
    """The bits set in both, in these words. The compiler knows this sum as one instruction."""
    total = 0
    for word in range(start, stop):
        bits = left[np.uint64(word)] & right[np.uint64(word)]
        bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
        bits = (bits & np.uint64(0x3333333333333333)) + ((bits >> np.uint64(2)) & np.uint64(0x3333333333333333))
        bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
        total += np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[assignment]
    return total


@njit(cache=True, nogil=True)
def _count_from(first: int, carriers: Array, known: Array, split: int, least: int, features: Ints, keys: Array) -> int:
    width, words = carriers.shape
    size, count = features.shape[1], 0
    # A pair is counted as the triple whose first feature is repeated.
    for second in range(first + size - 2, width if size == 3 else first + 1):
        if _in_both(carriers[first], carriers[second], 0, words) < least:
            continue
        carry, profiled = carriers[first] & carriers[second], known[first] & known[second]
        for last in range(second + 1, width):
            a, b = _in_both(carry, carriers[last], 0, split), _in_both(carry, carriers[last], split, words)
            if a + b < least:
                continue
            c, d = _in_both(profiled, known[last], 0, split) - a, _in_both(profiled, known[last], split, words) - b
            if min(c + d, a + c, b + d) >= least:
                features[count, 0], features[count, size - 2], features[count, size - 1] = first, second, last
                keys[count] = np.uint64(a | b << 16 | c << 32 | d << 48)
                count += 1
    return count
