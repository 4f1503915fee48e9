"""Digests of what a sample holds, by which a training patient is recognised in another cohort."""

import hashlib

import numpy as np

from theramark.cohort.cohort import Cohort
from theramark.cohort.effects import Effect
from theramark.cohort.values import label

# Fewer mutations than this, or fewer clinical values, can match between strangers by chance.
_DISTINCTIVE_MUTATIONS = 4
_DISTINCTIVE_DIGITS = 12


def fingerprints(cohort: Cohort) -> list[list[bytes]]:
    """For each sample, digests of its content. Two samples that share any one are the same patient.

    An ID alone is never one, since unrelated cohorts number their patients alike.
    """
    variants = cohort.variants
    effect = variants["effect"].to_numpy()
    coding = variants.filter((effect >= Effect.SPLICE) & (effect <= Effect.MISSENSE))
    mutations: list[set[str]] = [set() for _ in range(len(cohort))]
    for row, gene, residue in zip(*(coding[name].to_pylist() for name in ("sample", "gene", "residue")), strict=True):
        mutations[row].add(f"{gene}:{residue}")
    tmb = cohort.columns.get("tmb", np.full(len(cohort), np.nan))
    digests = []
    for row, patient in enumerate(cohort.patient_ids):
        genome = " ".join(sorted(mutations[row]))
        values = [label(column[row]) for column in (tmb, *cohort.covariates.values())]
        clinical = " ".join(sorted(values))
        texts = [f"id, genome|{patient}|{genome}"] if genome else []
        if len(mutations[row]) >= _DISTINCTIVE_MUTATIONS:
            texts.append(f"genome|{genome}")
        if cohort.covariates or not np.isnan(tmb[row]):
            texts.append(f"id, clinical|{patient}|{clinical}")
        if sum(character.isdigit() for character in clinical) >= _DISTINCTIVE_DIGITS:
            texts.append(f"clinical|{clinical}")
        digests.append([hashlib.sha256(text.encode()).digest() for text in texts])
    return digests
