"""What the shards of a job array hand on: the records that each one's sources gave in a phase.

With these, no later run goes through another shard's sources again, and all see the same items at a whole-set step.
"""

import dataclasses
import hashlib
import logging
import pickle
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from shotwright import __version__
from shotwright.engine.ledger import Entries
from shotwright.engine.store import Store
from shotwright.engine.units import Waiting
from shotwright.errors import Refused
from shotwright.files import replacing
from shotwright.graph.plan import Plan, Step
from shotwright.models.backends import LazyModel
from shotwright.playlists import list_source_files

log = logging.getLogger(__name__)

_OWN_MODULES = re.compile(r"shotwright\.(records|media|nodes|engine\.(ledger|shares)|progress)(\.\w+)?")
_PLAIN_DATA = re.compile(
    r"builtins (range|float|list)|collections (Counter|defaultdict)|fractions Fraction"
    r"|array (array|_array_reconstructor)|pathlib(\._local)? \w*Path"
    r"|numpy (dtype|ndarray)|numpy\._?core\.\w+ (_reconstruct|_frombuffer|scalar)"
)


@dataclass(frozen=True)
class Shard:
    number: int
    count: int

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not found or int(found[1]) >= int(found[2]):
            raise Refused(f'--shard takes I/N, with I from 0 to N - 1, such as 0/8; not "{text}".')
        return cls(int(found[1]), int(found[2]))

    def __str__(self) -> str:
        return f"shard-{self.number}-of-{self.count}"

    def share_of(self, sources: list[str]) -> list[str]:
        return sources[self.number :: self.count]


@dataclass
class Share:
    sources: list[str]
    passed: Waiting
    entries: Entries


class Shares:
    """Those of one output folder. They hold only for the very graph, inputs and release that made them."""

    def __init__(self, home: Path, plan: Plan, loaded: Mapping[Step, list[Any]], shard: Shard | None) -> None:
        self._home, self._plan, self._loaded, self._shard = home, plan, loaded, shard
        self._taken = hashlib.sha256()  # a phase's shares hold only after those that they were made from
        self._folders: dict[int, Path] = {}

    @cached_property
    def key(self) -> str:
        plan, digest, seen = self._plan, hashlib.sha256(), set[int]()
        steps = [(s.id, s.node.type, s.values, [up.id for up in s.upstream]) for s in plan.steps]
        models = [(backend, backend.path and LazyModel(backend).revision) for backend in plan.backends]
        for fact in _facts(
            [__version__, plan.profile, steps, models, plan.review.decisions, list(self._loaded.values())], seen
        ):
            digest.update(ascii(fact).encode())
        return digest.hexdigest()[:16]

    def finished(self, phase: int, store: Store) -> Iterator[Share]:
        """Yield the usable results of `phase`. One that is unreadable, or whose media are gone, is a cache miss."""
        if not (self._shard or self._home.is_dir()):
            return
        folder = self._folders[phase] = self._home / self.key / f"{phase}-{self._taken.hexdigest()[:16]}"
        for path in sorted(folder.glob("shard-*")):
            try:
                with path.open("rb") as file:
                    share = _RecordReader(file).load()
            except (pickle.UnpicklingError, EOFError, ValueError) as error:
                log.warning('The shard result "%s" is unreadable, so its work is repeated: %s', path.name, error)
                continue
            if all(map(store.is_intact, share.entries.folders)):
                self._taken.update(f"{path.name} {path.stat().st_size}".encode())
                yield share

    def save(self, phase: int, share: Share) -> None:
        passed = {id: dict(queue) for id, queue in share.passed.items() if queue}
        path = self._folders[phase] / f"{self._shard}-{hashlib.sha256(ascii(share.sources).encode()).hexdigest()[:8]}"
        with replacing(path) as partial, partial.open("wb") as file:
            pickle.dump(dataclasses.replace(share, passed=passed), file)

    def discard(self) -> None:
        """Once the build is finished, so that the next run tries its failures again."""
        shutil.rmtree(self._home, ignore_errors=True)


class _RecordReader(pickle.Unpickler):
    """Makes records and plain data, and calls nothing else: a store may have come from someone else."""

    def find_class(self, module: str, name: str) -> Any:
        if _PLAIN_DATA.fullmatch(f"{module} {name}"):
            return super().find_class(module, name)
        if _OWN_MODULES.fullmatch(module) and name.isidentifier():
            found = super().find_class(module, name)
            is_data = dataclasses.is_dataclass(found) or hasattr(found, "_fields")
            if is_data and getattr(found, "__module__", None) == module:
                return found
        raise pickle.UnpicklingError(f"it holds {module}.{name}, which is no record")


def _facts(value: Any, seen: set[int]) -> Iterator[object]:
    """All that is in a value. A file stands for its path, size and time, which cost no reading."""
    if isinstance(value, Path):
        yield str(value)
        with suppress(OSError):
            for status in map(Path.stat, list_source_files(value) if value.is_file() else ()):
                yield status.st_size, status.st_mtime_ns
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        if type(value).__eq__ is object.__eq__:  # one that every item points to, such as a roster
            if id(value) in seen:
                return
            seen.add(id(value))
        yield from _facts([getattr(value, field.name) for field in dataclasses.fields(value)], seen)
    elif isinstance(value, Mapping | list | tuple):
        yield len(value)
        for part in value.items() if isinstance(value, Mapping) else value:
            yield from _facts(part, seen)
    else:
        yield value
