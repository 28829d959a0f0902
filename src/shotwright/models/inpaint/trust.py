"""Which pixels of a frame are good to copy from: sharp ones, well clear of the object."""

import numpy as np

from shotwright.media.arrays import Floats, Masks
from shotwright.models.inpaint.regions import Window, distance_to, resize_mask, window_round


class Trust:
    """Rates donor pixels from 0, in the hole, to 1, at least `margin` from anything suspect."""

    def __init__(self, holes: Masks, doubtful: Masks, sharpness: list[float], margin: int) -> None:
        self._holes, self._doubtful, self._sharpness, self._margin = holes, doubtful, sharpness, margin

    def rate(self, index: int) -> tuple[Window, Floats] | None:
        """The window in which a frame should look for better donors than itself, and its own rating there."""
        # Where the object has just been or is about to be, its blur may be, or a part the tracker missed.
        suspect = np.logical_or.reduce(self._holes[max(0, index - 1) : index + 2])
        if not suspect.any():
            return None
        doubtful = resize_mask(self._doubtful[index], suspect.shape[::-1])
        # To outlast a run of shaken frames, sharp donors must be followed well beyond the hole.
        sharpness = self._sharpness[index]
        window = window_round(suspect | doubtful, self._margin * (1 if sharpness == 1 else 10))
        rating = np.full(suspect[window].shape, sharpness, np.float32)
        for region, floor in ((self._holes[index], 0), (suspect, 0.5), (doubtful, 0.1)):
            rating *= np.minimum(floor + distance_to(region[window]) / self._margin, 1)
        return window, rating
