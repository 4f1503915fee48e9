"""Permutation tests of the Cox interaction, for markers made without these patients' outcomes.

Every draw refits the whole adjusted model. A draw whose fit has no finite estimate has a z of zero, and is counted.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from theramark.arrays import Array, Floats, derive_seed
from theramark.errors import InputError
from theramark.stats.checks import labelled
from theramark.stats.cox import CoxFit
from theramark.stats.cox_kernel import RiskSets, Ties, Workspace, compiled, maximise, workspace
from theramark.stats.interaction import PRODUCT, fit_interaction
from theramark.stats.multiplicity import westfall_young
from theramark.stats.permutation import MonteCarloP, monte_carlo_p, shuffled
from theramark.threads import in_threads

MOST_DRAWS = 1_000_000
_ARM, _MARKER, _PRODUCT = range(3)
_DRAWS_AT_ONCE, _CELLS_AT_ONCE = 250, 1 << 22
# Newton's error squares at each step, so after one this small z is right to about as many digits.
_TOLERANCE = 1e-6

Progress = Callable[[int, int], None]


class PermutedInteraction(BaseModel):
    """Two-sided. `family` is adjusted, by Westfall and Young's min-p, over the markers tested in the same call."""

    z: float
    permutation: MonteCarloP
    family: MonteCarloP
    failed_draws: int


class InteractionData(NamedTuple):
    """Everything in the Cox model but the marker. `strata` each have their own baseline hazard."""

    time: ArrayLike
    event: ArrayLike
    treated: ArrayLike
    covariates: ArrayLike | None = None
    strata: ArrayLike | None = None
    ties: Ties = "efron"

    def fit(self, marker: ArrayLike) -> CoxFit:
        fit = fit_interaction(
            self.time, self.event, self.treated, marker, self.covariates, None, self.strata, self.ties
        )
        for name in fit.names[:3]:
            fit.term(name)
        return fit


def permute_arms(
    data: InteractionData,
    markers: Sequence[ArrayLike],
    within: ArrayLike | None = None,
    draws: int = 20_000,
    seed: int = 0,
    progress: Progress | None = None,
) -> list[PermutedInteraction]:
    """Shuffle the arms `within` strata, such as those of randomisation. All markers see the same draws."""
    fits = [data.fit(marker) for marker in markers]
    return _tested(fits, null_z(fits, _ARM, np.asarray(data.treated, dtype=bool), within, draws, seed, progress))


def random_partitions(
    data: InteractionData, high: ArrayLike, draws: int = 20_000, seed: int = 0, progress: Progress | None = None
) -> PermutedInteraction:
    """How often a random split into groups of the same sizes as `high` gives as large an interaction."""
    fits = [data.fit(high)]
    return _tested(fits, null_z(fits, _MARKER, np.asarray(high), None, draws, seed, progress))[0]


def null_z(
    fits: Sequence[CoxFit],
    column: int,
    values: Array,
    within: ArrayLike | None,
    draws: int,
    seed: int,
    progress: Progress | None = None,
) -> Floats:
    """Each fit's z, as (1 + draws, fits), with `values` shuffled into `column`. The first row is not shuffled."""
    if not 1 <= draws <= MOST_DRAWS:
        raise InputError(f"A permutation test takes from 1 to {MOST_DRAWS:,} draws.")
    order = fits[0].state.sets.order
    values, within = values[order], labelled(within, "stratum", len(order))[1][order]
    refitters = [_Refitter(fit, column) for fit in fits]
    blocks = [np.column_stack([refit(values[None]) for refit in refitters])]
    at_once = int(np.clip(_CELLS_AT_ONCE // len(values), 1, _DRAWS_AT_ONCE))

    def block_from(start: int) -> Floats:
        drawn = shuffled(values, min(at_once, draws - start), derive_seed(seed, column, start), within)
        return np.column_stack([refit(drawn) for refit in refitters])

    for number, block in enumerate(in_threads(block_from, range(0, draws, at_once))):
        blocks.append(block)
        if progress:
            progress(number * at_once + len(block), draws)
    return np.vstack(blocks)


def _tested(fits: Sequence[CoxFit], null: Floats) -> list[PermutedInteraction]:
    size = np.abs(np.nan_to_num(null)).round(5)
    return [
        PermutedInteraction(
            z=fit.z(PRODUCT),
            permutation=monte_carlo_p(size[0, index], size[1:, index]),
            family=family,
            failed_draws=int(np.isnan(null[1:, index]).sum()),
        )
        for index, (fit, family) in enumerate(zip(fits, westfall_young(size[0], size[1:]), strict=True))
    ]


class _Refitter:
    """Refits one model for each draw, starting from the fit of the terms that no draw changes."""

    def __init__(self, fit: CoxFit, column: int) -> None:
        state = fit.state
        self._state, self._column = state, column
        fixed = ~np.isin(np.arange(len(state.design)), (column, _PRODUCT))
        start = np.zeros(fixed.sum())
        maximise(state.sets, state.design[fixed], state.penalty[fixed], start, 1e-9, workspace(state.sets, len(start)))
        self._start = np.zeros(len(fixed))
        self._start[fixed] = start

    def __call__(self, drawn: Array) -> Floats:
        # Calls run in several threads at once, so each has its own arrays to write in.
        sets, design, penalty = self._state.sets, self._state.design.copy(), self._state.penalty
        work = workspace(sets, len(design))
        z: Floats = _refit(sets, design, penalty, self._start, self._column, drawn.astype(float), work)
        return z


@compiled
def _refit(
    sets: RiskSets, design: Floats, penalty: Floats, start: Floats, column: int, drawn: Floats, work: Workspace
) -> Floats:
    # The product of standardised columns has the same z as that of the raw ones.
    centre, scale = drawn[0].mean(), drawn[0].std()
    changed, other, product = design[column], design[_ARM + _MARKER - column], design[_PRODUCT]
    z, solved = np.full(len(drawn), np.nan), np.empty(len(start))
    for draw in range(len(drawn)):
        for row in range(len(changed)):
            changed[row] = (drawn[draw, row] - centre) / scale
            product[row] = changed[row] * other[row]
        coefficients = start.copy()
        if maximise(sets, design, penalty, coefficients, _TOLERANCE, work):
            # Forward substitution gives one column of the factor's inverse, whose squares sum to the variance.
            variance = 0.0
            for term in range(_PRODUCT, len(start)):
                rest = 1.0 if term == _PRODUCT else 0.0
                for earlier in range(_PRODUCT, term):
                    rest -= work.factor[term, earlier] * solved[earlier]
                solved[term] = rest / work.factor[term, term]
                variance += solved[term] ** 2
            z[draw] = coefficients[_PRODUCT] / np.sqrt(variance)
    return z
