from random import Random

import numpy as np
import pytest

from helpers import pan, scenery, write_frames
from shotwright.edits.instructions import word_add, word_change
from shotwright.media.footage import Footage
from shotwright.models.roles import Detection
from shotwright.perception.captions import describe_clip, first_sentence
from shotwright.perception.colours import COLOURS, colour_share
from shotwright.perception.objects import Sighting, rank_candidates
from shotwright.perception.targets import find_target, without_parts
from shotwright.perception.tracks import travel, whereabouts
from shotwright.records import Change, Subject, Target


def candidates(*things, speeds=None):
    detections = [Detection(label, 0.99, box) for label, box in things]
    sighting = Sighting(0, detections, speeds or [1.0] * len(things))
    ranked = rank_candidates([sighting], (1000, 500), 0.9, (0.01, 0.4), 0.15)
    return [([part.label for part in found.parts], found.parts[0].box[0], found.place) for found in ranked]


def person(left, width=100):
    return "person", (left, 100, left + width, 100 + 3 * width)


def test_each_of_a_class_is_singled_out_or_left_alone():
    assert candidates(person(100)) == [(["person"], 100, "")]
    assert [place for *_, place in candidates(*map(person, (100, 400, 700)))] == [
        "on the left",
        "in the middle",
        "on the right",
    ]
    assert [left for _, left, _ in candidates(*map(person, (100, 300, 500, 700)))] == [100, 700]
    assert candidates(person(100), person(700, width=50)) == [(["person"], 100, "in the foreground")]


def test_a_rider_takes_the_bicycle_along_but_a_passer_by_does_not():
    assert candidates(person(100), ("bicycle", (60, 250, 260, 450))) == [(["person", "bicycle"], 100, "")]
    parked = candidates(person(100), ("bicycle", (60, 100, 260, 300)), speeds=[1.0, 0.0])
    assert parked == [(["person"], 100, "")]


@pytest.mark.parametrize(("step", "widths", "place"), [(4, 2.4, "moving from left to right"), (-1, 0, "on the left")])
def test_travel_is_against_the_background_and_place_within_the_picture(tmp_path, step, widths, place):
    frames, masks = pan(0, 24), np.zeros((24, 96, 160), bool)
    for number in range(24):
        left = (5 if step > 0 else 30) + step * number  # a step of -1 keeps pace with the background
        frames[number, 30:70, left : left + 50] = scenery(7, 50, 40)
        masks[number, 30:70, left : left + 50] = True
    footage = Footage.open(write_frames(tmp_path / "v.mp4", frames))
    assert travel(footage, masks) == pytest.approx(widths, abs=0.3)
    assert whereabouts(masks) == place


def test_instructions_name_the_object_in_plain_english():
    subject = Subject("person", "man in an orange coat", "bicycle", "on the left", 0, ())
    for seed in range(12):
        assert word_change(Change("remove", subject=subject), Random(seed)).endswith(
            " the man in the orange coat riding the bicycle on the left."
        )
        assert word_add(subject, Random(seed)).endswith(" a man in an orange coat riding a bicycle on the left.")


@pytest.mark.parametrize(
    ("reply", "caption"),
    [
        ("In this image, we can see a dog, and we can see grass.", "A dog, and grass."),
        ("The image showcases a city.", "A city."),
        ("In the image, a car drives by. The car is", "A car drives by."),
        ("The image shows a 3.5 m boat on a lake, next to a", "A 3.5 m boat on a lake."),
    ],
)
def test_a_caption_is_one_whole_sentence(reply, caption):
    assert first_sentence(reply) == caption


def test_an_empty_reply_is_an_error_and_not_a_caption():
    with pytest.raises(ValueError, match="no caption"):
        first_sentence(" \n ")


@pytest.mark.parametrize(
    ("pixel", "words"),
    [((235, 232, 225), ["white"]), ((200, 20, 30), ["red"]), ((200, 30, 20), ["red"]), ((12, 12, 12), ["black"])],
)
def test_pixels_rule_colour_words_out(pixel, words):
    assert [colour for colour in COLOURS if colour_share(np.uint8([pixel]), colour)] == words


class Scripted:
    def __init__(self, *replies):
        self.replies = list(replies)

    def ask(self, images, prompt, max_tokens):
        return self.replies.pop(0)


def test_a_blank_or_cut_off_reply_is_asked_for_again_but_not_for_ever(tmp_path):
    footage = Footage.open(write_frames(tmp_path / "v.mp4", pan(0, 9)))
    blank, cut_off = " \n" * 500, "a man and " * 15
    assert describe_clip(footage, Scripted(blank, cut_off, "A dog runs."), "") == "A dog runs."
    model = Scripted(*[blank] * 5)
    with pytest.raises(ValueError, match="no whole caption in 3 tries"):
        describe_clip(footage, model, "")
    assert len(model.replies) == 2


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("red ball", 10),
        ("ball on the right", 110),
        ("green ball", 'no ball that was found fits "green ball"'),
        ("ball", '"the ball" could be any of 2; say which, as in "the ball on the left"'),
    ],
)
def test_words_single_out_one_object_or_say_why_they_don_t(tmp_path, words, found):
    frames = np.full((3, 96, 160, 3), 128, np.uint8)
    frames[:, 30:70, 10:50], frames[:, 30:70, 110:150] = (200, 30, 30), (30, 60, 200)
    footage = Footage.open(write_frames(tmp_path / "v.mp4", frames))
    balls = [
        Detection("ball", confidence, (x, 30, x + 40, 70)) for x, confidence in ((10, 0.99), (110, 0.97), (60, 0.75))
    ]
    result = find_target(footage, [Sighting(1, balls, [0.0] * 3)], Target("ball", words), 0.7, embedder=None)
    assert (result if isinstance(result, str) else result.parts[0].box[0]) == found


@pytest.mark.parametrize(
    ("outer", "inner_top", "kept"),
    [(0.91, 126, [0]), (0.91, 230, [0, 1]), (0.5, 126, [0, 1])],
    ids=["a dog with and without its tail", "a small one in front", "a doubtful box round a sure one"],
)
def test_a_box_that_is_most_of_another_is_the_same_thing(outer, inner_top, kept):
    dogs = [Detection("dog", outer, (412, 19, 584, 369)), Detection("dog", 0.98, (410, inner_top, 584, 367))]
    (seen,) = without_parts([Sighting(0, dogs, [0, 1])])
    assert (seen.detections, seen.speeds) == ([dogs[number] for number in kept], kept)
