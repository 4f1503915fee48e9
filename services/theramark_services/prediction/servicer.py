"""gRPC for frozen models."""

from collections.abc import Iterator
from functools import lru_cache

import grpc

from theramark.cohort.records import cohort_of
from theramark.errors import InputError
from theramark.models.format import from_files
from theramark.models.frozen import SCORED, FrozenModel
from theramark_services.api import common_pb2, prediction_pb2, prediction_pb2_grpc
from theramark_services.prediction.messages import add_prediction, model_message
from theramark_services.prediction.registry import ModelRegistry
from theramark_services.prediction.samples import patient_of
from theramark_services.runtime.chunks import from_chunks, to_chunks
from theramark_services.runtime.paging import Page
from theramark_services.runtime.server import Runtime

_LOADED_MODELS = 32


class PredictionService(prediction_pb2_grpc.PredictionServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._registry = ModelRegistry(runtime.state)
        self._loaded = lru_cache(_LOADED_MODELS)(self._load)

    def _load(self, reference: str) -> FrozenModel:
        return self._registry.load_for_serving(self._registry.find(reference))

    def Predict(
        self, request: prediction_pb2.PredictRequest, context: grpc.ServicerContext
    ) -> prediction_pb2.PredictResponse:
        record = self._registry.find(request.model)
        model, sample = self._loaded(record.reference), request.sample
        predictions = model.predict(cohort_of([patient_of(sample)], sample.tmb_unit or None), override=request.override)
        if predictions.status[0] != SCORED:
            raise InputError(f"The sample was {predictions.status[0]}.")
        response = prediction_pb2.PredictResponse(
            sample_id=sample.sample_id, model=record.name, model_version=record.version, status=SCORED
        )
        add_prediction(response, request, model, predictions, 0)
        return response

    def ListModels(
        self, request: prediction_pb2.ListModelsRequest, context: grpc.ServicerContext
    ) -> prediction_pb2.ListModelsResponse:
        page = Page.of(request.page_size, request.page_token)
        records, token = page.cut(self._registry.list(page.offset, page.size + 1))
        return prediction_pb2.ListModelsResponse(models=map(model_message, records), next_page_token=token)

    def GetModel(self, request: prediction_pb2.GetModelRequest, context: grpc.ServicerContext) -> prediction_pb2.Model:
        return model_message(self._registry.find(request.model))

    def RegisterModel(
        self, request_iterator: Iterator[prediction_pb2.RegisterModelRequest], context: grpc.ServicerContext
    ) -> prediction_pb2.Model:
        requests = list(request_iterator)
        model = from_files(from_chunks(each.chunk for each in requests if each.HasField("chunk")))
        name = next((each.name for each in requests if each.name), "")
        reference = self._registry.register(name, model, [digest for each in requests for digest in each.fingerprints])
        return model_message(self._registry.find(reference))

    def DownloadModel(
        self, request: prediction_pb2.DownloadModelRequest, context: grpc.ServicerContext
    ) -> Iterator[common_pb2.FileChunk]:
        record = self._registry.find(request.model)
        files = self._registry.files(record)
        from_files(files, record.digest)
        return to_chunks(files)

    def MatchFingerprints(
        self, request: prediction_pb2.MatchFingerprintsRequest, context: grpc.ServicerContext
    ) -> prediction_pb2.MatchFingerprintsResponse:
        return prediction_pb2.MatchFingerprintsResponse(
            fingerprints=self._registry.recognised(request.model, request.fingerprints)
        )


def add_to(server: grpc.Server, runtime: Runtime) -> None:
    prediction_pb2_grpc.add_PredictionServiceServicer_to_server(PredictionService(runtime), server)
