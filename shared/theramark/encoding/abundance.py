"""Expression as TPM, whichever scale it came on, and whether each sample can really be on that scale."""

from collections.abc import Sequence

import numpy as np

from theramark.arrays import Floats
from theramark.cohort.cohort import Expression

# With this many genes a sample stands for its whole transcriptome, and its TPM sum to near a million.
WHOLE_TRANSCRIPTOME = 10_000
_MILLION, _LEAST_TOTAL, _MOST_TOTAL = 1e6, 2e5, 2e6
# Among this many genes, one is sure to pass this TPM; no logarithm of a TPM does.
_GENES_TO_JUDGE_PEAK, _LEAST_PEAK = 100, 20
_CELLS_IN_BLOCK = 60_000


class Abundance:
    """Every figure here is a sample's own, and the same bits in any batch.

    `centre` and `spread` are the mean and standard deviation of log2(TPM + 1) over its `measured` genes.
    `problems` says, by row, why a sample's values cannot be TPM or their logarithms.
    """

    def __init__(self, expression: Expression) -> None:
        self._values, self._logged = expression.values, expression.scale == "log2"
        self._column = {gene: column for column, gene in enumerate(expression.genes)}
        step = max(1, _CELLS_IN_BLOCK // len(expression.genes))
        blocks = [
            self._summarise(self._values[start : start + step]) for start in range(0, len(self._values) or 1, step)
        ]
        self.measured, self._least, self._most, self._total, self.centre, self.spread = np.hstack(blocks)
        reasons = {row: self._problem(row, expression.scale) for row in np.flatnonzero(self.measured).tolist()}
        self.problems = {row: reason for row, reason in reasons.items() if reason}

    @property
    def small_pseudocount(self) -> bool:
        """Whether any sample's TPM rests on a pseudocount that was read from its least value."""
        return self._logged and bool((self._least < 0).any())

    def absent(self, genes: Sequence[str]) -> list[str]:
        """Those of the genes that no usable sample measures."""
        lacking = np.asarray(np.isnan(self._take(genes)).all(axis=0))
        return [gene for gene, lacks in zip(genes, lacking, strict=True) if lacks]

    def log2(self, genes: Sequence[str]) -> Floats:
        """log2(TPM + 1), of shape (samples, genes); NaN where a gene is missing or a sample has a problem."""
        return self._as_log2(self._take(genes), self._least)

    def tpm(self, genes: Sequence[str]) -> Floats:
        """As `log2`. A whole transcriptome is brought to a sum of a million, which undoes FPKM and dropped genes."""
        factor = _MILLION / np.where(self.measured >= WHOLE_TRANSCRIPTOME, np.maximum(self._total, 1), _MILLION)
        tpm: Floats = self._as_tpm(self._take(genes), self._least) * factor[:, None]
        return tpm

    def _take(self, genes: Sequence[str]) -> Floats:
        columns = np.array([self._column.get(gene, -1) for gene in genes], dtype=int)
        values = np.ascontiguousarray(self._values[:, columns], dtype=float)
        values[:, columns < 0] = values[list(self.problems)] = np.nan
        return values

    def _as_tpm(self, values: Floats, least: Floats) -> Floats:
        if not self._logged:
            return values
        # A negative logarithm shows a pseudocount below 1, as in log2(TPM + 0.001); the least value gives it.
        tpm: Floats = np.exp2(values)
        tpm -= np.exp2(np.minimum(least, 0))[:, None]
        return tpm

    def _as_log2(self, values: Floats, least: Floats) -> Floats:
        if self._logged and not (least < 0).any():
            return values
        logs = np.log2(np.maximum(self._as_tpm(values, least), 0) + 1)
        return np.where(least[:, None] < 0, logs, values) if self._logged else logs

    # Values on the wrong scale may overflow, and `_problem` names the cause.
    @np.errstate(over="ignore", invalid="ignore")
    def _summarise(self, block: Floats) -> Floats:
        block = np.ascontiguousarray(block, dtype=float)
        missing = np.isnan(block)
        complete = not missing.any()
        measured = np.full(len(block), block.shape[1]) - (0 if complete else np.count_nonzero(missing, axis=1))
        least, most = np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)

        def total(values: Floats) -> Floats:
            sums: Floats = (values if complete else np.where(missing, 0, values)).sum(axis=1)
            return sums

        logs = self._as_log2(block, least)
        centre = total(logs) / np.maximum(measured, 1)
        deviations = logs - centre[:, None]
        spread = np.sqrt(total(np.square(deviations, out=deviations)) / np.maximum(measured - 1, 1))
        if self._logged:
            # Single precision is ample for a sum, and its exponential is several times as fast.
            powers = np.exp(np.multiply(block, np.log(2), dtype=np.float32))
            tpm = total(powers) - measured * np.exp2(np.minimum(least, 0))
        else:
            tpm = total(block)
        return np.array([measured, least, most, tpm, centre, spread])

    def _problem(self, row: int, scale: str) -> str:
        least, most, total = self._least[row], self._most[row], self._total[row]
        if scale == "standardised":
            return "standardised values have lost each gene's level, and the immune scores need TPM or log2(TPM + 1)"
        peak = 2 ** min(most, 100) if self._logged else most
        too_low = (self.measured[row] >= WHOLE_TRANSCRIPTOME and total < _LEAST_TOTAL) or (
            self.measured[row] >= _GENES_TO_JUDGE_PEAK and peak < _LEAST_PEAK
        )
        if self._logged and most > np.log2(_MOST_TOTAL):
            return "the values are too large to be log2(TPM + 1); if they are TPM, the scale is tpm"
        if not self._logged and least < 0:
            return "TPM cannot be negative; if the values are logarithms, the scale is log2"
        if total > _MOST_TOTAL:
            return "the values add up to far over a million TPM, as read counts and array intensities do; give TPM"
        if too_low and self._logged:
            return (
                "the values add up to far under a million TPM, as z-scores or other logarithms do; give log2(TPM + 1)"
            )
        return "the values are too small to be TPM; if they are logarithms, the scale is log2" if too_low else ""
