"""Small operations on pictures. Floats run from 0 to 1."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from shotwright.media.arrays import Floats, Image, Level
from shotwright.media.flow import pixel_grid
from shotwright.media.levels import ramp
from shotwright.media.picture import Size, size_of

Colour = tuple[int, int, int]


@lru_cache(maxsize=4)
def grid(size: Size) -> Floats:
    """The x, y place of every pixel. It is shared, so don't write to it."""
    return pixel_grid(size[1], size[0])


def scaled(size: Size, scale: float) -> Size:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def resize[Pixel: Level](field: NDArray[Pixel], size: Size) -> NDArray[Pixel]:
    if size_of(field) == size:
        return field
    return cv2.resize(field, size, interpolation=cv2.INTER_AREA if size[0] < field.shape[1] else cv2.INTER_LINEAR)


def blur[Pixel: Level](field: NDArray[Pixel], sigma: float) -> NDArray[Pixel]:
    """Gaussian. A wide one is taken at a smaller size, where it is cheap."""
    if sigma < 4:
        return cv2.GaussianBlur(field, (2 * round(2.5 * sigma) + 1,) * 2, sigma)
    small = resize(field, scaled(size_of(field), 0.5))
    return resize(blur(small, sigma / 2), size_of(field))


def to_bytes(field: Floats | Image) -> Image:
    return cv2.addWeighted(field, 1 if field.dtype == np.uint8 else 255, field, 0, 0, dtype=cv2.CV_8U)


def to_floats(image: Image) -> Floats:
    return image * np.float32(1 / 255)


def brightness(image: Image) -> Floats:
    return to_floats(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))


def saturate(image: Image, gain: float) -> Image:
    to_grey = np.tile([0.299, 0.587, 0.114], (3, 1))
    return cv2.transform(image, gain * np.eye(3) + (1 - gain) * to_grey)


def shade(image: Image, light: Floats) -> Image:
    """Each pixel times its light, which may be up to 2."""
    return cv2.multiply(image, cv2.cvtColor(to_bytes(light * 0.5), cv2.COLOR_GRAY2RGB), scale=2 / 255)


def tint(tone: Floats | Image, *colours: Colour) -> Image:
    """Tones, as floats or bytes, in a gradient through the colours."""
    stops, levels = np.linspace(0, 255, len(colours)), np.arange(256)
    table = np.stack([np.interp(levels, stops, channel) for channel in zip(*colours, strict=True)], axis=-1)
    return cv2.applyColorMap(to_bytes(tone), table.round().astype(np.uint8)[:, None])


def terrace(tone: Floats, steps: int, hardness: float) -> Floats:
    """Tones in flat bands, with a short slope between them so that the borders are not jagged."""
    level = tone * steps
    below = np.floor(level)
    return (below + ramp(level - below, 0.5 - 0.5 / hardness, 0.5 + 0.5 / hardness)) / np.float32(steps)


def gradients(tone: Floats) -> tuple[Floats, Floats]:
    """Change per pixel in x and y."""
    return cv2.Sobel(tone, -1, 1, 0, scale=1 / 8), cv2.Sobel(tone, -1, 0, 1, scale=1 / 8)


def unevenness(offsets: Floats) -> Floats:
    """How fast a field of x, y offsets changes from pixel to pixel: 0 where it only shifts things."""
    across, down = (np.abs(cv2.Sobel(offsets, -1, x, 1 - x, ksize=1, scale=0.5)) for x in (1, 0))
    return cv2.transform(across + down, np.ones((1, 2)))


def mix(under: Image, over: Image, cover: Floats) -> Image:
    return cv2.blendLinear(over, under, cover, 1 - cover)


def flatten(image: Image, rounds: int, contrast: float) -> Image:
    """Texture of less than this contrast, in levels of 255, smoothed away between edges that stay sharp."""
    small = resize(image, scaled(size_of(image), 0.5))
    for _ in range(rounds):
        small = cv2.bilateralFilter(small, 7, contrast, 3)
    smooth = resize(small, size_of(image))
    # Edges come back from the full-size picture, wherever halving has moved a pixel far.
    lost = ramp(blur(brightness(cv2.absdiff(image, smooth)), 1), 0.03, 0.1)
    return cv2.bilateralFilter(mix(smooth, image, lost), 5, 2 * contrast, 2)
