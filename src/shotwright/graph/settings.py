"""What holds for a whole plan, and where its host keeps files."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import ClassVar

from pydantic import BaseModel

from shotwright.errors import Refused
from shotwright.files import absolute, is_within
from shotwright.models.backends import Backend
from shotwright.models.profiles import PROFILES, Cast, roles_with
from shotwright.source_registry import SourceRegistry

HOW_TO_LIST = "ComfyUI's owner can list more folders under the key shotwright in extra_model_paths.yaml."


@dataclass(frozen=True)
class Choice:
    """Weights for a role, in place of the profile's."""

    role: type
    name: str | None  # None takes `like` as it is
    like: Backend | None = None  # the kind of model, if not the profile's


class Pins(BaseModel):
    """All that a benchmark's scores rested on, and the scores."""

    models: dict[str, str | None] = {}  # revisions
    scored_by: dict[str, str] = {}  # for each metric, with the version of its formula or rubric
    inputs: dict[str, str] = {}  # SHA-256
    scores: dict[str, float | None] = {}
    versions: dict[str, str] = {}


@dataclass(frozen=True)
class Settings:
    socket: ClassVar[str] = "SHOTWRIGHT_SETTINGS"

    seed: int = 0
    profile: str = "auto"
    choices: tuple[Choice, ...] = ()  # a later one wins
    pins: str = ""  # an earlier run's, as JSON

    def cast(self, profile: str, host: Host) -> Cast:
        """The profile's models, with those that were chosen in their place."""
        cast = dict(PROFILES[profile])
        for choice in self.choices:
            home = PROFILES[profile if choice.role in PROFILES[profile] else "large"]
            like = choice.like or home[choice.role]
            roles = [choice.role] if choice.like else roles_with(choice.role, home)
            cast |= dict.fromkeys(roles, host.find_model(like, choice.name) if choice.name else like)
        revisions = Pins.model_validate_json(self.pins).models if self.pins else {}
        for role, backend in cast.items():
            if re.fullmatch("[0-9a-f]{40}", revision := revisions.get(backend.name) or ""):
                cast[role] = replace(backend, pinned=revision)
        return cast


@dataclass(frozen=True)
class Host:
    """The folders that a graph's own paths start from, and what the user asked for in their place."""

    input_root: Path = Path("input")
    output_root: Path = Path("output")
    confined: bool = False  # paths must lie within these folders, as on a server that others may queue to
    inputs: tuple[str, ...] = ()
    output: Path | None = None
    cache: Path | None = None
    limit: int | None = None
    model_root: Path = Path()
    listed_roots: tuple[Path, ...] = ()  # more folders to read from
    model_folders: Mapping[str, tuple[Path, ...]] = field(default_factory=dict)  # by ComfyUI's name for their kind
    source_registry: SourceRegistry = field(default_factory=SourceRegistry)  # of the output directory

    @property
    def readable_roots(self) -> list[Path]:
        return [self.input_root, self.output_root, *self.listed_roots]

    def locate(self, name: str) -> Path:
        """What a widget names: in the input folder, or else in the output folder or a listed one."""
        places = [root / _unquoted(name) for root in self.readable_roots]
        return next((place for place in places if _unquoted(name) and place.exists()), places[0])

    def inputs_or(self, name: str) -> list[Path | str]:
        """The user's own inputs take the place of the graph's."""
        inputs: list[Path | str] = [*self.inputs] or [self.locate(name)]
        self.admit(inputs)
        return inputs

    def admit(self, inputs: Iterable[Path | str]) -> None:
        """Refuse inputs that this host may not read, or that would feed a build its own results."""
        roots = list(map(absolute, self.readable_roots))
        for path in map(absolute, inputs):
            if self.confined and not any(is_within(path, root) for root in roots):
                raise Refused(f'"{path}" is outside the input folder, {self.input_root}. {HOW_TO_LIST}')
            if self.output and is_within(path, self.output):
                raise Refused(f'The input "{path}" is inside the output folder. Choose another output folder.')

    def find_model(self, like: Backend, name: str) -> Backend:
        """An empty name, or its own, is `like` itself."""
        name = _unquoted(name)
        if not name or (name == like.name and "/" in name and not (self.model_root / name).exists()):
            return like
        return like.named(name, self._home_of(name, self.model_root, *self.model_folders.get("diffusers", ())))

    def find_folder(self, name: str) -> Path:
        """Of weights that a graph may have written: from the models folder, or else from the output folder."""
        return absolute(self._home_of(name, self.model_root, self.output_root) / Path(_unquoted(name)).expanduser())

    def find_weights(self, kind: str, name: str) -> Path:
        """One file from ComfyUI's folders of that kind."""
        name = _unquoted(name).replace("\\", "/")  # as a graph that was saved on Windows has it
        homes = self.model_folders.get(kind) or [self.model_root / "models" / kind]
        path = absolute(self._home_of(name, *homes, self.model_root) / Path(name).expanduser())
        if not path.is_file():
            raise Refused(f'"{name}" is no file in {homes[-1]}.')
        return path

    def find_input(self, name: str) -> Path:
        """One file, from the folders of inputs or, where that is allowed, from the working one."""
        path = Path(_unquoted(name)).expanduser()
        path = absolute(path if not self.confined and path.is_file() else self.locate(str(path)))
        self.admit([path])
        if not path.is_file():
            raise Refused(f'"{path}" is no file.')
        return path

    def _home_of(self, name: str, *homes: Path) -> Path:
        """The first of these that holds weights of this name, or else the first."""
        own = Path(_unquoted(name)).expanduser()
        home = next((home for home in homes if (home / own).exists()), homes[0])
        roots = [self.model_root, *chain(*self.model_folders.values()), *self.readable_roots]
        if self.confined and not any(is_within(absolute(home / own), absolute(root)) for root in roots):
            raise Refused(f'"{name}" is outside the models folder, {self.model_root}. {HOW_TO_LIST}')
        return home

    def output_folder(self, name: str) -> Path:
        if self.output:
            return absolute(self.output)
        # Windows' rules are the wider ones, and a graph must mean the same everywhere.
        path = PureWindowsPath(name)
        if path.anchor or not path.parts or any(not part.strip(". ") or ":" in part for part in path.parts):
            raise Refused(
                f'A graph may only name a folder inside {self.output_root}, not "{name}". '
                "On the command line, --output takes any folder."
            )
        return absolute(self.output_root.joinpath(*path.parts))


def _unquoted(name: str) -> str:
    """Windows copies a path with quotes."""
    return name.strip().strip('"')
