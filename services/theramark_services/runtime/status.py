"""The one map between Theramark's errors and gRPC status codes."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from theramark import errors

_LOG = logging.getLogger("theramark")
# The most specific class comes first.
_CODES: dict[type[errors.TheramarkError], grpc.StatusCode] = {
    errors.NotFoundError: grpc.StatusCode.NOT_FOUND,
    errors.LimitError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.InputError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.IntegrityError: grpc.StatusCode.DATA_LOSS,
    errors.UnavailableError: grpc.StatusCode.UNAVAILABLE,
    errors.CancelledError: grpc.StatusCode.CANCELLED,
}


def status_of(error: Exception) -> tuple[grpc.StatusCode, str]:
    for kind, code in _CODES.items():
        if isinstance(error, kind):
            return code, str(error)
    # An unexpected error's text may quote a patient's data, so only its type and place are kept.
    _LOG.error("Unexpected %s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return grpc.StatusCode.INTERNAL, "An internal error occurred. The server's log says where."


def error_of(code: int, message: str) -> errors.TheramarkError:
    return next((kind for kind, known in _CODES.items() if known.value[0] == code), errors.TheramarkError)(message)


@contextmanager
def raising_our_errors() -> Iterator[None]:
    """On the calling side: turn a status back into the error that it stands for."""
    try:
        yield
    except grpc.RpcError as error:
        raise error_of(error.code().value[0], error.details() or error.code().name) from None


class StatusInterceptor(grpc.ServerInterceptor):
    """Lets servicers raise ordinary errors."""

    def intercept_service(self, continuation: Callable[..., Any], handler_call_details: grpc.HandlerCallDetails) -> Any:
        handler = continuation(handler_call_details)
        if handler is None or handler_call_details.method.startswith("/grpc."):
            return handler
        field = "_".join(
            "stream" if streams else "unary" for streams in (handler.request_streaming, handler.response_streaming)
        )
        behaviour = getattr(handler, field)

        def answer(request: Any, context: grpc.ServicerContext) -> Any:
            try:
                return behaviour(request, context)
            except Exception as error:
                context.abort(*status_of(error))

        def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            try:
                yield from behaviour(request, context)
            except Exception as error:
                context.abort(*status_of(error))

        return handler._replace(**{field: stream if handler.response_streaming else answer})
