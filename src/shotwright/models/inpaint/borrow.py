"""Fill holes with the background that earlier and later frames show."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from shotwright.media.arrays import Floats, Frames, Image, Mask, Masks
from shotwright.models.inpaint.donors import Donors
from shotwright.models.inpaint.motion import Motion
from shotwright.models.inpaint.regions import Window, distance_to, spread, window_round
from shotwright.models.inpaint.trust import Trust

_SEAM = 4  # pixels round the hole where fill and source are compared
_MAX_RELIGHT, _MAX_TINT = 30, 6  # grey levels; a bigger difference is another object, not other light


@dataclass(frozen=True)
class _Offer:
    """What one direction of time has for a window."""

    window: Window
    image: Image
    doubt: NDArray[np.float16]  # infinite where it has nothing


def borrow_background(frames: Frames, holes: Masks, trust: Trust, motion: Motion) -> tuple[Frames, Masks]:
    """The frames with their holes filled, and what is left because no frame shows it."""
    filled, unseen = frames.copy(), np.zeros(holes.shape, bool)
    order = range(len(frames))
    from_past = dict(_offers(frames, holes, trust, motion, order))
    for index, future in _offers(frames, holes, trust, motion, order[::-1]):
        past, window = from_past.pop(index), future.window
        missing = np.isinf(past.doubt) & np.isinf(future.doubt)
        hole = holes[index][window]
        np.copyto(filled[index][window], _blend(past, future), where=(hole & ~missing)[..., None])
        unseen[index][window] = hole & missing
    return filled, unseen


def _offers(frames: Frames, holes: Masks, trust: Trust, motion: Motion, order: range) -> Iterator[tuple[int, _Offer]]:
    """Sweep through the clip one way, and offer a fill for every frame that has a hole."""
    donors = None
    for index in order:
        if (rated := trust.rate(index)) is None:
            donors = None
            continue
        window, rating = rated
        if donors is None:
            inherited = Donors.none(index, window)
        else:
            flow = motion.between(index, donors.index).within(window, frames.shape[1:])
            inherited = donors.followed(index, window, flow, frames.shape[1:])
        donors = inherited.renewed(rating)
        if holes[index].any():
            yield index, _offer(frames, motion.exposures, inherited, holes[index])


def _offer(frames: Frames, exposures: Floats, donors: Donors, hole: Mask) -> _Offer:
    """The donors' pixels, corrected to meet the source at the seam."""
    donors = donors.cropped(window_round(hole, _SEAM))
    distance = distance_to(hole[donors.window])
    known = (donors.rating > 0) & (distance <= _SEAM)
    image = donors.fetch(frames, exposures, known).astype(np.float32)

    difference = frames[donors.index][donors.window] - image
    mean = np.full((1, 3), 1 / 3)
    lighter, mismatch = cv2.transform(difference, mean), cv2.transform(np.abs(difference), mean)
    tint = np.clip(difference - cv2.merge([lighter] * 3), -_MAX_TINT, _MAX_TINT)
    correction = tint + cv2.merge([np.clip(lighter, -_MAX_RELIGHT, _MAX_RELIGHT)] * 3)
    inside = _spread_at_half_size(cv2.merge([*cv2.split(correction), mismatch]), known & (distance > 0))

    # Flow drifts with time, and a donor that disagrees at the seam has drifted or shows something else.
    age = np.abs(donors.frame - donors.index)
    doubt = (age + 2) * (inside[..., 3] + 4) / (donors.rating + 0.1)
    return _Offer(
        donors.window,
        np.clip(image + inside[..., :3] + 0.5, 0, 255).astype(np.uint8),
        np.where(known, np.minimum(doubt, 6e4), np.inf).astype(np.float16),
    )


def _spread_at_half_size(values: Floats, known: Mask) -> Floats:
    weights = cv2.pyrDown(known.astype(np.float32))
    small = cv2.pyrDown(cv2.copyTo(values, known.astype(np.uint8))) / np.maximum(weights, 1e-6)[..., None]
    return cv2.resize(spread(small, weights > 0.25), known.shape[::-1])


def _blend(past: _Offer, future: _Offer) -> Image:
    """Mostly the less doubtful offer: an even mix of two that disagree would show both."""
    weights = []
    for offer in (past, future):
        doubt = offer.doubt.astype(np.float32)
        # Fading out towards the end of an offer hides the change to the other one.
        fade = np.minimum(distance_to(np.isinf(doubt)) / _SEAM, 1)
        weights.append(fade * np.square(np.square(1e3 / doubt)))
    total = weights[0] + weights[1]
    share = cv2.blur(np.divide(weights[0], total, out=np.full_like(total, 0.5), where=total > 0), (5, 5))
    share[weights[0] == 0] = 0
    share[weights[1] == 0] = 1
    return cv2.blendLinear(past.image, future.image, share, 1 - share)
