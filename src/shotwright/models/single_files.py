"""Telling which Wan or FLUX model a single file holds, from its header. Importing this loads no model library."""

from dataclasses import dataclass, replace
from pathlib import Path

from safetensors import SafetensorError, safe_open

from shotwright.errors import Refused
from shotwright.models.backends import UNKNOWN_LICENCE, Backend
from shotwright.models.profiles import LARGE, PAPER, TI2V_5B, VACE
from shotwright.models.roles import Animator, ImageEditor, Remover, VideoEditor

PREFIX = "model.diffusion_model."  # of the network, in a file that ComfyUI saved

Shapes = dict[str, list[int]]


@dataclass(frozen=True)
class Family:
    title: str
    like: Backend  # its name is the repository that holds the configs and the tokenizer
    roles: tuple[type, ...]
    parts: tuple[str, ...] = ("transformer", "text_encoder", "vae")

    def of(self, files: dict[str, Path], configs: str) -> Backend:
        own = replace(self.like, name=files["transformer"].stem, licence=UNKNOWN_LICENCE, path=files["transformer"])
        return replace(own, configs=configs, single_files=tuple(files.items()))


def shapes_in(path: Path) -> Shapes:
    try:
        with safe_open(path, "numpy") as file:
            return {name.removeprefix(PREFIX): file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise Refused(f'"{path.name}" is not a whole safetensors file. GGUF and pickles are not read.') from error


def wan_family(path: Path) -> Family:
    shapes = shapes_in(path)
    width, channels, *_ = shapes.get("patch_embedding.weight", [0, 0])
    if width and "vace_patch_embedding.weight" in shapes:
        small = replace(VACE, name="Wan-AI/Wan2.1-VACE-1.3B-diffusers", gigabytes=19)
        return Family("Wan2.1 VACE", VACE if width > 1536 else small, (VideoEditor, Remover))
    if channels == 48:
        return Family("Wan2.2 TI2V-5B", TI2V_5B, (Animator,))
    if channels == 36 and not any(name.startswith("img_emb") for name in shapes):
        return Family("Wan2.2 I2V-A14B", PAPER[Animator], (Animator,), (*Family.parts, "transformer_2"))
    raise Refused(f'"{path.name}" is none of Wan2.1 VACE, Wan2.2 TI2V-5B and Wan2.2 I2V-A14B.')


def flux_family(path: Path) -> Family:
    shapes = shapes_in(path)
    width, channels = shapes.get("img_in.weight", [0, 0])
    is_guided = "guidance_in.in_layer.weight" in shapes
    if channels == 64 and is_guided:
        return Family("FLUX.1 Kontext", PAPER[ImageEditor], (ImageEditor,), (*Family.parts, "text_encoder_2"))
    if channels == 128 and not is_guided:
        # Nothing in the weights tells the base model, which takes 50 steps, from the distilled one.
        size = ("base-" if "base" in path.stem.lower() else "") + ("9B" if width > 3072 else "4B")
        return Family(
            "FLUX.2 klein", replace(LARGE[ImageEditor], name=f"black-forest-labs/FLUX.2-klein-{size}"), (ImageEditor,)
        )
    raise Refused(f'"{path.name}" is neither FLUX.1 Kontext nor FLUX.2 klein.')
