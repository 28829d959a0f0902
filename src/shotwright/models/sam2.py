"""SAM 2 in the tracker role, from a video checkpoint given as a hub id or a folder."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from shotwright.media.arrays import Box, Frames, Image, Mask, Masks
from shotwright.media.boxes import enclosing
from shotwright.media.masks import mask_box
from shotwright.models.device import mixed_precision
from shotwright.models.sam2_session import Session, load_model, propagate, segment
from shotwright.models.tracking_window import Follower, Window

# Every later mask copies the first one's idea of the object, so that one is worth the full size.
PROMPT_SIDE = 1024
TRACKING_SIDE = 384
RETURN_PRESENCE = 3.0  # the logit at which a lost object is believed to be back


class Sam2Tracker:
    """Quick on a CPU: a small input size, on a window that follows the object."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        self._prompt_model = load_model(name, revision, PROMPT_SIDE)
        self._tracking_model = load_model(name, revision, TRACKING_SIDE)

    @torch.inference_mode()
    def track(self, frames: Frames, frame_index: int, boxes: Sequence[Box]) -> Masks:
        """Follow what the boxes hold on one frame through the clip, both ways, as one mask.

        A mask is empty where the object is hidden or out of the picture.
        """
        boxes = _checked(frames, frame_index, boxes)
        image = frames[frame_index]
        masks = np.zeros(frames.shape[:3], bool)
        with mixed_precision(self._tracking_model.device):
            window = Window.around(enclosing(*boxes), image.shape)
            masks[frame_index] = first = np.any(segment(self._prompt_model, image, window, boxes), axis=0)
            for step in (1, -1):
                for distance, mask in enumerate(self._follow(frames[frame_index::step], first), start=1):
                    masks[frame_index + step * distance] = mask
        return masks

    @torch.inference_mode()
    def outline(self, image: Image, boxes: Sequence[Box]) -> Masks:
        model, boxes = self._tracking_model, _checked(image[None], 0, boxes)
        return np.concatenate([segment(model, image, Window.around(box, image.shape), [box]) for box in boxes])

    def _follow(self, frames: Frames, first: Mask) -> Iterator[Mask]:
        """The masks of the frames after the first."""
        box = mask_box(first)
        if box is None or len(frames) == 1:
            return
        follower = Follower(box, first.shape)
        session = Session(self._tracking_model, frames[0], follower.window, first)
        for frame in frames[1:]:
            window = follower.window
            seen = session.look(frame, window)
            believed = not follower.frames_lost or seen.presence > RETURN_PRESENCE
            while believed and window.cuts(seen.mask):
                window = Window.around(window.box, first.shape)
                seen = session.look(frame, window)
            if believed and (box := mask_box(seen.mask)):
                session.keep()
                follower.found(box)
                yield seen.mask
            else:
                follower.lost()
                yield np.zeros_like(first)


class Sam2FullTracker:
    """For a GPU: whole frames at the checkpoint's own size, with each box followed as an object of its own."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        self.model = load_model(name, revision)

    @torch.inference_mode()
    def track(self, frames: Frames, frame_index: int, boxes: Sequence[Box]) -> Masks:
        boxes = _checked(frames, frame_index, boxes)
        masks = np.zeros(frames.shape[:3], bool)
        with mixed_precision(self.model.device):
            for step in (1, -1):
                for distance, mask in enumerate(propagate(self.model, frames[frame_index::step], boxes)):
                    masks[frame_index + step * distance] = mask
        return masks

    @torch.inference_mode()
    def outline(self, image: Image, boxes: Sequence[Box]) -> Masks:
        return segment(self.model, image, Window(0, 0, *image.shape[1::-1]), _checked(image[None], 0, boxes))


def _checked(frames: Frames, frame_index: int, boxes: Sequence[Box]) -> list[Box]:
    if not 0 <= frame_index < len(frames):
        raise ValueError(f"Frame {frame_index} is not in a clip of {len(frames)} frames.")
    if len(boxes) == 0:
        raise ValueError("Tracking needs at least one box.")
    return [_inside(box, frames.shape[1:]) for box in boxes]


def _inside(box: Box, frame_shape: tuple[int, ...]) -> Box:
    """The part of a box that is in the frame; detectors' boxes often reach past it."""
    height, width = frame_shape[:2]
    left, top, right, bottom = np.clip(box, 0, (width, height, width, height))
    if not (left < right and top < bottom):
        raise ValueError(f"The box {box} (left, top, right, bottom) holds none of a {width}x{height} frame.")
    return left, top, right, bottom
