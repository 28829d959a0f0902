"""The cache key of a result: a hash of everything that went into it, and of no Python name."""

import dataclasses
import hashlib
import json
from array import array
from collections.abc import Callable
from contextlib import AbstractContextManager
from fractions import Fraction
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from shotwright.ambient import Ambient
from shotwright.cache.decorator import get_cache_spec
from shotwright.cache.digests import get_content_digest
from shotwright.models.backends import LazyModel

_digest_of = Ambient[Callable[[Path], str]](get_content_digest)


def result_key(*ingredients: Any) -> str:
    return hashlib.sha256(_ENCODER.encode(ingredients).encode()).hexdigest()[:32]


def make_call_key(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    spec = get_cache_spec(function)
    return result_key(spec.id, spec.version, spec.bind_arguments(args, kwargs))


def files_held_still() -> AbstractContextManager[None]:
    """Inside, each file is looked at once. On a shared file system every look is a round trip."""
    return _digest_of.being(lru_cache(maxsize=256)(get_content_digest))


def _identity(value: Any) -> Any:
    if (names := _compared_fields(value.__class__)) is not None:
        return [getattr(value, name) for name in names]  # by position, so that a field can be renamed
    if isinstance(value, Path):
        return _digest_of.get()(value)  # never the path: moving or renaming a file repeats nothing
    if isinstance(value, np.ndarray):
        return value.shape, str(value.dtype), hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
    if isinstance(value, Fraction):
        return str(value)
    if isinstance(value, LazyModel):
        return value.identity()
    if isinstance(value, range | array):
        return list(value)
    raise TypeError(f"A {type(value).__name__} can't be part of a result's key.")


@cache
def _compared_fields(kind: type) -> list[str] | None:
    return (
        [field.name for field in dataclasses.fields(kind) if field.compare] if dataclasses.is_dataclass(kind) else None
    )


_ENCODER = json.JSONEncoder(default=_identity, sort_keys=True, check_circular=False)
