"""Tumour mutational burden: the cohort's own column, or else counted from its variants."""

from typing import Self

import numpy as np

from theramark.arrays import Floats
from theramark.cohort.cohort import Cohort
from theramark.cohort.effects import Effect
from theramark.cohort.spec import TmbUnit
from theramark.encoding.base import Encoder, Features
from theramark.errors import InputError

# The Friends of Cancer Research rule.
_COUNTED = (Effect.MISSENSE, Effect.NONSENSE, Effect.FRAMESHIFT, Effect.INFRAME)
_MIN_ALLELE_FRACTION, _MIN_DEPTH, _MIN_ALTERNATE_READS = 0.05, 25, 3


def has_tmb(cohort: Cohort) -> bool:
    return "tmb" in cohort.columns or bool(cohort.profiled.any())


class TmbEncoder(Encoder):
    """One feature, `TMB`. Its definition is frozen: supplied or counted, and the unit."""

    kind = "encoding.tmb"
    supplied: bool
    unit: TmbUnit

    @classmethod
    def fit(cls, cohort: Cohort) -> Self:
        if not has_tmb(cohort):
            raise InputError("The cohort has neither a 'tmb' column nor variants from which to count TMB.")
        if "tmb" in cohort.columns and cohort.info.tmb_unit:
            return cls(supplied=True, unit=cohort.info.tmb_unit)
        return cls(supplied=False, unit="per_mb" if all(assay.size_mb for assay in cohort.assays) else "count")

    @property
    def names(self) -> list[str]:
        return ["TMB"]

    def transform(self, cohort: Cohort) -> Features:
        given = self.supplied and "tmb" in cohort.columns
        if given:
            tmb = cohort.columns["tmb"]
        elif self.supplied:
            tmb = np.full(len(cohort), np.nan)
        else:
            tmb = self._count(cohort)
        features = Features(tmb[:, None], ~np.isnan(tmb)[:, None])
        features.flag(np.isnan(tmb), "TMB is missing")
        if given and cohort.info.tmb_unit != self.unit:
            refusal = f"the model needs TMB as {self.unit}, not {cohort.info.tmb_unit}"
            features.refusals = dict.fromkeys(np.flatnonzero(~np.isnan(tmb)).tolist(), refusal)
        return features

    def _count(self, cohort: Cohort) -> Floats:
        variants = cohort.variants

        def detail(name: str) -> Floats:
            return variants[name].to_numpy() if name in variants.column_names else np.full(len(variants), np.nan)

        alternate = detail("alternate_reads")
        depth = np.where(np.isnan(detail("depth")), alternate + detail("reference_reads"), detail("depth"))
        fraction = np.where(
            np.isnan(detail("allele_fraction")), alternate / np.maximum(depth, 1), detail("allele_fraction")
        )
        # A comparison with NaN is false, so a filter whose field is missing removes nothing.
        weak = (fraction < _MIN_ALLELE_FRACTION) | (depth < _MIN_DEPTH) | (alternate < _MIN_ALTERNATE_READS)
        counted = np.isin(variants["effect"].to_numpy(), _COUNTED) & ~weak
        sizes = [
            (assay.size_mb if self.unit == "per_mb" else 1) if "mutation" in assay.targets else None
            for assay in cohort.assays
        ]
        counts = np.bincount(variants["sample"].to_numpy()[counted], minlength=len(cohort))
        tmb: Floats = counts / np.array([*sizes, None], dtype=float)[cohort.assay_index]
        return tmb
