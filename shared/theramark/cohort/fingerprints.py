"""Digests of what a sample holds, by which a training patient is recognised in another cohort.

Two copies of a patient seldom agree in full: a variant is annotated anew, or a covariate is added. So a
sample gets a digest for each of several small sets of facts that a stranger would not share.
"""

import hashlib
import heapq
import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np

from theramark.arrays import Bools
from theramark.cohort.cohort import Cohort
from theramark.cohort.effects import Effect
from theramark.cohort.values import is_missing, label

# Every sample has this one, so a registry that does not know it holds no fingerprints for the model.
ANYONE = hashlib.sha256(b"anyone").digest()
# A clinical value, and about how many decimal digits of chance it takes for a stranger to share it.
_Fact = tuple[float, str]

_MUTATIONS_KEPT, _VALUES_KEPT, _GENES_KEPT = 6, 5, 10
# With the same ID there is one stranger to rule out. With none, there is the whole training cohort.
_MUTATIONS_WITH_ID, _MUTATIONS_ALONE = 2, 4
_DIGITS_WITH_ID, _DIGITS_ALONE = 6, 12
# TMB is a count and a time is in days, whatever the decimals that their units give them.
_MOST_DIGITS = {"tmb": 2, "time": 3}
# Two cohorts share their register of IDs if content confirms this many of the IDs that match, and this share.
_CONFIRMED_IDS, _CONFIRMED_SHARE, _REGISTER_ID_LENGTH = 10, 0.8, 8


def fingerprints(cohort: Cohort) -> list[list[bytes]]:
    """For each sample: `ANYONE`, a digest of its patient's ID, and then digests of its content."""
    samples = zip(cohort.patient_ids, _mutations(cohort), _clinical(cohort), _expression(cohort), strict=True)
    return [
        [ANYONE, *(hashlib.sha256(text.encode()).digest() for text in (f"id|{sample[0]}", *_distinctive(*sample)))]
        for sample in samples
    ]


def seen_before(cohort: Cohort, recognised: Callable[[Sequence[bytes]], set[bytes]]) -> Bools:
    """Which samples belong to a patient whose fingerprints `recognised` knows.

    An ID alone is not enough, since unrelated cohorts number their patients alike. It counts only once
    content has shown that both cohorts draw on one register, where a second biopsy may share nothing else.
    """
    digests = fingerprints(cohort)
    known = recognised([digest for sample in digests for digest in sample])
    samples = list(zip(cohort.patient_ids, digests, strict=True))
    seen = {patient for patient, sample in samples if known.intersection(sample[2:])}
    same_id = {patient for patient, sample in samples if sample[1] in known and len(patient) >= _REGISTER_ID_LENGTH}
    if len(seen & same_id) >= max(_CONFIRMED_IDS, _CONFIRMED_SHARE * len(same_id)):
        seen |= same_id
    return np.array([patient in seen for patient in cohort.patient_ids], dtype=bool)


def _distinctive(patient: str, mutations: list[str], clinical: list[_Fact], expression: list[_Fact]) -> Iterator[str]:
    if mutations:
        for few in combinations(mutations[:4], min(_MUTATIONS_WITH_ID, len(mutations))):
            yield f"id, mutations|{patient}|{few}"
    for few in combinations(mutations, _MUTATIONS_ALONE):
        yield f"mutations|{few}"
    richest = sorted(clinical, reverse=True)[:_VALUES_KEPT]
    for text in _enough([clinical, *combinations(richest, 3)], _DIGITS_WITH_ID):
        yield f"id, clinical|{patient}|{text}"
    for text in _enough([clinical, expression, *combinations(richest, 4)], _DIGITS_ALONE):
        yield f"clinical|{text}"


def _enough(sets: Iterable[Sequence[_Fact]], digits: int) -> Iterator[str]:
    for facts in sets:
        if sum(worth for worth, _ in facts) >= digits:
            yield " ".join(sorted(text for _, text in facts))


def _mutations(cohort: Cohort) -> list[list[str]]:
    """Those of each sample's mutations that hash lowest, which two nearly equal lists mostly agree on."""
    variants = cohort.variants
    effect = variants["effect"].to_numpy()
    coding = variants.filter((effect >= Effect.SPLICE) & (effect <= Effect.MISSENSE))
    found: list[set[str]] = [set() for _ in range(len(cohort))]
    for row, gene, residue in zip(*(coding[name].to_pylist() for name in ("sample", "gene", "residue")), strict=True):
        found[row].add(f"{gene}:{residue}")
    return [heapq.nsmallest(_MUTATIONS_KEPT, each, key=_scrambled) for each in found]


def _clinical(cohort: Cohort) -> list[list[_Fact]]:
    columns = [(cohort.columns[name], most) for name, most in _MOST_DIGITS.items() if name in cohort.columns]
    columns += [(values, 5) for values in cohort.covariates.values()]
    return [
        [_fact(values[row], most) for values, most in columns if not is_missing(values[row])]
        for row in range(len(cohort))
    ]


def _expression(cohort: Cohort) -> list[list[_Fact]]:
    if cohort.expression is None:
        return [[] for _ in range(len(cohort))]
    genes = cohort.expression.genes
    columns = heapq.nsmallest(_GENES_KEPT, range(len(genes)), key=lambda column: _scrambled(genes[column]))
    rows = cohort.expression.values[:, columns].tolist()
    return [[_fact(value, 3) for value in row if not math.isnan(value)] for row in rows]


def _fact(value: object, most_digits: int) -> _Fact:
    """A category or a single digit is worth half a digit."""
    if not isinstance(value, float):
        return 0.5, label(value)
    digits = len(f"{value:.6e}".partition("e")[0].replace(".", "").strip("-0"))
    return (min(digits, most_digits) if digits > 1 else 0.5), f"{value:.5g}"


def _scrambled(text: str) -> tuple[int, str]:
    return zlib.crc32(text.encode()), text
