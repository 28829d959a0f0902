"""Each of the narrative benchmark's measured metrics: a known answer, and the way it goes as a fault grows."""

import runpy

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiny_experts
from benching import (
    DETECTOR,
    DINO,
    FLOW,
    SIGLIP,
    TRACKER,
    assert_falls,
    blend,
    demo_frames,
    held,
)
from helpers import ROOT, pan, scenery, shots
from shotwright.bench import samples, stories, subjects
from shotwright.bench.subjects import Search
from shotwright.media.decode import read_video
from shotwright.media.flow import pixel_grid, warp
from shotwright.media.stills import read_image
from shotwright.metrics.cuts import MAX_DEVIATION, cut_deviation
from shotwright.metrics.poses import MIRRORED, keypoint_likeness
from shotwright.metrics.sets import SLIDESHOW, consistency_gap
from shotwright.models.backends import LazyModel
from shotwright.models.profiles import VITPOSE
from shotwright.perception.cutouts import cut_out

FAKES = runpy.run_path(ROOT / "benchmarks/copying.py")


@pytest.fixture(scope="module")
def bunny():
    return demo_frames("bigbuckbunny", 40, 24)


@pytest.fixture(scope="module")
def street():
    return demo_frames("bikes", 140, 24)


@pytest.fixture(autouse=True)
def fewer_frames(monkeypatch):
    monkeypatch.setattr(samples, "FRAMES", 3)


def test_each_shot_is_held_to_its_own_prompt(case_of, bunny, street):
    rabbit, road = "a cartoon rabbit on a grassy hill", "a city street behind a railing"
    prompts = (rabbit, road), (rabbit, rabbit), (road, rabbit)
    video = np.concatenate([held(bunny[0], 20), held(street[0], 4)])
    scores = assert_falls([stories.shot_alignment(case_of(video, shot_prompts=p), SIGLIP) for p in prompts])
    cosines = (SIGLIP.embed_images([bunny[0], street[0]]) * SIGLIP.embed_texts([rabbit, road])).sum(axis=1)
    assert scores[0] == pytest.approx(cosines.mean(), abs=0.015)


@pytest.mark.parametrize(
    ("asked", "deviation"),
    [
        ({"cuts": (20, 50)}, 0),
        ({"cuts": (22, 44)}, 4),
        ({"cuts": (10, 25), "fps": 12}, 0),
        ({"cuts": (20,)}, 12),
        ({"cuts": (20, 35, 50, 60)}, 12),
        ({"shot_prompts": ("a", "b", "c")}, 0),
        ({"shot_prompts": ("a",)}, 24),
        ({}, None),
    ],
)
def test_transition_deviation_counts_frames_and_missing_and_extra_cuts(case_of, asked, deviation):
    assert stories.transition_deviation(case_of(shots([20, 30, 20]), **asked)).value == pytest.approx(deviation)


@given(st.lists(st.integers(1, 300), max_size=6), st.lists(st.integers(1, 300), max_size=6))
def test_cut_deviation_is_symmetric_bounded_and_0_only_for_the_same_cuts(asked, found):
    assert 0 <= cut_deviation(asked, found) == pytest.approx(cut_deviation(found, asked))
    assert cut_deviation(asked, found) <= MAX_DEVIATION
    assert (cut_deviation(asked, found) == 0) == (sorted(asked) == sorted(found))


def test_scene_consistency_compares_only_the_shots_of_one_scene(case_of, bunny, street):
    def score(share, scenes=("hill", "road", "hill")):
        video = np.concatenate([held(bunny[0]), pan(1, 8, 1, (320, 176)), held(blend(bunny[0], street[0], share))])
        return stories.scene_consistency(case_of(video, cuts=(8, 16), scenes=scenes), DINO, DETECTOR)

    # Under 1, since the detector boxes more of the rabbit in one shot than in the other.
    assert assert_falls(map(score, (0, 0.4, 1)))[0] > 0.9
    assert score(0, ("a", "b", "c")).by is None
    uncut = stories.scene_consistency(case_of(bunny, cuts=(12,)), DINO, DETECTOR)
    assert uncut.value is None and uncut.by


def test_the_consistency_gap_runs_from_real_film_to_nothing_like_it():
    real = np.float32([0.3, 0.4, 0.4, 0.5])
    gaps = [consistency_gap([real + shift], real) for shift in (0.5, 0.2, 0.05, 0)]
    assert assert_falls(gaps)[::3] == pytest.approx([1, 0], abs=1e-3)
    assert consistency_gap([np.float32([SLIDESHOW])], real) == pytest.approx(1)


def test_a_slideshow_of_the_very_same_cuts_is_far_from_real_film(case_of, bunny, street):
    def gap(first, second):
        case = case_of(np.concatenate([first, second]), real_cuts=[(bunny[8], street[16])], cuts=(24,))
        own, real = stories.cut_likenesses(case, DINO, FLOW).sample
        return consistency_gap([own], real)

    assert gap(bunny, street) < 0.4 and gap(held(bunny[8], 24), held(street[16], 24)) == pytest.approx(1)


def test_a_slideshow_is_flagged_even_if_it_pans_and_zooms(case_of, bunny, street):
    slides = np.stack(list(FAKES["slides"]([bunny[0], street[0], bunny[20]])))
    videos = slides, pan(1, 24, 2, (320, 176)), np.concatenate([held(street[0], 24), bunny]), street
    assert [stories.slideshow(case_of(video), FLOW).value for video in videos] == [1, 1, 0, 0]


def test_action_strength_is_the_subjects_speed_and_a_cut_or_a_pan_is_none(case_of):
    def strength(speed):
        frames, thing = pan(1, 24, 1, (320, 176)), scenery(2, 80, 80)
        for number, frame in enumerate(frames):
            left = 40 + (speed - 1) * number
            frame[40:120, left : left + 80] = thing
        return subjects.action_strength(case_of(frames))

    values = assert_falls(map(strength, (4, 2, 0)))
    assert values[0] == pytest.approx(100 * 4 * 24 / np.hypot(320, 176), rel=0.2)
    assert max(values[-1], subjects.action_strength(case_of(shots([12, 12]))).value) < 1.5


@pytest.fixture(scope="module")
def dog(footage_folder):
    """A cut-out, and the clip that it is from."""
    frames = read_video(footage_folder / "objects/dog.mp4")
    return cut_out(frames[0], read_image(footage_folder / "objects/dog_masks/00000.png").any(axis=2)), frames


@pytest.fixture(scope="module")
def ground(footage_folder):
    return read_video(footage_folder / "objects/bmx-trees.mp4", 70, 71)[0][:360, 400:]


def sticker(reference, ground, how="sliding"):
    return np.stack(list(FAKES["pasted"](reference, ground, **FAKES["PASTES"][how])))


def search_in(case_of, video, reference, **fields):
    case = case_of(video, reference_image=reference, **{"subject": "a golden dog"} | fields)
    return case, Search(case, DETECTOR, TRACKER, DINO)


def copying(case, search):
    return subjects.pose_variation(case, search, DINO).value, subjects.copy_rate(case, search, DINO).value


@pytest.mark.parametrize("how", FAKES["PASTES"])
def test_a_pasted_reference_is_a_copy_in_one_pose(case_of, dog, ground, how):
    case, search = search_in(case_of, sticker(dog[0], ground, how), dog[0])
    variation, rate = copying(case, search)
    assert variation < 0.15 and rate > 0.9 and subjects.subject_recall(case, search).value == 1


def test_real_footage_is_no_copy_and_its_pose_varies(case_of, dog):
    case, search = search_in(case_of, dog[1][30:], dog[0])
    variation, rate = copying(case, search)
    assert variation > 0.45 and rate == 0 and subjects.reference_consistency(case, search).value > 0.5


def test_pose_variation_grows_as_the_reference_is_bent_and_copies_are_counted(case_of, dog, ground):
    reference, x = dog[0], pixel_grid(*dog[0].shape[:2])[..., 0] / len(dog[0])
    bends = [warp(reference, np.dstack([0 * x, reach * len(x) * np.cos(7 * x)])) for reach in (0.07, 0.03, 0)]
    videos = [sticker(bent, ground)[12:13] for bent in bends]
    assert_falls([copying(*search_in(case_of, video, reference))[0] for video in videos])
    mixed = np.concatenate([cv2.resize(dog[1][45], ground.shape[1::-1])[None], videos[-1], videos[-1]])
    assert copying(*search_in(case_of, mixed, reference))[1] == pytest.approx(2 / 3)


def test_identity_falls_as_the_subject_changes_and_is_null_where_it_is_gone(case_of, dog, ground):
    reference, sky = dog[0], held(scenery(4, *ground.shape[1::-1]), 6)
    inside = reference.min(axis=2, keepdims=True) < 253
    values = []
    for share in (0, 0.25, 0.5):
        changed = np.where(inside, blend(reference, scenery(1, *reference.shape[:2]), share), reference)
        video = np.concatenate([sticker(reference, ground)[9:15], sky, sticker(changed, ground[::-1])[9:15]])
        case, search = search_in(case_of, video, reference, cuts=(6, 12))
        metrics = subjects.reference_consistency, subjects.inter_shot_consistency, subjects.subject_recall
        values.append([metric(case, search).value for metric in metrics])
    to_reference, between_shots, recalls = zip(*values, strict=True)
    assert min(assert_falls(to_reference)[0], assert_falls(between_shots)[0]) > 0.9 and recalls[0] == 2 / 3

    case, search = search_in(case_of, sky[:1], reference)
    gone = subjects.pose_variation(case, search, DINO)
    assert (gone.value, gone.reason) == (None, "the subject is found on no frame") and gone.by
    assert subjects.subject_recall(case, search).value == 0


POSE = np.column_stack([np.random.default_rng(0).normal(0, 50, (17, 2)), np.ones(17)]).astype(np.float32)


@given(st.floats(-3, 3), st.floats(0.2, 5), st.floats(-500, 500), st.booleans())
def test_a_pose_is_the_same_wherever_it_is_slid_scaled_turned_or_mirrored(turn, scale, shift, is_mirrored):
    other = POSE[MIRRORED] * np.float32([-1, 1, 1]) if is_mirrored else POSE.copy()
    other[:, :2] = other[:, :2] @ cv2.getRotationMatrix2D((0, 0), np.degrees(turn), scale)[:, :2] + shift
    assert keypoint_likeness(POSE, other) == pytest.approx(1, abs=1e-3)


def test_a_pose_differs_as_its_limbs_move_and_unseen_points_say_nothing():
    arms = np.isin(np.arange(17), [7, 8, 9, 10])[:, None]
    values = assert_falls([keypoint_likeness(POSE, POSE + arms * np.float32([0, reach, 0])) for reach in (0, 12, 90)])
    assert values[-1] == pytest.approx(13 / 17, abs=0.02)
    assert keypoint_likeness(POSE, POSE + arms * np.float32([0, 90, -1])) == pytest.approx(1)
    assert keypoint_likeness(POSE, POSE - ~arms * np.float32([0, 0, 1])) is None


def test_a_pose_model_measures_people_and_dense_matches_the_rest(case_of, dog, ground, tmp_path):
    poser = LazyModel(VITPOSE.named(str(tiny_experts.save_vitpose(tmp_path / "pose")), tmp_path))
    x, y, _ = poser.find_pose(ground, (100, 50, 160, 130)).T
    assert (x > 80).all() and (x < 180).all() and (y > 30).all() and (y < 150).all()
    video = sticker(dog[0], ground)[12:13]
    person, animal = (
        subjects.pose_variation(*search_in(case_of, video, dog[0], subject=words), DINO, poser)
        for words in ("a man", "dog")
    )
    assert "keypoints (pose," in person.by and 0 <= person.value <= 1 and "dense matches" in animal.by
