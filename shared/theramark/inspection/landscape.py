"""How often each gene is altered, among the patients profiled for it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from theramark.arrays import Bools, Ints
from theramark.cohort import Cohort
from theramark.cohort.assays import KINDS
from theramark.cohort.effects import KIND_OF_EFFECT, Effect
from theramark.cohort.values import distinct
from theramark.cohort.variants import alters_gene

_SHORT = tuple(effect for effect in Effect if effect >= Effect.SPLICE)
GROUPS: dict[str, tuple[Effect, ...]] = {
    "altered": tuple(Effect),
    "short_variants": _SHORT,
    "amplifications": (Effect.AMPLIFICATION,),
    "deletions": (Effect.DELETION,),
    "rearrangements": (Effect.REARRANGEMENT,),
}


@dataclass(frozen=True)
class Landscape:
    """The alterations, within their assays, of one profiled sample of each patient.

    `covered` has shape (assays, genes, kinds). `sample`, `gene` and `effect` have one entry for each alteration.
    """

    cohort: Cohort
    genes: list[str]
    covered: Bools
    sample: Ints
    gene: Ints
    effect: Ints

    @classmethod
    def of(cls, cohort: Cohort) -> "Landscape":
        cohort = cohort.keep(cohort.profiled, "not sequenced")
        if len(set(cohort.patient_ids)) < len(cohort):
            cohort = cohort.one_sample_each()
        variants = cohort.variants
        genes, gene = distinct(variants["gene"])
        sample, effect = variants["sample"].to_numpy(), variants["effect"].to_numpy()
        covered = np.array([assay.covers(genes[:-1]) for assay in cohort.assays])
        rows = alters_gene(variants) & covered[cohort.assay_index[sample], gene, KIND_OF_EFFECT[effect]]
        return cls(cohort, genes[:-1], covered, sample[rows], gene[rows], effect[rows])

    def top(self, group: str, count: int) -> list[dict[str, Any]]:
        """The genes altered in the most patients. Ties go by name."""
        rows = np.isin(self.effect, GROUPS[group])
        pairs = np.unique(self.gene[rows].astype(np.int64) * len(self.cohort) + self.sample[rows])
        altered = np.bincount(pairs // len(self.cohort), minlength=len(self.genes))
        kinds = np.isin(np.arange(len(KINDS)), KIND_OF_EFFECT[list(GROUPS[group])])
        users = np.bincount(self.cohort.assay_index, minlength=len(self.covered))
        profiled = users @ self.covered[:, :, kinds].any(axis=2)
        return [
            {"gene": self.genes[gene], "altered": int(altered[gene]), "profiled": int(profiled[gene])}
            for gene in np.lexsort((np.array(self.genes), -altered))[:count]
            if altered[gene]
        ]
