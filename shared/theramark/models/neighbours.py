"""The geometric predictor: a new patient borrows the blocks of the trial's patients whose stable ranks are nearest."""

from itertools import pairwise

import numpy as np
from numba import njit

from theramark.arrays import Floats, derive_seed
from theramark.models.pipeline import Predictor
from theramark.models.topology.blocks import borrowed_block
from theramark.models.topology.stable_rank import stable_rank
from theramark.parts import Tensor
from theramark.stats.block_log_rank import block_log_rank


class NeighbourPredictor(Predictor):
    """The score is the log-rank z of the synthetic block. Every patient gets the same random draws.

    `expression` has shape (patients, genes). By band: `edges` are ranks, `grids` and `curves` as in
    `topology.stable_rank`, and `covers` holds the blocks of each degree.
    """

    kind = "models.neighbours"
    holds_patient_rows = True
    expression: Tensor
    distances: Tensor
    edges: list[int]
    grids: Tensor
    curves: Tensor
    covers: list[list[Tensor]]
    draws: int
    points: int
    seed: int
    time: Tensor
    event: Tensor
    treated: Tensor

    def score(self, values: Floats) -> Floats:
        scores = np.full(len(values), np.nan)
        for row in np.flatnonzero(~np.isnan(values).all(axis=1)):
            scores[row] = block_log_rank(self.block(values[row])[None], self.time, self.event, self.treated)[0]
        return scores

    def contributions(self, values: Floats) -> Floats:
        """None: the score is not a sum over genes."""
        return np.zeros(values.shape)

    def block(self, sample: Floats) -> Floats:
        """How often each of the trial's patients stands in the sample's synthetic block."""
        known = ~np.isnan(sample)
        # Only the order of the distances matters, so genes that the sample lacks are simply left out.
        squared = _squared_distances(self.expression, np.where(known, sample, 0).astype(np.float32), known)
        ranked = np.argsort(squared, kind="stable")
        counts = np.zeros(len(ranked), np.float32)
        random = np.random.default_rng(derive_seed(self.seed, "newcomer"))
        for band, (start, end) in enumerate(pairwise(self.edges)):
            among = self.distances[np.ix_(ranked[start:end], ranked[start:end])]
            for degree, curve in enumerate(stable_rank(among, self.grids[band], self.draws, self.points, random)):
                counts += borrowed_block(curve, self.curves[band, degree], self.covers[band][degree])
        return counts


@njit(cache=True, fastmath={"reassoc"}, nogil=True)
def _squared_distances(rows: Floats, sample: Floats, known: Floats) -> Floats:
    squared = np.empty(len(rows))
    for row in range(len(rows)):
        total = 0.0
        for gene in range(len(sample)):
            total += known[gene] * np.float64(rows[row, gene] - sample[gene]) ** 2
        squared[row] = total
    return squared
