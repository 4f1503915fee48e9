"""The immunophenoscore (Charoentong 2017), and its four checkpoint variants."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from theramark.arrays import Floats
from theramark.cohort.immune_tables import IMMUNE_CLASSES, IpsGene
from theramark.encoding.abundance import WHOLE_TRANSCRIPTOME, Abundance
from theramark.encoding.immune_score import ImmuneScore, require_genes
from theramark.errors import NotEstimableError

_CTLA4, _PD1 = frozenset({"CTLA4"}), frozenset({"PDCD1", "CD274", "PDCD1LG2"})
# The variants' definitions are unpublished. Our reading: a blocked checkpoint's weight becomes +1.
VARIANTS = {
    "IPS_ctla4_neg_pd1_neg": frozenset[str](),
    "IPS_ctla4_neg_pd1_pos": _PD1,
    "IPS_ctla4_pos_pd1_neg": _CTLA4,
    "IPS_ctla4_pos_pd1_pos": _CTLA4 | _PD1,
}
_LEAST_SHARE = 0.75


class Factor(NamedTuple):
    name: str
    group: str
    weight: float
    genes: list[str]


class Immunophenoscore(ImmuneScore):
    """`IPS` runs from 0 to 10; `IPS_AZ` is the sum of the four classes from which it is rounded."""

    kind = "encoding.immunophenoscore"
    factors: list[Factor]

    @classmethod
    def fit(cls, abundance: Abundance, table: Sequence[IpsGene]) -> Self:
        if abundance.measured.max() < WHOLE_TRANSCRIPTOME:
            raise NotEstimableError(
                f"it standardises each sample over its whole transcriptome, which takes {WHOLE_TRANSCRIPTOME:,} genes "
                f"or more, and the matrix has {int(abundance.measured.max()):,}"
            )
        factors = []
        for name, group in dict.fromkeys((row.factor, row.group) for row in table):
            rows = [row for row in table if (row.factor, row.group) == (name, group)]
            genes = require_genes(abundance, [row.gene for row in rows], _LEAST_SHARE, f"the factor {name}'s")
            factors.append(Factor(name, group, float(np.mean([row.weight for row in rows])), genes))
        return cls(genes=sorted({gene for factor in factors for gene in factor.genes}), factors=factors)

    @cached_property
    def names(self) -> list[str]:
        return ["IPS", *(f"IPS_{group}" for group in IMMUNE_CLASSES), "IPS_AZ", *VARIANTS]

    def factor_scores(self, abundance: Abundance) -> Floats:
        """Shape (samples, factors): the mean z-score of each factor's genes, before its weight."""
        usable = (abundance.measured >= WHOLE_TRANSCRIPTOME) & (abundance.spread > 0)
        means = np.empty((len(usable), len(self.factors)))
        for column, factor in enumerate(self.factors):
            logs = abundance.log2(factor.genes)
            found = (~np.isnan(logs)).sum(axis=1)
            means[:, column] = np.nansum(logs, axis=1) / np.where(
                found >= _LEAST_SHARE * len(factor.genes), found, np.nan
            )
        scores: Floats = (means - abundance.centre[:, None]) / np.where(usable, abundance.spread, np.nan)[:, None]
        return scores

    def class_scores(self, factor_scores: Floats, blocked: frozenset[str] = frozenset()) -> Floats:
        """Shape (samples, 4): the mean weighted score of each class's factors."""
        classes = []
        for group in IMMUNE_CLASSES:
            weighted = [
                factor_scores[:, column] * (1 if blocked.issuperset(factor.genes) else factor.weight)
                for column, factor in enumerate(self.factors)
                if factor.group == group
            ]
            classes.append(sum(weighted) / len(weighted))
        return np.column_stack(classes)

    def scores(self, abundance: Abundance) -> Floats:
        factor_scores = self.factor_scores(abundance)
        classes = self.class_scores(factor_scores)
        totals = [self.class_scores(factor_scores, blocked).sum(axis=1) for blocked in VARIANTS.values()]
        variants = [on_ten_point_scale(total) for total in totals]
        return np.column_stack([variants[0], classes, totals[0], *variants])


def on_ten_point_scale(total: Floats) -> Floats:
    scaled: Floats = np.rint(10 * np.clip(total, 0, 3) / 3)
    return scaled
