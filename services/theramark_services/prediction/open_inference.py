"""The Open Inference Protocol v2 over gRPC. A sample is not a row of numbers, so each is JSON in a BYTES tensor."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import grpc
from google.protobuf import json_format

from theramark import __version__
from theramark.errors import InputError, NotFoundError, suggestion
from theramark.models.frozen import refusal
from theramark_services.api import open_inference_pb2 as messages
from theramark_services.api.open_inference_pb2_grpc import GRPCInferenceServiceServicer
from theramark_services.api.prediction_pb2 import BatchPredictRequest, PredictRequest, PredictResponse
from theramark_services.prediction.catalogue import Catalogue, Served
from theramark_services.prediction.messages import as_json
from theramark_services.prediction.registry import ModelRegistry
from theramark_services.prediction.scorer import Scorer

_INPUT = "request"
_LENGTH = struct.Struct("<I")


class OpenInference(GRPCInferenceServiceServicer):
    def __init__(self, registry: ModelRegistry, models: Catalogue, scorer: Scorer, ready: Callable[[], bool]) -> None:
        self._registry, self._models, self._scorer, self._ready = registry, models, scorer, ready

    def ServerLive(self, request: Any, context: grpc.ServicerContext) -> messages.ServerLiveResponse:
        return messages.ServerLiveResponse(live=True)

    def ServerReady(self, request: Any, context: grpc.ServicerContext) -> messages.ServerReadyResponse:
        return messages.ServerReadyResponse(ready=self._ready())

    def ServerMetadata(self, request: Any, context: grpc.ServicerContext) -> messages.ServerMetadataResponse:
        return messages.ServerMetadataResponse(name="theramark", version=__version__)

    def ModelReady(
        self, request: messages.ModelReadyRequest, context: grpc.ServicerContext
    ) -> messages.ModelReadyResponse:
        try:
            self._served(request.name, request.version)
        except NotFoundError:
            return messages.ModelReadyResponse(ready=False)
        return messages.ModelReadyResponse(ready=True)

    def ModelMetadata(
        self, request: messages.ModelMetadataRequest, context: grpc.ServicerContext
    ) -> messages.ModelMetadataResponse:
        served = self._served(request.name, request.version)
        versions = map(str, self._registry.versions(served.name))
        described = messages.ModelMetadataResponse(name=served.name, versions=versions, platform="theramark")
        described.inputs.add(name=_INPUT, datatype="BYTES", shape=[-1])
        for name, datatype in _outputs(served).items():
            described.outputs.add(name=name, datatype=datatype, shape=[-1])
        return described

    def ModelInfer(
        self, request: messages.ModelInferRequest, context: grpc.ServicerContext
    ) -> messages.ModelInferResponse:
        served = self._served(request.model_name, request.model_version)
        offered = _outputs(served)
        wanted = [each.name for each in request.outputs] or list(offered)
        for name in set(wanted) - set(offered):
            raise InputError(f"There is no output {name!r}. {suggestion(name, offered)}")
        parsed = [_parsed(text, request.id) for text in _texts(request)]
        batch = BatchPredictRequest(
            model=served.reference, requests=[each for each in parsed if isinstance(each, PredictRequest)]
        )
        scored = iter(self._scorer.predict_batch(batch, context.is_active))
        answers = [each if isinstance(each, PredictResponse) else next(scored) for each in parsed]
        response = messages.ModelInferResponse(model_name=served.name, model_version=str(served.version), id=request.id)
        for name in wanted:
            response.outputs.add(name=name, datatype=offered[name], shape=[len(answers)])
            response.raw_output_contents.append(_tensor(name, offered[name], answers))
        return response

    def _served(self, name: str, version: str) -> Served:
        """A version is a number or an alias."""
        return self._models(f"{name}{':' if version.isdigit() else '@'}{version}" if version else name)


def _outputs(served: Served) -> dict[str, str]:
    return {"status": "BYTES", served.model.output.column: "FP64", "score": "FP64", "response": "BYTES"}


def _texts(request: messages.ModelInferRequest) -> list[bytes]:
    if [(each.name, each.datatype) for each in request.inputs] != [(_INPUT, "BYTES")]:
        raise InputError(f"Give one input, {_INPUT!r}, of type BYTES: a PredictRequest in JSON for each sample.")
    tensor, raw = request.inputs[0], request.raw_input_contents
    texts = list(_length_prefixed(raw[0]) if raw else tensor.contents.bytes_contents)
    if len(texts) != math.prod(tensor.shape):
        raise InputError("The input's shape does not match its contents.")
    return texts


def _length_prefixed(raw: bytes) -> Iterator[bytes]:
    end = 0
    while end < len(raw):
        start = end + _LENGTH.size
        end = start + int.from_bytes(raw[end:start], "little")
        if end > len(raw):
            raise InputError("The raw input is cut short.")
        yield raw[start:end]


def _parsed(text: bytes, request_id: str) -> PredictRequest | PredictResponse:
    """The request or, if it cannot be read, its refusal."""
    try:
        request = json_format.Parse(text, PredictRequest(request_id=request_id))
    except (json_format.ParseError, UnicodeDecodeError) as error:
        return PredictResponse(status=refusal(f"not a PredictRequest in JSON ({str(error).splitlines()[0]})"))
    request.ClearField("model")
    return request


def _tensor(name: str, datatype: str, answers: Sequence[Any]) -> bytes:
    if datatype == "FP64":
        values = [getattr(each, name) if each.HasField(name) else math.nan for each in answers]
        return struct.pack(f"<{len(values)}d", *values)
    texts = [(each.status if name == "status" else as_json(each)).encode() for each in answers]
    return b"".join(_LENGTH.pack(len(text)) + text for text in texts)
