"""Split Shots applies a source's crop, which is in stored pixels after rotation."""

from fractions import Fraction

import numpy as np
import pytest

from helpers import pan, write_source
from shotwright.curate.framing import crop_stored_region
from shotwright.media.footage import Footage


@pytest.mark.parametrize(
    ("degrees", "pixel_aspect", "size", "expected_region"),
    [
        (0, 1, (160, 96), (20, 8, 60, 72)),
        (0, 1, (161, 97), (20, 8, 60, 72)),
        (90, 1, (160, 96), (20, 8, 60, 72)),
        (0, Fraction(3, 2), (160, 96), (30, 8, 90, 72)),
        (90, Fraction(3, 2), (160, 96), (20, 12, 60, 108)),
    ],
    ids=["plain", "odd size", "rotated", "anamorphic", "rotated and anamorphic"],
)
def test_stored_region_maps_to_display_pixels(tmp_path, degrees, pixel_aspect, size, expected_region):
    def configure_stream(container, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)
        stream.set_display_rotation(degrees)

    path = write_source(tmp_path / "video.mov", pan(1, 3, size=size), pix_fmt="yuv444p", prepare=configure_stream)
    whole = Footage.open(path)
    cropped = crop_stored_region(whole, (20, 8, 60, 72))
    left, top, right, bottom = expected_region
    assert cropped.crop == expected_region
    assert np.abs(cropped.frames().astype(int) - whole.frames()[:, top:bottom, left:right]).mean() < 1
