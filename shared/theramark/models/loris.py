"""LORIS (Chang and others, Nature Cancer 2024), the published predictor of response to checkpoint blockade."""

import re
from functools import cache, lru_cache

import numpy as np

from theramark.arrays import Array
from theramark.cohort.cohort import Cohort
from theramark.cohort.values import is_missing, number
from theramark.encoding.base import Encoder, Features
from theramark.encoding.tmb import TmbEncoder
from theramark.models.curves import CurvePredictor
from theramark.models.frozen import Card, FrozenModel
from theramark.models.intended_use import IntendedUse
from theramark.models.pipeline import Pipeline
from theramark.models.response import ResponseOutput

_INTERCEPT = -2.0886
# Input: its coefficient, its cap, and a round typical value, from which contributions are measured.
_TERMS = {
    "TMB": (0.0371, 50, 6),
    "prior_therapy": (-0.8775, 1, 0.5),
    "albumin": (0.5382, 7, 4),
    "NLR": (-0.033, 25, 4),
    "age": (0.0049, 85, 65),
}
# Covariate: the columns that may hold it, and the most that it can be in the model's unit.
_COVARIATES = {
    "prior_therapy": (("priortherapy", "systemictherapyhistory", "priorsystemictherapy"), 1, "0 or 1"),
    "albumin": (("albumin",), 7, "in g/dL"),
    "NLR": (("nlr", "neutrophillymphocyteratio"), np.inf, "a ratio"),
    "age": (("age",), 120, "in years"),
}
# Cancer type: its term, and its other names.
_TYPES = {
    "bladder": (-0.3323, "urothelial"),
    "breast": (-0.3323, ""),
    "colorectal": (-0.102, "colon rectal crc"),
    "endometrial": (-0.0079, ""),
    "esophageal": (0.55, "oesophageal"),
    "gastric": (0.2306, "stomach"),
    "head and neck": (0.0678, "headneck hnscc"),
    "hepatobiliary": (-0.1189, "hepatocellular"),
    "melanoma": (-0.0086, "cutaneousmelanoma"),
    "mesothelioma": (0.1255, ""),
    "NSCLC": (0.0008, "nonsmallcelllung lungadeno lungsquamouscell luad lusc"),
    "ovarian": (-0.052, ""),
    "pancreatic": (-1.1169, ""),
    "renal": (0.5451, "renalcell kidney rcc"),
    "sarcoma": (0.0542, "softtissuesarcoma"),
    "SCLC": (-0.0033, "smallcelllung"),
}
_TMB = TmbEncoder(supplied=True, unit="per_mb")


@cache
def loris() -> FrozenModel:
    """The model as published. Its probabilities run high; `theramark recalibrate` fits them to a site."""
    curves = [
        (np.array([0.0, cap]), weight * (np.array([0.0, cap]) - typical)) for weight, cap, typical in _TERMS.values()
    ]
    curves += [(np.array([0.0, 1.0]), np.array([0.0, term])) for term, _ in _TYPES.values()]
    intercept = _INTERCEPT + sum(weight * typical for weight, _, typical in _TERMS.values())
    card = Card(
        method="LORIS, as published",
        cohort="Chang 2024's training cohort, from Memorial Sloan Kettering",
        patients=964,
        summary="A logistic model of response to checkpoint blockade from TMB, prior systemic therapy, albumin, "
        "the neutrophil-to-lymphocyte ratio, age and cancer type. It is not calibrated, and its training patients "
        "cannot be recognised.",
    )
    return FrozenModel(
        pipeline=Pipeline(
            encoder=LorisEncoder(),
            predictor=CurvePredictor.of(curves, intercept),
            importance=np.array([1.0] * len(_TERMS) + [0.0] * len(_TYPES)),
        ),
        output=ResponseOutput(intercept=0, slope=1, threshold=0),
        # Four of its five numbers make 80%, and the published model needs them all.
        intended_use=IntendedUse(tmb_unit="per_mb", min_coverage=0.9),
        card=card,
    )


class LorisEncoder(Encoder):
    """Finds the six inputs under their usual names, and refuses a value that must be in another unit."""

    kind = "models.loris"

    @property
    def names(self) -> list[str]:
        return [*_TERMS, *(f"cancer_type={name}" for name in _TYPES)]

    def transform(self, cohort: Cohort) -> Features:
        features = _TMB.transform(cohort)
        given = {_letters(name): cells for name, cells in cohort.covariates.items()}
        absent = np.full(len(cohort), None)
        columns = [features.values]
        for name, (aliases, most, unit) in _COVARIATES.items():
            values = _numbers(next((given[alias] for alias in aliases if alias in given), absent))
            features.flag(np.isnan(values), f"{name} is missing")
            for row in np.flatnonzero((values < 0) | (values > most)).tolist():
                features.refusals[row] = f"{name} must be a number, {unit}"
            columns.append(values)
        cancer = np.array([_cancer_type(cell) for cell in cancer_types(cohort)], dtype=int)
        features.flag(cancer < 0, "the cancer type is missing, or is not one of the model's 16")
        features.values = np.column_stack([*columns, cancer[:, None] == np.arange(len(_TYPES))])
        features.values[cancer < 0, len(_TERMS) :] = np.nan
        features.known = ~np.isnan(features.values)
        return features


def cancer_types(cohort: Cohort) -> Array:
    """The covariate of that name, or else the cohort's tumour types; None where neither is given."""
    named = [cells for name, cells in cohort.covariates.items() if _letters(name) == "cancertype"]
    return named[0] if named else cohort.columns.get("tumour_type", np.full(len(cohort), None))


def _numbers(cells: Array) -> Array:
    """Text that is no number becomes −1, which no input may be."""
    if cells.dtype != object:
        return cells
    return np.array([-1.0 if (value := number(cell)) is None else value for cell in cells], dtype=float)


def _letters(text: str) -> str:
    return re.sub("[^a-z]", "", text.casefold())


@lru_cache(maxsize=1024)
def _cancer_type(cell: object) -> int:
    name = "" if is_missing(cell) else re.sub("(cancer|carcinoma)$", "", _letters(str(cell)))
    known = ([_letters(own), *others.split()] for own, (_, others) in _TYPES.items())
    return next((index for index, names in enumerate(known) if name in names), -1)
