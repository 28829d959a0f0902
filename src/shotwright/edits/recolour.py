"""Giving an object, or a person's top, another colour."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from shotwright.edits.dyes import dye_table, dyed
from shotwright.edits.garments import TOPS, Top, find_top
from shotwright.edits.materials import Material, main_material, sample, tones_of
from shotwright.edits.panels import find_panels
from shotwright.media.arrays import Floats, Frames, Masks
from shotwright.perception.colours import COLOURS, colour_share, to_lab
from shotwright.perception.matte import blur, edge_slack, matte_window, soft_matte
from shotwright.perception.tracks import View

MIN_COVER = 0.5  # of an object, that its main material makes up
# In lightness, of 100. After a greater change, shading is flat and every slip of the outline shows.
MIN_LIGHTNESS, MAX_LIGHTER, MAX_DARKER = 20, 22, 40
BURNT_OUT = 95  # no shading is left to keep, so a colour is given only when it is asked for
MIN_DIFFERENCE = 30  # in Lab
_LENIENT = 19


@dataclass(frozen=True)
class Recolouring:
    reason: str | None = None  # why it would not look right
    colours: tuple[str, ...] = ()  # that would look right, and differ plainly from its own
    material: Material = field(default_factory=Material)
    light: float = 1  # the scene's, where 1 is daylight
    top: Top | None = None  # of a person


def plan_recolour(views: Sequence[View], is_person: bool, part: str) -> Recolouring:
    """Find the material to dye, once for the whole clip, so that a shade turns into the same colour on every frame."""
    if part and not (is_person and part in TOPS):
        able = "a person's top" if is_person else "a whole object"
        return Recolouring(f'recolouring "{part}" needs a video editor; without one, only {able} can be recoloured')
    if not (views := [(image, mask) for image, mask in views if mask.any()]):
        return Recolouring("no frame shows the subject")
    if isinstance(found := (find_top if is_person else _find_surface)(views), str):
        return Recolouring(found)
    what, pixels = found
    top, material = (what, what.material) if isinstance(what, Top) else (None, what)
    if material.shades[1] < MIN_LIGHTNESS:
        return Recolouring(f"{'the top' if is_person else 'it'} is too dark to take another colour")
    pixels = pixels[what.share_of(tones_of(pixels)) > 0.5][None]
    brightest = np.median([np.percentile(image[::8, ::8].max(axis=2), 95) for image, _ in views])
    light = float(np.clip(brightest / 210, 0.5, 1))
    colours = [c for c in COLOURS if _suits(c, pixels, dyed(pixels, dye_table(c, material.shades, light)))]
    return Recolouring(None, tuple(colours) if material.shades[1] < BURNT_OUT else (), material, light, top)


def recolour(frames: Frames, masks: Masks, recolouring: Recolouring, colour: str) -> tuple[Frames, Masks]:
    """The frames, and the pixels that changed."""
    if recolouring.reason:
        raise ValueError(f"It can't be recoloured: {recolouring.reason}.")
    table = dye_table(colour, recolouring.material.shades, recolouring.light)
    edited, changed = frames.copy(), np.zeros(masks.shape, bool)
    is_drab = recolouring.material.is_drab and not recolouring.top
    panels = find_panels(frames, masks, recolouring.material) if is_drab else None
    for offset, (canvas, mask, touched) in enumerate(zip(edited, masks, changed, strict=True)):
        if not mask.any():
            continue
        slack = edge_slack(mask)
        window = matte_window(mask)
        image = canvas[window].astype(np.float32)
        if recolouring.top:
            share, colours = recolouring.top.matte(image, mask[window], slack)
        else:
            share, colours = soft_matte(image, mask[window], slack)
            share *= recolouring.material.share_of(tones_of(blur(colours, 0.8)))
        if panels is not None:
            share *= cv2.resize(panels[offset], share.shape[::-1])
        touched[window] = share > 0.02
        change = (share * touched[window])[..., None] * (dyed(colours, table) - colours)
        canvas[window] = np.rint(image + change).clip(0, 255)
    return edited, changed


def _find_surface(views: Sequence[View]) -> tuple[Material, Floats] | str:
    pixels = np.concatenate([sample(*view) for view in views], axis=1)
    material = main_material(tones_of(pixels))
    # A coat's patches and a paint's reflections go with the rest: left out, they would look like holes.
    material = replace(material, spread=max(material.spread, _LENIENT))
    cover = material.share_of(tones_of(pixels)).mean()
    return (material, pixels) if cover >= MIN_COVER else "it has no one main colour"


def _suits(colour: str, before: Floats, after: Floats) -> bool:
    change = np.median(to_lab(after)[0], axis=0) - np.median(to_lab(before)[0], axis=0)
    had, has = (colour_share(pixels[0].astype(np.uint8), colour) for pixels in (before, after))
    plain = np.linalg.norm(change) > MIN_DIFFERENCE and had < 0.35 and has > 0.6
    return bool(plain and -MAX_DARKER <= change[0] <= MAX_LIGHTER)
