"""Picture files."""

from pathlib import Path

import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps

from shotwright.media.arrays import Image

PICTURE_FILE = "picture.png"
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF")


def read_image(path: Path, long_side: int | None = None) -> Image:
    """Upright, no longer than `long_side`, and on white where it is transparent."""
    with Pillow.open(path, formats=FORMATS) as file:
        picture = ImageOps.exif_transpose(file).convert("RGBA")
    if long_side:
        picture.thumbnail((long_side, long_side))
    return np.array(Pillow.alpha_composite(Pillow.new("RGBA", picture.size, "white"), picture).convert("RGB"))


def write_image(path: Path, image: Image) -> None:
    Pillow.fromarray(image).save(path, compress_level=1, quality=90)
