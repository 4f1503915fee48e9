"""Long work as jobs: recorded in the database, run in the background, and shown as operations."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import grpc
from google.longrunning.operations_pb2 import Operation
from google.protobuf.json_format import MessageToDict
from sqlalchemy import insert, select, update
from sqlalchemy.exc import IntegrityError as RequestSeen

from theramark.analysis import AnalysisSettings, Context
from theramark.errors import CancelledError, NotFoundError
from theramark_services.api.jobs_pb2 import JobProgress, JobResult
from theramark_services.runtime.analysis import Analysis
from theramark_services.runtime.state import State
from theramark_services.runtime.status import status_of
from theramark_services.runtime.tables import jobs

_PREFIX = "operations/"
_UNFINISHED = ("queued", "running")


class Jobs:
    """One job runs at a time, since each already spreads over every worker."""

    def __init__(self, state: State, context: Context) -> None:
        self._state, self._context = state, context
        self._runner = ThreadPoolExecutor(max_workers=1)
        self._own: list[str] = []

    def start(self, analysis: Analysis, request: Any) -> Operation:
        """Bad settings and an unknown cohort are refused now. The same `request_id` returns the same job."""
        settings = analysis.parse(MessageToDict(request.settings, preserving_proto_field_name=True))
        if cohort_id := request.cohort_id if analysis.needs_cohort else "":
            self._context.open(cohort_id)
        job_id = uuid.uuid4().hex
        row = {
            "id": job_id,
            "request_id": request.request_id or None,
            "analysis": analysis.name,
            "cohort_id": cohort_id,
            "settings": settings.model_dump(mode="json"),
            "created_at": datetime.now(UTC),
        }
        try:
            with self._state.database.begin() as connection:
                connection.execute(insert(jobs).values(**row, state="queued", stage="", done=0, total=0))
        except RequestSeen:
            return self._select(select(jobs).where(jobs.c.request_id == request.request_id))[0]
        self._own.append(job_id)
        self._runner.submit(self._run, job_id, analysis, cohort_id, settings)
        return self.get(job_id)

    def get(self, name: str) -> Operation:
        if not (found := self._select(select(jobs).where(jobs.c.id == name.removeprefix(_PREFIX)))):
            raise NotFoundError("There is no operation with this name.")
        return found[0]

    def page(self, offset: int, limit: int) -> list[Operation]:
        return self._select(select(jobs).order_by(jobs.c.created_at, jobs.c.id).offset(offset).limit(limit))

    def cancel(self, name: str, reason: str = "The job was cancelled.") -> None:
        job_id = self.get(name).name.removeprefix(_PREFIX)
        self._update(job_id, state="cancelled", error_code=grpc.StatusCode.CANCELLED.value[0], error=reason)

    def files(self, name: str) -> dict[str, bytes]:
        operation = self.get(name)
        if not operation.HasField("response"):
            raise NotFoundError("The job has no results: it has not finished, or it failed.")
        return self._state.artefacts.read(f"jobs/{operation.name.removeprefix(_PREFIX)}")

    def close(self) -> None:
        for job_id in self._own:
            self.cancel(job_id, "The server stopped before the job finished. Submit it again.")
        self._runner.shutdown(cancel_futures=True)

    def _run(self, job_id: str, analysis: Analysis, cohort_id: str, settings: AnalysisSettings) -> None:
        def progress(stage: str, done: int, total: int) -> None:
            if not self._update(job_id, state="running", stage=stage, done=done, total=total):
                raise CancelledError("The job was cancelled.")

        try:
            progress("Reading the cohort", 0, 1)
            result = analysis.run(cohort_id, settings, replace(self._context, progress=progress))
            self._state.artefacts.write(f"jobs/{job_id}", result.files())
            self._update(job_id, state="succeeded", summary=result.summary)
        except Exception as error:
            code, message = status_of(error)
            self._update(job_id, state="failed", error_code=code.value[0], error=message)

    def _update(self, job_id: str, **values: Any) -> bool:
        """A finished job never changes. Returns whether this one was still unfinished."""
        with self._state.database.begin() as connection:
            changed = connection.execute(
                update(jobs).where(jobs.c.id == job_id, jobs.c.state.in_(_UNFINISHED)).values(values)
            )
        return changed.rowcount == 1

    def _select(self, query: Any) -> list[Operation]:
        with self._state.database.connect() as connection:
            return [_operation(row) for row in connection.execute(query)]


def _operation(row: Any) -> Operation:
    operation = Operation(name=_PREFIX + row.id, done=row.state not in _UNFINISHED)
    operation.metadata.Pack(
        JobProgress(analysis=row.analysis, state=row.state, stage=row.stage, done=row.done, total=row.total)
    )
    if row.state == "succeeded":
        result = JobResult(model=row.summary.get("model", ""))
        result.summary.update(row.summary)
        operation.response.Pack(result)
    elif operation.done:
        operation.error.code, operation.error.message = row.error_code, row.error
    return operation
