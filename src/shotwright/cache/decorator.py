"""The explicit id and version of a cached function. Its Python name is in no cache key."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class CacheSpec:
    id: str
    version: int
    signature: inspect.Signature

    def bind_arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """Return every argument by position, defaults included, so that no parameter name reaches a key."""
        if len(args) == len(self.signature.parameters) and not kwargs:
            return args
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return bound.args


CACHED_FUNCTIONS: dict[Callable[..., Any], CacheSpec] = {}


def cached[F: Callable[..., Any]](*, id: str, version: int) -> Callable[[F], F]:
    """Allow a function in `run.once`, `run.each` and `run.files`. A direct call stays uncached.

    id: Unique among cached functions. Never change it.
    version: Increase it when the same arguments would give another result.
    """

    def register(function: F) -> F:
        CACHED_FUNCTIONS[function] = CacheSpec(id, version, inspect.signature(function))
        return function

    return register


def get_cache_spec(function: Callable[..., Any]) -> CacheSpec:
    if function not in CACHED_FUNCTIONS:
        raise TypeError(f"function {function.__qualname__} must be decorated with @cached(id=..., version=...)")
    return CACHED_FUNCTIONS[function]
