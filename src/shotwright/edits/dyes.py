"""What each shade of a material becomes in another colour."""

import cv2
import numpy as np

from shotwright.media.arrays import Floats
from shotwright.perception.colours import to_lab

# Each colour's usual look in daylight, as RGB, and how far its lightness may lean towards the material's own.
DYES = {
    "black": ((30, 30, 33), 3),
    "white": ((228, 228, 226), 5),
    "grey": ((128, 129, 132), 6),
    "brown": ((108, 66, 38), 5),
    "golden": ((205, 160, 72), 5),
    "red": ((178, 30, 36), 7),
    "orange": ((226, 112, 26), 5),
    "yellow": ((230, 198, 44), 6),
    "green": ((44, 128, 62), 13),
    "blue": ((42, 88, 178), 12),
    "purple": ((112, 54, 160), 11),
    "pink": ((232, 122, 168), 6),
}


def dye_table(colour: str, shades: tuple[float, float, float], light: float) -> Floats:
    """(256, 3): the RGB that each grey level of the material turns into.

    shades: the material's dark, middle and bright lightness, of 100. light: the scene's, where 1 is daylight.
    """
    rgb, lean = DYES[colour]
    lightness, *chroma = to_lab(np.array([[rgb]], np.float32) * np.float32(light))[0, 0]
    dark, middle, bright = shades
    goal = lightness + np.clip(middle - lightness, -lean, lean)
    old = to_lab(np.tile(np.arange(256, dtype=np.float32)[None, :, None], 3))[0, :, 0]
    # Shading grows with the lightness, but less, or noise would show. A pale material's is faint, and is deepened.
    gain = max((goal / middle) ** 0.6, min(1.3, 40 / (bright - dark + 1)))
    shade = max(goal - gain * (middle - dark), 0.55 * goal)
    sheen = goal + min(gain * (bright - middle), 0.6 * (100 - goal))
    # What is nearly black is left undyed, so the curve must meet it there.
    knee = min(dark, middle / 4)
    new = np.interp(
        old,
        (0, knee, dark, middle, bright, 100.1),
        (0, min(knee, 0.7 * shade), shade, goal, sheen, sheen + (100 - bright) / 2),
    )
    if bright < 88:  # a glint stays bright
        new = np.maximum(new, 100 - 6 * (100 - old))
    new = new.clip(0, 100)
    strength = np.interp(new, (0, goal / 2, goal, (2 * goal + 100) / 3, 100), (0, 0.55, 0.8, 0.55, 0))
    lab = np.column_stack([new, strength[:, None] * chroma]).astype(np.float32)
    return cv2.cvtColor(lab[None], cv2.COLOR_Lab2RGB)[0] * 255


def dyed(pixels: Floats, table: Floats) -> Floats:
    return table[np.rint(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)).astype(np.uint8)]
