"""Cell fractions by least squares, as in quanTIseq: none negative, and together at most 1."""

from functools import cached_property
from typing import Self

import numpy as np

from theramark.arrays import Bools, Floats
from theramark.cohort.immune_tables import SignatureMatrix
from theramark.encoding.abundance import Abundance
from theramark.encoding.immune_score import ImmuneScore, require_genes
from theramark.errors import NotEstimableError
from theramark.parts import Tensor

_LEAST_SHARE, _LEAST_SHARE_OF_FROZEN = 0.7, 0.9
_NEGLIGIBLE = 1e-10


class Deconvolution(ImmuneScore):
    """`signature` has shape (genes, cell types). `fraction_other` is the rest, which is mostly tumour."""

    kind = "encoding.deconvolution"
    cell_types: list[str]
    signature: Tensor
    mrna: Tensor

    @classmethod
    def fit(cls, abundance: Abundance, matrix: SignatureMatrix) -> Self:
        genes = require_genes(abundance, matrix.genes, _LEAST_SHARE, "the signature's")
        signature = np.array(matrix.values)[np.isin(matrix.genes, genes)]
        if np.linalg.matrix_rank(signature) < len(matrix.cell_types):
            raise NotEstimableError("the signature's genes cannot tell all of its cell types apart")
        mrna = np.array(matrix.mrna or np.ones(len(matrix.cell_types)))
        return cls(genes=genes, cell_types=matrix.cell_types, signature=signature, mrna=mrna)

    @cached_property
    def names(self) -> list[str]:
        return [f"fraction_{name}" for name in (*self.cell_types, "other")]

    def scores(self, abundance: Abundance) -> Floats:
        mixtures = abundance.tpm(self.genes)
        measured: Bools = ~np.isnan(mixtures)
        shares = np.full((len(mixtures), len(self.cell_types)), np.nan)
        alike: dict[bytes, list[int]] = {}
        for row in np.flatnonzero(measured.mean(axis=1) >= _LEAST_SHARE_OF_FROZEN).tolist():
            alike.setdefault(measured[row].tobytes(), []).append(row)
        for rows in alike.values():
            genes = measured[rows[0]]
            shares[rows] = bounded_least_squares(self.signature[genes], mixtures[np.ix_(rows, genes)])
        # A cell with more mRNA takes more of the mixture than its number would.
        total, cells = shares.sum(axis=1, keepdims=True), shares / self.mrna
        cells *= total / np.maximum(cells.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        fractions = np.hstack([cells, 1 - total])
        return np.where(fractions < _NEGLIGIBLE, 0, fractions)


def bounded_least_squares(signature: Floats, mixtures: Floats) -> Floats:
    """For each row b of `mixtures`, the f ≥ 0 with Σf ≤ 1 that minimises |signature · f − b|.

    With a column of zeros for the remainder, Σf = 1, so the residual is (signature − b)f. Non-negative least
    squares of that with the row Σu = 1 below it gives a u that is exactly proportional to f.
    """
    from scipy.optimize import nnls

    types, scale = signature.shape[1], np.linalg.norm(signature)
    basis, reduced = np.linalg.qr(signature / scale)
    project, columns = basis.T / scale, np.hstack([reduced, np.zeros((types, 1))])
    system, target = np.ones((types + 1, types + 1)), np.append(np.zeros(types), 1)
    weights = np.empty((len(mixtures), types + 1))
    for row, mixture in enumerate(np.ascontiguousarray(mixtures)):
        system[:types] = columns - (project * mixture).sum(axis=1, keepdims=True)
        weights[row] = nnls(system, target, maxiter=50 * types)[0]
    fractions: Floats = weights[:, :types] / weights.sum(axis=1, keepdims=True)
    return fractions
