"""A patient as a `Sample` message, and back."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from google.protobuf.message import Message

from theramark.cohort.assays import KINDS
from theramark.cohort.effects import KIND_OF_EFFECT, Effect
from theramark.cohort.records import Patient
from theramark.cohort.spec import ExpressionScale, TmbUnit
from theramark.errors import InputError, listing
from theramark_services.api.common_pb2 import Assay, Neoantigens, Sample, Variant

# Fields that `Patient` and `Sample` hold alike.
_PLAIN = ("tmb", "tumour_type", "expression_scale", "purity", "copy_number_burden", "hla", "expression")
_CHOICES = {"tmb_unit": get_args(TmbUnit), "expression_scale": get_args(ExpressionScale)}


def patient_of(sample: Sample) -> Patient:
    given, calls = _fields(sample), list[Any](sample.assay.calls)
    if not set(calls) <= set(KINDS):
        raise InputError(f"An assay's calls are any of {listing(KINDS)}.")
    for name, choices in _CHOICES.items():
        if name in given and given[name] not in choices:
            raise InputError(f"{name} is one of {listing(choices)}.")
    values = {name: given[name] for name in _PLAIN if name in given}
    if "expression" in values:
        # A map's order is arbitrary.
        values["expression"] = dict(sorted(sample.expression.items()))
    if "neoantigens" in given:
        values["neoantigens"] = [_fields(each) for each in sample.neoantigens.found]
    return Patient(
        sample_id=sample.sample_id,
        assay=sample.assay.name,
        genes=list(sample.assay.genes),
        calls=calls,
        variants=[_fields(variant) for variant in sample.variants],
        covariates=dict(sample.covariates),
        **values,
    )


def sample_of(patient: Patient, tmb_unit: TmbUnit | None = None) -> Sample:
    given = _known(vars(patient))
    try:
        return Sample(
            sample_id=patient.sample_id,
            assay=Assay(name=patient.assay or "", genes=patient.genes, calls=patient.calls)
            if _declares(patient)
            else None,
            variants=[Variant(**_known(variant)) for variant in patient.variants],
            tmb_unit=tmb_unit or "",
            covariates={name: str(value) for name, value in _known(patient.covariates).items()},
            neoantigens=Neoantigens(found=map(_known, given["neoantigens"])) if "neoantigens" in given else None,  # type: ignore[arg-type]
            **{name: given[name] for name in _PLAIN if name in given},
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"The patient cannot be sent: {error}") from None


def sample_in(parsed: Sequence[Sample], given: Sample) -> Sample:
    """The document's sample that `given` names, or its only one, with whatever `given` states in place of its own."""
    if given.variants:
        raise InputError("Give variants in the sample or in the document, not in both.")
    found = parsed if len(parsed) == 1 else [each for each in parsed if each.sample_id == given.sample_id]
    if len(found) != 1:
        raise InputError(f"The document holds {len(parsed)} samples. Name one of them in sample.sample_id.")
    sample = found[0]
    if given.HasField("tmb") != bool(given.tmb_unit):
        raise InputError("Beside a document, give tmb and tmb_unit together.")
    declare_assay(sample, given.assay)
    others = copy.deepcopy(given)
    others.ClearField("assay")
    for name in _fields(others).keys() - {"covariates"}:
        sample.ClearField(name)  # type: ignore[arg-type]
    sample.MergeFrom(others)
    return sample


def declare_assay(parsed: Sample, given: Assay) -> None:
    """Put what `given` states on a document's sample, which keeps its own name or kinds where `given` has none."""
    declared = {*given.calls, *parsed.assay.calls}
    for kind in {KINDS[KIND_OF_EFFECT[Effect[each.effect.upper()]]] for each in parsed.variants} - declared:
        raise InputError(f"The document has {kind} rows. List every kind that the assay calls in assay.calls.")
    if given.name or given.genes:
        parsed.assay.name, parsed.assay.genes[:] = given.name, given.genes
    if given.calls:
        parsed.assay.calls[:] = given.calls


def _declares(patient: Patient) -> bool:
    return bool(patient.assay or patient.genes or patient.calls)


def _fields(message: Message) -> dict[str, Any]:
    return {field.name: value for field, value in message.ListFields()}


def _known(values: Mapping[str, Any]) -> dict[str, Any]:
    """Without the missing ones. Tables hold whole numbers as floats, which a message's integer fields refuse."""
    return {
        name: int(value) if isinstance(value, float) and name in ("position", "depth", "alternate_reads") else value
        for name, value in values.items()
        if value is not None and not (isinstance(value, float) and math.isnan(value))
    }
