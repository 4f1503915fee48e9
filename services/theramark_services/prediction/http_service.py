"""The BentoML service: HTTP and OpenAPI over the same scorer, tokens and audit as gRPC."""

import logging
import os
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

os.environ["BENTOML_DO_NOT_TRACK"] = "true"

import bentoml
import grpc
from anyio import to_thread
from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import Message
from pydantic_core import to_jsonable_python
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from theramark.errors import InputError, LimitError, TheramarkError
from theramark_services.api.prediction_pb2 import (
    BatchPredictRequest,
    BatchPredictResponse,
    PredictRequest,
    PredictResponse,
)
from theramark_services.prediction.http_schema import model_of
from theramark_services.prediction.messages import as_json
from theramark_services.prediction.scorer import Scorer
from theramark_services.runtime import metrics
from theramark_services.runtime.addresses import DEFAULT_HOST, is_loopback
from theramark_services.runtime.gate import CALLER, Gate
from theramark_services.runtime.settings import ServerSettings
from theramark_services.runtime.status import ForbiddenError, status_of

_HEALTH = ("/livez", "/healthz", "/readyz")
_STATUSES = {
    grpc.StatusCode.INVALID_ARGUMENT: 400,
    grpc.StatusCode.UNAUTHENTICATED: 401,
    grpc.StatusCode.PERMISSION_DENIED: 403,
    grpc.StatusCode.NOT_FOUND: 404,
    grpc.StatusCode.RESOURCE_EXHAUSTED: 429,
    grpc.StatusCode.UNAVAILABLE: 503,
}


class Backend(NamedTuple):
    scorer: Scorer
    gate: Gate
    ready: Callable[[], bool]


def http_service(start: Callable[[], Backend], settings: ServerSettings) -> Any:
    """`start` is called once, when serving begins, and so never by `bentoml build`."""
    backend = cache(start)
    logging.getLogger("bentoml._internal.server.http_app").addFilter(_without_error_text)

    def answer(route: str, request: Message, fields: dict[str, Any], score: Callable[[Any], Message]) -> Response:
        try:
            with backend().gate.passing(route):
                return Response(as_json(score(_filled(request, fields))), media_type="application/json")
        except TheramarkError as error:
            return _refusal(error)

    def api(route: str, request: type[Message], response: type[Message]) -> Any:
        specs = {"input_spec": model_of(request.DESCRIPTOR), "output_spec": model_of(response.DESCRIPTOR)}
        return bentoml.api(route=route, **specs)

    # As with gRPC, the gate refuses what is past its limit, so no call may wait for a thread.
    @bentoml.service(
        name="theramark",
        threads=2 * settings.max_concurrent_calls,
        http={"host": DEFAULT_HOST},
        metrics={"enabled": False},
        logging={"access": {"enabled": False}},
    )
    class Prediction:
        """Scores patients with frozen models. Send `authorization: Bearer TOKEN` with every call."""

        def __init__(self) -> None:
            backend()

        def __is_ready__(self) -> bool:
            return backend().ready()

        @api("/v1/predict", PredictRequest, PredictResponse)
        def predict(self, **fields: Any) -> Any:
            """Score one sample. Calls that arrive together are scored as one batch."""
            return answer("/v1/predict", PredictRequest(), fields, backend().scorer.predict)

        @api("/v1/batch-predict", BatchPredictRequest, BatchPredictResponse)
        def batch_predict(self, **fields: Any) -> Any:
            """Score up to 1,000 samples. One that is refused fails no other."""

            def score(batch: BatchPredictRequest) -> BatchPredictResponse:
                return BatchPredictResponse(responses=backend().scorer.predict_batch(batch))

            return answer("/v1/batch-predict", BatchPredictRequest(), fields, score)

    service: Any = Prediction
    service.add_asgi_middleware(_Guard, backend=backend, most_bytes=settings.max_message_mb << 20)
    return service


class _Guard:
    """Decides from the headers, before BentoML reads the body."""

    def __init__(self, app: ASGIApp, backend: Callable[[], Backend], most_bytes: int) -> None:
        self._app, self._backend, self._most_bytes = app, backend, most_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close"})
        if scope["type"] == "http" and scope["path"] not in _HEALTH:
            try:
                CALLER.set(await self._admit(scope, Headers(scope=scope)))
            except TheramarkError as error:
                metrics.REQUESTS.labels("http", status_of(error)[0].name).inc()
                return await _refusal(error)(scope, receive, send)
        return await self._app(scope, receive, send)

    async def _admit(self, scope: Scope, headers: Headers) -> str:
        host, port = scope.get("server") or ("", None)
        if port and scope["scheme"] != "https" and not is_loopback(host):
            raise ForbiddenError("Beyond loopback, this service answers only over TLS.")
        caller = await to_thread.run_sync(self._backend().gate.authorise, headers.get("authorization", ""), "Predict")
        if scope["method"] not in ("GET", "HEAD"):
            # BentoML also understands pickles and forms, which could run code or fetch a URL.
            if headers.get("content-type", "").partition(";")[0].strip() != "application/json":
                raise InputError("Send JSON, with `content-type: application/json`.")
            if not (length := headers.get("content-length", "")).isdigit() or "transfer-encoding" in headers:
                raise InputError("Send the body whole, with `content-length`.")
            if int(length) > self._most_bytes:
                raise LimitError(f"A request may hold at most {self._most_bytes >> 20} MiB.")
        return caller.name


def _without_error_text(record: logging.LogRecord) -> bool:
    """BentoML logs why it refused a body, which quotes the body's keys, and those can be a patient's data."""
    if record.exc_info and (kind := record.exc_info[0]):
        record.msg, record.args, record.exc_info = f"{record.getMessage()}: {kind.__name__}", (), None
    return True


def _filled(request: Any, fields: dict[str, Any]) -> Any:
    values = to_jsonable_python(fields, exclude_none=True)
    for each in [values, *(values.get("requests") or [])]:
        # JSON writers send an age as a number, and the message holds it as a table would.
        covariates = (each.get("sample") or {}).get("covariates", {})
        covariates |= {name: str(value) for name, value in covariates.items()}
    try:
        return ParseDict(values, request)
    except ParseError as error:
        raise InputError(str(error)) from None


def _refusal(error: TheramarkError) -> Response:
    code, message = status_of(error)
    headers = {"www-authenticate": "Bearer"} if code is grpc.StatusCode.UNAUTHENTICATED else None
    return JSONResponse({"code": code.name, "error": message}, _STATUSES.get(code, 500), headers)
