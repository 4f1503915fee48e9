"""A server's jobs: list, follow, cancel and fetch them."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import grpc
from google.longrunning import operations_pb2, operations_pb2_grpc

from theramark.errors import UnavailableError
from theramark.report.files import superseding
from theramark_services.api import common_pb2, jobs_pb2, jobs_pb2_grpc
from theramark_services.runtime.chunks import from_chunks, save_chunks
from theramark_services.runtime.status import error_of, raising_our_errors

Progress = Callable[[str, int, int], None]
# Long enough for a server to restart. The job itself is not lost if this runs out.
_PATIENCE_SECONDS = 120


def progress_of(operation: operations_pb2.Operation) -> jobs_pb2.JobProgress:
    return jobs_pb2.JobProgress.FromString(operation.metadata.value)


class RemoteJobs:
    def __init__(self, channel: grpc.Channel) -> None:
        self._operations = operations_pb2_grpc.OperationsStub(channel)
        self._jobs = jobs_pb2_grpc.JobServiceStub(channel)

    @raising_our_errors()
    def get(self, name: str) -> operations_pb2.Operation:
        return self._operations.GetOperation(operations_pb2.GetOperationRequest(name=name))

    @raising_our_errors()
    def cancel(self, name: str) -> None:
        self._operations.CancelOperation(operations_pb2.CancelOperationRequest(name=name))

    def wait(self, name: str, progress: Progress | None = None) -> operations_pb2.Operation:
        """Follow a job to its end, across a restart of the server. Raises the job's error, if it has one."""
        operation, lost_at = self.get(name), 0.0
        while not operation.done:
            try:
                with raising_our_errors():
                    for operation in self._jobs.WatchJob(jobs_pb2.WatchJobRequest(name=name)):
                        if progress and (state := progress_of(operation)).stage:
                            progress(state.stage, state.done, state.total)
                        lost_at = 0.0
            except UnavailableError as error:
                lost_at = lost_at or time.monotonic()
                if time.monotonic() > lost_at + _PATIENCE_SECONDS:
                    raise UnavailableError(f"{error} The job is kept: `theramark jobs watch {name}`.") from None
                time.sleep(0.5)
        if operation.HasField("error"):
            raise error_of(operation.error.code, operation.error.message)
        return operation

    def files(self, name: str) -> dict[str, bytes]:
        return from_chunks(self._chunks(name))

    def save(self, name: str, folder: Path) -> None:
        """Stream the job's files into a folder: all of them, or none."""
        with superseding(folder) as scratch:
            save_chunks(self._chunks(name), scratch, 1 << 60)

    @raising_our_errors()
    def list(self, state: str = "") -> list[operations_pb2.Operation]:
        found: list[operations_pb2.Operation] = []
        request = operations_pb2.ListOperationsRequest(filter=state)
        while True:
            page = self._operations.ListOperations(request)
            found += page.operations
            if not page.next_page_token:
                return found
            request.page_token = page.next_page_token

    def _chunks(self, name: str) -> Iterator[common_pb2.FileChunk]:
        with raising_our_errors():
            yield from self._jobs.DownloadResults(jobs_pb2.DownloadResultsRequest(name=name))
