"""Verification of pairs that were made here, whole and spoilt."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from helpers import pan, write_frames
from shotwright.edits.camera import move_virtual_camera
from shotwright.edits.drafts import pair_in, reverse
from shotwright.edits.looks import restyle
from shotwright.edits.pairs import SOURCE_FILE, Scene, write_pair, write_source
from shotwright.media.footage import Footage
from shotwright.records import Change, Clip, Draft, Drop, Subject
from verifying import MODELS, NO_MODELS, verify

PERSON = Subject("person", "person", None, "", 0, ())
COUNT, SIZE = 17, (160, 96)
BOX = np.s_[:, 30:66, 40:70]


@pytest.fixture(scope="module")
def staged(footage_folder, tmp_path_factory):
    """A runner set before other footage, which is then his perfect removal, and the masks of his place."""
    runner, background = (
        Footage.open(footage_folder / f"objects/{name}.mp4").shrunk(240).first(6) for name in ("parkour", "dog")
    )
    files = sorted((footage_folder / "objects/parkour_masks").iterdir())[:6]
    shapes = np.stack([cv2.resize(cv2.imread(str(file), cv2.IMREAD_GRAYSCALE), runner.size) for file in files])
    present = np.where(shapes[..., None] > 127, runner.frames(), background.frames())
    masks = np.stack([cv2.dilate(shape, np.ones((15, 15))) > 127 for shape in shapes])
    path = write_frames(tmp_path_factory.mktemp("staged") / "c.mp4", present)
    return Footage.open(path), np.where(masks[..., None], background.frames(), Footage.open(path).frames()), masks


def smeared(source, edited, masks):
    return np.stack(
        [
            cv2.inpaint(frame, mask.view(np.uint8), 3, cv2.INPAINT_TELEA)
            for frame, mask in zip(source, masks, strict=True)
        ]
    )


def shifted(source, edited, masks):
    """Still there, but no pixel is as it was."""
    return np.where(masks[..., None], np.roll(source, 4, axis=2), source)


def one_frame_brighter(source, edited, masks):
    edited[-1] = cv2.add(edited[-1], (8, 8, 8, 0))
    return edited


@pytest.mark.parametrize(
    ("spoil", "reasons"),
    [
        (lambda source, edited, masks: edited, ()),
        (lambda source, edited, masks: source, ("the object is still there",)),
        (shifted, ("the object is still there: leftover",)),
        (smeared, ("the fill is a smear", "the fill flickers")),
        (one_frame_brighter, ("the rest of the picture changed",)),
    ],
)
def test_a_spoilt_removal_and_its_reverse_are_dropped(staged, tmp_path, spoil, reasons):
    footage, background, masks = staged
    write_pair(tmp_path, Scene(footage), spoil(footage.frames(), background.copy(), masks), masks)
    removal = pair_in(tmp_path, Clip(id="c", source="c.mp4", footage=footage), "remove", "Remove the person.")
    removal = replace(removal, change=Change("remove", subject=PERSON)).scored(unseen_share=0)

    # The shifted object is a poor fill too; with those limits off, only the detector can catch it.
    limits = {"min_fill_texture": 0, "max_fill_flicker": 100, "max_fill_seam": 100} if spoil is shifted else {}

    for edit in (removal, reverse(removal, "add", "Add a person.")):
        verdict = verify(edit, tmp_path, MODELS, **limits)
        assert verdict.reason.startswith(reasons) if reasons else not isinstance(verdict, Drop), verdict


def with_box(frames, colours, box=BOX):
    frames = frames.copy()
    frames[box] = colours
    return frames


def box_masks(*boxes):
    masks = np.zeros((COUNT, *SIZE[::-1]), bool)
    for box in boxes:
        masks[box] = True
    return masks


@pytest.fixture
def made(tmp_path):
    """Makes a pair of a grey box before a passing landscape. `draw` gets its frames, or else a camera films it."""
    footage = Footage.open(write_frames(tmp_path / "c.mp4", with_box(pan(1, COUNT), 120)))
    np.savez(tmp_path / "masks.npz", masks=box_masks(BOX))

    def make(task, action, value, draw=None, masks=None, **credits):
        folder, scene = tmp_path / f"pair{len(list(tmp_path.iterdir()))}", Scene(footage)
        folder.mkdir()
        if draw:
            write_pair(folder, scene, draw(footage.frames()), masks)
        else:
            move_virtual_camera(folder, scene, value, 1.0)
        if not (folder / SOURCE_FILE).exists():
            write_source(folder, scene)
        change = Change(action, value, subject=PERSON, masks=tmp_path / "masks.npz")
        pair = pair_in(folder, Clip(id="c", source="c.mp4", footage=footage), task, "Edit it.")
        return replace(pair, change=change).crediting(**credits)

    return make


def asking(edit, value):
    return replace(edit, change=replace(edit.change, value=value))


def recoloured(made):
    red = lambda frames: with_box(frames, (200, 30, 30))  # noqa: E731
    return made("alter", "alter", "red", red, box_masks(BOX), colour="shotwright/recolour")


@pytest.mark.parametrize(
    ("moves", "wrong"),
    [
        ("pan left", "pan right"),
        ("tilt up", "tilt down"),
        ("zoom in", "zoom out"),
        ("zoom out", "pan left"),
        ("roll clockwise", "roll counterclockwise"),
        ("pan down right", "pan up left"),
        ("pan right, zoom in, tilt down", "pan right, zoom out, tilt down"),
        ("zoom in, roll clockwise", "roll clockwise, zoom in"),
    ],
)
def test_a_virtual_camera_is_kept_only_for_its_own_moves(made, tmp_path, moves, wrong):
    edit = made("camera", "camera", moves, camera="shotwright/virtual-camera")
    assert verify(edit, tmp_path, NO_MODELS).scores["camera_travel"] > 0.1
    assert verify(asking(edit, wrong), tmp_path, NO_MODELS).reason.startswith("the camera does not move as asked")


def test_a_recolour_must_have_its_colour_and_stay_in_its_mask(made, tmp_path):
    edit = recoloured(made)
    assert verify(edit, tmp_path, NO_MODELS).scores["colour_gain"] > 0.8
    assert verify(asking(edit, "blue"), tmp_path, NO_MODELS).reason.startswith("it does not have the asked colour")
    leaking = made("alter", "alter", "red", lambda frames: with_box(frames // 2, (200, 30, 30)), box_masks(BOX))
    assert verify(leaking, tmp_path, NO_MODELS).reason.startswith("the rest of the picture changed")


def test_a_shifted_subject_must_go_the_asked_way(made, tmp_path):
    there = np.s_[:, 30:66, 72:102]
    moved = with_box(pan(1, COUNT), 120, there)
    edit = made("subject_movement", "move", "right", lambda _: moved, box_masks(BOX, there), position="shotwright/lift")
    assert verify(edit, tmp_path, NO_MODELS).scores["subject_travel"] == pytest.approx(0.2, abs=0.01)
    assert verify(asking(edit, "left"), tmp_path, NO_MODELS).reason.startswith("the subject does not move as asked")


def test_a_chain_is_checked_step_by_step(made, tmp_path):
    look = made("style", "style", "pencil", lambda frames: restyle(frames, "pencil"), style="shotwright/looks")
    chain = replace(look, task="multi_task", change=None, steps=(recoloured(made), look))
    assert {"step1_colour_gain", "step2_change"} <= verify(chain, tmp_path, NO_MODELS).scores.keys()
    idle = made("style", "style", "pencil", lambda frames: frames, style="shotwright/looks")
    verdict = verify(replace(chain, steps=(chain.steps[0], idle)), tmp_path, NO_MODELS)
    assert verdict.reason.startswith("nothing changed: step2_change")


@pytest.mark.parametrize(
    ("task", "action", "value", "scores"),
    [
        ("add", "remove", "", {"fill_ghost", "leftover"}),
        ("reference_swap", "swap", "dog", {"outside_psnr", "flicker", "instruction_gain"}),
        ("alter", "alter", "made of wood", {"instruction_gain"}),
        ("subject_movement", "move", "left", {"subject_travel"}),
        ("subject_movement", "act", "jump", {"likeness", "motion_kept", "instruction_gain"}),
        ("camera", "camera", "arc left", {"likeness", "camera_travel"}),
        ("style", "style", "anime", {"layout", "instruction_gain"}),
    ],
)
def test_generated_noise_is_dropped_or_only_scored(made, tmp_path, task, action, value, scores):
    noise = np.random.default_rng(0).integers(0, 255, (COUNT, *SIZE[::-1], 3), np.uint8)
    masks = box_masks(BOX if action in ("remove", "swap", "alter", "move") else np.s_[:])
    edit = made(task, action, value, lambda frames: np.where(masks[..., None], noise, frames), masks)
    edit = reverse(edit, task, "Undo it.") if task in ("add", "reference_swap") else edit
    recorded = verify(edit, tmp_path, MODELS, drop=False).scores
    assert scores <= recorded.keys()
    assert np.isfinite(list(recorded.values())).all()
    assert isinstance(verify(edit, tmp_path, MODELS), Drop)


def test_what_cannot_be_measured_has_no_score(made, tmp_path):
    edit = made("alter", "alter", "red", lambda frames: frames | np.uint8([255, 0, 0]), colour="shotwright/recolour")
    assert "the mask covers the whole picture" in verify(edit, tmp_path, NO_MODELS).reason
    assert verify(edit, tmp_path, NO_MODELS, drop=False).scores.keys() == {"change", "colour_gain"}


def test_an_unfinished_edit_is_skipped(made, tmp_path):
    draft = Draft(id="c", source="c.mp4", clip=recoloured(made).clip)
    assert verify(draft, tmp_path, NO_MODELS).status == "skipped"
