"""Picking a reference frame, with the real embedder."""

import cv2
import numpy as np
import pytest

from helpers import scenery, write_frames
from shotwright.edits.references import MAX_COPY, MIN_LIKENESS, choose_reference, rate_reference
from shotwright.media.footage import Footage
from shotwright.models.embedders import Dinov2
from shotwright.perception.cutouts import cut_out


def boxes(corners, size=(40, 40)):
    masks = np.zeros((len(corners), 120, 300), bool)
    for mask, (left, top) in zip(masks, corners, strict=True):
        mask[max(0, top) : top + size[1], max(0, left) : left + size[0]] = True
    return masks


@pytest.fixture(scope="module")
def embedder():
    return Dinov2("facebook/dinov2-small")


def test_a_subject_that_only_slides_gives_no_reference(tmp_path, embedder):
    masks, frames = boxes([(20 + 6 * n, 20) for n in range(20)], (80, 80)), np.stack([scenery(5, 300, 120)] * 20)
    for frame, mask in zip(frames, masks, strict=True):
        frame[mask] = scenery(6, 80, 80).reshape(-1, 3)
    footage = Footage.open(write_frames(tmp_path / "slide.mp4", frames))
    assert "near copy" in choose_reference(footage, masks, embedder, 10, 6).reason
    assert "fewer than 22 frames" in choose_reference(footage, masks, embedder, 10, 12).reason


def test_a_real_reference_is_apart_from_its_stretch_and_a_copy_is_noticed(read_object_clip, embedder):
    footage, frames, masks = read_object_clip("dog")
    found = choose_reference(footage, masks, embedder, 36, 12)
    assert not found.reason and found.end - found.start >= 36
    assert min(abs(found.frame_offset - offset) for offset in range(found.start, found.end)) >= 12

    picture, own = cut_out(frames[0], masks[0]), [(frames[0], masks[0])]
    dimmed = cv2.resize(picture, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA) // 4 * 3
    assert rate_reference(dimmed, own, embedder)["reference_copy"] > MAX_COPY
    turned = rate_reference(picture, [(frames[40], masks[40])], embedder)
    assert turned["reference_copy"] < MAX_COPY and turned["reference_likeness"] > MIN_LIKENESS
    _, cars, outlines = read_object_clip("car-roundabout")
    assert rate_reference(cut_out(cars[0], outlines[0]), own, embedder)["reference_likeness"] < MIN_LIKENESS
