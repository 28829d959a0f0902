"""A subject's mask on every frame, and what that says of where it is."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from shotwright.cache.decorator import cached
from shotwright.errors import BadVideo
from shotwright.media.arrays import Box, Image, Mask, Masks
from shotwright.media.boxes import centre, crop
from shotwright.media.footage import Footage
from shotwright.media.masks import mask_box
from shotwright.models.roles import Tracker
from shotwright.perception.motion import against_camera, velocities

MASKS_FILE = "masks.npz"

View = tuple[Image, Mask]


@dataclass(frozen=True)
class Track:
    presence: float  # the share of frames that show the subject
    largest_area: float  # as a share of the picture
    travel: float  # how far it moves against the background, in its own widths
    whereabouts: str  # "on the left", or empty if no one place holds


@cached(id="track-subject", version=1)
def track_subject(folder: Path, footage: Footage, frame_offset: int, boxes: tuple[Box, ...], tracker: Tracker) -> Track:
    return keep_track(folder, footage, tracker.track(footage.frames(), frame_offset, boxes))


@cached(id="import-track", version=1)
def import_track(folder: Path, footage: Footage, mask_video: Path) -> Track:
    """From a video that is white on the subject, and has a frame for each of the source file's."""
    drawn, count = Footage.open(mask_video), footage.index.frame_count
    if drawn.frame_count != count:
        raise BadVideo(f"the mask video has {drawn.frame_count} frames, but the video has {count}")
    shown = footage.index.display.size
    if abs(drawn.size[0] * shown[1] / (drawn.size[1] * shown[0]) - 1) > 0.03:
        raise BadVideo("the mask video is {}x{}, another shape than the video's {}x{}".format(*drawn.size, *shown))
    images = replace(drawn.cut(footage.start_frame, footage.end_frame), size=shown).stream()
    masks = [
        cv2.resize(crop(image, footage.crop or (0, 0, *shown)), footage.size).max(axis=2) > 127 for image in images
    ]
    return keep_track(folder, footage, np.stack([masks[number - footage.start_frame] for number in footage.numbers]))


@cached(id="adopt-track", version=1)
def adopt_track(folder: Path, footage: Footage, drawn: Path) -> Track:
    if (masks := read_masks(drawn)).shape != (footage.frame_count, *footage.size[::-1]):
        raise ValueError("it was cut or resized after its mask was drawn; put those nodes before Take Item")
    return keep_track(folder, footage, masks)


@cached(id="write-track", version=1)
def keep_track(folder: Path, footage: Footage, masks: Masks) -> Track:
    np.savez_compressed(folder / MASKS_FILE, masks=masks)
    areas = np.array([np.count_nonzero(mask) / mask.size for mask in masks])
    return Track(float((areas > 0).mean()), float(areas.max()), travel(footage, masks), whereabouts(masks))


def read_masks(path: Path) -> Masks:
    with np.load(path) as saved:
        return saved["masks"]


def best_views(masks: Masks, count: int) -> list[int]:
    """The frame that shows most of the subject in each of `count` stretches of its time on screen."""
    areas = np.count_nonzero(masks, axis=(1, 2))
    shown = np.flatnonzero(areas >= max(1, areas.max() / 3))
    return [int(part[areas[part].argmax()]) for part in np.array_split(shown, count) if part.size]


def views_of(footage: Footage, masks: Masks, count: int) -> list[View]:
    offsets = best_views(masks, count)
    return list(zip(footage.pick(offsets), masks[offsets], strict=True))


def travel(footage: Footage, masks: Masks) -> float:
    shown = np.flatnonzero(masks.any(axis=(1, 2)))
    if not shown.size:
        return 0.0
    offsets = [int(part[len(part) // 2]) for part in np.array_split(shown, min(8, shown.size))]
    speeds = []
    for offset, velocity in zip(offsets, velocities(footage, offsets), strict=True):
        inside = cv2.resize(masks[offset].view(np.uint8), velocity.shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0
        if box := mask_box(inside):
            speeds.append(np.median(against_camera(velocity, inside)[inside]) / (box[2] - box[0]))
    # The median, since something that passes in front lends the subject its speed for a moment.
    return float(np.median(speeds) * shown.size / footage.fps) if speeds else 0.0


def whereabouts(masks: Masks) -> str:
    across = np.array([centre(box)[0] for mask in masks if (box := mask_box(mask))]) / masks.shape[2]
    if not across.size:
        return ""
    if abs(shift := across[-1] - across[0]) > 0.4:
        return "moving from left to right" if shift > 0 else "moving from right to left"
    for words, low, high in (("on the left", 0, 0.4), ("on the right", 0.6, 1), ("in the middle", 0.33, 0.67)):
        if ((low <= across) & (across <= high)).mean() > 0.85:
            return words
    return ""


@cached(id="check-first-frame-presence", version=1)
def is_on_first_frame(masks: Path) -> bool:
    return bool(read_masks(masks)[0].any())


@cached(id="measure-track-overlap", version=1)
def overlap(a: Path, b: Path) -> float:
    """The share of the smaller of two tracks that the other covers too."""
    first, second = read_masks(a), read_masks(b)
    return float(np.count_nonzero(first & second) / max(1, min(int(first.sum()), int(second.sum()))))
