"""The main material among some pixels, and which other pixels are of it, in sun or shade."""

from dataclasses import dataclass

import numpy as np

from shotwright.media.arrays import Floats, Image, Mask
from shotwright.media.levels import ramp
from shotwright.perception.colours import to_lab

_SAMPLES = 1000
_TRIALS = 64  # pixels that are tried as the material's middle
_VIVID = 14  # the strength of tint from which it alone tells a material, however light or dark


@dataclass(frozen=True)
class Material:
    tint: tuple[float, float] = (0, 0)
    spread: float = 0  # how far its pixels' tints stray
    shades: tuple[float, float, float] = (0, 0, 0)  # its dark, middle and bright lightness, of 100

    @property
    def is_vivid(self) -> bool:
        return bool(np.hypot(*self.tint) >= _VIVID)

    @property
    def is_drab(self) -> bool:
        """Dark and nearly grey, as are tyres, glass and shadows."""
        return not self.is_vivid and self.shades[1] < 45

    def share_of(self, tones: Floats) -> Floats:
        """From 0 to 1, for each tone."""
        lightness, middle = tones[..., 0], self.shades[1]
        # What is brighter than the material mirrors the sky, and takes its tint.
        stray = _stray(tones, self.tint) / (1 + self.is_drab * ramp(lightness, 1.2 * middle, 2 * middle))
        darkest = middle * (0.55 if self.is_drab else 0.4)
        return ramp(stray, 1.7 * self.spread, self.spread) * ramp(lightness, 0.6 * darkest, darkest)


def tones_of(rgb: Floats) -> Floats:
    """Lightness and tint: Lab, with a and b as they would be at middle lightness, so that shade leaves them alone."""
    tones = to_lab(rgb)
    tones[..., 1:] *= 66 / (np.maximum(tones[..., :1], 20) + 16)
    return tones


def sample(image: Image, mask: Mask) -> Floats:
    """Some of the RGB pixels under a mask, as a picture of one row."""
    pixels = image[mask]
    return pixels[None, np.linspace(0, len(pixels) - 1, min(len(pixels), _SAMPLES)).astype(int)].astype(np.float32)


def main_material(tones: Floats) -> Material:
    """That of the largest cluster of tones."""
    tones = tones.reshape(-1, 3)
    trials = tones[:: max(1, len(tones) // _TRIALS)]
    strength = np.hypot(trials[:, 1:2], trials[:, 2:])
    near = np.linalg.norm((trials[:, None] - tones) * (0.15, 1, 1), axis=2) < np.maximum(3, 0.3 * strength)
    lightness, a, b = np.median(tones[near[near.sum(axis=1).argmax()]], axis=0).tolist()
    spread = 4.5 + 0.2 * float(np.hypot(a, b))
    stray = _stray(tones, (a, b))
    alike = (stray < 1.7 * spread) & (tones[:, 0] >= lightness / 2)
    dark, middle, bright = np.percentile(tones[alike, 0], (10, 50, 95)).tolist()
    return Material((a, b), spread, (dark, middle, bright))


def _stray(tones: Floats, tint: tuple[float, float]) -> Floats:
    """The distance to the tint, or to a somewhat paler or deeper form of it."""
    a, b = tones[..., 1], tones[..., 2]
    depth = ((a * tint[0] + b * tint[1]) / (tint[0] ** 2 + tint[1] ** 2 + 1e-6)).clip(0.7, 1.8)
    return np.hypot(a - depth * tint[0], b - depth * tint[1])
