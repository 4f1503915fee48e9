"""Between the lists in messages and the arrays and results of `theramark.stats`."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, get_args

import numpy as np
from google.protobuf.json_format import ParseDict
from google.protobuf.message import Message
from pydantic_core import to_jsonable_python

from theramark.arrays import Array, Floats
from theramark.errors import InputError, LimitError, listing
from theramark_services.api.association_pb2 import LabelColumn, NumberColumn

Response = TypeVar("Response", bound=Message)


def filled(response: Response, fields: Mapping[str, Any]) -> Response:
    """Messages name their fields as the library's results do."""
    return ParseDict(to_jsonable_python(fields), response)


def floats(values: Sequence[float]) -> Floats:
    return np.asarray(values, dtype=float)


def in_rows(values: Sequence[float], width: int, what: str) -> Floats:
    if not width or len(values) % width:
        raise InputError(f"The list {what!r} does not divide into rows of {width}.")
    return floats(values).reshape(-1, width)


def matrix_of(columns: Sequence[NumberColumn], patients: int, most: int) -> tuple[Floats, list[str]]:
    """The columns side by side, and their names."""
    if len(columns) > most:
        raise LimitError(f"At most {most:,} columns can be given, not {len(columns):,}.")
    if short := [column.name for column in columns if len(column.values) != patients]:
        raise InputError(f"Each column needs one value for each of the {patients} patients. Check {listing(short)}.")
    matrix = np.array([floats(column.values) for column in columns]).reshape(len(columns), patients).T
    return matrix, [column.name or f"x{position}" for position, column in enumerate(columns, start=1)]


def by_name(numbers: Sequence[NumberColumn], categories: Sequence[LabelColumn]) -> dict[str, Array]:
    named: dict[str, Array] = {column.name: floats(column.values) for column in numbers}
    named |= {column.name: np.array([label or None for label in column.values], dtype=object) for column in categories}
    if len(named) < len(numbers) + len(categories):
        raise InputError("Every column needs a name of its own.")
    return named


def choice(given: str, choices: Any, field: str) -> Any:
    """One of a `Literal`'s values. An empty field means the first."""
    allowed = get_args(choices)
    if given and given not in allowed:
        raise InputError(f"The field {field!r} must be one of {listing(allowed)}.")
    return given or allowed[0]
