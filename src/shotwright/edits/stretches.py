"""Choosing and rating a reference on disk, and cutting a pair to the stretch that is apart from it."""

from itertools import islice
from pathlib import Path

from shotwright.cache.decorator import cached
from shotwright.edits.pairs import EDITED_FILE, MASK_FILE, SOURCE_FILE, Scene
from shotwright.edits.references import Reference, choose_reference, rate_reference
from shotwright.media.encode import write_mask_video
from shotwright.media.footage import Footage
from shotwright.media.stills import read_image
from shotwright.models.roles import Embedder
from shotwright.perception.tracks import best_views, read_masks, views_of


@cached(id="find-reference", version=1)
def find_reference(
    footage: Footage, masks: Path, embedder: Embedder, min_frames: int, min_gap: int, max_copy: float
) -> Reference:
    return choose_reference(footage, read_masks(masks), embedder, min_frames, min_gap, max_copy)


@cached(id="find-best-reference-frame", version=1)
def best_offset(masks: Path) -> int:
    return best_views(read_masks(masks), 1)[0]


@cached(id="rate-redrawn-reference", version=1)
def rate_redrawn(picture: Path, footage: Footage, masks: Path, embedder: Embedder) -> dict[str, float]:
    track = read_masks(masks)
    return rate_reference(read_image(picture), [*views_of(footage, track, 1), *views_of(footage, track, 3)], embedder)


@cached(id="write-frame-range", version=1)
def write_stretch(folder: Path, scene: Scene, start: int, end: int) -> None:
    """The edit was made on the whole clip, where more of the background shows."""
    scene.write(folder / SOURCE_FILE, islice(scene.footage.stream(), start, end))
    scene.write(folder / EDITED_FILE, islice(scene.stream(), start, end))
    write_mask_video(folder / MASK_FILE, islice(scene.changed(), start, end), scene.footage.fps)
