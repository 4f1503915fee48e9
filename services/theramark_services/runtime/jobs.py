"""Long work as jobs: a queue in the database that every replica shares, shown as operations."""

import hashlib
import threading
import time
import uuid
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import grpc
from google.longrunning.operations_pb2 import Operation
from google.protobuf.json_format import MessageToDict
from sqlalchemy import ColumnElement, func, insert, select, tuple_, update
from sqlalchemy.exc import IntegrityError as RequestSeen

from theramark.errors import InputError, LimitError, NotFoundError, suggestion
from theramark_services.api.jobs_pb2 import JobProgress, JobResult
from theramark_services.runtime.analysis import Analysis
from theramark_services.runtime.gate import CALLER
from theramark_services.runtime.identifiers import checked_id, rfc3339
from theramark_services.runtime.state import State
from theramark_services.runtime.tables import jobs

STATES = ("queued", "running", "succeeded", "failed", "cancelled")
_PREFIX = "operations/"
_UNFINISHED = jobs.c.state.in_(STATES[:2])
# Settings and summaries can run to megabytes.
_BRIEF = select(*(column for column in jobs.c if column.name not in ("settings", "summary")))


@dataclass(frozen=True)
class Job:
    """A job as its runner holds it. `owner` is new for each run, so a runner that has lost it changes nothing."""

    id: str
    owner: str
    service: str
    analysis: str
    caller: str
    cohort_id: str
    settings: dict[str, Any]
    interruptions: int

    @property
    def folder(self) -> str:
        return f"jobs/{self.id}"


class Jobs:
    """`check_cohort` raises if there is no cohort with an ID. `submitted` is set for each new job."""

    def __init__(self, state: State, check_cohort: Callable[[str], object] = str, most_queued: int = 100) -> None:
        self._database, self._check_cohort, self._most_queued = state.database, check_cohort, most_queued
        self.submitted = threading.Event()

    def start(self, analysis: Analysis, request: Any, fixed: Mapping[str, Any] | None = None) -> Operation:
        """Bad settings and an unknown cohort are refused now. The same `request_id` returns the same job.

        `fixed` settings replace the request's.
        """
        request_id = checked_id(request.request_id, "request_id") or None
        digest = hashlib.sha256(analysis.name.encode() + request.SerializeToString(deterministic=True)).hexdigest()
        if earlier := self._earlier(request_id, digest):
            return earlier
        if self.counts()["queued"] >= self._most_queued:
            raise LimitError(f"The queue is at its limit of {self._most_queued} jobs. Retry when some have run.")
        settings = MessageToDict(request.settings, preserving_proto_field_name=True) | dict(fixed or {})
        analysis.parse(settings)
        if analysis.needs_cohort:
            self._check_cohort(request.cohort_id)
        row: dict[str, Any] = {
            "id": uuid.uuid4().hex,
            "request_id": request_id,
            "request_digest": digest,
            "caller": CALLER.get(),
            "service": analysis.service,
            "analysis": analysis.name,
            "cohort_id": request.cohort_id if analysis.needs_cohort else "",
            "settings": settings,
            "created_at": datetime.now(UTC),
        }
        untouched = {"state": "queued", "stage": "", "done": 0, "total": 0, "held_until": 0, "interruptions": 0}
        try:
            with self._database.begin() as connection:
                connection.execute(insert(jobs).values(row | untouched))
        except RequestSeen:
            if earlier := self._earlier(request_id, digest):
                return earlier
            raise
        self.submitted.set()
        return self.get(row["id"])

    def get(self, name: str) -> Operation:
        this = jobs.c.id == checked_id(name, "name").removeprefix(_PREFIX)
        with self._database.connect() as connection:
            if (row := connection.execute(_BRIEF.add_columns(jobs.c.summary).where(this)).first()) is None:
                raise NotFoundError("There is no operation with this name. `theramark jobs` lists them.")
        return _operation(row, row.summary)

    def page(self, offset: int = 0, limit: int | None = None, state: str = "") -> list[Operation]:
        """Oldest first, without summaries."""
        if state and state not in STATES:
            raise InputError(f"A filter is a job's state. {suggestion(state, STATES)}")
        query = _BRIEF.where(jobs.c.state == state) if state else _BRIEF
        with self._database.connect() as connection:
            rows = connection.execute(query.order_by(jobs.c.created_at, jobs.c.id).offset(offset).limit(limit))
            return [_operation(row) for row in rows]

    def counts(self) -> dict[str, int]:
        with self._database.connect() as connection:
            found = connection.execute(select(jobs.c.state, func.count()).group_by(jobs.c.state))
            return dict.fromkeys(STATES, 0) | {row[0]: row[1] for row in found}

    def cancel(self, name: str) -> None:
        this = jobs.c.id == self.get(name).name.removeprefix(_PREFIX)
        code = grpc.StatusCode.CANCELLED.value[0]
        self._update(this, state="cancelled", error_code=code, error="The job was cancelled.")

    def results_folder(self, name: str) -> str:
        operation = self.get(name)
        if not operation.HasField("response"):
            raise NotFoundError("The job has no results: it has not finished, or it failed.")
        return f"jobs/{operation.name.removeprefix(_PREFIX)}"

    def claim(self, analyses: Collection[tuple[str, str]], lease: float) -> Job | None:
        """Take the oldest job that no one holds: a new one, or one whose runner has stopped renewing it."""
        free = jobs.c.held_until < time.time()
        query = select(jobs).where(_UNFINISHED, free, tuple_(jobs.c.service, jobs.c.analysis).in_(analyses))
        with self._database.connect() as connection:
            if (row := connection.execute(query.order_by(jobs.c.created_at).limit(1)).first()) is None:
                return None
        owner, interruptions = uuid.uuid4().hex, row.interruptions + (row.state == "running")
        taken = {"state": "running", "owner": owner, "held_until": time.time() + lease, "interruptions": interruptions}
        if not self._update((jobs.c.id == row.id) & free, **taken):
            return self.claim(analyses, lease)
        return Job(row.id, owner, row.service, row.analysis, row.caller, row.cohort_id, row.settings, interruptions)

    def record(self, job: Job, **values: Any) -> bool:
        """Returns whether the job is still this runner's, and unfinished."""
        return self._update((jobs.c.id == job.id) & (jobs.c.owner == job.owner), **values)

    def _update(self, which: ColumnElement[bool], **values: Any) -> bool:
        """A finished job never changes."""
        with self._database.begin() as connection:
            return connection.execute(update(jobs).where(which, _UNFINISHED).values(values)).rowcount == 1

    def _earlier(self, request_id: str | None, digest: str) -> Operation | None:
        if request_id is None:
            return None
        with self._database.connect() as connection:
            row = connection.execute(_BRIEF.where(jobs.c.request_id == request_id)).first()
        if row and row.request_digest != digest:
            raise InputError("This request_id was used for a different request. Give each its own.")
        return self.get(row.id) if row else None


def _operation(row: Any, summary: dict[str, Any] | None = None) -> Operation:
    operation = Operation(name=_PREFIX + row.id, done=row.state not in STATES[:2])
    shown = {name: getattr(row, name) for name in ("analysis", "state", "stage", "done", "total", "caller")}
    operation.metadata.Pack(JobProgress(**shown, create_time=rfc3339(row.created_at)))
    if row.state == "succeeded":
        result = JobResult(model=row.model)
        result.summary.update(summary or {})
        operation.response.Pack(result)
    elif operation.done:
        operation.error.code, operation.error.message = row.error_code, row.error
    return operation
