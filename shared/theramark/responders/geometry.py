"""Every patient's synthetic block, in the whole trial and in their own leave-one-out fold. No outcome is used."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from theramark.analysis import Context
from theramark.arrays import Array, Floats, Ints, derive_seed
from theramark.errors import InputError
from theramark.models.topology.blocks import borrowed_block
from theramark.models.topology.stable_rank import DEGREES, draw_bars, fit_grid, stable_ranks_without_each
from theramark.responders.cover import build_cover
from theramark.responders.settings import ResponderSettings

_LEAST_BANDS = 2
# A band holds at least this many times the points of a subset, or its subsets would be nearly all alike.
_BAND_ROOM = 1.5
_PILOT_DRAWS = 4
_PATIENTS_IN_TASK = 32
_STAGE = "Building each band in every fold"


@dataclass(frozen=True)
class Recipe:
    """All that a band's task depends on, so a checkpoint outlives a change of outcomes or of any other setting.

    Band b holds the others ranked from `edges[b]` up to `edges[b + 1]` by distance.
    """

    distances: Floats
    edges: Ints
    draws: int
    points: int
    cover: tuple[float, float, float]
    seed: int


@dataclass(frozen=True)
class Band:
    """`curves`, shape (degree, patients, cells), and the two `covers` are the whole trial's.

    `held_out[i, j]` counts patient j in the block that patient i borrows from the fold without i.
    """

    grid: Floats
    curves: Floats
    covers: list[Array]
    held_out: Array


@dataclass(frozen=True)
class Geometry:
    """Row i of `held_out` and of `reference` counts each patient in i's synthetic block; only the second holds i."""

    recipe: Recipe
    bands: list[Band]
    held_out: Floats
    reference: Floats


def least_patients(points: int) -> int:
    return _LEAST_BANDS * int(np.ceil(_BAND_ROOM * points)) + 2


def pairwise_distances(values: Floats) -> Floats:
    centred = values - values.mean(axis=0, dtype=float)
    gram = centred @ centred.T
    norms = np.diag(gram)
    distances: Floats = np.sqrt(np.maximum(norms[:, None] + norms - 2 * gram, 0)).astype(np.float32)
    return distances


def make_recipe(distances: Floats, settings: ResponderSettings) -> Recipe:
    # In a fold, a patient has all but two of the trial to rank.
    ranks = len(distances) - 2
    bands = min(settings.bands, ranks // int(np.ceil(_BAND_ROOM * settings.points)))
    if bands < _LEAST_BANDS:
        raise InputError(
            f"Too few patients: {len(distances)} have an arm, an outcome and expression, and the geometry needs at "
            f"least {least_patients(settings.points)}."
        )
    cover = (settings.window, settings.step, settings.merge_distance)
    edges = np.arange(bands + 1) * ranks // bands
    return Recipe(distances, edges, settings.draws, settings.points, cover, settings.seed)


def build_geometry(recipe: Recipe, context: Context) -> Geometry:
    def build(numbers: Sequence[int]) -> Iterator[Band]:
        if context.executor.workers > len(numbers):
            return _in_pieces(recipe, numbers, context)
        return context.map(_STAGE, build_band, recipe, numbers)

    return assemble(recipe, list(context.resuming(build, recipe, range(len(recipe.edges) - 1))))


def _in_pieces(recipe: Recipe, numbers: Sequence[int], context: Context) -> Iterator[Band]:
    """The same bands, for more workers than there are bands: their curves are drawn a few patients to a task."""
    patients = range(len(recipe.distances))
    groups = [patients[start : start + _PATIENTS_IN_TASK] for start in patients[::_PATIENTS_IN_TASK]]
    pieces = context.map("Drawing each band's curves", _draw_curves, recipe, list(itertools.product(numbers, groups)))
    drawn = []
    for band in numbers:
        grids, tables = zip(*itertools.islice(pieces, len(groups)), strict=True)
        drawn.append((band, (grids[0], np.concatenate(tables, axis=1))))
    return context.map(_STAGE, _build_from_curves, recipe, drawn)


def assemble(recipe: Recipe, bands: list[Band]) -> Geometry:
    blocks = np.vstack([cover for band in bands for cover in band.covers]).astype(np.float32)
    held_out = sum((band.held_out for band in bands), np.zeros(recipe.distances.shape, np.float32))
    return Geometry(recipe, bands, held_out, blocks.T @ blocks)


def build_band(recipe: Recipe, band: int) -> Band:
    return _build_from_curves(recipe, (band, None))


def _build_from_curves(recipe: Recipe, drawn: tuple[int, tuple[Floats, Floats] | None]) -> Band:
    folds = FoldCurves(recipe, *drawn)
    patients = np.arange(len(recipe.distances))
    whole = folds.whole_trial()
    held_out = np.zeros(recipe.distances.shape, np.uint8)
    for patient in patients.tolist():
        others = np.delete(patients, patient)
        for degree, curves in enumerate(folds.without(patient)):
            blocks = build_cover(curves, *recipe.cover)
            held_out[patient, others] += borrowed_block(whole[degree, patient], curves, blocks)
    return Band(folds.grid, whole, [build_cover(curves, *recipe.cover) for curves in whole], held_out)


class FoldCurves:
    """One band's stable ranks for every patient in every fold, from one pass of draws.

    Whoever is left out, a patient's band is a fixed run of one more rank, less one member: the first if the
    left-out patient ranks before the run, the last if after it, and otherwise that patient.
    """

    def __init__(self, recipe: Recipe, band: int, drawn: tuple[Floats, Floats] | None = None) -> None:
        self.grid, self._table = drawn or _draw_curves(recipe, (band, range(len(recipe.distances))))
        start, end = recipe.edges[band : band + 2].tolist()
        self._dropped = np.clip(np.argsort(_ranked(recipe.distances), axis=1) - start, 0, end - start)

    def whole_trial(self) -> Floats:
        """Shape (degree, patients, cells). A patient's own entry is also their curve as a newcomer to their fold."""
        return self._table[:, :, -1].copy()

    def without(self, patient: int) -> Floats:
        """The other patients' curves in the fold that leaves `patient` out."""
        others = np.delete(np.arange(len(self._dropped)), patient)
        return np.ascontiguousarray(self._table[:, others, self._dropped[others, patient]])


def _draw_curves(recipe: Recipe, piece: tuple[int, range]) -> tuple[Floats, Floats]:
    """A band's grid, and some patients' curves without each member of their run: (degree, patients, members, cells)."""
    (band, patients), distances = piece, recipe.distances
    start, end = recipe.edges[band : band + 2].tolist()
    runs = _ranked(distances)[:, start : end + 1]
    random = np.random.default_rng(derive_seed(recipe.seed, "band", band))
    grid = fit_grid(draw_bars(distances[np.ix_(run, run)], _PILOT_DRAWS, recipe.points, random)[0] for run in runs)
    table = np.empty((DEGREES, len(patients), runs.shape[1], grid.shape[1] - 1), np.float32)
    for row, patient in enumerate(patients):
        among = distances[np.ix_(runs[patient], runs[patient])]
        random = np.random.default_rng(derive_seed(recipe.seed, "band", band, patient))
        table[:, row] = stable_ranks_without_each(among, grid, recipe.draws, recipe.points, random).swapaxes(0, 1)
    return grid, table


def _ranked(distances: Floats) -> Ints:
    """Each patient's others, nearest first, and last the patient."""
    return np.argsort(np.where(np.eye(len(distances), dtype=bool), np.inf, distances), axis=1, kind="stable")
