"""Parts: the pieces of a frozen model. Each is plain data, so it is stored as JSON and arrays.

A part's `kind` is `package.name`. That package's `kinds.py` maps the name to the module that defines
it, so a stored model selects among our own classes and can never name code of its choosing.
"""

import importlib
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, GetPydanticSchema
from pydantic_core import core_schema

from theramark.arrays import Array
from theramark.errors import IntegrityError

_PACKAGES = ("encoding", "models", "classifiers", "survival", "responders", "biology")
_CLASSES: dict[str, type["Part"]] = {}

# The type of a part's array fields. They are stored in safetensors, so they must be numeric.
Tensor = Annotated[Array, GetPydanticSchema(lambda *_: core_schema.is_instance_schema(np.ndarray))]


class Part(BaseModel):
    """Fields may be JSON values, `Tensor`s, pydantic models, other parts, and lists or dicts of those."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    kind: ClassVar[str]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "kind" in vars(cls):
            _CLASSES[cls.kind] = cls


def flatten(value: Any, arrays: dict[str, Array]) -> Any:
    """Turn a part into JSON values, moving its arrays into `arrays`."""
    if isinstance(value, np.ndarray):
        key = str(len(arrays))
        arrays[key] = np.ascontiguousarray(value)
        return {"$array": key}
    if isinstance(value, BaseModel):
        fields = {name: flatten(getattr(value, name), arrays) for name in type(value).model_fields}
        return {"$kind": value.kind, **fields} if isinstance(value, Part) else fields
    if isinstance(value, dict):
        return {key: flatten(item, arrays) for key, item in value.items()}
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, list | tuple):
        return [flatten(item, arrays) for item in value]
    return value


def restore(value: Any, arrays: dict[str, Array]) -> Any:
    """The inverse of `flatten`."""
    if isinstance(value, list):
        return [restore(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "$array" in value:
        return arrays[value["$array"]]
    fields = {key: restore(item, arrays) for key, item in value.items() if key != "$kind"}
    return _class_of(value["$kind"]).model_validate(fields) if "$kind" in value else fields


def _class_of(kind: str) -> type[Part]:
    package, _, name = kind.partition(".")
    if kind not in _CLASSES and package in _PACKAGES:
        modules = importlib.import_module(f"theramark.{package}.kinds").MODULES
        if name in modules:
            importlib.import_module(f"theramark.{package}.{modules[name]}")
    if kind not in _CLASSES:
        raise IntegrityError(f"The model has a part of unknown kind {kind!r}. Upgrade Theramark.")
    return _CLASSES[kind]
