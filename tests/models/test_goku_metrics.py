"""Each of Goku-Bench's measured metrics: a known answer, and the way it goes as a fault grows."""

from dataclasses import astuple

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

import tiny_experts
from benching import DINO, FLOW, SIGLIP, assert_falls, blend, demo_frames, held, noisy
from helpers import pan, rolling_ball, scenery
from shotwright.api import model
from shotwright.bench import edits, tasks, usual
from shotwright.bench.cases import load_cases
from shotwright.bench.catalogue import orders_of
from shotwright.bench.edits import Evidence
from shotwright.edits.instructions import word_chain, word_change
from shotwright.edits.room import STEPS
from shotwright.errors import Stopped
from shotwright.metrics.sets import frechet_distance
from shotwright.models.backends import LazyModel
from shotwright.models.profiles import PROFILES
from shotwright.models.roles import AestheticHead, VideoEmbedder
from shotwright.perception.camera_moves import MOVES
from shotwright.records import Change, Entry, Subject

BALL, MASKS = rolling_ball(13, (320, 176))
BLUE = np.where(MASKS[..., None], np.uint8([30, 40, 210]), BALL)
RECOLOUR = {"task": "alter", "instruction": "Change the red ball to a blue ball.", "source_video": BALL}


def with_evidence(metric, case):
    return metric(case, Evidence(case, DINO, SIGLIP, FLOW))


@pytest.fixture(scope="module")
def bunny():
    return demo_frames("bigbuckbunny", 60)


@pytest.fixture(scope="module")
def street():
    return demo_frames("bikes", 140)


def test_instruction_following_is_0_for_no_edit_or_another_video_and_low_for_the_opposite(case_of):
    def score(video, **fields):
        return with_evidence(edits.instruction_following, case_of(video, **RECOLOUR | fields)).value

    done, _, undone = assert_falls([score(BLUE), score(blend(BALL, BLUE, 0.1)), score(BALL)])
    assert (done, undone) == (pytest.approx(1, abs=0.1), 0)
    assert score(BALL, source_video=BLUE) < 0.1 and score(demo_frames("bikes", 140)) < 0.1


def test_an_edit_of_another_size_rate_and_length_scores_the_same(case_of):
    squeezed = np.stack([cv2.resize(frame, (224, 224)) for frame in BLUE[::2]])
    for video in (BLUE[:8], squeezed):
        assert edits.spatial_relations(case_of(video, **RECOLOUR)).value > 0.9


@pytest.mark.parametrize("mask", [{}, {"mask_video": np.repeat(MASKS[..., None] * np.uint8(255), 3, axis=3)}])
def test_spatial_relations_fall_as_the_edit_spills(case_of, mask):
    def spilt(rows):
        return np.concatenate([BLUE[:, :rows] // 2 + np.uint8([0, 0, 20]), BLUE[:, rows:]], axis=1)

    values = assert_falls([edits.spatial_relations(case_of(spilt(n), **RECOLOUR, **mask)) for n in (0, 14, 36)])
    assert values[0] == 1 and edits.spatial_relations(case_of(BALL, **RECOLOUR, **mask)).value == 0


def test_spatial_relations_know_left_from_right(case_of):
    lawn, lamp = held(BALL[0][:, ::-1]), held(BALL[0][:, ::-1])
    lamp[:, 20:60, 10:40] = 255
    scores = [
        edits.spatial_relations(case_of(lamp, source_video=lawn, task="add", instruction=f"Add a lamp {place}.")).value
        for place in ("on the left", "on the right", "to the right of the shed")
    ]
    assert scores == [1, 0, 1]


def test_editing_quality_falls_as_the_edit_flickers_or_blurs(case_of):
    def flickering(levels):
        flash = np.resize([0, levels], len(BLUE))[:, None, None, None] * MASKS[..., None]
        return (BLUE + flash).clip(0, 255).astype(np.uint8)

    blurred = np.stack([cv2.GaussianBlur(frame, (0, 0), 2) for frame in BLUE])
    videos = BLUE, flickering(6), flickering(30), blurred
    best, slight, strong, soft = (with_evidence(edits.editing_quality, case_of(v, **RECOLOUR)).value for v in videos)
    assert best > 0.9 and best > slight > strong and best > soft + 0.1


def test_physical_realism_is_null_without_a_judge_and_a_task_metric_without_its_task(case_of):
    case = case_of(BLUE, **RECOLOUR)
    assert astuple(edits.physical_realism(case, None))[:3] == (None, None, "it takes a judge, and the profile has none")
    assert astuple(tasks.camera_motion(case, FLOW))[:3] == (None, None, "the instruction asks for no camera move")


def test_style_goes_by_the_picture_if_there_is_one_and_else_by_the_name(case_of, bunny):
    sketch = held(cv2.cvtColor(cv2.pencilSketch(bunny[0], shade_factor=0.05)[0], cv2.COLOR_GRAY2RGB), 2)
    asked = {"task": "style", "instruction": "Turn the video into pencil sketch style.", "source_video": bunny[:2]}
    videos = [blend(sketch, bunny[:2], share) for share in (0, 0.6, 1)]
    pictured = [tasks.style(case_of(video, style_image=sketch[0], **asked), DINO, SIGLIP) for video in videos]
    named = [tasks.style(case_of(video, **asked), DINO, SIGLIP) for video in videos]
    assert assert_falls(pictured)[0] == pytest.approx(1, abs=0.05)
    assert assert_falls(named)[0] > 0.9 and named[0].by != pictured[0].by


def reshot(amounts, strength=1.0):
    """A wall 6 m off and a board 2 m off, through a pinhole camera that makes this move."""
    wall, board, lens = scenery(1, 900, 700), scenery(2, 60, 70), np.array([[260.0, 0, 160], [0, 260, 88], [0, 0, 1]])
    frames = []
    for share in np.linspace(0, strength, 13):
        swing, lift = 0.25 * share * amounts.arc_right, 0.25 * share * amounts.arc_up
        angles = np.array([0.6 * amounts.tilt, amounts.pan, amounts.roll]) * 0.25 * share + (-lift, -swing, 0)
        turn = cv2.Rodrigues(angles)[0]
        place = np.array([amounts.right, -amounts.up * 0.6, amounts.forward]) * share + (2 * swing, -2 * lift, 0)
        zoomed = lens @ np.diag([*[1.3 ** (amounts.zoom * share)] * 2, 1])
        frame = np.zeros((176, 320, 3), np.uint8)
        for picture, depth in ((wall, 6), (board, 2)):
            step, (height, width) = depth / 260, picture.shape[:2]
            plane = np.column_stack(
                [(step, 0, 0), (0, step, 0), (-step * width / 2, -step * height / 2, depth) - place]
            )
            cv2.warpPerspective(picture, zoomed @ turn.T @ plane, (320, 176), frame, borderMode=cv2.BORDER_TRANSPARENT)
        frames.append(frame)
    return np.stack(frames)


def camera_score(case_of, move, video):
    case = case_of(video, source_video=held(video[0], 13), task="camera", instruction=f"Make the camera {move.order}.")
    return tasks.camera_motion(case, FLOW).value


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
def test_camera_motion_tells_every_move_from_its_opposite(case_of, move):
    (opposite,) = [other for other in MOVES.values() if not np.add(astuple(other.amounts), astuple(move.amounts)).any()]
    video = reshot(move.amounts)
    assert camera_score(case_of, move, video) > 0.6
    assert camera_score(case_of, opposite, video) == 0


def test_camera_motion_falls_as_the_move_weakens_or_strays(case_of):
    move = MOVES["pan left"]
    values = assert_falls([camera_score(case_of, move, reshot(move.amounts, strength)) for strength in (1, 0.3, 0)])
    assert values[::2] == pytest.approx([1, 0], abs=0.03)
    assert_falls(
        [camera_score(case_of, move, reshot(MOVES[n].amounts)) for n in ("pan left", "pan up left", "tilt up")]
    )


def test_camera_motion_tells_the_real_pairs_from_their_opposites(footage_folder, tmp_path):
    lines = ["id,method,instruction,source_video,edited_video"]
    for name, asked, opposite in (("camera_1", "pan left", "pan right"), ("camera_4", "zoom out", "zoom in")):
        files = f"{footage_folder}/edits/{name}/source.mp4,{footage_folder}/edits/{name}/edited.mp4"
        lines += [f"{name},{move},Make the camera {move}.,{files}" for move in (asked, opposite)]
    (tmp_path / "cases.csv").write_text("\n".join(lines))
    scores = [tasks.camera_motion(case, FLOW).value for case in load_cases(tmp_path / "cases.csv", "goku")]
    assert min(scores[::2]) > 0.6 and scores[1::2] == [0, 0]


def ball_at(across, camera=0, squash=1):
    ground, frames = scenery(5, 420, 176) // np.uint8([3, 1, 2]), []
    for start in np.linspace(0, camera, 13).round().astype(int):
        scene = cv2.ellipse(ground.copy(), (across, 88), (24 * squash, 24 // squash), 0, 0, 360, (210, 30, 30), -1)
        frames.append(scene[:, start : start + 320])
    return np.stack(frames)


@pytest.mark.parametrize("camera", [0, 50])
def test_subject_motion_is_the_shift_with_the_camera_taken_out(case_of, camera):
    asked = {"task": "subject_movement", "instruction": "Move the ball to the left.", "source_video": ball_at(190)}
    scores = [
        with_evidence(tasks.subject_motion, case_of(ball_at(x, camera), **asked)).value for x in (130, 170, 190, 250)
    ]
    assert scores[0] == 1 and 0.2 < scores[1] < 0.9 and scores[2:] == pytest.approx([0, 0], abs=0.1)


def test_a_new_action_needs_a_new_pose_and_not_a_new_camera(case_of):
    asked = {"task": "subject_movement", "instruction": "Make the ball become flat.", "source_video": ball_at(190)}
    acted, panned = (
        with_evidence(tasks.subject_motion, case_of(v, **asked)) for v in (ball_at(190, 0, 2), ball_at(190, 50))
    )
    assert acted.value > panned.value == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize(
    ("metric", "embedder"), [(usual.subject_consistency, DINO), (usual.background_consistency, SIGLIP)]
)
def test_consistency_is_1_for_a_still_and_falls_as_it_turns_into_something_else(
    case_of, bunny, street, metric, embedder
):
    videos = [np.stack([blend(bunny[0], street[0], end * n / 2) for n in range(3)]) for end in (0, 0.5, 1)]
    assert assert_falls([metric(case_of(video), embedder) for video in videos])[0] == pytest.approx(1, abs=0.01)
    assert metric(case_of(bunny[:1]), embedder).reason == "it takes two frames"


def test_text_alignment_is_the_cosine_with_the_target_caption(case_of, bunny, street):
    asked = RECOLOUR | {"target_caption": "a cartoon rabbit on a grassy hill"}
    scores = [usual.text_alignment(case_of(blend(bunny, street, s)[:1], **asked), SIGLIP) for s in (0, 0.45, 1)]
    cosine = SIGLIP.embed_images([bunny[0]])[0] @ SIGLIP.embed_texts([asked["target_caption"]])[0]
    assert assert_falls(scores)[0] == pytest.approx(cosine, abs=0.015)


def test_flicker_lowers_temporal_consistency_and_judder_only_smoothness(case_of):
    steady = pan(1, 40, 2, (320, 176))
    flickering = [usual.temporal_consistency(case_of(noisy(steady, levels)), FLOW) for levels in (0, 6, 20)]
    assert assert_falls(flickering)[0] > 0.99
    order = np.random.default_rng(0).uniform(-1, 1, 24)
    juddering = [case_of(steady[(8 + np.arange(24) + reach * order).round().astype(int)]) for reach in (0, 1.5, 5)]
    assert assert_falls([usual.motion_smoothness(case, FLOW) for case in juddering])[0] > 0.99
    assert usual.temporal_consistency(juddering[-1], FLOW).value > 0.98
    still = case_of(held(steady[0]))
    assert [usual.temporal_consistency(still, FLOW).value, usual.motion_smoothness(still, FLOW).value] == pytest.approx(
        [1, 1], abs=1e-3
    )


def test_aesthetics_fall_with_noise_and_a_head_of_the_users_takes_over(case_of, bunny, tmp_path):
    assert_falls([usual.aesthetics(case_of(noisy(bunny[:1], levels)), SIGLIP) for levels in (0, 25, 80)])

    def head(width):
        layers = {"10.weight": [[2.0]], "10.bias": [1.0], "2.weight": np.zeros((1, width)), "2.bias": [3.0]}
        save_file({name: np.float32(values) for name, values in layers.items()}, tmp_path / "head.safetensors")
        return LazyModel(PROFILES["small"][AestheticHead].named("head.safetensors", tmp_path))

    score = usual.aesthetics(case_of(bunny[:1]), SIGLIP, head(768))
    assert (score.value, "head.safetensors" in score.by) == (pytest.approx(0.7), True)
    with pytest.raises(Stopped, match="vectors of 512 numbers"):
        usual.aesthetics(case_of(bunny[:1]), SIGLIP, head(512))


@pytest.mark.parametrize(("count", "size"), [(3, 40), (200, 5)])
def test_the_frechet_distance_is_exact_with_few_videos_or_many(count, size):
    first = np.random.default_rng(0).normal(size=(count, size))
    first -= first.mean(axis=0)
    assert frechet_distance(first, first[::-1]) == pytest.approx(0, abs=1e-6)
    assert frechet_distance(first, first + 2) == pytest.approx(4 * size)
    assert frechet_distance(first, first * 3) == pytest.approx(4 * np.trace(np.cov(first.T)))


@pytest.mark.parametrize("has_network", [False, True])
def test_fvd_is_0_for_the_sources_themselves_and_grows_as_they_are_spoilt(
    case_of, bunny, street, tmp_path, has_network
):
    backend = PROFILES["small"][VideoEmbedder]
    network = (
        LazyModel(backend.named(str(tiny_experts.save_videomae(tmp_path / "net")), tmp_path)) if has_network else None
    )

    def distance(share):
        cases = [case_of(blend(v, 255 - v, share), **RECOLOUR | {"source_video": v}) for v in (bunny[:3], street[:3])]
        scores = [usual.video_features(case, DINO, network) for case in cases]
        assert ("(net)" in scores[0].by) == has_network
        return frechet_distance(*map(np.concatenate, zip(*(score.sample for score in scores), strict=True)))

    assert assert_falls(map(distance, (0.9, 0.3, 0)))[-1] == pytest.approx(0, abs=1e-6)


def test_a_role_that_the_profile_lacks_is_none():
    assert model("judge") is None and str(model("judge", "large")).startswith("Qwen")


@given(st.randoms(use_true_random=False), st.sampled_from(list(STEPS)), st.sampled_from(["", "on the left"]))
def test_every_wording_of_build_goku_is_read_back(chance, way, place):
    subject = Subject("dog", "white dog", None, place, 0, ())
    changes = Change("move", way, subject=subject), Change("camera", "zoom in"), Change("style", "watercolour")
    instruction = word_chain([word_change(change, chance) for change in changes], chance)
    orders = orders_of(Entry(id="1", method="m", task="multi_task", instruction=instruction))
    assert [task for task, _ in orders] == ["subject_movement", "camera", "style"]
    assert edits.way_in(orders[0][1]) == STEPS[way]
    assert edits.way_in("move the man on the left closer to the tree") is None
