"""The Prediction service as an analysis's registry."""

from collections.abc import Iterator, Sequence

from theramark.models.format import from_files, to_files
from theramark.models.frozen import FrozenModel
from theramark_services.api import prediction_pb2, prediction_pb2_grpc
from theramark_services.runtime.chunks import from_chunks, to_chunks
from theramark_services.runtime.status import raising_our_errors

_FINGERPRINTS_PER_MESSAGE = 20_000


class RemoteRegistry:
    def __init__(self, stub: prediction_pb2_grpc.PredictionServiceStub, request_id: str = "") -> None:
        self._stub, self._request_id = stub, request_id

    @raising_our_errors()
    def register(self, name: str, model: FrozenModel, fingerprints: Sequence[bytes]) -> str:
        # The files go last: an upload that is cut short then fails their hashes, and cannot just lack fingerprints.
        requests = [prediction_pb2.RegisterModelRequest(name=name, request_id=self._request_id)]
        requests += [prediction_pb2.RegisterModelRequest(fingerprints=batch) for batch in _batches(fingerprints)]
        requests += [prediction_pb2.RegisterModelRequest(chunk=chunk) for chunk in to_chunks(to_files(model))]
        stored = self._stub.RegisterModel(iter(requests))
        return f"{stored.name}:{stored.version}"

    @raising_our_errors()
    def resolve(self, reference: str) -> str:
        found = self._stub.GetModel(prediction_pb2.GetModelRequest(model=reference))
        return f"{found.name}:{found.version}"

    @raising_our_errors()
    def load(self, reference: str) -> FrozenModel:
        request = prediction_pb2.DownloadModelRequest(model=reference, include_patient_rows=True)
        return from_files(from_chunks(self._stub.DownloadModel(request)))

    @raising_our_errors()
    def recognised(self, reference: str, fingerprints: Sequence[bytes]) -> set[bytes]:
        requests = (
            prediction_pb2.MatchFingerprintsRequest(model=reference, fingerprints=batch)
            for batch in _batches(fingerprints)
        )
        return {found for request in requests for found in self._stub.MatchFingerprints(request).fingerprints}


def _batches(fingerprints: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    for start in range(0, len(fingerprints), _FINGERPRINTS_PER_MESSAGE):
        yield fingerprints[start : start + _FINGERPRINTS_PER_MESSAGE]
