"""gRPC for survival models."""

import grpc
from google.longrunning import operations_pb2

from theramark_services.api import survival_pb2, survival_pb2_grpc
from theramark_services.runtime.server import Runtime
from theramark_services.survival import SURVIVAL


class SurvivalService(survival_pb2_grpc.SurvivalServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._jobs = runtime.jobs

    def StartSurvival(
        self, request: survival_pb2.StartSurvivalRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.start(SURVIVAL, request)


def add_to(server: grpc.Server, runtime: Runtime) -> None:
    survival_pb2_grpc.add_SurvivalServiceServicer_to_server(SurvivalService(runtime), server)
