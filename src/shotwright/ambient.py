"""A value that holds for all code inside a block, on this thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Ambient[T]:
    def __init__(self, default: T) -> None:
        self._variable = ContextVar("ambient", default=default)
        self.get = self._variable.get

    @contextmanager
    def being(self, value: T) -> Iterator[None]:
        before = self._variable.set(value)
        try:
            yield
        finally:
            self._variable.reset(before)
