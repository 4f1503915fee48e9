"""Genes flagged by their short variants alone: any mutation, or those that FATHMM or CScape calls drivers."""

from dataclasses import replace
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np

from theramark.arrays import Bools, Ints
from theramark.cohort.cohort import Cohort
from theramark.cohort.effects import Effect
from theramark.cohort.variants import detail, is_mutation, substitutions
from theramark.encoding.base import Encoder, Features
from theramark.encoding.genes import GeneEncoder
from theramark.errors import InputError

DriverRule = Literal["mutated", "fathmm", "cscape", "cscape_high"]
DRIVER_RULES: tuple[DriverRule, ...] = get_args(DriverRule)

# The thresholds that each tool's authors publish.
_FATHMM_CANCER = -0.75
_CSCAPE_ONCOGENIC, _CSCAPE_HIGH_CODING, _CSCAPE_HIGH_NON_CODING = 0.5, 0.89, 0.70


class DriverEncoder(Encoder):
    """1 if the gene has a driver, else 0; NaN if it was not sequenced, or has a variant that lacks its score."""

    kind = "encoding.drivers"
    rule: DriverRule
    genes: GeneEncoder

    @classmethod
    def fit(cls, cohort: Cohort, rule: DriverRule) -> Self:
        tool = rule.removesuffix("_high")
        if rule != "mutated" and np.isnan(detail(cohort.variants, f"{tool}_score")).all():
            raise InputError(f"The {rule!r} encoding needs scores. Name their table under [drivers], as {tool}.")
        return cls(rule=rule, genes=GeneEncoder.fit(_having(cohort, _verdicts(cohort, rule)[0])))

    @cached_property
    def names(self) -> list[str]:
        return [f"{gene}_{self.rule}" for gene in self.genes.names]

    def select(self, columns: Ints) -> Self:
        return type(self)(rule=self.rule, genes=self.genes.select(columns))

    def transform(self, cohort: Cohort) -> Features:
        driver, unscored = _verdicts(cohort, self.rule)
        features = self.genes.transform(_having(cohort, driver))
        if unscored.any():
            unknown = (self.genes.transform(_having(cohort, unscored)).values == 1) & (features.values != 1)
            features.values[unknown], features.known[unknown] = np.nan, False
            features.flag(unknown.any(axis=1), f"a variant has no {self.rule.removesuffix('_high')} score")
        return features


def _verdicts(cohort: Cohort, rule: DriverRule) -> tuple[Bools, Bools]:
    """Which variants are drivers, and which the tool could have scored but did not."""
    variants = cohort.variants
    short, effect = is_mutation(variants), variants["effect"].to_numpy()
    if rule == "mutated":
        return short, np.zeros_like(short)
    if rule == "fathmm":
        score = detail(variants, "fathmm_score")
        return short & (score < _FATHMM_CANCER), (effect == Effect.MISSENSE) & np.isnan(score)
    score = detail(variants, "cscape_score")
    non_coding = np.isin(effect, (Effect.SPLICE, Effect.SPLICE_REGION, Effect.UPSTREAM))
    high = score >= np.where(non_coding, _CSCAPE_HIGH_NON_CODING, _CSCAPE_HIGH_CODING)
    change = substitutions(variants)
    # With no alleles to judge by, a missense or nonsense variant is most likely one base.
    scorable = change.single | (~change.described & np.isin(effect, (Effect.MISSENSE, Effect.NONSENSE)))
    return short & (high if rule == "cscape_high" else score > _CSCAPE_ONCOGENIC), short & scorable & np.isnan(score)


def _having(cohort: Cohort, rows: Bools) -> Cohort:
    variants = cohort.variants.select(["sample", "gene", "effect", "residue"]).filter(rows)
    return replace(cohort, tables={"variants": variants})
