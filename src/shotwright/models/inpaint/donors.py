"""For each hidden pixel, the frame and place where that bit of background was last in view.

Addresses are carried along the flow, not colours, so a pixel is resampled once however far it travels.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from shotwright.media.arrays import Floats, Frames, Image, Mask
from shotwright.models.inpaint.regions import Window, corner, positions_in

_UNRATED = 0.7  # for what comes in from outside a window: clear of the object, but perhaps not sharp
_ROW = 1024  # cv2.remap takes no side longer than 32767, so lists of points are folded


@dataclass(frozen=True)
class Donors:
    """Where the pixels of a window can be copied from. Outside it, the frame is its own donor."""

    index: int
    window: Window
    frame: Floats  # the donor's index; floats, for cv2.remap
    offset: Floats  # x, y from the pixel to its place in the donor
    rating: Floats  # how good the place is to copy from: 0 for no donor, up to 1

    @classmethod
    def none(cls, index: int, window: Window) -> Donors:
        """No donor for any pixel, as at the start of a sweep."""
        offset = np.zeros_like(positions_in(window))
        shape = offset.shape[:2]
        return cls(index, window, np.full(shape, index, np.float32), offset, np.zeros(shape, np.float32))

    def cropped(self, window: Window) -> Donors:
        """The donors of a window inside this one."""
        rows, columns = (
            slice(inner.start - outer.start, inner.stop - outer.start)
            for inner, outer in zip(window, self.window, strict=True)
        )
        return Donors(self.index, window, *(part[rows, columns] for part in (self.frame, self.offset, self.rating)))

    def followed(self, index: int, window: Window, flow: Floats, frame_shape: tuple[int, ...]) -> Donors:
        """These donors as seen from a neighbouring frame, given its flow to this one."""
        landing = positions_in(window) + flow
        in_view = cv2.inRange(landing, (-0.5, -0.5), (frame_shape[1] - 0.5, frame_shape[0] - 0.5)) > 0
        landing -= corner(self.window)

        def look_up(values: Floats, interpolation: int, outside: float) -> Floats:
            return cv2.remap(values, landing, None, interpolation, borderValue=outside)

        frame = look_up(self.frame, cv2.INTER_NEAREST, self.index)
        # Offsets into different donors can't be averaged.
        one_donor = np.abs(look_up(self.frame, cv2.INTER_LINEAR, self.index) - frame) < 1e-3
        offset = look_up(self.offset, cv2.INTER_NEAREST, 0)
        cv2.copyTo(look_up(self.offset, cv2.INTER_LINEAR, 0), one_donor.astype(np.uint8), offset)
        rating = look_up(self.rating, cv2.INTER_NEAREST, _UNRATED) * in_view
        return Donors(index, window, frame, offset + flow, rating)

    def renewed(self, rating: Floats) -> Donors:
        """With the frame itself as donor wherever it is rated at least as well."""
        stale = rating >= self.rating
        return Donors(
            self.index,
            self.window,
            np.where(stale, np.float32(self.index), self.frame),
            cv2.copyTo(self.offset, (~stale).astype(np.uint8)),
            np.maximum(rating, self.rating),
        )

    def fetch(self, frames: Frames, exposures: Floats, wanted: Mask) -> Image:
        """The window's pixels from their donors, at this frame's exposure; black where not `wanted`."""
        pixels = np.flatnonzero(wanted)
        donors = self.frame.ravel()[pixels].astype(np.int32)
        order = np.argsort(donors, kind="stable")
        pixels, donors = pixels[order], donors[order]
        places = (positions_in(self.window) + self.offset).reshape(-1, 2).take(pixels, axis=0)
        colours = np.zeros((wanted.size, 3), np.uint8)
        bounds = [*np.flatnonzero(np.diff(donors, prepend=-1)), len(donors)]
        for start, stop in pairwise(bounds):
            donor = donors[start]
            gain = np.exp(exposures[self.index] - exposures[donor])
            colours[pixels[start:stop]] = _sample(frames[donor], places[start:stop], gain)
        return colours.reshape(*wanted.shape, 3)


def _sample(image: Image, places: Floats, gain: Floats) -> Image:
    folded = np.zeros((len(places) // _ROW + 1, _ROW, 2), np.float32)
    folded.reshape(-1, 2)[: len(places)] = places
    colours = cv2.remap(image, folded, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return cv2.transform(colours, np.diag(gain)).reshape(-1, 3)[: len(places)]
