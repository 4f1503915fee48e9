"""Expression of named genes on a frozen scale, and signatures of their z-scores."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from theramark.arrays import Floats, Ints
from theramark.cohort.cohort import Cohort
from theramark.cohort.spec import ExpressionScale
from theramark.encoding.base import Encoder, Features
from theramark.errors import InputError, listing
from theramark.parts import Tensor

MAX_MISSING_SHARE = 0.2
_MIN_SIGNATURE_SHARE = 0.5


class ExpressionEncoder(Encoder):
    """One feature for each gene; TPM becomes log2(TPM + 1). `mean` and `spread` are those of training.

    A missing gene takes its mean. A sample on another scale, or with too many missing, is refused and is NaN.
    """

    kind = "encoding.expression"
    genes: list[str]
    scale: ExpressionScale
    mean: Tensor
    spread: Tensor
    standardise: bool = False

    @classmethod
    def fit(cls, cohort: Cohort, genes: Sequence[str] | None = None, standardise: bool = False) -> Self:
        """Keeps those of `genes`, by default all, that were measured in training."""
        if not (expression := cohort.expression):
            raise InputError("The cohort has no expression matrix. Add [expression] to its file.")
        genes = list(genes or expression.genes)
        values = _logged(_columns(expression.values, expression.genes, genes), expression.scale)
        measured = ~np.isnan(values).all(axis=0)
        if not measured.any():
            raise InputError(
                f"The expression matrix has none of the genes {listing(genes, most=3)}. "
                f"It names genes like {expression.genes[0]!r}."
            )
        values = values[:, measured]
        return cls(
            genes=[gene for gene, kept in zip(genes, np.asarray(measured), strict=True) if kept],
            scale=expression.scale,
            mean=np.nanmean(values, axis=0),
            spread=np.where(np.fmax.reduce(values) > np.fmin.reduce(values), np.nanstd(values, axis=0), 0.0),
            standardise=standardise,
        )

    @property
    def names(self) -> list[str]:
        return self.genes

    def select(self, columns: Ints) -> Self:
        """An encoder for just these genes, in this order."""
        genes = [self.genes[column] for column in columns]
        return self.model_copy(update={"genes": genes, "mean": self.mean[columns], "spread": self.spread[columns]})

    def measured(self, cohort: Cohort) -> Features:
        """The values before any gap is filled."""
        expression = cohort.expression
        if not expression or expression.scale != self.scale:
            shape = (len(cohort), len(self.genes))
            features = Features(np.full(shape, np.nan), np.zeros(shape, dtype=bool))
            if expression:
                refusal = f"the model needs expression as {self.scale}, not {expression.scale}"
                given = ~np.isnan(expression.values).all(axis=1)
                features.refusals = dict.fromkeys(np.flatnonzero(given).tolist(), refusal)
            return features
        values = _logged(_columns(expression.values, expression.genes, self.genes), self.scale)
        if self.standardise:
            values = (values - self.mean) / np.where(self.spread > 0, self.spread, np.inf)
        return Features(values, ~np.isnan(values))

    def transform(self, cohort: Cohort) -> Features:
        features = self.measured(cohort)
        if not features.known.all():
            missing = (~features.known).mean(axis=1)
            refused = missing > MAX_MISSING_SHARE
            features.values = np.where(features.known, features.values, 0.0 if self.standardise else self.mean)
            features.values[refused] = np.nan
            features.flag((missing > 0) & ~refused, "some genes have no expression, and took their training mean")
            for row in np.flatnonzero(refused).tolist():
                features.refusals.setdefault(
                    row,
                    f"expression is missing for {missing[row]:.0%} of the model's genes, "
                    f"and at most {MAX_MISSING_SHARE:.0%} may be",
                )
        return features


class SignatureEncoder(Encoder):
    """For each signature, the mean and the median of its genes' z-scores. `members` are columns of `z_scores`."""

    kind = "encoding.signatures"
    z_scores: ExpressionEncoder
    members: dict[str, list[int]]
    absent: dict[str, str] = {}

    @classmethod
    def fit(cls, cohort: Cohort, signatures: Mapping[str, Sequence[str]]) -> Self:
        if not signatures:
            raise InputError("The 'signatures' encoding needs gene lists. Give them in the setting 'signatures'.")
        z_scores = ExpressionEncoder.fit(cohort, sorted(set().union(*signatures.values())), standardise=True)
        column_of = {gene: column for column, gene in enumerate(z_scores.genes) if z_scores.spread[column] > 0}
        members: dict[str, Any] = {}
        absent: dict[str, Any] = {}
        for name, genes in signatures.items():
            lacking = [gene for gene in genes if gene not in column_of]
            if genes and len(genes) - len(lacking) >= _MIN_SIGNATURE_SHARE * len(genes):
                members[name] = [column_of[gene] for gene in genes if gene in column_of]
                absent |= {f"{gene} in {name}": "not measured, or constant" for gene in lacking}
            else:
                absent[name] = f"{len(lacking)} of its {len(genes)} genes are not measured, or constant"
        if not members:
            raise InputError(f"No signature has half of its genes in the expression matrix: {listing(signatures)}.")
        return cls(z_scores=z_scores, members=members, absent=absent)

    @cached_property
    def names(self) -> list[str]:
        return [f"{name}_{summary}" for name in self.members for summary in ("mean", "median")]

    @property
    def left_out(self) -> dict[str, str]:
        return self.absent

    def transform(self, cohort: Cohort) -> Features:
        z_scores = self.z_scores.measured(cohort)
        values = np.full((len(cohort), len(self.members), 2), np.nan)
        for index, columns in enumerate(self.members.values()):
            rows = (~z_scores.known[:, columns]).mean(axis=1) <= MAX_MISSING_SHARE
            # Sorting puts NaN last, and fixes the order in which the genes are added up.
            ordered = np.sort(z_scores.values[np.ix_(rows, columns)], axis=1)
            count, row = (~np.isnan(ordered)).sum(axis=1), np.arange(len(ordered))
            values[rows, index, 0] = ordered.cumsum(axis=1)[row, count - 1] / count
            values[rows, index, 1] = (ordered[row, (count - 1) // 2] + ordered[row, count // 2]) / 2
        flat = values.reshape(len(cohort), len(self.names))
        features = Features(flat, ~np.isnan(flat), refusals=z_scores.refusals)
        features.flag(np.asarray(~features.known.all(axis=1)), "a signature lacks too many of its genes")
        return features


def _columns(values: Floats, genes: list[str], wanted: list[str]) -> Floats:
    if genes == wanted:
        return values.astype(float)
    column_of = {gene: column for column, gene in enumerate(genes)}
    columns = np.array([column_of.get(gene, -1) for gene in wanted], dtype=int)
    return np.where(columns >= 0, values.take(columns, axis=1), np.nan)


def _logged(values: Floats, scale: ExpressionScale) -> Floats:
    return np.log2(values + 1) if scale == "tpm" else values
