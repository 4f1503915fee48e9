"""gRPC for responder scoring."""

import grpc
from google.longrunning import operations_pb2

from theramark_services.api import responder_pb2, responder_pb2_grpc
from theramark_services.responder import RESPONDERS
from theramark_services.runtime.server import Runtime


class ResponderService(responder_pb2_grpc.ResponderServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._jobs = runtime.jobs

    def StartResponders(
        self, request: responder_pb2.StartRespondersRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.start(RESPONDERS, request)


def add_to(server: grpc.Server, runtime: Runtime) -> None:
    responder_pb2_grpc.add_ResponderServiceServicer_to_server(ResponderService(runtime), server)
