"""gRPC for the signature search."""

import grpc
from google.longrunning import operations_pb2

from theramark_services.api import search_pb2, search_pb2_grpc
from theramark_services.runtime.server import Runtime
from theramark_services.search import SEARCH


class SearchService(search_pb2_grpc.SearchServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._jobs = runtime.jobs

    def StartSearch(
        self, request: search_pb2.StartSearchRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.start(SEARCH, request)


def add_to(server: grpc.Server, runtime: Runtime) -> None:
    search_pb2_grpc.add_SearchServiceServicer_to_server(SearchService(runtime), server)
