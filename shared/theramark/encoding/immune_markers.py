"""The expression of checkpoint, T-effector and interferon-γ genes."""

from functools import cached_property
from typing import Self

from theramark.arrays import Floats
from theramark.encoding.abundance import Abundance
from theramark.encoding.immune_score import ImmuneScore, require_genes

MARKERS = {
    # The inhibitory checkpoints of the network paper, with CTLA4 and TIGIT.
    "checkpoint": ("PDCD1", "CD274", "PDCD1LG2", "CTLA4", "LAG3", "HAVCR2", "TIGIT", "IDO1", "VTCN1"),
    # McDermott 2018.
    "t_effector": ("CD8A", "EOMES", "PRF1", "IFNG", "CD274"),
    # Ayers 2017.
    "interferon_gamma": ("IFNG", "STAT1", "IDO1", "CXCL9", "CXCL10", "HLA-DRA"),
}
# Genes that the network paper compares one at a time, beside those above.
FURTHER_GENES = ("CD3D", "CD4", "CCL4", "TBX21", "CD40", "CD80")
SINGLE_GENES = tuple(dict.fromkeys([*(gene for genes in MARKERS.values() for gene in genes), *FURTHER_GENES]))
_LEAST_SHARE = 0.75


class MarkerMean(ImmuneScore):
    """The mean log2(TPM + 1). Genes differ in level, so a sample that lacks one of them has no score."""

    kind = "encoding.marker_mean"
    name: str

    @classmethod
    def fit(cls, abundance: Abundance, name: str) -> Self:
        return cls(name=name, genes=require_genes(abundance, MARKERS[name], _LEAST_SHARE))

    @cached_property
    def names(self) -> list[str]:
        return [f"{self.name}_score"]

    def scores(self, abundance: Abundance) -> Floats:
        means: Floats = abundance.log2(self.genes).mean(axis=1, keepdims=True)
        return means


class MarkerGenes(ImmuneScore):
    """Each marker's own log2(TPM + 1)."""

    kind = "encoding.marker_genes"

    @classmethod
    def fit(cls, abundance: Abundance) -> Self:
        return cls(genes=require_genes(abundance, SINGLE_GENES, 0.1))

    @cached_property
    def names(self) -> list[str]:
        return [f"{gene}_expression" for gene in self.genes]

    def scores(self, abundance: Abundance) -> Floats:
        return abundance.log2(self.genes)
