"""The ComfyUI that --comfyui names: which nodes it has, and what their results rest on."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

from shotwright.errors import Refused, Stopped
from shotwright.files import absolute
from shotwright.guest.server import ComfyServer, Prompt


class Checkout:
    def __init__(self, folder: str | Path) -> None:
        self.folder = absolute(Path(folder).expanduser())
        if not all((self.folder / name).is_file() for name in ("main.py", "comfyui_version.py")):
            raise Refused(f'--comfyui needs a ComfyUI checkout, and "{self.folder}" is not one.')

    @property
    def model_folders(self) -> dict[str, tuple[Path, ...]]:
        older = {"diffusion_models": ["unet"], "text_encoders": ["clip"], "vae": [], "diffusers": []}
        return {kind: tuple(self.folder / "models" / name for name in (*own, kind)) for kind, own in older.items()}

    @cached_property
    def node_types(self) -> dict[str, Any]:
        """Only a running one can say."""
        try:
            server = ComfyServer(self.folder, on_cpu=True)
        except Stopped as error:
            raise Refused(str(error)) from error
        try:
            return server.node_types()
        finally:
            server.close()

    def list_dependencies(self, prompt: Prompt) -> tuple[Path, ...]:
        """Return the code of the packs that `prompt` uses, and the images and weights that its widgets name."""
        return tuple(dict.fromkeys(filter(Path.is_file, self._files_of(prompt))))

    def _files_of(self, prompt: Prompt) -> Iterator[Path]:
        homes = [self.folder / "input", *sorted(self.folder.glob("models/*/"))]
        for node in prompt.values():
            family, _, pack = self.node_types[node["class_type"]].get("python_module", "").partition(".")
            if family == "custom_nodes":
                home = self.folder / family / pack
                yield from (
                    home.with_name(f"{pack}.py"),
                    *sorted(home.glob("*.py")),
                    *sorted(home.glob("[!.]*/**/*.py")),
                )
            for value in node["inputs"].values():
                if isinstance(value, str) and 0 < len(value.encode()) < 256 and "\0" not in value:
                    name = PurePath(value.removesuffix(" [input]").replace("\\", "/"))
                    yield from (home / name for home in homes if not name.anchor and ".." not in name.parts)
