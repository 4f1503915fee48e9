"""Typed settings, with errors that name the key."""

from collections.abc import Iterator, Mapping
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from theramark.errors import InputError, suggestion


class Settings(BaseModel):
    """Immutable, and strict about unknown keys, so that a misspelt one is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "Settings") -> Self:
        """Build from users' values, raising `InputError` that starts with `where`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            # A misspelt key also shows up as a missing one; the misspelling is the cause.
            problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
            path = [part for part in problem["loc"] if isinstance(part, str)]
            key = ".".join(path)
            if problem["type"] == "extra_forbidden":
                message = f"unknown key {key!r}. {suggestion(path[-1], _keys_under(cls, path[:-1]))}"
            elif problem["type"] == "missing":
                message = f"the key {key!r} is required."
            else:
                reason = problem["msg"].removeprefix("Value error, ")
                message = f"{key!r}: {reason}." if key else f"{reason}."
            raise InputError(f"{where}: {message}") from None


def _keys_under(model: type[BaseModel], path: list[str]) -> list[str]:
    for key in path:
        if key in model.model_fields:
            model = next(_models_in(model.model_fields[key].annotation), model)
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
