"""Cached results as JSON. A record's fields are read back by position, so renaming one invalidates no entry."""

import dataclasses
from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, TypeAdapter
from pydantic_core import from_json


class ResultCodec:
    def __init__(self, result_type: Any) -> None:
        self._result_type, self._adapter = result_type, TypeAdapter(result_type)
        self._has_records = _contains_record(result_type)

    def encode(self, result: Any) -> bytes:
        return self._adapter.dump_json(result)

    def decode(self, data: bytes) -> Any:
        """Raise `ValueError` if `data` is corrupt, or if fields were added, removed or reordered since it was saved."""
        if not self._has_records:
            return self._adapter.validator.validate_json(data)
        return self._adapter.validator.validate_python(_rename_fields(self._result_type, from_json(data)))


@cache
def get_result_codec(function: Callable[..., Any]) -> ResultCodec:
    return ResultCodec(get_type_hints(function, include_extras=True)["return"])


@cache
def get_field_types(hint: Any) -> dict[str, Any] | None:
    """Return the fields of a dataclass or pydantic model in order, or None for any other type."""
    if isinstance(hint, type) and issubclass(hint, BaseModel):
        return {name: field.annotation for name, field in hint.model_fields.items()}
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        hints = get_type_hints(hint)
        return {field.name: hints[field.name] for field in dataclasses.fields(hint)}
    return None


@cache
def _contains_record(hint: Any) -> bool:
    return get_field_types(hint) is not None or any(map(_contains_record, get_args(hint)))


def _rename_fields(hint: Any, value: Any) -> Any:
    """Return the JSON `value` with the current field names of every record type in `hint`."""
    if not (isinstance(value, dict | list) and value and _contains_record(hint)):
        return value
    if (field_types := get_field_types(hint)) is not None and isinstance(value, dict):
        pairs = zip(value, field_types, strict=True)
        if any(stored != current and stored in field_types for stored, current in pairs):
            raise ValueError(f"the stored fields {list(value)} are not in the order {list(field_types)}")
        items = zip(field_types.items(), value.values(), strict=True)
        return {name: _rename_fields(field_type, item) for (name, field_type), item in items}
    inner_type = next(filter(_contains_record, get_args(hint)), None)
    if get_origin(hint) in (Annotated, Union, UnionType):
        return _rename_fields(inner_type, value)
    if isinstance(value, dict):
        return {key: _rename_fields(inner_type, item) for key, item in value.items()}
    return [_rename_fields(inner_type, item) for item in value]
