"""The immune scores as one frozen encoder."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from theramark.arrays import Floats
from theramark.cohort.cohort import Cohort, Expression
from theramark.cohort.immune_tables import CIBERSORT, ImmuneTables
from theramark.encoding.abundance import Abundance
from theramark.encoding.base import Encoder, Features
from theramark.encoding.deconvolution import Deconvolution
from theramark.encoding.immune_markers import MARKERS, SINGLE_GENES, MarkerGenes, MarkerMean
from theramark.encoding.immune_score import ImmuneScore
from theramark.encoding.immunophenoscore import Immunophenoscore
from theramark.errors import InputError, NotEstimableError

# The scores behind each name of `fit_encoder`. `immune` takes whichever the cohort supports.
_SCORES_OF = {
    "immunophenoscore": ("immunophenoscore",),
    "cell_fractions": ("cell_fractions",),
    "immune_markers": (*MARKERS, "marker_genes"),
}
IMMUNE_ENCODINGS = ("immune", *_SCORES_OF)


class ImmuneEncoder(Encoder):
    """`cibersort` lists the cell types read from a result table. `unsupported` says why a score is not here.

    A log2 sample with fewer than `least_genes` is flagged, since its least value may not show training's pseudocount.
    """

    kind = "encoding.immune"
    scores: dict[str, ImmuneScore]
    cibersort: list[str] = []
    unsupported: dict[str, str] = {}
    least_genes: int = 0

    @classmethod
    def fit(cls, cohort: Cohort, encodings: Sequence[str] = ("immune",)) -> Self:
        """An encoding that is asked for by name must be supported; of `immune`, some part must be."""
        encoder = cls.supported_by(cohort, abundance_of(cohort), encodings)
        for name in encodings:
            wanted = _SCORES_OF.get(name, encoder.left_out)
            if all(score in encoder.left_out for score in wanted) and (name != "immune" or not encoder.names):
                raise InputError(f"The encoding {name!r} is not possible: {encoder.left_out[next(iter(wanted))]}.")
        return encoder

    @classmethod
    def supported_by(cls, cohort: Cohort, abundance: Abundance, encodings: Sequence[str] = ("immune",)) -> Self:
        """Every score of these encodings that the cohort supports, which may be none."""
        if abundance.problems:
            problem = next(iter(abundance.problems.values()))
            if 2 * len(abundance.problems) >= np.count_nonzero(abundance.measured):
                raise InputError(f"The expression is on the wrong scale: {problem}.")
        wanted = [score for name, each in _SCORES_OF.items() if {name, "immune"} & set(encodings) for score in each]
        cibersort = []
        if CIBERSORT in cohort.tables and "cell_fractions" in wanted:
            wanted.remove("cell_fractions")
            cibersort = [name for name in cohort.tables[CIBERSORT].column_names if name != "sample"]
        scores, left_out = {}, {}
        for name in wanted:
            try:
                scores[name] = _fit(name, abundance, cohort.info.immune or ImmuneTables())
            except NotEstimableError as error:
                left_out[name] = str(error)
        least_genes = int(abundance.measured.max()) // 2 if abundance.small_pseudocount else 0
        return cls(scores=scores, cibersort=cibersort, unsupported=left_out, least_genes=least_genes)

    @cached_property
    def names(self) -> list[str]:
        computed = [name for score in self.scores.values() for name in score.names]
        return [*computed, *(f"cibersort_{name}" for name in self.cibersort)]

    @property
    def left_out(self) -> dict[str, str]:
        return self.unsupported

    def transform(self, cohort: Cohort) -> Features:
        return self.features(cohort, abundance_of(cohort))

    def features(self, cohort: Cohort, abundance: Abundance) -> Features:
        """`transform`, for a caller that already has the cohort's abundance."""
        values = np.hstack([*(score.scores(abundance) for score in self.scores.values()), self._given(cohort)])
        features = Features(values, ~np.isnan(values))
        if self.scores:
            features.refusals = dict(abundance.problems)
            genes = sorted({gene for score in self.scores.values() for gene in score.genes})
            lacking = np.isnan(abundance.log2(genes)).any(axis=1) & (abundance.measured > 0)
            features.flag(lacking, "some genes of the immune scores are missing")
            if cohort.expression and cohort.expression.scale == "log2":
                partial = (abundance.measured > 0) & (abundance.measured < self.least_genes)
                features.flag(partial, "too few genes to show the pseudocount; give the whole profile, or TPM")
        features.flag(np.isnan(values).sum(axis=1) > 0, "some immune scores are missing")
        return features

    def _given(self, cohort: Cohort) -> Floats:
        values = np.full((len(cohort), len(self.cibersort)), np.nan)
        if (table := cohort.tables.get(CIBERSORT)) is not None:
            for column, name in enumerate(self.cibersort):
                if name in table.column_names:
                    values[table["sample"].to_numpy(), column] = table[name].to_numpy()
        return values


def abundance_of(cohort: Cohort) -> Abundance:
    """A cohort without expression is one in which nothing was measured."""
    return Abundance(cohort.expression or Expression([""], np.full((len(cohort), 1), np.nan), "log2"))


def genes_wanted(tables: ImmuneTables) -> dict[str, list[str]]:
    """The genes that each score would use, if the matrix had them all."""
    return {
        "immunophenoscore": sorted({row.gene for row in tables.ips_genes}),
        "cell_fractions": tables.signature.genes if tables.signature else [],
        **{name: list(genes) for name, genes in MARKERS.items()},
        "marker_genes": list(SINGLE_GENES),
    }


def _fit(name: str, abundance: Abundance, tables: ImmuneTables) -> ImmuneScore:
    if not abundance.measured.any():
        raise NotEstimableError("the cohort has no expression")
    if name == "immunophenoscore":
        if not tables.ips_genes:
            raise NotEstimableError("it needs its gene table: run `theramark fetch immunophenogram`, or name the file")
        return Immunophenoscore.fit(abundance, tables.ips_genes)
    if name == "cell_fractions":
        if not tables.signature:
            raise NotEstimableError("it needs a signature matrix: run `theramark fetch til10`, or name one")
        return Deconvolution.fit(abundance, tables.signature)
    return MarkerMean.fit(abundance, name) if name in MARKERS else MarkerGenes.fit(abundance)
