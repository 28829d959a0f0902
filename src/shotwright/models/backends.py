"""A backend, where its weights are, and loading it only when it is used. Importing this loads no model library."""

from __future__ import annotations

import gc
import hashlib
import re
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from shotwright.ambient import Ambient
from shotwright.cache.digests import get_content_digest
from shotwright.cancel import waiting_for
from shotwright.errors import Refused, Stopped
from shotwright.files import absolute
from shotwright.models.downloads import bound_hub_timeout, fetch, has_all_weights, in_hub_cache, torch_hub_file
from shotwright.models.endpoint_settings import Endpoint
from shotwright.tally import tally

HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?:/(?P<file>\w[\w.-]*(?:/\w[\w.-]*)*))?", re.ASCII)
WEIGHT_SUFFIXES = (".safetensors", ".pth", ".pt")
UNKNOWN_LICENCE = "see its source"


@dataclass(frozen=True)
class Backend:
    name: str
    loader: str  # "module.Class", within this package or, after a dot, within Shotwright
    licence: str
    gigabytes: float = 0.0  # of weights; for a model that the user names, those of the one it replaces
    files: tuple[str, ...] = ("config.json",)  # a model of this kind has one of these; a classical method, none
    path: Path | None = None  # the user's own folder or file, in place of the hub
    at_once: int = 1  # how many items it can work on at the same time, as a server can
    url: str | None = None  # of its one file, where that is not on the hub
    endpoint: Endpoint | None = None
    # Weights that `files` doesn't lead to: a hub id, and the config of a model in it.
    parts: tuple[tuple[str, str], ...] = ()
    pinned: str | None = None  # a commit on the hub, in place of the one on this machine
    # Parts of a pipeline, each in one file, and the hub id or folder that describes them.
    single_files: tuple[tuple[str, Path], ...] = ()
    configs: str = ""
    # Stands for the loader in cache keys, as "name/version". Increase the version when its outputs change.
    id: str = field(default="", kw_only=True)

    @classmethod
    def served_by(cls, endpoint: Endpoint, at_once: int = 1) -> Backend:
        """Its name, and so the key of its results, holds only the endpoint's name and model."""
        name = f"{endpoint.model} at {endpoint.name}"
        loader, licence = "endpoint.EndpointModel", "the endpoint's terms"
        return cls(name, loader, licence, files=(), at_once=at_once, endpoint=endpoint, id="endpoint/1")

    @property
    def is_one_file(self) -> bool:
        return bool(self.files) and self.files[0].endswith(WEIGHT_SUFFIXES)

    @property
    def fills_gpu(self) -> bool:
        """A generator's activations dwarf its weights, and it offloads by the memory that it finds free."""
        return self.loader.startswith(("generators.", "."))

    def is_downloaded(self) -> bool:
        """Whether all of its weights are on this machine. Asks no server, and loads no model library."""
        if self.path or not self.files:
            return True
        if self.url:
            return torch_hub_file(self.url).is_file()
        revision = None if self.is_one_file else self.pinned
        found = [
            in_hub_cache(self.name, self.files, revision),
            *(in_hub_cache(name, (file,)) for name, file in self.parts),
        ]
        return all(file and (file.suffix != ".json" or has_all_weights(file)) for file in found)

    def hash_local_weights(self, get_digest: Callable[[Path], str] = get_content_digest) -> str:
        """Return the revision of the user's own files at `path`."""
        assert self.path
        files = _model_files(self.path) if self.path.is_dir() else [self.path]
        files, configs = [file for _, file in self.single_files] or files, self.configs
        if configs and Path(configs).is_dir():
            files, configs = [*files, *_model_files(Path(configs))], ""
        return hashlib.sha256("".join([*map(get_digest, files), configs]).encode()).hexdigest()[:32]

    def named(self, name: str, root: Path) -> Backend:
        """The same kind of model with other weights: a path from `root`, or else a hub id."""
        path = absolute(root / Path(name).expanduser())
        if path.exists():
            found = next((path / file for file in self.files if (path / file).is_file()), None)
            if not found and not (self.is_one_file and path.is_file()):
                raise Refused(f'"{path}" is not a folder that holds {" or ".join(self.files)}.')
            path = found if found and self.is_one_file else path
            return replace(self, name=path.name, licence=UNKNOWN_LICENCE, path=path, url=None, pinned=None)
        hub = HUB_NAME.fullmatch(name)
        mistyped = hub and (hub["repository"].endswith(WEIGHT_SUFFIXES) or (hub["file"] and path.parent.is_dir()))
        if not hub or mistyped or (hub["file"] and not self.is_one_file):
            raise Refused(f'"{name}" is no hub id, and "{path}" does not exist.')
        files = (hub["file"],) if hub["file"] else self.files
        return replace(self, name=hub["repository"], licence=UNKNOWN_LICENCE, files=files, url=None, pinned=None)


before_loading = Ambient[Callable[[Backend], None]](lambda backend: None)  # for a host whose models are in the way


class LazyModel:
    """Stands in for a backend, and loads it when it is first used. So stored results cost no model."""

    def __init__(self, backend: Backend, loading: Callable[[str], AbstractContextManager[Any]] = nullcontext) -> None:
        self.backend, self._loading = backend, loading
        self.loads = 0
        self.used = False
        self._model: Any = None

    def __str__(self) -> str:
        return self.backend.name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if self._model is None:
            started = time.perf_counter()
            with self._loading(self.backend.name):
                before_loading.get()(self.backend)
                self._model = self._load()
            self.loads += 1
            tally["loading_ms"] += round(1000 * (time.perf_counter() - started))
        return getattr(self._model, name)

    def identity(self) -> tuple[str | None, ...]:
        """What a stored result's key knows of this model."""
        self.used = True
        backend = self.backend
        return backend.id, self.revision, *(() if backend.path else (backend.name, *backend.files))

    def release(self) -> bool:
        return release_all(self)

    def let_go(self) -> bool:
        """Says whether it was loaded. Its memory is not yet free."""
        if self._model is None or self.backend.endpoint:  # which holds no weights, but the run's count of tokens
            return False
        self._model = None
        return True

    @cached_property
    def revision(self) -> str | None:
        """The commit on this machine, so that a build never changes weights or needs the network midway.

        For the user's own files, a hash of them.
        """
        if self.backend.path:
            return self.backend.hash_local_weights()
        if not self.backend.files:
            return None
        if self.backend.url:
            return torch_hub_file(self.backend.url).stem
        if self.backend.pinned and not self.backend.is_one_file:
            return self.backend.pinned
        return next(folder.name for folder in self._hub_file.parents if folder.parent.name == "snapshots")

    @cached_property
    def _hub_file(self) -> Path:
        from huggingface_hub import hf_hub_download

        name, files = self.backend.name, self.backend.files
        if cached := in_hub_cache(name, files):
            return cached
        bound_hub_timeout()
        for file in files:
            try:
                with self._loading(name):
                    return Path(hf_hub_download(name, file))
            except Exception as error:
                failure = error
        raise Stopped(f"{' or '.join(files)} of {self} could not be downloaded: {failure}") from failure

    def _load(self) -> Any:
        module, _, name = self.backend.loader.rpartition(".")
        arguments = self._arguments()
        if self.backend.files:
            bound_hub_timeout()
        try:
            code = waiting_for(lambda: import_module(f".{module}", __package__))  # libraries take seconds
            return getattr(code, name)(*arguments)
        except Exception as error:
            raise Stopped(f"{self} could not be loaded: {error}") from error

    def _arguments(self) -> tuple[Any, ...]:
        backend = self.backend
        if backend.endpoint:
            return (backend.endpoint,)
        if backend.single_files:
            return backend.configs, None, dict(backend.single_files)
        if backend.is_one_file:
            return (backend.path or (fetch(backend.url) if backend.url else self._hub_file),)
        if backend.files:
            return (str(backend.path), None) if backend.path else (backend.name, self.revision)
        return ()


def release_all(*models: LazyModel) -> bool:
    """Says whether any was loaded."""
    if not [model for model in models if model.let_go()]:
        return False
    gc.collect()  # networks hold reference cycles; in ComfyUI a sweep takes long, so all share one
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()  # or the memory would still look taken to the next model
    return True


def _model_files(folder: Path) -> list[Path]:
    """A diffusers pipeline keeps each of its parts in a folder."""
    parts = folder.glob("[!.]*/*") if (folder / "transformer").is_dir() else ()
    return [file for file in sorted([*folder.iterdir(), *parts]) if file.is_file()]
