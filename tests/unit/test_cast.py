"""Who is who, and how shots are framed."""

from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import scenery, write_frames
from shotwright.media.footage import Footage
from shotwright.media.vectors import unit
from shotwright.perception import grouping
from shotwright.perception.cinematography import measure_camera, name_moves, size_by_subject
from shotwright.perception.cutouts import STILL_FAULTS, find_fault, masked_cut_out, rate_still
from shotwright.perception.grouping import group_looks


def looks_of(people, seed=0, noise=0.03):
    chance = np.random.default_rng(seed)
    faces = [unit(face) for face in chance.normal(size=(max(people, default=0) + 1, 64))]
    return [unit(faces[who] + noise * chance.normal(size=64)).astype(np.float32) for who in people]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), max_size=70), st.floats(0, 1))
def test_two_subjects_in_one_place_are_never_one_however_alike(seen, min_likeness):
    groups = group_looks(looks_of([who for who, _ in seen]), [place for _, place in seen], min_likeness)
    assert sorted(number for group in groups for number in group) == list(range(len(seen)))
    assert all(max(Counter(seen[number][1] for number in group).values()) == 1 for group in groups)


def test_a_character_is_known_again_at_the_far_end_of_a_film():
    people = [0, *np.repeat(range(1, 100), 6), 0]
    groups = group_looks(looks_of(people), range(len(people)), 0.81)
    assert groups == [np.flatnonzero(np.equal(people, who)).tolist() for who in range(100)]


def test_a_chain_of_lookalikes_does_not_join_its_ends():
    turns = np.arange(12) * 0.3
    groups = group_looks(list(np.stack([np.cos(turns), np.sin(turns)], axis=1)), range(12), 0.81)
    assert 2 <= len(groups) < 12 and all(group[-1] - group[0] <= 4 for group in groups)


def test_the_comparisons_for_each_appearance_do_not_grow_with_the_film():
    bound = grouping.NEARBY + grouping.NEIGHBOURS + 1
    assert sum(1 for _ in grouping._links(looks_of([0] * 1000), -1)) <= 1000 * bound


def filmed(tmp_path, pan=0, tilt=0, roll=0, zoom=0, walker=False):
    scene, frames = scenery(1, 900, 700), []
    for share in np.linspace(0, 1, 48):
        view = cv2.getRotationMatrix2D((450, 350), roll * share, 1 + zoom * share)
        view[:, 2] -= 290 + pan * share, 260 - tilt * share
        frames.append(frame := cv2.warpAffine(scene, view, (320, 180)))
        if walker:
            frame[10:170, 20:240] = scene[:160, round(100 * share) :][:, :220]
    return Footage.open(write_frames(tmp_path / "v.mp4", frames))


@pytest.mark.parametrize(
    ("move", "names"),
    [
        ({}, ()),
        *[({"pan": way * 60}, (name,)) for way, name in ((-1, "pan left"), (1, "pan right"))],
        *[({"tilt": way * 40}, (name,)) for way, name in ((-1, "tilt down"), (1, "tilt up"))],
        *[({"zoom": way * 0.2}, (name,)) for way, name in ((-1, "zoom out"), (1, "zoom in"))],
        ({"roll": 15}, ("roll clockwise",)),
        ({"pan": 120, "zoom": 0.15}, ("pan right", "zoom in")),
    ],
)
def test_a_camera_move_is_named(tmp_path, move, names):
    assert name_moves(measure_camera(filmed(tmp_path, **move), []), 2) == names


def test_a_large_subject_is_not_taken_for_the_camera_and_a_blank_picture_says_nothing(tmp_path):
    footage = filmed(tmp_path, walker=True)
    assert name_moves(measure_camera(footage, [(0.03, 0.02, 0.78, 0.98)]), 2) == ()
    blank = Footage.open(write_frames(tmp_path / "blank.mp4", np.full((24, 96, 160, 3), 90, np.uint8)))
    assert name_moves(measure_camera(blank, []), 1) is None


@pytest.mark.parametrize(
    ("box", "size"),
    [
        ((0.4, 0.5, 0.45, 0.75), "wide shot"),
        ((0.4, 0.1, 0.55, 0.9), "full shot"),
        ((0.35, 0.1, 0.65, 1), "medium shot"),
        ((0.2, 0, 0.8, 1), "close-up"),
    ],
)
def test_shot_size_goes_by_the_main_subject(box, size):
    assert size_by_subject([box], (1920, 1080)) == size


@pytest.mark.parametrize(
    ("fault", "centre", "hidden", "blur"),
    [
        (None, 130, np.s_[:0], 0.1),
        ("cut off at the top", 40, np.s_[:0], 0.1),
        ("partly hidden", 130, np.s_[80:190:6, 110:190], 0.1),
        ("in pieces", 130, np.s_[120:150], 0.1),
        ("blurred", 130, np.s_[:0], 6),
    ],
)
def test_a_reference_must_be_sharp_and_whole(fault, centre, hidden, blur):
    mask = np.hypot(np.arange(260)[:, None] - centre, np.arange(300) - 150) < 80
    mask[hidden] = False
    image = np.where(mask[..., None], cv2.GaussianBlur(scenery(1, 300, 260), (0, 0), blur), np.uint8([0, 255, 0]))
    assert find_fault(rate_still(image, mask), STILL_FAULTS) == fault
    picture, inside = masked_cut_out(image, mask, 64)
    assert picture.shape[:2] == inside.shape and (picture[0] == 255).all() and picture[inside].mean() < 200
