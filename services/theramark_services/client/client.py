"""Calls to the services, in the library's terms."""

import importlib
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import grpc
from google.longrunning import operations_pb2, operations_pb2_grpc
from google.protobuf.json_format import ParseDict

from theramark.cohort import Cohort, load_cohort
from theramark.cohort.packed import pack_cohort, unpack_cohort
from theramark.cohort.records import Patient
from theramark.cohort.spec import TmbUnit
from theramark.stats.held_out import Assessment, HeldOut
from theramark_services.api import encoding_pb2, jobs_pb2, jobs_pb2_grpc, prediction_pb2
from theramark_services.client.registry import RemoteRegistry
from theramark_services.encoding.store import PACKED_NAME
from theramark_services.prediction.samples import sample_of
from theramark_services.runtime.addresses import DEFAULT_HOST, DEFAULT_PORT, SERVICE_PORTS
from theramark_services.runtime.analysis import Analysis
from theramark_services.runtime.chunks import from_chunks, to_chunks
from theramark_services.runtime.status import error_of, raising_our_errors
from theramark_services.statistics.messages import assessment_of, request_of


class Client:
    """`address` is one `host:port` for every service, or a mapping from each service's name to its own."""

    def __init__(self, address: str | Mapping[str, str] = f"{DEFAULT_HOST}:{DEFAULT_PORT}") -> None:
        self._addresses = dict.fromkeys(SERVICE_PORTS, address) if isinstance(address, str) else address
        self._channels = {each: grpc.insecure_channel(each) for each in set(self._addresses.values())}
        self._stubs: dict[str, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for channel in self._channels.values():
            channel.close()

    def channel(self, service: str) -> grpc.Channel:
        return self._channels[self._addresses[service]]

    def stub(self, service: str) -> Any:
        """The generated stub of a service, for calls that have no method here."""
        if service not in self._stubs:
            module = importlib.import_module(f"theramark_services.api.{service}_pb2_grpc")
            self._stubs[service] = getattr(module, f"{service.capitalize()}ServiceStub")(self.channel(service))
        return self._stubs[service]

    @property
    def registry(self) -> RemoteRegistry:
        return RemoteRegistry(self.stub("prediction"))

    @raising_our_errors()
    def upload(self, cohort: Cohort | str | Path) -> str:
        """Read a cohort here and store it there. Returns its ID."""
        packed = pack_cohort(cohort if isinstance(cohort, Cohort) else load_cohort(cohort))
        requests = (encoding_pb2.UploadCohortRequest(chunk=chunk) for chunk in to_chunks({PACKED_NAME: packed}))
        return str(self.stub("encoding").UploadCohort(requests).cohort_id)

    @raising_our_errors()
    def cohort(self, cohort_id: str) -> Cohort:
        chunks = self.stub("encoding").DownloadCohort(encoding_pb2.DownloadCohortRequest(cohort_id=cohort_id))
        return unpack_cohort(from_chunks(chunks)[PACKED_NAME])

    @raising_our_errors()
    def assess(self, held_out: HeldOut) -> Assessment:
        return assessment_of(self.stub("statistics").AssessScores(request_of(held_out)), list(held_out.baselines))

    @raising_our_errors()
    def run(
        self,
        analysis: Analysis,
        cohort: Cohort | str | Path | None,
        settings: Mapping[str, Any] | None = None,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> dict[str, bytes]:
        """Upload the cohort, run the analysis on the server, and return the files that it wrote."""
        values = analysis.parse(settings or {}).model_dump(mode="json", exclude_unset=True, exclude_none=True)
        values |= {key: self.upload(values[key]) for key in analysis.cohort_settings if key in values}
        messages = importlib.import_module(f"theramark_services.api.{analysis.service}_pb2")
        fields = {"settings": values, "request_id": uuid.uuid4().hex}
        if cohort is not None:
            fields["cohort_id"] = self.upload(cohort)
        operation = getattr(self.stub(analysis.service), analysis.rpc)(
            ParseDict(fields, getattr(messages, f"{analysis.rpc}Request")())
        )
        channel = self.channel(analysis.service)
        operations, state = operations_pb2_grpc.OperationsStub(channel), jobs_pb2.JobProgress()
        while not operation.done:
            operation = operations.WaitOperation(
                operations_pb2.WaitOperationRequest(name=operation.name, timeout={"seconds": 1})
            )
            if progress and operation.metadata.Unpack(state) and state.stage:
                progress(state.stage, state.done, state.total)
        if operation.HasField("error"):
            raise error_of(operation.error.code, operation.error.message)
        return from_chunks(
            jobs_pb2_grpc.JobServiceStub(channel).DownloadResults(jobs_pb2.DownloadResultsRequest(name=operation.name))
        )

    @raising_our_errors()
    def predict(
        self,
        model: str,
        patient: Patient,
        tmb_unit: TmbUnit | None = None,
        override: bool = False,
        **fields: Any,
    ) -> prediction_pb2.PredictResponse:
        """`fields` are any others of PredictRequest, such as `subject_id` or `horizons`."""
        request = prediction_pb2.PredictRequest(
            model=model, sample=sample_of(patient, tmb_unit), override=override, **fields
        )
        answer: prediction_pb2.PredictResponse = self.stub("prediction").Predict(request)
        return answer
