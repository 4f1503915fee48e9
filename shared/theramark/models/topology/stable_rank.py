"""Stable ranks: how many bars are longer than t, averaged over random subsets of a band of patients.

A curve is held as its mean over each cell of a grid, times the root of the cell's width, so the Euclidean
distance between two curves is their L2 distance. Curves have shape (..., degree, cell).
"""

from collections.abc import Iterable

import numpy as np
from numba import njit

from theramark.arrays import Floats, Ints
from theramark.models.topology.homology import Bars, rips_bars

DEGREES = 2
# The binary search in `_add_bar` is written out for this many.
CELLS = 32


def draw_bars(distances: Floats, draws: int, points: int, random: np.random.Generator) -> tuple[Bars, Ints]:
    """The bars of uniform subsets of `points` patients, and the subsets."""
    subsets = _subsets(random.random((draws, points)), len(distances))
    return rips_bars(distances, subsets), subsets


def fit_grid(pilot: Iterable[Bars]) -> Floats:
    """Cell edges for each degree, halfway between even steps and quantiles: an outlier cannot coarsen them much."""
    pooled = [(bars.merges.ravel(), bars.loops[:, 1] - bars.loops[:, 0]) for bars in pilot]
    grid = np.empty((DEGREES, CELLS + 1), np.float32)
    for degree, parts in enumerate(zip(*pooled, strict=True)):
        lengths = np.unique(np.concatenate(parts)).astype(float)
        if len(lengths) < 2:
            lengths = np.array([0, lengths.sum() or 1.0])
        progress = np.linspace(0, 1, len(lengths)) + (lengths - lengths[0]) / np.ptp(lengths)
        grid[degree] = np.interp(np.linspace(0, 2, CELLS + 1), progress, lengths)
    return grid


def mean_curves(bars: Bars, grid: Floats, shares: Floats) -> Floats:
    """One mean stable rank for each row of `shares`, shape (means, subsets), which weighs the subsets."""
    steps = (shares @ _steps(bars.merges, bars.loops, bars.starts, grid)).reshape(-1, DEGREES, CELLS + 1)
    heights = np.cumsum(steps[..., :0:-1], axis=-1)[..., ::-1]
    curves: Floats = heights * np.sqrt(np.diff(grid))
    return curves


def stable_rank(distances: Floats, grid: Floats, draws: int, points: int, random: np.random.Generator) -> Floats:
    """The curves of one band, from the distances among its patients."""
    bars, _ = draw_bars(distances, draws, points, random)
    curves: Floats = mean_curves(bars, grid, np.full((1, draws), 1 / draws, np.float32))[0]
    return curves


def stable_ranks_without_each(
    distances: Floats, grid: Floats, draws: int, points: int, random: np.random.Generator
) -> Floats:
    """For each patient of a run, the curves of the run without that patient, from `draws` subsets on average.

    The uniform subsets of the run that miss a patient are uniform subsets of the rest.
    """
    members = len(distances)
    bars, subsets = draw_bars(distances, -(-draws * members // (members - points)), points, random)
    return mean_curves(bars, grid, _shares_without_each(subsets, members))


@njit(cache=True)
def _subsets(uniform: Floats, members: int) -> Ints:
    """A partial Fisher–Yates shuffle for each row."""
    draws, points = uniform.shape
    deck, subsets = np.arange(members).astype(np.int32), np.empty((draws, points), np.int32)
    for draw in range(draws):
        for slot in range(points):
            other = np.uint64(slot + int(uniform[draw, slot] * (members - slot)))
            deck[slot], deck[other] = deck[other], deck[slot]
            subsets[draw, slot] = deck[slot]
    return subsets


@njit(cache=True)
def _shares_without_each(subsets: Ints, members: int) -> Floats:
    draws, points = subsets.shape
    shares, missed = np.ones((draws, members), np.float32), np.full(members, draws, np.int32)
    for draw in range(draws):
        for slot in range(points):
            member = np.uint32(subsets[draw, slot])
            shares[draw, member] = 0
            missed[member] -= 1
    scale = (1 / np.maximum(missed, 1)).astype(np.float32)
    for draw in range(draws):
        for column in range(members):
            shares[draw, column] *= scale[column]
    return shares.T


@njit(cache=True, inline="always")
def _add_bar(steps: Floats, draw: int, grid: Floats, inverse_widths: Floats, degree: int, length: float) -> None:
    """A bar covers the cells below its length, and part of the next. Slot k holds the step down after cell k − 1."""
    cell = np.uint64(0)
    for stride in (16, 8, 4, 2, 1):
        cell += np.uint64(stride) * np.uint64(length >= grid[degree, cell + np.uint64(stride)])
    part = min(max((length - grid[degree, cell]) * inverse_widths[degree, cell], np.float32(0)), np.float32(1))
    slot = np.uint64(degree * (CELLS + 1)) + cell
    steps[draw, slot] += np.float32(1) - part
    steps[draw, slot + np.uint64(1)] += part


@njit(cache=True)
def _steps(merges: Floats, loops: Floats, starts: Ints, grid: Floats) -> Floats:
    steps = np.zeros((len(merges), DEGREES * (CELLS + 1)), np.float32)
    inverse_widths = np.float32(1) / np.maximum(grid[:, 1:] - grid[:, :-1], np.float32(1e-30))
    for draw in range(len(merges)):
        for bar in range(merges.shape[1]):
            _add_bar(steps, draw, grid, inverse_widths, 0, merges[draw, bar])
        for bar in range(starts[draw], starts[draw + 1]):
            _add_bar(steps, draw, grid, inverse_widths, 1, loops[bar, 1] - loops[bar, 0])
    return steps
