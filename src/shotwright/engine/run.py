"""What a node is handed as `run`: its way to do costly work only once."""

import random
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Concatenate

from shotwright.cache.directory import WORK
from shotwright.cache.serialization import ResultCodec, get_result_codec
from shotwright.engine.keys import make_call_key, result_key
from shotwright.engine.store import RESULT_FILE, Store
from shotwright.models.profiles import PROFILES, Cast
from shotwright.records.edit_ids import EditIds
from shotwright.records.review import Review

_NOTHING = object()  # None is a result


class Run:
    """A result's key is the id and version of a `@cached` function and its arguments, and nothing else.

    So a widget *measures* if it is passed to `once` or `files`, and otherwise only *decides*.
    """

    def __init__(
        self,
        store: Store,
        seed: int = 0,
        profile: str = "small",
        cast: Cast | None = None,
        work_folder: Path | None = None,
        review: Review | None = None,
        edit_ids: EditIds | None = None,
    ) -> None:
        self.profile, self.review, self.edit_ids = profile, review or Review(), edit_ids
        self.cast = cast or PROFILES[profile]
        self.reused = self.computed = 0
        self._last: tuple[str, Any] = ("", None)
        self._store, self._seed = store, seed
        self._work_folder = work_folder or store.root / WORK

    def once[**P, R](self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        """The function's result, from the store if it is there. Errors are never stored."""
        key = make_call_key(function, args, kwargs)
        if key == self._last[0]:  # a list may name a thousand ranges of one film, which then share its index
            self.reused += 1
        else:
            codec = get_result_codec(function)
            result = self._recall(key, codec)
            self._last = key, self._keep(key, codec, function(*args, **kwargs)) if result is _NOTHING else result
        return self._last[1]

    def each[**P, R, T](
        self, function: Callable[Concatenate[list[T], P], list[R]], items: list[T], *args: P.args, **kwargs: P.kwargs
    ) -> list[R]:
        """As `once`, for a function that gives a result for each item. It is given only those that have none yet."""
        codec = get_result_codec(function)
        keys = [make_call_key(function, (item, *args), kwargs) for item in items]
        results = [self._recall(key, codec) for key in keys]
        if missing := [number for number, result in enumerate(results) if result is _NOTHING]:
            made = function([items[number] for number in missing], *args, **kwargs)
            for number, result in zip(missing, made, strict=True):
                results[number] = self._keep(keys[number], codec, [result])
        return [result for (result,) in results]

    def _recall(self, key: str, codec: ResultCodec) -> Any:
        if stored := self._store.get(key):
            with suppress(ValueError):  # a corrupt entry is a miss
                result = codec.decode(stored)
                self.reused += 1
                return result
        self.computed += 1
        return _NOTHING

    def _keep(self, key: str, codec: ResultCodec, result: Any) -> Any:
        stored = codec.encode(result)
        result = codec.decode(stored)  # a first run sees exactly what a resumed one will
        self._store.put(key, stored)
        return result

    def files[**P, R](
        self, function: Callable[Concatenate[Path, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> tuple[Path, R]:
        """As `once`, for a function that fills the folder it is given. Returns that folder too."""
        key = make_call_key(function, (None, *args), kwargs)
        folder, codec = self._store.folder(key), get_result_codec(function)
        if self._store.is_intact(key):
            try:
                result = codec.decode((folder / RESULT_FILE).read_bytes())
            except ValueError:  # the result type has changed
                self._store.discard(key)
            else:
                self.reused += 1
                return folder, result
        self.computed += 1
        with self._store.making(key) as scratch:
            (scratch / RESULT_FILE).write_bytes(codec.encode(function(scratch, *args, **kwargs)))
        return folder, codec.decode((folder / RESULT_FILE).read_bytes())

    def workspace(self, *ingredients: Any) -> Path:
        """A folder for long work that is resumed, and that users watch. The same ingredients give the same one."""
        return self._work_folder / result_key(*ingredients)[:12]

    def random(self, item_id: str) -> random.Random:
        """Chance that depends on the seed and the item, never on order or worker."""
        return random.Random(f"{self._seed} {item_id}")
