"""Calls to the services, in the library's terms."""

import importlib
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import grpc
from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message_factory import GetMessageClass

from theramark.cohort import Cohort, load_cohort
from theramark.cohort.packed import pack_cohort, unpack_cohort
from theramark.cohort.records import Patient
from theramark.cohort.spec import TmbUnit
from theramark.errors import InputError
from theramark.stats.held_out import Assessment, HeldOut
from theramark_services.api import common_pb2, encoding_pb2, prediction_pb2
from theramark_services.api.prediction_pb2 import Document, Model, PredictRequest, PredictResponse
from theramark_services.client.channels import open_channel
from theramark_services.client.jobs import Progress, RemoteJobs
from theramark_services.client.registry import RemoteRegistry
from theramark_services.encoding.store import PACKED_NAME
from theramark_services.prediction.samples import sample_of
from theramark_services.runtime.addresses import DEFAULT_HOST, DEFAULT_PORT, SERVICE_PORTS
from theramark_services.runtime.analysis import Analysis
from theramark_services.runtime.chunks import from_chunks, to_chunks
from theramark_services.runtime.settings import Tls
from theramark_services.runtime.status import raising_our_errors
from theramark_services.statistics.messages import assessment_of, request_of

_PARSE_SECONDS = 60


class Client:
    """`address` is one `host:port` for every service, or a mapping from each service's name to its own.

    The token and the TLS files are by default those that the environment names, or this machine's own token.
    """

    def __init__(
        self,
        address: str | Mapping[str, str] = f"{DEFAULT_HOST}:{DEFAULT_PORT}",
        token: str | None = None,
        tls: Tls | None = None,
    ) -> None:
        self._addresses = dict.fromkeys(SERVICE_PORTS, address) if isinstance(address, str) else address
        tls = tls or Tls.from_environment()
        self._channels = {each: open_channel(each, token, tls) for each in set(self._addresses.values())}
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

    def jobs(self, service: str = "prediction") -> RemoteJobs:
        """Every service shows every job."""
        return RemoteJobs(self.channel(service))

    @raising_our_errors()
    def upload(self, cohort: Cohort | str | Path) -> str:
        """Read a cohort here and store it there. Returns its ID."""
        packed = pack_cohort(cohort if isinstance(cohort, Cohort) else load_cohort(cohort))
        requests = (encoding_pb2.UploadCohortRequest(chunk=chunk) for chunk in to_chunks({PACKED_NAME: packed}))
        return str(self.stub("encoding").UploadCohort(requests).cohort_id)

    @raising_our_errors()
    def cohort(self, cohort_id: str) -> Cohort:
        return unpack_cohort(from_chunks(self._download(cohort_id))[PACKED_NAME])

    @raising_our_errors()
    def check_cohort(self, cohort_id: str) -> None:
        """Raise if the server has no such cohort."""
        chunks = self._download(cohort_id)
        next(chunks)
        chunks.cancel()

    @raising_our_errors()
    def parse(self, document: Document) -> tuple[Sequence[common_pb2.Sample], Sequence[str]]:
        """The samples in a sequencing report, and notes on what was left out."""
        fields = {field.name: value for field, value in document.ListFields()}
        parsed = self.stub("encoding").ParseDocument(
            encoding_pb2.ParseDocumentRequest(**fields), timeout=_PARSE_SECONDS
        )
        return parsed.samples, parsed.notes

    @raising_our_errors()
    def assess(self, held_out: HeldOut) -> Assessment:
        return assessment_of(self.stub("statistics").AssessScores(request_of(held_out)), list(held_out.baselines))

    @raising_our_errors()
    def submit(
        self,
        analysis: Analysis,
        cohort: Cohort | str | Path | None,
        settings: Mapping[str, Any] | None = None,
        request_id: str = "",
    ) -> str:
        """Upload the cohort and start a job. Returns its name, which is the same for the same `request_id`."""
        values = analysis.parse(settings or {}).model_dump(mode="json", exclude_unset=True, exclude_none=True)
        values |= {key: self.upload(values[key]) for key in analysis.cohort_settings if key in values}
        messages = importlib.import_module(f"theramark_services.api.{analysis.service}_pb2")
        (service,) = messages.DESCRIPTOR.services_by_name.values()
        fields = {"settings": values, "request_id": request_id or uuid.uuid4().hex}
        if cohort is not None:
            fields["cohort_id"] = self.upload(cohort)
        try:
            request = ParseDict(fields, GetMessageClass(service.methods_by_name[analysis.rpc].input_type)())
        except ParseError as error:
            raise InputError(f"These settings cannot be sent to a server: {str(error).splitlines()[0]}") from None
        return str(getattr(self.stub(analysis.service), analysis.rpc)(request).name)

    def run(
        self,
        analysis: Analysis,
        cohort: Cohort | str | Path | None,
        settings: Mapping[str, Any] | None = None,
        progress: Progress | None = None,
    ) -> dict[str, bytes]:
        """Run the analysis on the server, and return the files that it wrote."""
        name, jobs = self.submit(analysis, cohort, settings), self.jobs(analysis.service)
        jobs.wait(name, progress)
        return jobs.files(name)

    @raising_our_errors()
    def predict(
        self,
        model: str,
        patient: Patient | None = None,
        tmb_unit: TmbUnit | None = None,
        override: bool = False,
        **fields: Any,
    ) -> PredictResponse:
        """`fields` are any others of PredictRequest, such as `document`, `subject_id`, `fhir` or `horizons`."""
        sample = sample_of(patient, tmb_unit) if patient else None
        request = PredictRequest(model=model, sample=sample, override=override, **fields)
        answer: PredictResponse = self.stub("prediction").Predict(request)
        return answer

    @raising_our_errors()
    def predict_batch(
        self, model: str, patients: Iterable[Patient], tmb_unit: TmbUnit | None = None, **fields: Any
    ) -> Sequence[PredictResponse]:
        """A patient that is refused has the reason in `status`."""
        requests = [PredictRequest(sample=sample_of(patient, tmb_unit), **fields) for patient in patients]
        batch = prediction_pb2.BatchPredictRequest(model=model, requests=requests)
        return list(self.stub("prediction").BatchPredict(batch).responses)

    def predict_stream(self, requests: Iterable[PredictRequest]) -> Iterator[PredictResponse]:
        with raising_our_errors():
            yield from self.stub("prediction").StreamPredict(iter(requests))

    @raising_our_errors()
    def models(self) -> list[Model]:
        found: list[Model] = []
        request = prediction_pb2.ListModelsRequest()
        while True:
            page = self.stub("prediction").ListModels(request)
            found += page.models
            if not page.next_page_token:
                return found
            request.page_token = page.next_page_token

    @raising_our_errors()
    def promote(self, model: str, alias: str = "production") -> Model:
        found: Model = self.stub("prediction").PromoteModel(
            prediction_pb2.PromoteModelRequest(model=model, alias=alias)
        )
        return found

    @raising_our_errors()
    def roll_back(self, model: str) -> Model:
        found: Model = self.stub("prediction").RollBackModel(prediction_pb2.RollBackModelRequest(model=model))
        return found

    def _download(self, cohort_id: str) -> Any:
        return self.stub("encoding").DownloadCohort(encoding_pb2.DownloadCohortRequest(cohort_id=cohort_id))
