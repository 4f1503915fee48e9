"""gRPC for jobs: google.longrunning's Operations, and the download of results."""

import time
from collections.abc import Iterator

import grpc
from google.longrunning import operations_pb2, operations_pb2_grpc
from google.protobuf.empty_pb2 import Empty

from theramark_services.api import common_pb2, jobs_pb2, jobs_pb2_grpc
from theramark_services.runtime.chunks import to_chunks
from theramark_services.runtime.jobs import Jobs
from theramark_services.runtime.paging import Page

_POLL_SECONDS, _DEFAULT_WAIT_SECONDS = 0.1, 60


class JobService(operations_pb2_grpc.OperationsServicer, jobs_pb2_grpc.JobServiceServicer):  # type: ignore[misc]
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    def GetOperation(
        self, request: operations_pb2.GetOperationRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.get(request.name)

    def WaitOperation(
        self, request: operations_pb2.WaitOperationRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        deadline = time.monotonic() + (request.timeout.ToMilliseconds() / 1000 or _DEFAULT_WAIT_SECONDS)
        while (
            not (operation := self._jobs.get(request.name)).done and time.monotonic() < deadline and context.is_active()
        ):
            time.sleep(_POLL_SECONDS)
        return operation

    def ListOperations(
        self, request: operations_pb2.ListOperationsRequest, context: grpc.ServicerContext
    ) -> operations_pb2.ListOperationsResponse:
        page = Page.of(request.page_size, request.page_token)
        operations, token = page.cut(self._jobs.page(page.offset, page.size + 1))
        return operations_pb2.ListOperationsResponse(operations=operations, next_page_token=token)

    def CancelOperation(self, request: operations_pb2.CancelOperationRequest, context: grpc.ServicerContext) -> Empty:
        self._jobs.cancel(request.name)
        return Empty()

    def DownloadResults(
        self, request: jobs_pb2.DownloadResultsRequest, context: grpc.ServicerContext
    ) -> Iterator[common_pb2.FileChunk]:
        return to_chunks(self._jobs.files(request.name))


def add_to(server: grpc.Server, jobs: Jobs) -> None:
    service = JobService(jobs)
    operations_pb2_grpc.add_OperationsServicer_to_server(service, server)
    jobs_pb2_grpc.add_JobServiceServicer_to_server(service, server)
