"""One figure that cannot be estimated must not cost the others, and must leave its reason."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from theramark.errors import NotEstimableError

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class Attempts:
    """`reasons` holds, by name, why each failed attempt gave nothing."""

    def __init__(self) -> None:
        self.reasons: dict[str, str] = {}

    def __call__(
        self, name: str, estimator: Callable[Arguments, Value], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Value | None:
        try:
            return estimator(*args, **kwargs)
        except NotEstimableError as error:
            self.reasons[name] = str(error)
            return None
