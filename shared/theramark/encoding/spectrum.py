"""The six-class substitution spectrum, and the ratio of transversions to transitions."""

from typing import Self

import numpy as np

from theramark.cohort.cohort import Cohort
from theramark.cohort.variants import SUBSTITUTIONS, substitutions
from theramark.encoding.base import Encoder, Features
from theramark.errors import InputError

_IS_TRANSITION = np.isin(SUBSTITUTIONS, ("C>T", "T>C"))


class SpectrumEncoder(Encoder):
    """Each class's share of a sample's single-base substitutions. NaN where there is nothing to divide by."""

    kind = "encoding.spectrum"

    @classmethod
    def fit(cls, cohort: Cohort) -> Self:
        if not substitutions(cohort.variants).single.any():
            raise InputError("The 'spectrum' encoding needs variants with their alleles, or with HGVS coding changes.")
        return cls()

    @property
    def names(self) -> list[str]:
        return [*SUBSTITUTIONS, "transversion_transition_ratio"]

    def transform(self, cohort: Cohort) -> Features:
        change, classes = substitutions(cohort.variants), len(SUBSTITUTIONS)
        cells = (cohort.variants["sample"].to_numpy().astype(np.int64) * classes + change.index)[change.single]
        counts = np.bincount(cells, minlength=len(cohort) * classes).reshape(len(cohort), classes)
        total, transitions = counts.sum(axis=1), counts[:, _IS_TRANSITION].sum(axis=1)
        above = np.column_stack([counts, total - transitions])
        below = np.column_stack([*[total] * classes, transitions])
        known = (below > 0) & cohort.profiled[:, None]
        return Features(np.divide(above, below, out=np.full(above.shape, np.nan), where=known), known)
