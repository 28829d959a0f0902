"""Recolouring, moving and reference pictures: the edits that are made of the footage's own pixels."""

from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from helpers import scenery
from shotwright.edits.dyes import DYES, dye_table
from shotwright.edits.recolour import Recolouring, plan_recolour, recolour
from shotwright.edits.room import room_to_move
from shotwright.edits.shift import shift_subject
from shotwright.engine.keys import result_key
from shotwright.models.inpaint.regions import grow, shrink
from shotwright.perception.colours import COLOURS, colour_share
from shotwright.perception.cutouts import cut_out, find_fault, rate_view
from shotwright.perception.outlines import breaks_off
from shotwright.perception.tracks import best_views

SKIN, HAIR, BLUE, BLACK, GREEN = (205, 150, 120), (60, 40, 28), (60, 90, 170), (28, 28, 30), (60, 150, 70)
FACE, TOP, ARM, LEGS = np.s_[22:44, 88:112], np.s_[44:112, 80:120], np.s_[56:104, 120:130], np.s_[112:190, 84:116]


def person(top=BLUE, legs=BLACK, skin=SKIN):
    """One frame and its mask, lit from the side."""
    image, mask = scenery(1, 200, 200), np.zeros((200, 200), bool)
    light = np.linspace(0.3, 1.7, 200)[None, :, None].repeat(200, axis=0)
    for part, colour in ((np.s_[14:22, 88:112], HAIR), (FACE, skin), (TOP, top), (ARM, skin), (LEGS, legs)):
        image[part], mask[part] = (light[part] * colour).clip(0, 255), True
    return image, mask


def boxes(corners, size=(40, 40)):
    masks = np.zeros((len(corners), 120, 300), bool)
    for mask, (left, top) in zip(masks, corners, strict=True):
        mask[max(0, top) : top + size[1], max(0, left) : left + size[0]] = True
    return masks


def views(frames, masks, count=5):
    return [(frames[offset], masks[offset]) for offset in best_views(masks, count)]


@pytest.mark.parametrize("skin", [SKIN, (110, 70, 50)])
def test_a_top_takes_each_offered_colour_and_keeps_its_shading(skin):
    image, mask = person(skin=skin)
    plan = plan_recolour([(image, mask)], True, "top")
    assert {"red", "green"} <= set(plan.colours) and "blue" not in plan.colours
    top = np.zeros_like(mask)
    top[TOP] = True
    for colour in plan.colours:
        (edited,), (changed,) = recolour(image[None], mask[None], plan, colour)
        assert colour_share(edited[top], colour) > 0.6
        assert edited[80, 116].sum() > edited[80, 84].sum() + 10
        assert not (changed & ~grow(top, 4)).any() and not (changed & mask & ~grow(top, 2)).any()
        assert np.array_equal(edited[~changed], image[~changed])


@pytest.mark.parametrize(
    ("dress", "part", "reason"),
    [
        ({"top": SKIN}, "", "from skin"),
        ({"legs": BLUE}, "", "the top"),
        ({"skin": BLUE}, "", "the top"),
        ({"top": BLACK, "legs": BLUE}, "", "too dark"),
        ({}, "hair", "needs a video editor"),
    ],
)
def test_what_cannot_be_told_apart_is_not_dyed(dress, part, reason):
    image, mask = person(**dress)
    plan = plan_recolour([(image, mask)], True, part)
    assert reason in plan.reason and not plan.colours
    with pytest.raises(ValueError, match=reason):
        recolour(image[None], mask[None], plan, "red")


def test_an_object_needs_one_main_colour():
    image, (mask,) = np.zeros((120, 300, 3), np.uint8), boxes([(0, 0)], (90, 90))
    image[:, :30], image[:, 30:60], image[:, 60:] = BLUE, GREEN, (200, 30, 30)
    assert "no one main colour" in plan_recolour([(image, mask)], False, "").reason
    assert "needs a video editor" in plan_recolour([(image, mask)], False, "wheels").reason
    assert "no frame" in plan_recolour([(image, np.zeros_like(mask))], False, "").reason


def test_a_recolouring_survives_the_store():
    plan, adapter = plan_recolour([person()], True, ""), TypeAdapter(Recolouring)
    stored = adapter.validate_json(adapter.dump_json(plan))
    assert stored == plan and result_key(stored) == result_key(plan)


@given(st.sampled_from(COLOURS), st.lists(st.floats(20, 100), min_size=3, max_size=3), st.floats(0.5, 1))
def test_a_dye_keeps_the_order_of_shades(colour, shades, light):
    assert DYES.keys() == set(COLOURS)
    table = dye_table(colour, tuple(sorted(shades)), light)
    lightness = cv2.cvtColor(table[None] / 255, cv2.COLOR_RGB2Lab)[0, :, 0]
    assert lightness[0] < 1 and (lightness > np.maximum.accumulate(lightness) - 2).all()


def test_subject_of_any_size_and_position_is_recolored_or_refused():
    outcomes = Counter()

    @given(st.integers(-39, 299), st.integers(-39, 119), st.integers(40, 60), st.booleans())
    def check_subject(left, top, side, is_person):
        masks = boxes([(left, top), (300, 0)], (side, side))
        frames = np.where(masks[..., None], np.uint8((90, 90, 92)), scenery(2, 300, 120))
        plan = plan_recolour(views(frames, masks), is_person, "")
        outcomes["refused" if plan.reason else "recolored"] += 1
        if plan.reason:
            assert not plan.colours
        else:
            edited, changed = recolour(frames, masks, plan, "red")
            assert np.array_equal(edited[~changed], frames[~changed]) and not changed[1].any()
            assert (edited[0] != frames[0])[masks[0]].any()

    check_subject()
    assert outcomes["recolored"] >= 10 and outcomes["refused"] >= 1


def test_a_real_top_is_dyed_above_the_trousers_even_on_someone_who_crouches(read_object_clip):
    _, frames, masks = read_object_clip("parkour")
    plan = plan_recolour(views(frames, masks), True, "")
    _, changed = recolour(frames[::9], masks[::9], plan, "green")
    for image, mask, dyed in zip(frames[::9], masks[::9], changed, strict=True):
        assert 0.15 < dyed.sum() / mask.sum() < 0.6
        assert colour_share(image[shrink(dyed, 2)], "blue") > 0.4 and colour_share(image[dyed], "black") < 0.2


def test_a_real_car_is_painted_but_not_its_wheels(read_object_clip):
    _, frames, masks = read_object_clip("car-roundabout")
    plan = plan_recolour(views(frames, masks), False, "")
    assert "red" in plan.colours and "white" not in plan.colours
    edited, _ = recolour(frames[20:36], masks[20:36], plan, "red")
    shares = []
    for image, mask in zip(edited, masks[20:36], strict=True):
        _, top, _, height = cv2.boundingRect(mask.astype(np.uint8))
        doors, tyres = (slice(top + int(height * a), top + int(height * b)) for a, b in ((0.45, 0.55), (0.9, 1)))
        assert colour_share(image[doors][mask[doors]], "red") > 0.6
        assert colour_share(image[tyres][mask[tyres]], "red") < 0.05
        shares.append(colour_share(image[mask], "red"))
    assert np.abs(np.diff(shares)).max() < 0.03


def test_room_is_towards_the_open_side_and_upwards_only_for_what_flies():
    masks = boxes([(5 + n, 40) for n in range(12)])
    assert room_to_move(masks) == {"right": (60, 0)}
    assert room_to_move(masks, flies=True) == {"right": (60, 0), "up": (0, -24), "down": (0, 24)}


def test_no_room_for_what_is_cut_off_hidden_or_leaping():
    steady = boxes([(130, 40)] * 20)
    lost, late, railed, blinking = (steady.copy() for _ in range(4))
    blinking[::3, :46] = False
    lost[9, :, 140:], late[:3], railed[:, 58:62] = False, False, False
    cut_off, leaping = boxes([(-10, 40)] * 20), boxes([(130, 70 - 4 * min(n, 12)) for n in range(20)])
    assert len(room_to_move(steady)) == 2
    assert [room_to_move(masks) for masks in (lost, late, railed, blinking, cut_off, leaping, steady & False)] == [
        {}
    ] * 7


def test_a_move_stops_where_the_ground_ends():
    masks, image = boxes([(130, 40)] * 3), np.full((120, 300, 3), GREEN, np.uint8)
    image[:, :125], image[:, 220:] = BLUE, BLUE
    assert room_to_move(masks, images=[image] * 3) == {"right": (48, 0)}


def test_of_the_real_subjects_only_those_on_open_ground_may_move(read_object_clip):
    names = ("car-roundabout", "dog", "parkour", "bmx-trees")
    car, dog, *others = (room_to_move(masks, images=frames) for _, frames, masks in map(read_object_clip, names))
    assert dog == {"left": (-171, 0), "right": (171, 0)} and others == [{}, {}]
    assert car["left"] == dog["left"] and car["right"] < dog["right"]  # a red car passes on the right


@pytest.mark.parametrize("slip", [-2, 0, 2])
def test_a_moved_subject_brings_its_shadow_and_none_of_its_background(slip):
    plate = np.full((120, 300, 3), GREEN, np.uint8)
    plate[:, 150:] = 200
    (true,), (shadow,) = boxes([(60, 30)], (50, 50)), boxes([(50, 80)], (70, 16))
    frame = np.where(true[..., None], np.uint8((190, 40, 40)), np.where(shadow[..., None], plate // 2, plate))
    mask, hole = grow(true, slip) if slip >= 0 else shrink(true, -slip), grow(true | shadow, 6)
    (edited,), (changed,) = shift_subject(frame[None], mask[None], plate[None], hole[None], (140, 0))
    moved = np.roll(true, 140, axis=1)
    assert np.abs(edited[shrink(moved, 1.5)].astype(int) - (190, 40, 40)).max() < 40
    assert (edited[:, 150:, 1].astype(int) - edited[:, 150:, 0]).max() < 12  # no green halo
    assert np.abs(edited[88, 200:250].astype(int) - 100).max() < 15
    assert np.array_equal(edited[:, :150], plate[:, :150])
    assert changed[true | moved].all() and np.array_equal(edited[~changed], frame[~changed])


@given(st.integers(-39, 299), st.integers(-39, 119), st.integers(-320, 320), st.integers(-130, 130))
def test_any_move_changes_only_what_it_reports(left, top, across, down):
    masks, plate = boxes([(left, top), (300, 0)]), np.stack([scenery(3, 300, 120)] * 2)
    frames = np.where(masks[..., None], np.uint8(BLUE), plate)
    edited, changed = shift_subject(frames, masks, plate, masks, (across, down))
    assert np.array_equal(edited[~changed], frames[~changed]) and not changed[1].any()


def test_a_cut_out_is_the_subject_alone_on_a_white_square():
    (mask,) = boxes([(100, 20)], (60, 80))
    picture = cut_out(np.where(mask[..., None], np.uint8(BLUE), np.uint8(GREEN)), mask)
    assert picture.shape[0] == picture.shape[1] and (picture[0] == 255).all()
    assert colour_share(picture.reshape(-1, 3), "green") == 0
    assert (picture == BLUE).all(axis=2).sum() == pytest.approx(mask.sum(), rel=0.1)
    with pytest.raises(ValueError, match="empty mask"):
        cut_out(picture, np.zeros(picture.shape[:2], bool))


def test_a_poor_view_is_no_reference():
    image, masks = scenery(4, 300, 120), boxes([(100, 10)] * 5, (90, 90))
    plain, image = image, np.where(masks[0, ..., None], image // 3, image)
    hidden, railed, blinking = (masks.copy() for _ in range(3))
    hidden[0, 60:], railed[:, 50:54], blinking[1::2, :30] = False, False, False
    cases = {
        None: (image, masks),
        "too small": (image, boxes([(100, 10)], (30, 30))),
        "cut by the picture's edge": (image, boxes([(0, 0)], (90, 90))),
        "partly hidden": (image, hidden),
        "in pieces": (image, railed),
        "tracked unsteadily": (image, blinking),
        "hard to tell from its background": (plain // 4, masks),
        "blurred": (np.where(masks[0, ..., None], cv2.GaussianBlur(plain, (0, 0), 6) // 3, plain), masks),
    }
    assert [find_fault(rate_view(*case, 0)) for case in cases.values()] == list(cases)


@pytest.mark.parametrize(
    ("lefts", "lost"),
    [
        ([20, 30, 40], False),
        ([None, 0, 20], False),
        ([60, 70, None], False),
        ([20, 30, None], True),
        ([None, 30, 40], True),
    ],
)
def test_a_track_may_begin_or_end_only_with_the_clip_or_at_the_picture_s_edge(lefts, lost):
    masks = np.zeros((3, 48, 80), bool)
    for mask, left in zip(masks, lefts, strict=True):
        if left is not None:
            mask[20:30, left : left + 10] = True
    assert breaks_off(masks) == lost


@pytest.mark.parametrize(
    ("widths", "lost"), [([9, 2, 0, 0, 3, 9], False), ([9, 2, 0, 0, 6, 9], True), ([9, 8, 0, 2, 9], True)]
)
def test_a_gap_in_a_track_passes_only_if_the_subject_slips_out_of_sight_and_back(widths, lost):
    masks = np.zeros((len(widths), 48, 80), bool)
    for mask, width in zip(masks, widths, strict=True):
        mask[20:30, 30 : 30 + width] = True
    assert breaks_off(masks) == lost
