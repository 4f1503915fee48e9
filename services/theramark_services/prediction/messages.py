"""Samples, predictions and models, to and from their messages."""

from typing import Any, get_args

from theramark.cohort import Cohort
from theramark.cohort.assays import KINDS
from theramark.cohort.records import Patient, cohort_of
from theramark.cohort.spec import TmbUnit
from theramark.errors import InputError, listing
from theramark.models.frozen import Predictions
from theramark_services.api.common_pb2 import Sample
from theramark_services.api.prediction_pb2 import Contribution, Model, PredictResponse
from theramark_services.prediction.registry import ModelRecord


def sample_as_cohort(sample: Sample) -> Cohort:
    calls: Any = list(sample.assay.calls)
    unit: Any = sample.tmb_unit or None
    if not set(calls) <= set(KINDS):
        raise InputError(f"An assay's calls are any of {listing(KINDS)}.")
    if unit not in (None, *get_args(TmbUnit)):
        raise InputError(f"tmb_unit is one of {listing(get_args(TmbUnit))}.")
    patient = Patient(
        sample_id=sample.sample_id,
        assay=sample.assay.name,
        genes=sample.assay.genes,
        calls=calls,
        variants=[{field.name: value for field, value in variant.ListFields()} for variant in sample.variants],
        tmb=sample.tmb if sample.HasField("tmb") else None,
        tumour_type=sample.tumour_type or None,
        covariates=sample.covariates,
    )
    return cohort_of([patient], unit)


def prediction_message(predictions: Predictions, row: int, record: ModelRecord) -> PredictResponse:
    return PredictResponse(
        sample_id=predictions.sample_ids[row],
        model=record.name,
        model_version=record.version,
        score=predictions.score[row],
        coverage=predictions.coverage[row],
        flags=predictions.flags[row],
        contributions=[
            Contribution(feature=name, value=value, effect=effect)
            for name, value, effect in predictions.contributions[row]
        ],
        **{name: values[row] for name, values in predictions.columns.items()},
    )


def model_message(record: ModelRecord) -> Model:
    message = Model(
        name=record.name,
        version=record.version,
        digest=record.digest,
        create_time=f"{record.created_at:%Y-%m-%dT%H:%M:%SZ}",
    )
    message.card.update(record.card)
    return message
