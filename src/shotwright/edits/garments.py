"""Finding a person's top by its place and its colour, with no model of the body."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from shotwright.edits.materials import Material, main_material, sample, tones_of
from shotwright.media.arrays import Floats, Image, Mask
from shotwright.media.levels import ramp
from shotwright.models.inpaint.regions import distance_to, grow, patches_with, window_round
from shotwright.perception.matte import blur, soft_matte
from shotwright.perception.tracks import View

TOPS = ("top", "shirt", "t-shirt", "jacket", "coat", "sweater", "jumper", "hoodie", "blouse")
MIN_CLOTHED = 0.5  # of the chest, that is not the colour of skin
MIN_COVER = 0.75  # of that, which is taken for the top
MAX_STRAY = 0.08  # of the head or the legs, that is taken for it too
_ZONES = ((1.4, 2.8), (0, 0.7), (5, np.inf))  # chest, head and legs, by `_rows_down`
_LEAST_PIXELS = 60
_SHADES = 4  # in each zone's palette
_WEIGHTS = np.array((0.4, 1, 1), np.float32)  # light changes lightness more than tint

Palette = tuple[tuple[float, float, float], ...]  # of tones


@dataclass(frozen=True)
class Top:
    """A pixel is the top's if it is roughly of its material, and nearer its palette than the rest of the person's."""

    material: Material
    own: Palette
    others: Palette

    def share_of(self, tones: Floats) -> Floats:
        lead = _distance(tones, self.others) - _distance(tones, self.own)
        return self.material.share_of(tones) * ramp(lead, -2, 2) * ~_is_skin(tones)

    def matte(self, image: Floats, mask: Mask, slack: int) -> tuple[Floats, Floats]:
        """How much of each pixel is the top's, and the top's own colour there."""
        share = self.share_of(tones_of(blur(image, 0.8))) * mask
        found, density = blur(share, 1) > 0.5, blur(share, 3 * slack)
        # A sheen on a knee is no part of it, but a sleeve that an arm cuts off is.
        body = patches_with(found, density > 0.8 * density.max())
        found = patches_with(found, grow(body, 4 * slack))
        alpha, colours = soft_matte(image, found, slack)
        # It may reach past the tracker's outline, but not along an arm or a neck.
        return alpha * (grow(found, 1) | ~mask), colours


def find_top(views: Sequence[View]) -> tuple[Top, Floats] | str:
    """The top and some RGB pixels of the chest, or why it can't be found."""
    # Someone who bends or crouches has other parts in the chest's place.
    upright = sorted(views, key=lambda view: -_rows_down(view[1])[view[1]].max())[: len(views) // 2 + 1]
    zones = [_zones(*view) for view in upright]
    chest, head, legs = (np.concatenate(zone, axis=1) for zone in zip(*zones, strict=True))
    if min(chest.shape[1], head.shape[1]) < _LEAST_PIXELS:
        return "too little of the top shows"
    bare = _is_skin(tones_of(chest))[0]
    if 1 - bare.mean() < MIN_CLOTHED:
        return "the top can't be told from skin by its colour"
    cloth = tones_of(chest[:, ~bare])
    material = main_material(cloth)
    # The zones are rough, so each may hold some of another's pixels.
    rest = [tones[material.share_of(tones) < 0.9] for tones in (tones_of(z) for z in (head, legs, chest) if z.size)]
    own, others = _palette(cloth[material.share_of(cloth) >= 0.9]), sum(map(_palette, rest), ())
    top = Top(replace(material, spread=2 * material.spread), own, others)
    front, *apart = (tones_of(zone) if zone.size else zone for zone in zones[0])  # of the most upright view
    front = front[~_is_skin(front)]
    if not (own and others and front.size) or top.share_of(front).mean() < MIN_COVER:
        return "the top has no one colour that sets it apart"
    for name, tones in zip(("the face or hair", "the legs"), apart, strict=True):
        if tones.size and top.share_of(tones).mean() > MAX_STRAY:
            return f"the top can't be told from {name} by its colour"
    return top, chest[:, ~bare]


def _zones(image: Image, mask: Mask) -> list[Floats]:
    down = _rows_down(mask)
    return [sample(image, mask & (low < down) & (down < high)) for low, high in _ZONES]


def _rows_down(mask: Mask) -> Floats:
    """How far each pixel is below the crown, in halves of the body's thickness, which any framing shows."""
    unit = float(distance_to(~np.pad(mask[window_round(mask, 0)], 1)).max())
    crown = (mask.sum(axis=1) >= 0.6 * unit).argmax()
    return np.broadcast_to((np.arange(len(mask), dtype=np.float32)[:, None] - crown) / unit, mask.shape)


def _palette(tones: Floats) -> Palette:
    """The usual tone at each of a few levels of lightness, from (count, 3)."""
    levels = np.array_split(tones[tones[:, 0].argsort()], _SHADES)
    return tuple(tuple(np.median(level, axis=0).tolist()) for level in levels if level.size)


def _distance(tones: Floats, palette: Palette) -> Floats:
    squares = [np.square(tones - np.array(tone, np.float32)) @ np.square(_WEIGHTS) for tone in palette]
    return np.sqrt(np.min(squares, axis=0))


def _is_skin(tones: Floats) -> NDArray[np.bool_]:
    """Skin of any darkness has one narrow range of hues. So have blond and brown hair."""
    hue, strength = np.degrees(np.arctan2(tones[..., 2], tones[..., 1])), np.hypot(tones[..., 1], tones[..., 2])
    return (hue > 10) & (hue < 85) & (strength > 7) & (strength < 48)
