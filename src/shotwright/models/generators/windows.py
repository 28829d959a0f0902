"""Making a clip of any length with a model that makes 4n+1 frames, and only so many at once."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from shotwright.media.arrays import Frames
from shotwright.models.generators.rules import LATENT_STEP
from shotwright.progress import as_part

Indices = NDArray[np.intp]
# Is given the clip's index for each frame of a window, and the window's first frames as they were already made.
MakeWindow = Callable[[Indices, Frames], Frames]


def plan_windows(count: int, longest: int, overlap: int, *, always_full: bool = False) -> list[range]:
    """The fewest windows that cover a clip, all of one length. The last may reach past the clip's end."""
    fresh = max(count - overlap, 1)
    needed = overlap + math.ceil(fresh / math.ceil(fresh / (longest - overlap))) if count > longest else count
    length = longest if always_full else needed + (1 - needed) % LATENT_STEP
    starts = range(0, fresh, length - overlap) if count > longest else [0]
    return [range(start, start + length) for start in starts]


def make_in_windows(count: int, windows: list[range], make: MakeWindow, opening: Frames | None = None) -> Frames:
    """Make each window from the end of the one before, and fade between them where they overlap.

    opening: What the first window starts from.
    """
    clip, done = np.empty((0, 0, 0, 3), np.uint8), 0
    for number, window in enumerate(windows):
        known = clip[window.start : done] if done or opening is None else opening
        with as_part(number, len(windows)):
            made = make(np.minimum(window, count - 1), known)  # past the end, the last frame is held
        if not done:
            clip = np.empty((windows[-1].stop, *made.shape[1:]), np.uint8)
        shared = done - window.start
        weights = np.linspace(0, 1, shared + 2, dtype=np.float32)[1:-1, None, None, None]
        clip[window.start : done] = np.rint(clip[window.start : done] * (1 - weights) + made[:shared] * weights)
        clip[done : window.stop] = made[shared:]
        done = window.stop
    return clip[:count]
