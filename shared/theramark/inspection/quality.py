"""What is missing, and whether the expression matrix looks sound."""

from typing import Any

import numpy as np

from theramark.arrays import Bools, Floats
from theramark.cohort import Cohort
from theramark.cohort.cohort import Expression

# A sample is unusual when its correlation with the typical one is this many robust deviations below the median.
_OUTLYING = 5


def missingness(cohort: Cohort) -> dict[str, int]:
    """For each declared column and kind of data, the samples that lack it."""
    missing = {
        name: int((np.equal(values, np.array(None)) if values.dtype == object else np.isnan(values)).sum())
        for name, values in (cohort.columns | cohort.covariates).items()
        if name not in ("response_group", "refusal") and not name.startswith("event")
    }
    for kind in dict.fromkeys(kind for assay in cohort.assays for kind in assay.targets):
        called = np.array([*(kind in assay.targets for assay in cohort.assays), False])
        missing[f"{kind.replace('_', '-')} calls"] = int((~called[cohort.assay_index]).sum())
    if cohort.expression:
        missing["expression"] = int((~_measured(cohort.expression)).sum())
    return missing


def expression_quality(expression: Expression) -> tuple[dict[str, Any], dict[str, Floats]]:
    """A summary, and each sample's median, share of missing genes and correlation with the median sample."""
    measured = _measured(expression)
    values = expression.values[measured]
    values = np.log2(values + 1) if expression.scale == "tpm" else values
    gaps = np.isnan(values)
    seen = ~gaps.all(axis=0)
    median = np.nanmedian if gaps.any() else np.median
    typical = median(values[:, seen], axis=0)
    by_sample = {"median": median(values, axis=1), "missing_share": gaps.mean(axis=1)}
    summary = {
        "scale": expression.scale,
        "samples": int(measured.sum()),
        "genes": len(expression.genes),
        "missing_share": float(gaps.mean()),
        "constant_genes": int((np.fmax.reduce(values) == np.fmin.reduce(values)).sum()),
    }
    # Standardised genes all have a typical value near 0, so there is no profile to compare with.
    if expression.scale != "standardised" and np.ptp(typical) > 0:
        centred = np.where(gaps[:, seen], typical, values[:, seen])
        centred -= centred.mean(axis=1, keepdims=True)
        typical = typical - typical.mean()
        lengths = np.linalg.norm(centred, axis=1) * np.linalg.norm(typical)
        correlation = by_sample["correlation"] = centred @ typical / np.where(lengths > 0, lengths, np.inf)
        middle = np.median(correlation)
        spread = 1.4826 * np.median(np.abs(correlation - middle))
        summary["median_correlation"] = float(middle)
        summary["outlying_samples"] = int((correlation < middle - _OUTLYING * spread).sum())
    full = {name: np.full(len(measured), np.nan) for name in by_sample}
    for name, each in by_sample.items():
        full[name][measured] = each
    return summary, full


def _measured(expression: Expression) -> Bools:
    measured: Bools = np.asarray(~np.isnan(expression.values).all(axis=1))
    return measured
