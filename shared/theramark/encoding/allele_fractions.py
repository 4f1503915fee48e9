"""The allele fractions of a tumour's mutations, which reflect its purity and how clonal it is."""

from typing import Self

import numpy as np
import pyarrow as pa

from theramark.arrays import Floats
from theramark.cohort.cohort import Cohort
from theramark.cohort.variants import is_mutation
from theramark.encoding.base import Encoder, Features
from theramark.encoding.tmb import depth_and_fraction
from theramark.errors import InputError


def has_allele_fractions(cohort: Cohort) -> bool:
    return bool((_fractions(cohort.variants) > 0).any())


class AlleleFractionEncoder(Encoder):
    """Their median, their largest, and their SD over their mean. NaN where there are too few to say."""

    kind = "encoding.allele_fractions"

    @classmethod
    def fit(cls, cohort: Cohort) -> Self:
        if not has_allele_fractions(cohort):
            raise InputError("The 'allele_fractions' encoding needs variants with allele fractions or read counts.")
        return cls()

    @property
    def names(self) -> list[str]:
        return ["median_allele_fraction", "largest_allele_fraction", "allele_fraction_spread"]

    def transform(self, cohort: Cohort) -> Features:
        sample, fraction = cohort.variants["sample"].to_numpy(), _fractions(cohort.variants)
        mutated = np.bincount(sample[is_mutation(cohort.variants)], minlength=len(cohort)) > 0
        order = np.lexsort((fraction, sample))
        order = order[fraction[order] > 0]
        fraction = fraction[order]
        rows, start, count = np.unique(sample[order], return_index=True, return_counts=True)
        mean = np.add.reduceat(fraction, start) / count
        squares = np.add.reduceat((fraction - np.repeat(mean, count)) ** 2, start)
        values = np.full((len(cohort), len(self.names)), np.nan)
        values[rows, 0] = (fraction[start + (count - 1) // 2] + fraction[start + count // 2]) / 2
        values[rows, 1] = fraction[start + count - 1]
        values[rows, 2] = np.sqrt(squares / np.where(count > 1, count - 1, np.nan)) / mean
        # A sequenced sample with no mutations has supplied all that there is.
        lacking = mutated & np.isnan(values[:, 0])
        features = Features(values, np.repeat((cohort.profiled & ~lacking)[:, None], len(self.names), axis=1))
        features.flag(lacking, "the variants have no allele fractions")
        return features


def _fractions(variants: pa.Table) -> Floats:
    return np.where(is_mutation(variants), depth_and_fraction(variants)[1], np.nan)
