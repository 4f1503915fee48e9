"""gRPC for cohorts and their features."""

from collections.abc import Iterator

import grpc

from theramark.cohort import Cohort
from theramark.encoding.matrix import encode
from theramark.inspection.overview import overview
from theramark_services.api import common_pb2, encoding_pb2, encoding_pb2_grpc
from theramark_services.encoding.store import PACKED_NAME, CohortStore, read_upload
from theramark_services.runtime.chunks import CHUNK_BYTES, to_chunks
from theramark_services.runtime.server import Runtime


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
        matrix = encode(self._store.get(request.cohort_id), request.encodings or ["binary"])
        step = max(1, CHUNK_BYTES // (8 * matrix.shape[1] + 64))
        for start in range(0, len(matrix), step):
            block = matrix.iloc[start : start + step]
            rows = [
                encoding_pb2.FeatureRow(sample_id=sample, values=values)
                for sample, values in zip(block.index, block.to_numpy().tolist(), strict=True)
            ]
            yield encoding_pb2.EncodeCohortResponse(features=[] if start else matrix.columns, rows=rows)


def _described(cohort_id: str, cohort: Cohort) -> encoding_pb2.Cohort:
    message = encoding_pb2.Cohort(cohort_id=cohort_id, name=cohort.info.name, samples=len(cohort))
    message.summary.update(overview(cohort))
    return message


def add_to(server: grpc.Server, runtime: Runtime) -> None:
    encoding_pb2_grpc.add_EncodingServiceServicer_to_server(EncodingService(runtime), server)
