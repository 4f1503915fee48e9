"""A cohort from records in memory: how a program or a request describes patients without files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from theramark.arrays import Array
from theramark.cohort.assays import EVERY_GENE, EXOME, Assay, Kind, Targets, is_exome
from theramark.cohort.cohort import Cohort, CohortInfo
from theramark.cohort.effects import Effect
from theramark.cohort.panels import panel_of
from theramark.cohort.spec import TmbUnit
from theramark.cohort.variants import HEADERS, normalise_variants
from theramark.errors import InputError, suggestion


@dataclass(frozen=True)
class Patient:
    """One sample. A variant is a mapping with `gene`, and `effect` or `protein_change` or both.

    `assay` is "exome", "training", a panel that the model was trained on, or any name with its `genes`.
    `calls` lists the kinds of alteration that were looked for. By default they are those of the model's
    assay of that name, and otherwise mutations alone.
    """

    sample_id: str
    assay: str | None = None
    variants: Sequence[Mapping[str, Any]] = ()
    genes: Sequence[str] = ()
    calls: Sequence[Kind] = ()
    tmb: float | None = None
    tumour_type: str | None = None
    covariates: Mapping[str, str | float | None] = field(default_factory=dict)


def cohort_of(patients: Sequence[Patient], tmb_unit: TmbUnit | None = None) -> Cohort:
    """The patients as a cohort that a frozen model can score."""
    assays: dict[Assay, int] = {}
    index = [assays.setdefault(assay, len(assays)) if (assay := _assay(each)) else -1 for each in patients]
    columns: dict[str, Array] = {"tumour_type": np.array([each.tumour_type for each in patients], dtype=object)}
    if any(each.tmb is not None for each in patients):
        columns["tmb"] = np.array([each.tmb for each in patients], dtype=float)
        if tmb_unit is None:
            raise InputError("A TMB value needs its unit, per_mb or count.")
        if (columns["tmb"] < 0).any() or np.isinf(columns["tmb"]).any():
            raise InputError("TMB must be finite and not negative.")
    names = dict.fromkeys(name for each in patients for name in each.covariates)
    ids = np.array([each.sample_id for each in patients], dtype=object)
    return Cohort(
        sample_ids=ids,
        patient_ids=ids,
        assay_index=np.array(index, dtype=np.int32),
        assays=tuple(assays),
        columns=columns,
        covariates={name: np.array([each.covariates.get(name) for each in patients], dtype=object) for name in names},
        tables={"variants": _variants(patients)},
        info=CohortInfo(tmb_unit=tmb_unit),
    )


def _assay(patient: Patient) -> Assay | None:
    kinds: Sequence[Kind] = patient.calls or ["mutation"]
    if patient.genes:
        targets = Targets(genes=panel_of(patient.genes).genes)
        return Assay(name=patient.assay or "panel", targets=dict.fromkeys(kinds, targets))
    if not patient.assay:
        return None
    if is_exome(patient.assay):
        return Assay(name=EXOME, targets=dict.fromkeys(kinds, EVERY_GENE))
    return Assay(name=patient.assay, targets=dict.fromkeys(patient.calls, Targets()), listed=False)


def _variants(patients: Sequence[Patient]) -> pa.Table:
    records = [variant for each in patients for variant in each.variants]
    names = {"gene"}.union(*records)
    for name in names.difference(HEADERS):
        raise InputError(f"A variant has the unknown field {name!r}. {suggestion(name, HEADERS)}")
    if not all(record.get("gene") for record in records):
        raise InputError("Every variant needs a gene symbol.")
    columns = {
        name: pa.array([record.get(name) for record in records], pa.string() if name == "gene" else None)
        for name in names
    }
    columns = {name: column for name, column in columns.items() if column.type != pa.null()}
    rows = np.repeat(np.arange(len(patients), dtype=np.int32), [len(each.variants) for each in patients])
    return normalise_variants(columns | {"sample": pa.array(rows)}, "The request")


def patient_at(cohort: Cohort, row: int) -> Patient:
    """One of a cohort's samples as a record, such as a client would send."""
    sample = cohort.take(np.array([row]))
    assay = cohort.assays[sample.assay_index[0]] if sample.profiled[0] else None
    variants = [
        {"gene": each["gene"], "effect": Effect(each["effect"]).name.lower()}
        | ({"protein_change": each.get("protein_change") or f"p.X{each['residue']}"} if each["residue"] else {})
        for each in sample.variants.to_pylist()
    ]
    return Patient(
        sample_id=sample.sample_ids[0],
        assay=assay.name if assay else None,
        calls=list(assay.targets) if assay else [],
        variants=variants,
        tmb=float(sample.columns["tmb"][0]) if "tmb" in sample.columns else None,
        tumour_type=sample.columns["tumour_type"][0] if "tumour_type" in sample.columns else None,
        covariates={name: values.tolist()[0] for name, values in sample.covariates.items()},
    )
