"""Measurements on every frame of a pair that was made here. An add pair is measured as the removal it reverses."""

from pathlib import Path

from shotwright.cache.decorator import cached
from shotwright.errors import BadVideo
from shotwright.media.boxes import covered
from shotwright.media.decode import read_video, stream_video
from shotwright.media.encode import read_mask_video, stream_mask_video
from shotwright.media.masks import mask_box
from shotwright.metrics.fill import measure_fill
from shotwright.metrics.pairs import outside_psnr
from shotwright.models.roles import Detector
from shotwright.perception.tracks import best_views

LOOKS = 3


@cached(id="measure-removal", version=1)
def measure_removal(present: Path, absent: Path, mask_video: Path) -> dict[str, float]:
    """Scores that need no model, taken from the encoded files, which are what a trainer will read."""
    before, after, masks = read_video(present), read_video(absent), read_mask_video(mask_video)
    if not before.shape[:3] == after.shape[:3] == masks.shape:
        raise BadVideo("the source, edited and mask videos differ in size or length")
    return {"outside_psnr": outside_psnr(before, after, masks), **measure_fill(before, after, masks)}


@cached(id="find-leftover", version=1)
def find_leftover(absent: Path, mask_video: Path, label: str, detector: Detector) -> float:
    """The detector's highest confidence that an object of the class still stands where the mask is."""
    masks = read_mask_video(mask_video)
    looks = best_views(masks, LOOKS)
    confidence = 0.0
    for number, image in enumerate(stream_video(absent)):
        if number in looks and (hole := mask_box(masks[number])):
            for found in detector.detect(image, [label]):
                # A small one of the class is taken to be another that the removal uncovered.
                if found.label == label and covered(found.box, hole) > 0.6 and covered(hole, found.box) > 0.3:
                    confidence = max(confidence, found.confidence)
    return confidence


@cached(id="measure-psnr-outside-mask", version=1)
def measure_outside(source: Path, edited: Path, mask_video: Path) -> float:
    return outside_psnr(stream_video(source), stream_video(edited), stream_mask_video(mask_video))
