"""gRPC for cohorts and their features."""

from collections.abc import Iterator

import grpc
from google.protobuf.json_format import MessageToDict

from theramark.cohort import Cohort
from theramark.cohort.documents import parse_document
from theramark.cohort.text import MAX_DOCUMENT_BYTES
from theramark.encoding import matrix
from theramark.encoding.options import EncodingOptions
from theramark.errors import InputError, LimitError
from theramark.inspection.overview import overview
from theramark_services.api import common_pb2, encoding_pb2, encoding_pb2_grpc
from theramark_services.encoding.store import PACKED_NAME, CohortStore, read_upload
from theramark_services.prediction.samples import declare_assay, sample_of
from theramark_services.runtime.chunks import CHUNK_BYTES, to_chunks
from theramark_services.runtime.server import Runtime

_VARIANTS_IN_A_MESSAGE = 2_000


class EncodingService(encoding_pb2_grpc.EncodingServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._store = CohortStore(runtime.state.artefacts)

    def UploadCohort(
        self, request_iterator: Iterator[encoding_pb2.UploadCohortRequest], context: grpc.ServicerContext
    ) -> encoding_pb2.Cohort:
        cohort = read_upload(request.chunk for request in request_iterator)
        return _described(self._store.add(cohort), cohort)

    def GetCohort(self, request: encoding_pb2.GetCohortRequest, context: grpc.ServicerContext) -> encoding_pb2.Cohort:
        return _described(request.cohort_id, self._store.get(request.cohort_id))

    def DownloadCohort(
        self, request: encoding_pb2.DownloadCohortRequest, context: grpc.ServicerContext
    ) -> Iterator[common_pb2.FileChunk]:
        return to_chunks({PACKED_NAME: self._store.packed(request.cohort_id)})

    def EncodeCohort(
        self, request: encoding_pb2.EncodeCohortRequest, context: grpc.ServicerContext
    ) -> Iterator[encoding_pb2.EncodeCohortResponse]:
        cohort = self._store.get(request.cohort_id)
        options = EncodingOptions.parse(MessageToDict(request.options), "options")
        encoder = matrix.fit_encoder(cohort, request.encodings or ["binary"], options)
        message = encoding_pb2.EncodeCohortResponse(features=matrix.column_names(encoder), left_out=encoder.left_out)
        step = max(1, CHUNK_BYTES // (8 * len(encoder.names) + 64))
        for samples, values in matrix.blocks(encoder, cohort):
            for start in range(0, len(samples), step):
                for sample, row in zip(samples[start : start + step], values[start : start + step], strict=True):
                    message.rows.add(sample_id=sample, values=row.tolist())
                yield message
                message = encoding_pb2.EncodeCohortResponse()

    def ValidateCohort(
        self, request_iterator: Iterator[encoding_pb2.ValidateCohortRequest], context: grpc.ServicerContext
    ) -> encoding_pb2.ValidateCohortResponse:
        try:
            cohort = read_upload(request.chunk for request in request_iterator)
        except InputError as error:
            return encoding_pb2.ValidateCohortResponse(valid=False, problem=str(error))
        response = encoding_pb2.ValidateCohortResponse(valid=True)
        response.summary.update(overview(cohort))
        return response

    def ParseDocument(
        self, request: encoding_pb2.ParseDocumentRequest, context: grpc.ServicerContext
    ) -> encoding_pb2.ParseDocumentResponse:
        return _parsed(request)

    def ParseLargeDocument(
        self, request_iterator: Iterator[encoding_pb2.ParseLargeDocumentRequest], context: grpc.ServicerContext
    ) -> Iterator[encoding_pb2.ParseLargeDocumentResponse]:
        whole, content = encoding_pb2.ParseDocumentRequest(), bytearray()
        for request in request_iterator:
            content += request.part.content
            if len(content) > MAX_DOCUMENT_BYTES:
                raise LimitError(f"A document may hold at most {MAX_DOCUMENT_BYTES >> 20} MiB. Compress it with gzip.")
            whole.MergeFrom(request.part)
        whole.content = bytes(content)
        parsed = _parsed(whole)
        for number, sample in enumerate(parsed.samples):
            variants = list(sample.variants)
            sample.ClearField("variants")
            yield encoding_pb2.ParseLargeDocumentResponse(sample=sample, notes=[] if number else parsed.notes)
            for start in range(0, len(variants), _VARIANTS_IN_A_MESSAGE):
                part = common_pb2.Sample(
                    sample_id=sample.sample_id, variants=variants[start : start + _VARIANTS_IN_A_MESSAGE]
                )
                yield encoding_pb2.ParseLargeDocumentResponse(sample=part)


def _parsed(request: encoding_pb2.ParseDocumentRequest) -> encoding_pb2.ParseDocumentResponse:
    document = parse_document(request.content, request.file_name, request.tumour_sample)
    samples = [sample_of(each, None if each.tmb is None else document.tmb_unit) for each in document.patients]
    if request.HasField("assay"):
        for sample in samples:
            declare_assay(sample, request.assay)
    return encoding_pb2.ParseDocumentResponse(samples=samples, notes=document.notes)


def _described(cohort_id: str, cohort: Cohort) -> encoding_pb2.Cohort:
    message = encoding_pb2.Cohort(cohort_id=cohort_id, name=cohort.info.name, samples=len(cohort))
    message.summary.update(overview(cohort))
    return message


def add_to(server: grpc.Server, runtime: Runtime) -> None:
    encoding_pb2_grpc.add_EncodingServiceServicer_to_server(EncodingService(runtime), server)
