"""gRPC for jobs: google.longrunning's Operations, watching, and the download of results."""

import threading
import time
from collections.abc import Iterator

import grpc
from google.longrunning import operations_pb2, operations_pb2_grpc
from google.protobuf.empty_pb2 import Empty

from theramark.errors import InputError, UnavailableError
from theramark_services.api import common_pb2, jobs_pb2, jobs_pb2_grpc
from theramark_services.runtime.artefacts import Artefacts
from theramark_services.runtime.chunks import CHUNK_BYTES
from theramark_services.runtime.jobs import Jobs
from theramark_services.runtime.paging import Page

_POLL_SECONDS, _DEFAULT_WAIT_SECONDS = 0.1, 60


class JobService(operations_pb2_grpc.OperationsServicer, jobs_pb2_grpc.JobServiceServicer):  # type: ignore[misc]
    def __init__(self, jobs: Jobs, artefacts: Artefacts, stopping: threading.Event) -> None:
        self._jobs, self._artefacts, self._stopping = jobs, artefacts, stopping

    def GetOperation(
        self, request: operations_pb2.GetOperationRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        return self._jobs.get(request.name)

    def WaitOperation(
        self, request: operations_pb2.WaitOperationRequest, context: grpc.ServicerContext
    ) -> operations_pb2.Operation:
        deadline = time.monotonic() + (request.timeout.ToMilliseconds() / 1000 or _DEFAULT_WAIT_SECONDS)
        for operation in self._polled(request.name, context):  # noqa: B007
            if time.monotonic() >= deadline:
                break
        return operation

    def WatchJob(
        self, request: jobs_pb2.WatchJobRequest, context: grpc.ServicerContext
    ) -> Iterator[operations_pb2.Operation]:
        last = operations_pb2.Operation()
        for operation in self._polled(request.name, context):
            if operation != last:
                yield (last := operation)
        if not last.done:
            raise UnavailableError("The server is stopping. The job is kept: watch it again.")

    def ListOperations(
        self, request: operations_pb2.ListOperationsRequest, context: grpc.ServicerContext
    ) -> operations_pb2.ListOperationsResponse:
        page = Page.of(request.page_size, request.page_token)
        operations, token = page.cut(self._jobs.page(page.offset, page.size + 1, request.filter))
        return operations_pb2.ListOperationsResponse(operations=operations, next_page_token=token)

    def CancelOperation(self, request: operations_pb2.CancelOperationRequest, context: grpc.ServicerContext) -> Empty:
        self._jobs.cancel(request.name)
        return Empty()

    def DeleteOperation(self, request: operations_pb2.DeleteOperationRequest, context: grpc.ServicerContext) -> Empty:
        raise InputError("Jobs are kept as a record, and cannot be deleted.")

    def DownloadResults(
        self, request: jobs_pb2.DownloadResultsRequest, context: grpc.ServicerContext
    ) -> Iterator[common_pb2.FileChunk]:
        for path, content in self._artefacts.read_in_pieces(self._jobs.results_folder(request.name), CHUNK_BYTES):
            yield common_pb2.FileChunk(path=path, content=content)

    def _polled(self, name: str, context: grpc.ServicerContext) -> Iterator[operations_pb2.Operation]:
        while True:
            yield (operation := self._jobs.get(name))
            if operation.done or not context.is_active() or self._stopping.wait(_POLL_SECONDS):
                return


def add_to(server: grpc.Server, jobs: Jobs, artefacts: Artefacts, stopping: threading.Event) -> None:
    service = JobService(jobs, artefacts, stopping)
    operations_pb2_grpc.add_OperationsServicer_to_server(service, server)
    jobs_pb2_grpc.add_JobServiceServicer_to_server(service, server)
