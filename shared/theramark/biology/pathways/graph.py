"""A network as sparse matrices, and lists of its genes as the rows of another."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from theramark.arrays import Floats
from theramark.biology.pathways.edges import Network
from theramark.cohort.genes import current_symbol
from theramark.errors import InputError, LimitError

MOST_GENES = 40_000


@dataclass(frozen=True)
class Graph:
    """`arrows[i, j]` is 1 if gene i acts on gene j; it is symmetric unless `directed`.

    Ties in a ranking go to the earlier gene. So genes stand in the order of a hash: in the alphabet's, a tie would
    favour whole families, and their pathways would look enriched.
    """

    name: str
    genes: list[str]
    arrows: sparse.csr_array
    directed: bool

    @classmethod
    def of(cls, networks: Sequence[Network]) -> Self:
        """The union of networks that are all directed or all not, without loops or repeated edges."""
        name, directed = " and ".join(network.name for network in networks), networks[0].directed
        ends = [[gene for each in networks for gene in getattr(each, end)] for end in ("sources", "targets")]
        current = {gene: current_symbol(gene) for gene in {*ends[0], *ends[1]}}
        genes = sorted(set(current.values()), key=lambda gene: (zlib.crc32(gene.encode()), gene))
        if len(genes) > MOST_GENES:
            raise LimitError(f"{name}: the network has {len(genes):,} genes, and the limit is {MOST_GENES:,}.")
        position = {gene: index for index, gene in enumerate(genes)}
        number = {gene: position[symbol] for gene, symbol in current.items()}
        pairs = np.array([[number[gene] for gene in end] for end in ends], dtype=np.int32)
        pairs = pairs[:, pairs[0] != pairs[1]]
        if not pairs.size:
            raise InputError(f"{name}: no edge joins two different genes.")
        arrows = sparse.csr_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(len(genes), len(genes)))
        linked = np.unique(pairs)
        arrows = (arrows if directed else arrows + arrows.T).sign()[linked][:, linked].sorted_indices()
        return cls(name, [genes[index] for index in linked], arrows, directed)

    def __len__(self) -> int:
        return len(self.genes)

    @property
    def edges(self) -> int:
        return int(self.arrows.nnz // (1 if self.directed else 2))

    @cached_property
    def number(self) -> dict[str, int]:
        return {gene: index for index, gene in enumerate(self.genes)}

    @cached_property
    def links(self) -> sparse.csr_array:
        """The adjacency matrix, without direction."""
        return (self.arrows + self.arrows.T).sign() if self.directed else self.arrows

    @cached_property
    def degree(self) -> Floats:
        return np.array(np.diff(self.links.indptr), dtype=float)

    @cached_property
    def normalised(self) -> sparse.csr_array:
        """Each link divided by the root of its two genes' degrees."""
        scale = sparse.diags_array(self.degree**-0.5)
        return sparse.csr_array(scale @ self.links @ scale)

    def indicator(self, lists: Iterable[Iterable[str]]) -> sparse.csr_array:
        """Shape (lists, genes), with a 1 for each member. Genes outside the network are dropped."""
        rows = [sorted({self.number[gene] for gene in genes if gene in self.number}) for genes in lists]
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        columns = np.array([number for row in rows for number in row], dtype=np.int32)
        return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(rows), len(self)))
