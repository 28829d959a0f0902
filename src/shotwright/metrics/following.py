"""Whether a pair shows what was asked for, as far as embeddings and pixels can tell."""

from pathlib import Path

import cv2
import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Floats, Image
from shotwright.media.footage import Footage
from shotwright.media.masks import mask_box
from shotwright.media.stills import read_image
from shotwright.media.vectors import Vectors
from shotwright.metrics.overlap import MOMENTS, frames_at, matched_moments, reduced, resized, working_size
from shotwright.metrics.pairs import COARSE, Unmeasurable, differences, mask_moments
from shotwright.models.roles import Embedder, TextEmbedder
from shotwright.perception.colours import colour_share
from shotwright.perception.tracks import read_masks

LOOKS = 2
MARGIN = 1.4  # a close-up's side, in those of the change
MAX_STRETCH = 2  # of one side over the other, since an embedder makes it square
MIN_SIDE = 0.3  # of the picture's shorter one


@cached(id="measure-likeness", version=1)
def measure_likeness(source: Footage, edited: Footage, embedder: Embedder) -> float:
    """The cosine between the two videos early on, before a new camera move or action has led them apart."""
    before, after = matched_moments(source, edited)
    first, second = embedder.embed_images([before[MOMENTS // 6].copy(), after[MOMENTS // 6].copy()])
    return float(first @ second)


@cached(id="embed-change", version=1)
def embed_change(source: Footage, edited: Footage, close_up: bool, embedder: Embedder) -> Vectors:
    """The source's vectors and then the edit's, at the moments where they differ most, one in each half."""
    before, after = matched_moments(source, edited)
    apart = differences(before, after)
    halves = np.array_split(np.arange(MOMENTS), LOOKS)
    chosen = [int(half[np.square(apart[half]).mean(axis=(1, 2)).argmax()]) for half in halves]
    windows = [_window(apart[moment]) if close_up else np.s_[:, :] for moment in chosen]
    return embedder.embed_images(
        [frames[m][w].copy() for frames in (before, after) for m, w in zip(chosen, windows, strict=True)]
    )


def _window(apart: Floats) -> tuple[slice, slice]:
    """A window round the strongest patch of change. A small object is lost in the embedding of a whole picture."""
    smooth = cv2.GaussianBlur(apart, (0, 0), 2)
    _, labels, boxes, _ = cv2.connectedComponentsWithStats((smooth >= smooth.max() / 3).astype(np.uint8))
    patch = 1 + np.bincount(labels.ravel(), np.square(smooth).ravel())[1:].argmax()
    left, top, width, height = boxes[patch, :4] * COARSE
    rows, columns = np.multiply(apart.shape, COARSE)
    least = max(MARGIN * max(width, height) / MAX_STRETCH, MIN_SIDE * min(rows, columns))

    def span(start: int, length: int, room: int) -> slice:
        middle, side = start + length / 2, max(MARGIN * length, least)
        start = int(np.clip(middle - side / 2, 0, max(0, room - side)))
        return slice(start, start + int(side))

    return span(top, height, rows), span(left, width, columns)


@cached(id="measure-text-gain", version=1)
def measure_text_gain(vectors: Floats, before: str, after: str, embedder: TextEmbedder) -> float:
    """The cosine between how the picture changed and how the words did. A reversed pair has the opposite sign."""
    words = [sign * embedder.embed_texts([text])[0] for sign, text in ((-1, before), (1, after)) if text]
    return _gain(vectors, np.sum(words, axis=0))


@cached(id="measure-reference-gain", version=1)
def measure_reference_gain(vectors: Floats, reference: Path, embedder: Embedder) -> float:
    """The same, towards a picture."""
    return _gain(vectors, embedder.embed_images([read_image(reference, 1024)])[0])


def _gain(vectors: Floats, goal: Floats) -> float:
    step = vectors[LOOKS:].mean(axis=0) - vectors[:LOOKS].mean(axis=0)
    return float(step @ goal / (np.linalg.norm(step) * np.linalg.norm(goal) + 1e-6))


@cached(id="measure-colour-gain", version=1)
def measure_colour_gain(source: Footage, edited: Footage, mask: Footage | None, colour: str) -> float:
    """How much more of what lies under the mask could be called this colour than before, from -1 to 1."""
    inside = mask_moments(mask, source) if mask else np.s_[...]
    before, after = (colour_share(frames[inside].reshape(-1, 3), colour) for frames in matched_moments(source, edited))
    return after - before


@cached(id="measure-subject-travel", version=1)
def measure_subject_travel(source: Footage, edited: Footage, track: Path, way: tuple[int, int]) -> float:
    """How far the subject is found from its old place, the asked way, in widths or heights of the picture.

    It is sought on the first frame that shows it well, since a generator goes its own way after that.
    """
    masks = read_masks(track)
    areas = np.count_nonzero(masks, axis=(1, 2))
    offset = int((areas >= areas.max() / 2).argmax())
    size = working_size(source)
    before, after = (reduced(resized(frames_at(video, [offset])[0], size), 2) for video in (source, edited))
    inside = resized(masks[offset] * np.uint8(255), (before.shape[1], before.shape[0])) > 127
    return float(shift_of(before, after, inside) / before.shape[1::-1] @ way)


def shift_of(before: Image, after: Image, inside: np.ndarray) -> np.ndarray:
    if not (box := mask_box(inside)):
        raise Unmeasurable("Can't measure subject_travel: the subject's track is empty.")
    left, top, right, bottom = map(int, box)
    window = np.s_[top:bottom, left:right]
    # It may now reach past the picture's edge.
    across, down = (right - left) // 3, (bottom - top) // 3
    padded = cv2.copyMakeBorder(after, down, down, across, across, cv2.BORDER_REPLICATE)
    errors = cv2.matchTemplate(padded, before[window], cv2.TM_SQDIFF, mask=inside[window].astype(np.uint8))
    return np.subtract(cv2.minMaxLoc(errors)[2], (left + across, top + down))
