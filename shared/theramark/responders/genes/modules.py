"""Modules: clusters of co-expressed genes among those that follow a score, each summarised by an eigengene."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import squareform

from theramark.arrays import Bools, Floats, Ints
from theramark.responders.genes.matrix import GeneMatrix, strongest

_CUT, _LEAST_GENES = 0.65, 5


@dataclass(frozen=True)
class Module:
    """`genes` come most correlated first. `eigengene` covers every patient, and rises with the score."""

    genes: Ints
    eigengene: Floats


def find_modules(matrix: GeneMatrix, training: Bools, rho: Floats, genes: int, most: int | None = None) -> list[Module]:
    """Average linkage on 1 − |r| among the strongest `genes`. A module leads by the sum of its genes' rho²."""
    top = strongest(rho, genes)
    z = matrix.z_scores(training, top)
    seen = z.compress(training, axis=1)
    correlation = seen @ seen.T / seen.shape[1]
    distance = np.maximum(1 - np.abs(squareform(correlation, checks=False)), 0)
    cluster = fcluster(linkage(distance, "average"), _CUT, "distance")
    strength = np.bincount(cluster, rho[top] ** 2) * (np.bincount(cluster) >= _LEAST_GENES)
    modules = []
    for number in np.argsort(-strength, kind="stable")[: np.count_nonzero(strength)][:most]:
        members = np.flatnonzero(cluster == number)
        direction = rho[top[members]].astype(float)
        variance, axis = eigsh(correlation[np.ix_(members, members)].astype(float), k=1, v0=direction)
        loadings = axis[:, 0] * np.copysign(1 / np.sqrt(variance[0]), axis[:, 0] @ direction)
        modules.append(Module(top[members], loadings @ z[members]))
    return modules
