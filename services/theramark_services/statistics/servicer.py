"""gRPC for statistics."""

import grpc
from google.longrunning import operations_pb2

from theramark.stats.held_out import assess
from theramark_services.api import (
    association_pb2,
    biology_pb2,
    performance_pb2,
    statistics_pb2,
    statistics_pb2_grpc,
    time_to_event_pb2,
    trials_pb2,
)
from theramark_services.runtime.server import Runtime
from theramark_services.statistics import (
    ARMS,
    COMPARE,
    EVALUATE,
    GENES,
    GROUPS,
    MARKER,
    SCORE,
    association,
    performance,
    time_to_event,
)
from theramark_services.statistics.biology import IMMUNE, PATHWAYS
from theramark_services.statistics.messages import held_out_of, response_of


class StatisticsService(statistics_pb2_grpc.StatisticsServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._jobs = runtime.jobs

    def AssessScores(
        self, request: statistics_pb2.AssessScoresRequest, context: grpc.ServicerContext
    ) -> statistics_pb2.AssessScoresResponse:
        return response_of(assess(held_out_of(request)))

    def CompareSamples(
        self, request: association_pb2.CompareSamplesRequest, context: grpc.ServicerContext
    ) -> association_pb2.CompareSamplesResponse:
        return association.compare_samples(request)

    def TestTable(
        self, request: association_pb2.TestTableRequest, context: grpc.ServicerContext
    ) -> association_pb2.TestTableResponse:
        return association.test_table(request)

    def ScanFeatures(
        self, request: association_pb2.ScanFeaturesRequest, context: grpc.ServicerContext
    ) -> association_pb2.ScanFeaturesResponse:
        return association.scan_features(request)

    def TabulateBaseline(
        self, request: association_pb2.TabulateBaselineRequest, context: grpc.ServicerContext
    ) -> association_pb2.TabulateBaselineResponse:
        return association.tabulate_baseline(request)

    def AdjustTests(
        self, request: association_pb2.AdjustTestsRequest, context: grpc.ServicerContext
    ) -> association_pb2.AdjustTestsResponse:
        return association.adjust_tests(request)

    def DescribeSurvival(
        self, request: time_to_event_pb2.DescribeSurvivalRequest, context: grpc.ServicerContext
    ) -> time_to_event_pb2.DescribeSurvivalResponse:
        return time_to_event.describe_survival(request)

    def FitRegression(
        self, request: time_to_event_pb2.FitRegressionRequest, context: grpc.ServicerContext
    ) -> time_to_event_pb2.FitRegressionResponse:
        return time_to_event.fit_regression(request)

    def TestInteraction(
        self, request: time_to_event_pb2.TestInteractionRequest, context: grpc.ServicerContext
    ) -> time_to_event_pb2.TestInteractionResponse:
        return time_to_event.test_interaction(request)

    def MeasurePerformance(
        self, request: performance_pb2.MeasurePerformanceRequest, context: grpc.ServicerContext
    ) -> performance_pb2.MeasurePerformanceResponse:
        return performance.measure_performance(request)

    def StartArmsStatistics(
        self, request: trials_pb2.StartArmsStatisticsRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.start(ARMS, request)

    def StartGenesStatistics(
        self, request: trials_pb2.StartGenesStatisticsRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.start(GENES, request)

    def StartGroupsStatistics(
        self, request: trials_pb2.StartGroupsStatisticsRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.start(GROUPS, request)

    def StartMarkerStatistics(
        self, request: trials_pb2.StartMarkerStatisticsRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.start(MARKER, request)

    def StartScoreStatistics(
        self, request: trials_pb2.StartScoreStatisticsRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.start(SCORE, request)

    def StartEvaluation(
        self, request: statistics_pb2.StartEvaluationRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.start(EVALUATE, request)

    def StartComparison(
        self, request: statistics_pb2.StartComparisonRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.start(COMPARE, request)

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
