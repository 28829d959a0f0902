"""The style task: a first frame and depth for a generator to follow, or a look that needs none."""

from pathlib import Path

import numpy as np

from shotwright.cache.decorator import cached
from shotwright.edits.looks import restyle
from shotwright.edits.pairs import Scene, write_edit
from shotwright.media.stills import PICTURE_FILE, read_image, write_image
from shotwright.models.roles import DepthEstimator, ImageEditor, VideoEditor
from shotwright.perception.styles import STYLES

DEPTH_FILE = "depth.npz"


def describe_style(name: str) -> str:
    return f"{name} style: {STYLES[name].description}" if name in STYLES else f"{name} style"


@cached(id="stylize-first-frame", version=1)
def restyle_first(folder: Path, scene: Scene, style: str, seed: int, editor: ImageEditor) -> None:
    prompt = f"Redraw this picture in {describe_style(style)}. Keep its layout, and every subject and pose."
    write_image(folder / PICTURE_FILE, editor.edit(next(scene.stream()), prompt, seed))


@cached(id="measure-depth", version=1)
def measure_depth(folder: Path, scene: Scene, model: DepthEstimator) -> None:
    # Eight bits, as in the depth videos that the video editor was trained on.
    np.savez_compressed(folder / DEPTH_FILE, depth=(model.depth(scene.frames()) * 255).round().astype(np.uint8))


@cached(id="generate-from-depth", version=1)
def follow_depth(
    folder: Path, scene: Scene, first_frame: Path, depth: Path, prompt: str, seed: int, editor: VideoEditor
) -> None:
    with np.load(depth) as saved:
        nearness = saved["depth"] / np.float32(255)
    write_edit(folder, scene, editor.follow_depth(nearness, read_image(first_frame), prompt, scene.fps, seed))


@cached(id="apply-style", version=1)
def apply_look(folder: Path, scene: Scene, look: str) -> None:
    write_edit(folder, scene, restyle(scene.stream(), look))
