"""Tumour mutational burden: the cohort's own column, or else counted from its variants."""

from typing import Literal, Self

import numpy as np
import pyarrow as pa

from theramark.arrays import Bools, Floats
from theramark.cohort.cohort import Cohort
from theramark.cohort.effects import Effect
from theramark.cohort.spec import TmbUnit
from theramark.cohort.variants import detail
from theramark.encoding.base import Encoder, Features
from theramark.errors import InputError

# The Friends of Cancer Research rule.
_IS_COUNTED = np.isin(list(Effect), (Effect.MISSENSE, Effect.NONSENSE, Effect.FRAMESHIFT, Effect.INFRAME))
_FIELDS = ("allele_fraction", "depth", "reference_reads", "alternate_reads")
_MIN_ALLELE_FRACTION, _MIN_DEPTH, _MIN_ALTERNATE_READS = 0.05, 25, 3

# What training's counts were made over. A count from a panel and one from an exome are not on one scale.
Breadth = Literal["exome", "panel", "mixed"]


def has_tmb(cohort: Cohort) -> bool:
    return "tmb" in cohort.columns or bool(cohort.profiled.any())


def breadth_of(cohort: Cohort) -> Breadth:
    assays = [cohort.assays[index] for index in np.unique(cohort.assay_index[cohort.profiled])]
    whole = {assay.targets["mutation"].all_but for assay in assays if "mutation" in assay.targets}
    return "mixed" if len(whole) != 1 else "exome" if whole.pop() else "panel"


def comparable(cohort: Cohort, breadth: Breadth) -> Bools:
    """The samples that were sequenced for mutations about as broadly as training's were."""
    targets = [assay.targets.get("mutation") for assay in cohort.assays]
    alike = [each is not None and breadth in ("mixed", "exome" if each.all_but else "panel") for each in targets]
    return np.array([*alike, False])[cohort.assay_index]


def depth_and_fraction(variants: pa.Table) -> tuple[Floats, Floats]:
    """Each variant's depth and allele fraction, as given or else from its read counts."""
    alternate, depth, fraction = (detail(variants, name) for name in ("alternate_reads", "depth", "allele_fraction"))
    depth = np.where(np.isnan(depth), alternate + detail(variants, "reference_reads"), depth)
    return depth, np.where(np.isnan(fraction), alternate / np.maximum(depth, 1), fraction)


def counted_in_tmb(variants: pa.Table) -> Bools:
    alternate, (depth, fraction) = detail(variants, "alternate_reads"), depth_and_fraction(variants)
    alternate = np.where(np.isnan(alternate), np.round(fraction * depth), alternate)
    # A comparison with NaN is false, so a filter whose field is missing removes nothing.
    weak = (fraction < _MIN_ALLELE_FRACTION) | (depth < _MIN_DEPTH) | (alternate < _MIN_ALTERNATE_READS)
    counted: Bools = _IS_COUNTED[variants["effect"].to_numpy()] & ~weak
    return counted


def describe_tmb(cohort: Cohort) -> str:
    """How this cohort's TMB is defined, as a sentence for a report."""
    encoder = TmbEncoder.fit(cohort)
    if encoder.supplied:
        return f"TMB is the cohort's own column, as {'a count' if encoder.unit == 'count' else 'mutations per Mb'}."
    sizes = ", ".join(
        dict.fromkeys(f"{assay.size_mb:g} Mb for {assay.name}" for assay in cohort.assays if assay.size_mb)
    )
    has = {name for name in _FIELDS if not np.isnan(detail(cohort.variants, name)).all()}
    has_depth = "depth" in has or {"reference_reads", "alternate_reads"} <= has
    filters = {
        f"allele fraction ≥ {_MIN_ALLELE_FRACTION}": "allele_fraction" in has
        or (has_depth and "alternate_reads" in has),
        f"depth ≥ {_MIN_DEPTH}": has_depth,
        f"≥ {_MIN_ALTERNATE_READS} variant reads": "alternate_reads" in has or (has_depth and "allele_fraction" in has),
    }
    applied, skipped = (", ".join(name for name in filters if filters[name] == state) for state in (True, False))
    return (
        "TMB counts missense, nonsense, frameshift and in-frame variants"
        + (f" with {applied}" if applied else "")
        + (f", over {sizes}." if encoder.unit == "per_mb" else ". It is a count, as the assay's size is not stated.")
        + (f" The files lack the fields for these filters: {skipped}." if skipped else "")
    )


class TmbEncoder(Encoder):
    """One feature, `TMB`. Its definition is frozen: supplied or counted, and the unit."""

    kind = "encoding.tmb"
    supplied: bool
    unit: TmbUnit
    breadth: Breadth = "mixed"
    ranges: dict[str, tuple[float, float]] = {}

    @classmethod
    def fit(cls, cohort: Cohort) -> Self:
        if not has_tmb(cohort):
            raise InputError("The cohort has neither a 'tmb' column nor variants from which to count TMB.")
        if "tmb" in cohort.columns and cohort.info.tmb_unit:
            encoder = cls(supplied=True, unit=cohort.info.tmb_unit)
        elif all(assay.size_mb for assay in cohort.assays):
            encoder = cls(supplied=False, unit="per_mb")
        else:
            encoder = cls(supplied=False, unit="count", breadth=breadth_of(cohort))
        return encoder.model_copy(update={"ranges": encoder.transform(cohort).ranges(encoder.names)})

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
        features.flag_outside(self.names, self.ranges)
        if given and cohort.info.tmb_unit != self.unit:
            refusal = f"the model needs TMB as {self.unit}, not {cohort.info.tmb_unit}"
            features.refusals = dict.fromkeys(np.flatnonzero(~np.isnan(tmb)).tolist(), refusal)
        return features

    def _count(self, cohort: Cohort) -> Floats:
        variants = cohort.variants
        sizes = [assay.size_mb if self.unit == "per_mb" else 1 for assay in cohort.assays]
        counts = np.bincount(variants["sample"].to_numpy()[counted_in_tmb(variants)], minlength=len(cohort))
        tmb = counts / np.array([*sizes, None], dtype=float)[cohort.assay_index]
        return np.where(comparable(cohort, self.breadth), tmb, np.nan)
