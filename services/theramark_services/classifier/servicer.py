"""gRPC for the classifiers."""

import grpc
from google.longrunning import operations_pb2

from theramark_services.api import classifier_pb2, classifier_pb2_grpc
from theramark_services.classifier import CLASSIFY, RECALIBRATE
from theramark_services.runtime.server import Runtime


class ClassifierService(classifier_pb2_grpc.ClassifierServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._jobs = runtime.jobs

    def StartClassification(
        self, request: classifier_pb2.StartClassificationRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.start(CLASSIFY, request)

    def StartRecalibration(
        self, request: classifier_pb2.StartRecalibrationRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.start(RECALIBRATE, request)


def add_to(server: grpc.Server, runtime: Runtime) -> None:
    classifier_pb2_grpc.add_ClassifierServiceServicer_to_server(ClassifierService(runtime), server)
