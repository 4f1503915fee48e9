"""Held-out scores and their assessment, to and from their messages."""

from collections.abc import Sequence

import numpy as np
from google.protobuf.json_format import MessageToDict, ParseDict

from theramark.arrays import Array
from theramark.errors import InputError
from theramark.stats.held_out import Assessment, HeldOut
from theramark_services.api.statistics_pb2 import AssessScoresRequest, AssessScoresResponse, BaselineScores


def request_of(held_out: HeldOut) -> AssessScoresRequest:
    return AssessScoresRequest(
        outcome=held_out.outcome,
        time=held_out.time,
        scores=held_out.scores.ravel(),
        folds=None if held_out.folds is None else held_out.folds.ravel(),
        baselines=[BaselineScores(name=name, scores=scores.ravel()) for name, scores in held_out.baselines.items()],
    )


def held_out_of(request: AssessScoresRequest) -> HeldOut:
    patients = len(request.outcome)

    def by_repeat(values: Sequence[float]) -> Array:
        if not patients or len(values) % patients:
            raise InputError("Every list of scores or folds needs one value for each patient in each repeat.")
        return np.array(values).reshape(-1, patients)

    return HeldOut(
        outcome=np.array(request.outcome),
        scores=by_repeat(request.scores),
        baselines={baseline.name: by_repeat(baseline.scores) for baseline in request.baselines},
        folds=by_repeat(request.folds) if request.folds else None,
        time=np.array(request.time) if request.time else None,
    )


def response_of(assessment: Assessment) -> AssessScoresResponse:
    return ParseDict(assessment.model_dump(), AssessScoresResponse())


def assessment_of(response: AssessScoresResponse, order: Sequence[str]) -> Assessment:
    """A map keeps no order, and the first baseline decides the verdict, so `order` restores it."""
    fields = MessageToDict(response, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
    fields["baselines"] = {name: fields["baselines"][name] for name in order if name in fields["baselines"]}
    return Assessment.model_validate(fields)
