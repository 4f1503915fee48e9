"""The call of performance.proto."""

from google.protobuf.json_format import MessageToDict

from theramark.stats.performance import PerformanceSettings, Predictions, performance
from theramark_services.api import performance_pb2 as messages
from theramark_services.statistics.conversion import by_name, filled, floats, in_rows


def measure_performance(request: messages.MeasurePerformanceRequest) -> messages.MeasurePerformanceResponse:
    settings = PerformanceSettings.parse(MessageToDict(request.settings, preserving_proto_field_name=True))
    predictions = Predictions(
        outcome=floats(request.outcome),
        score=floats(request.score),
        other=floats(request.other) if request.other else None,
        time=floats(request.time) if request.time else None,
        survival=in_rows(request.survival, len(settings.horizons), "survival") if request.survival else None,
    )
    found = performance(predictions, settings, by_name([], request.subgroups))
    return filled(messages.MeasurePerformanceResponse(), dict(found))
