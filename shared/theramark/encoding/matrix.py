"""A cohort's feature matrix by the names of its encodings, as `theramark encode` writes it."""

from collections.abc import Sequence

import pandas as pd

from theramark.cohort.cohort import Cohort
from theramark.encoding.base import CombinedEncoder, Encoder
from theramark.encoding.covariates import CovariateEncoder
from theramark.encoding.genes import GENE_ENCODINGS, GeneEncoder
from theramark.encoding.tmb import TmbEncoder
from theramark.errors import InputError, suggestion

ENCODINGS = (*GENE_ENCODINGS, "tmb", "covariates")


def fit_encoder(cohort: Cohort, encodings: Sequence[str]) -> Encoder:
    """Fit the named encodings on `cohort`, side by side."""
    for name in encodings or [""]:
        if name not in ENCODINGS:
            raise InputError(f"There is no encoding {name!r}. {suggestion(name, ENCODINGS)}")
    encoders: list[Encoder] = []
    if of_genes := [name for name in GENE_ENCODINGS if name in encodings]:
        encoders.append(GeneEncoder.fit(cohort, of_genes))
    if "tmb" in encodings:
        encoders.append(TmbEncoder.fit(cohort))
    if "covariates" in encodings:
        encoders.append(CovariateEncoder.fit(cohort))
    return encoders[0] if len(encoders) == 1 else CombinedEncoder(encoders=encoders)


def encode(cohort: Cohort, encodings: Sequence[str] = ("binary",)) -> pd.DataFrame:
    """One row for each sample, indexed by `sample_id`; NaN where it was not profiled."""
    encoder = fit_encoder(cohort, encodings)
    index = pd.Index(cohort.sample_ids, name="sample_id")
    return pd.DataFrame(encoder.transform(cohort).values, index=index, columns=encoder.names, copy=False)
