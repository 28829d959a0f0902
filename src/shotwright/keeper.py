"""How a stage sees whatever keeps results, so that none is made twice. In a graph, that is the node's `run`."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory, mkdtemp
from typing import Concatenate, Protocol


class Once(Protocol):
    """Calls a function, or remembers what it gave."""

    def __call__[**P, R](self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R: ...


class Keeper(Protocol):
    def once[**P, R](self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R: ...

    def files[**P, R](
        self, function: Callable[Concatenate[Path, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> tuple[Path, R]: ...

    def random(self, item_id: str) -> Random: ...


class Unkept:
    """For scripts: nothing is remembered, and files last until Python ends."""

    def once[**P, R](self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        return function(*args, **kwargs)

    def files[**P, R](
        self, function: Callable[Concatenate[Path, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> tuple[Path, R]:
        folder = Path(mkdtemp(dir=self._scratch.name))
        return folder, function(folder, *args, **kwargs)

    def random(self, item_id: str) -> Random:
        return Random(item_id)

    @cached_property
    def _scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="shotwright-")


UNKEPT = Unkept()
