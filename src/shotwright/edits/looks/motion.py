"""Where each pixel was a frame ago, and how sure that is."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from shotwright.edits.looks.fields import blur, brightness, gradients, grid, resize, scaled, unevenness
from shotwright.media.arrays import Floats, Image, Level
from shotwright.media.flow import to_grey
from shotwright.media.levels import ramp
from shotwright.media.picture import Size, size_of

_MIN_SIDE = 48  # that DIS takes
_SURE_ERROR, _LOST_ERROR = 0.06, 0.16
_WHOLE, _TORN = 0.3, 0.8  # change of the flow per pixel
_PLAIN, _DETAILED = 0.002, 0.009  # change of brightness per pixel, at half size
_REACH = 4  # in pixels at half size
_DRAG = 0.02  # the share of detail within reach at which a plain area moves at half its speed
_CUT_MISMATCH = 0.4  # of the picture's contrast


@dataclass(frozen=True)
class Motion:
    flow: Floats  # to the earlier frame
    origins: Floats  # the same as positions
    trust: Floats  # 0 where the earlier frame did not show this

    def carry[Pixel: Level](self, earlier: NDArray[Pixel]) -> NDArray[Pixel]:
        """Cubic, since linear sampling would blur a little more on every frame."""
        return cv2.remap(earlier, self.origins, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)

    def resized(self, size: Size) -> Motion:
        flow = resize(self.flow, size) * (size[0] / self.flow.shape[1])
        return Motion(flow, grid(size) + flow, resize(self.trust, size))


def find_motion(image: Image, earlier: Image, fine: bool) -> Motion | None:
    """None across a cut, and for a strip too thin to match."""
    if min(size_of(image)) < _MIN_SIDE:
        return None
    flow, strain = _calm(_match(image, earlier, fine), image)
    origins = grid(size_of(flow)) + flow
    carried = cv2.remap(earlier, origins, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    error = brightness(cv2.absdiff(image, carried))
    if error.mean() > _CUT_MISMATCH * brightness(image).std() + 0.005:
        return None
    width, height = size_of(image)
    trust = ramp(blur(error, 1.5), _LOST_ERROR, _SURE_ERROR)
    # Where one thing slides over another the flow smears, even if the colours happen to match.
    trust *= ramp(strain, _TORN, _WHOLE)
    trust[cv2.inRange(origins, (-1, -1), (width, height)) == 0] = 0
    return Motion(flow, origins, trust)


def _match(image: Image, earlier: Image, fine: bool) -> Floats:
    """DIS with a quarter of the patches of `dense_flow`: a finer scale is a better use of the time."""
    estimator = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    estimator.setFinestScale(0 if fine else 1)
    estimator.setPatchStride(6)
    estimator.setGradientDescentIterations(8)
    estimator.setVariationalRefinementIterations(2)
    return estimator.calc(to_grey(image), to_grey(earlier), None)


def _calm(flow: Floats, image: Image) -> tuple[Floats, Floats]:
    """The flow without the noise that plain areas match, which would make strokes boil there; and its strain.

    A plain area moves with the detail around it, and stays still if there is none, as black bars do.
    """
    size = size_of(image)
    half = scaled(size, 0.5)
    slope = blur(cv2.magnitude(*gradients(brightness(resize(image, half)))), 1.5)
    sure = ramp(slope, _PLAIN, _DETAILED)
    pair = cv2.merge([sure, sure])
    around = blur(resize(flow, half) * pair, _REACH) / (blur(pair, _REACH) + _DRAG)
    around = resize(around, size)
    flow = around + resize(pair, size) * (flow - around)
    return flow, resize(unevenness(blur(resize(flow, half), 1)), size) * np.float32(0.5)


def sample[Pixel: Level](field: NDArray[Pixel], places: Floats) -> NDArray[Pixel]:
    """The field's values at a list of x, y places."""
    return cv2.remap(field, places[None].astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
