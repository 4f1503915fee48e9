"""Takes jobs from the queue, one at a time, and holds each by a lease while a worker process runs it."""

import logging
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import grpc

from theramark.errors import UnavailableError
from theramark_services.runtime import metrics
from theramark_services.runtime.analysis import DECLARED
from theramark_services.runtime.job_worker import Failed, Progress, Succeeded, Worker, WorkerSetup
from theramark_services.runtime.jobs import Job, Jobs
from theramark_services.runtime.status import status_of

_LOG = logging.getLogger("theramark")
_RENEW_SECONDS, _POLL_SECONDS = 0.3, 1.0
# With a wait that doubles from one second, a job outlasts an outage of four minutes.
_MOST_INTERRUPTIONS = 8
_UNAVAILABLE = grpc.StatusCode.UNAVAILABLE.value[0]


@contextmanager
def running_jobs(jobs: Jobs, services: Collection[str], setup: WorkerSetup, lease: float) -> Iterator[None]:
    """When the block ends, a job in progress goes back to the queue."""
    runner = _Runner(jobs, [key for key in DECLARED if key[0] in services], Worker(setup), lease)
    thread = threading.Thread(target=runner.run, name="jobs", daemon=True)
    thread.start()
    try:
        yield
    finally:
        runner.stopping.set()
        jobs.submitted.set()
        thread.join()


class _Runner:
    def __init__(self, jobs: Jobs, analyses: list[tuple[str, str]], worker: Worker, lease: float) -> None:
        self._jobs, self._analyses, self._worker, self._lease = jobs, analyses, worker, lease
        self.stopping = threading.Event()

    def run(self) -> None:
        while self._analyses and not self.stopping.is_set():
            self._jobs.submitted.clear()
            try:
                if job := self._jobs.claim(self._analyses, self._lease):
                    self._see_through(job)
                    continue
            except Exception as error:
                # This logs what is unexpected. The job's lease runs out, and it is taken up again.
                status_of(error)
            if not self.stopping.is_set():
                self._jobs.submitted.wait(_POLL_SECONDS)
        self._worker.stop()

    def _see_through(self, job: Job) -> None:
        _LOG.info("Job %s (%s) started", job.id, job.analysis)
        if job.interruptions > _MOST_INTERRUPTIONS:
            outcome: Succeeded | Failed | None = Failed(_UNAVAILABLE, "The job was interrupted too many times.")
        else:
            outcome = self._follow(job)
        values = _after(job, outcome)
        # A result is worth waiting for the database to come back.
        while (kept := self._record(job, values)) is None and not self.stopping.wait(_POLL_SECONDS):
            pass
        if outcome is None:
            self._worker.stop()
        ending = values["state"] if kept else "withdrawn"
        metrics.JOBS_ENDED.labels(job.analysis, ending).inc()
        _LOG.info("Job %s (%s) %s", job.id, job.analysis, ending)

    def _follow(self, job: Job) -> Succeeded | Failed | None:
        """None if the server is stopping, or the job was cancelled or taken over."""
        self._worker.begin(DECLARED[job.service, job.analysis], job)
        progress, due = Progress("Reading the cohort", 0, 1), 0.0
        while not self.stopping.is_set():
            if time.monotonic() >= due:
                if self._record(job, progress._asdict() | {"held_until": time.time() + self._lease}) is False:
                    break
                due = time.monotonic() + _RENEW_SECONDS
            message = self._worker.next_message(_RENEW_SECONDS)
            if isinstance(message, Succeeded | Failed):
                return message
            progress = message or progress
        return None

    def _record(self, job: Job, values: dict[str, Any]) -> bool | None:
        with suppress(UnavailableError):
            return self._jobs.record(job, **values)
        return None


def _after(job: Job, outcome: Succeeded | Failed | None) -> dict[str, Any]:
    waiting = {"state": "queued", "owner": None, "done": 0, "total": 0}
    if outcome is None:
        return waiting | {"stage": "Waiting for a server", "held_until": 0}
    if isinstance(outcome, Succeeded):
        model = outcome.summary.get("model")
        return {"state": "succeeded", "summary": outcome.summary, "model": model if isinstance(model, str) else None}
    if outcome.code == _UNAVAILABLE and job.interruptions < _MOST_INTERRUPTIONS:
        retry = {"held_until": time.time() + 2**job.interruptions, "interruptions": job.interruptions + 1}
        return waiting | retry | {"stage": f"Waiting to retry. {outcome.message}"}
    return {"state": "failed", "error_code": outcome.code, "error": outcome.message}
