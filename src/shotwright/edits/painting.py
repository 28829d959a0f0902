"""Edits of one object by generators: an image editor draws the change once, and a video model carries it through."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from shotwright.cache.decorator import cached
from shotwright.edits.instructions import DIRECTIONS
from shotwright.edits.pairs import SOURCE_FILE, Scene, write_edit
from shotwright.edits.room import Offset
from shotwright.media.arrays import Frames, Image, Mask, Masks
from shotwright.media.boxes import crop, squared
from shotwright.media.footage import Footage
from shotwright.media.masks import mask_box
from shotwright.media.stills import PICTURE_FILE, read_image, write_image
from shotwright.models.inpaint.regions import distance_to, grow
from shotwright.models.roles import Animator, ImageEditor, Tracker, VideoEditor
from shotwright.perception.cutouts import cut_out
from shotwright.perception.tracks import read_masks, views_of

MARGIN = 0.02  # round an object, as a share of the picture's diagonal


@cached(id="draw-close-up", version=1)
def draw_close_up(folder: Path, footage: Footage, masks: Path, order: str, seed: int, editor: ImageEditor) -> None:
    """Drawn in its surroundings, so that the new object gets the old one's light and pose."""
    ((image, mask),) = views_of(footage, read_masks(masks), 1)
    box = mask_box(mask)
    assert box
    prompt = f"{order} Keep its pose, size and lighting, and everything else as it is."
    write_image(folder / PICTURE_FILE, editor.edit(np.ascontiguousarray(crop(image, squared(box, 0.3))), prompt, seed))


@cached(id="redraw-subject", version=1)
def redraw_subject(folder: Path, picture: Path, label: str, setting: str, seed: int, editor: ImageEditor) -> None:
    prompt = f"Show this same {label}, whole, in another pose and from another angle, {setting}. Keep all its details."
    write_image(folder / PICTURE_FILE, editor.edit(read_image(picture), prompt, seed))


@cached(id="draw-moved-subject", version=1)
def draw_moved(folder: Path, footage: Footage, name: str, way: str, seed: int, editor: ImageEditor) -> None:
    prompt = f"Move {name} well {DIRECTIONS[way]}. Keep its pose and size, and the rest of the picture as it is."
    write_image(folder / PICTURE_FILE, editor.edit(footage.pick([0])[0], prompt, seed))


@cached(id="write-cut-out", version=1)
def write_cut_out(folder: Path, footage: Footage, masks: Path, offset: int) -> None:
    write_image(folder / PICTURE_FILE, cut_out(footage.pick([offset])[0], read_masks(masks)[offset]))


@cached(id="inpaint-subject", version=1)
def repaint(
    folder: Path,
    scene: Scene,
    masks: Path,
    new_shape: bool,
    prompt: str,
    picture: Path | None,
    seed: int,
    editor: VideoEditor,
) -> None:
    """A mask in the old object's outline would force that outline on the new one, so a swap is given its box."""
    room = np.stack([_widened(_boxed(mask) if new_shape else mask) for mask in read_masks(masks)])
    reference = read_image(picture) if picture else None
    write_edit(folder, scene, editor.repaint(scene.frames(), room, prompt, reference, scene.fps, seed), room)


@cached(id="animate-moved-subject", version=1)
def animate_moved(
    folder: Path,
    scene: Scene,
    masks: Path,
    offset: Offset,
    first_frame: Path,
    prompt: str,
    seed: int,
    animator: Animator,
    tracker: Tracker,
) -> None:
    """Only the old and the new place are taken from the generated video, which takes a camera that stands still."""
    old, first = read_masks(masks), read_image(first_frame)
    video = animator.animate(first, prompt, len(old), scene.fps, seed)
    box = _new_box(scene.footage.pick([0])[0], first, old[0], offset)
    changed = np.stack([_widened(mask) for mask in old | tracker.track(video, 0, [box])])
    write_edit(folder, scene, _blend(scene.frames(), video, changed), changed)


@cached(id="animate-action-pair", version=1)
def animate_twice(folder: Path, scene: Scene, before: str, after: str, seed: int, animator: Animator) -> None:
    """One first frame and seed, so that the videos differ by the action alone. With no `before`, the source is real."""
    first, count = next(scene.stream()), scene.footage.frame_count
    if before:
        scene.write(folder / SOURCE_FILE, animator.animate(first, before, count, scene.fps, seed))
    write_edit(folder, scene, animator.animate(first, after, count, scene.fps, seed))


def _new_box(source: Image, drawn: Image, mask: Mask, offset: Offset) -> tuple[float, float, float, float]:
    """The editor is told only a direction. The subject is taken to be where, that way, the picture changed most."""
    box = mask_box(mask)
    assert box
    change = cv2.absdiff(source, drawn).max(axis=2) * ~mask
    boxes = [np.add(box, np.tile(offset, 2) * share) for share in np.linspace(0.25, 3, 23)]
    left, top, right, bottom = max(boxes, key=lambda box: crop(change, tuple(box.clip(0))).sum()).clip(
        0, mask.shape[::-1] * 2
    )
    return float(left), float(top), float(right), float(bottom)


def _margin(mask: Mask) -> float:
    return max(2.0, MARGIN * float(np.hypot(*mask.shape)))


def _widened(mask: Mask) -> Mask:
    return grow(mask, _margin(mask))


def _boxed(mask: Mask) -> Mask:
    filled = np.zeros_like(mask)
    if box := mask_box(mask):
        crop(filled, box)[:] = True
    return filled


def _blend(source: Frames, video: Frames, masks: Masks) -> Iterator[Image]:
    for old, new, mask in zip(source, video, masks, strict=True):
        weight = (distance_to(~mask) / (_margin(mask) / 2)).clip(0, 1).astype(np.float32)
        yield cv2.blendLinear(new, old, weight, 1 - weight)
