"""The protos' messages as pydantic models, from which BentoML validates requests and writes OpenAPI."""

from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from pydantic import BaseModel, ConfigDict, create_model

# BentoML logs a validation error, which would otherwise quote the patient's data.
_CONFIG = ConfigDict(extra="forbid", hide_input_in_errors=True, protected_namespaces=())
_SCALARS: dict[int, type] = {
    FieldDescriptor.CPPTYPE_BOOL: bool,
    FieldDescriptor.CPPTYPE_DOUBLE: float,
    FieldDescriptor.CPPTYPE_STRING: str,
}


@cache
def model_of(message: Descriptor) -> type[BaseModel]:
    fields: dict[str, Any] = {field.name: (_type_of(field) | None, None) for field in message.fields}
    return create_model(message.name, __config__=_CONFIG, **fields)


def _type_of(field: Any) -> Any:
    message = field.message_type
    if message is None:
        single = _SCALARS.get(field.cpp_type, int)
    elif message.GetOptions().map_entry:
        return dict[str, _type_of(message.fields_by_name["value"]) | float]  # type: ignore[misc]
    else:
        single = dict if message.full_name == "google.protobuf.Struct" else model_of(message)
    return list[single] if field.is_repeated else single  # type: ignore[valid-type]
