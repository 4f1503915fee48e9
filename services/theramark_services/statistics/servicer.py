"""gRPC for statistics."""

import grpc
from google.longrunning import operations_pb2

from theramark.stats.held_out import assess
from theramark_services.api import biology_pb2, statistics_pb2, statistics_pb2_grpc
from theramark_services.runtime.server import Runtime
from theramark_services.statistics import EVALUATE
from theramark_services.statistics.biology import IMMUNE, PATHWAYS
from theramark_services.statistics.messages import held_out_of, response_of


class StatisticsService(statistics_pb2_grpc.StatisticsServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._jobs = runtime.jobs

    def AssessScores(
        self, request: statistics_pb2.AssessScoresRequest, context: grpc.ServicerContext
    ) -> statistics_pb2.AssessScoresResponse:
        return response_of(assess(held_out_of(request)))

    def StartEvaluation(
        self, request: statistics_pb2.StartEvaluationRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.start(EVALUATE, request)

    def StartPathways(
        self, request: biology_pb2.StartPathwaysRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.start(PATHWAYS, request)

    def StartImmune(
        self, request: biology_pb2.StartImmuneRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.start(IMMUNE, request)


def add_to(server: grpc.Server, runtime: Runtime) -> None:
    statistics_pb2_grpc.add_StatisticsServiceServicer_to_server(StatisticsService(runtime), server)
