"""Reading a user's sentence, and wording one."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shotwright.edits.instructions import word_chain, word_change
from shotwright.edits.plans import Abilities
from shotwright.edits.requests import plan_request
from shotwright.edits.sentences import NotUnderstood, guess_task, read_instruction
from shotwright.models.profiles import PROFILES
from shotwright.perception.camera_moves import MOVES
from shotwright.perception.styles import STYLES
from shotwright.records import Change, Subject

SMALL, LARGE = (Abilities.of(PROFILES[name]) for name in ("small", "large"))


def read(text):
    return [
        (c.action, c.value, *((c.target.label, c.target.words) if c.target else ())) for c in read_instruction(text)
    ]


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("remove the dog, then zoom in", [("remove", "", "dog", "dog"), ("camera", "zoom in")]),
        ("  Please ERASE the puppy from the video!\n", [("remove", "", "dog", "puppy")]),
        ("\u201cGet rid of the man with the dog.\u201d", [("remove", "", "person", "man with the dog")]),
        ("remove the cat and the dog", [("remove", "", "cat", "cat"), ("remove", "", "dog", "dog")]),
        ("remove the black and white cat", [("remove", "", "cat", "black and white cat")]),
        ("make the gray car red", [("alter", "red", "car", "gray car")]),
        ("change the colour of the car from grey to gold", [("alter", "golden", "car", "car")]),
        ("make the table wooden", [("alter", "wooden", "dining table", "table")]),
        ("turn the dog into a fox", [("swap", "fox", "dog", "dog")]),
        ("replace the man with the hat with a robot", [("swap", "robot", "person", "man with the hat")]),
        ("move the car on the left to the right", [("move", "right", "car", "car on the left")]),
        ("make the dog sit down", [("act", "sit down", "dog", "dog")]),
        ("Slowly pan to the left and zoom out.", [("camera", "pan left"), ("camera", "zoom out")]),
        ("rotate counter-clockwise", [("camera", "roll counterclockwise")]),
        ("make it look like an oil painting", [("style", "oil painting")]),
        ("in the style of a cave drawing by torchlight", [("style", "a cave drawing by torchlight")]),
    ],
)
def test_a_sentence_is_read_as_its_steps(text, steps):
    assert read(text) == steps


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no instruction"),
        ("add a hat to the man", "can't be added"),
        ("remove it", "names no object"),
        ("remove the dogs", "several objects"),
        ("remove all people", "several objects"),
        ("remove the dog, then play it backwards", '"play it backwards" is not understood'),
        ("don't remove the dog", "not understood"),
        ("zoom in on the dog", "not understood"),
        ("remove the dog after two seconds", "whole video"),
        ("remove the dog but keep its shadow", "whole video"),
        ("remove everything except the dog", "whole video"),
        ("zoom in " * 100, "the limit is 600"),
    ],
)
def test_what_is_not_understood_is_refused_and_never_half_done(text, cause):
    with pytest.raises(NotUnderstood, match=cause):
        read_instruction(text)


WORDS = "remove make move turn replace the a dog car 's red left up to into with and then , . in style of pan zoom it"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join) | st.text(max_size=60))
def test_any_text_gives_a_plan_or_a_reason(text):
    guess_task(text)
    try:
        plan = plan_request(text, LARGE)
    except NotUnderstood as error:
        plan = str(error)
    assert plan if isinstance(plan, str) else all(change.target or change.value for change in plan.changes)


def test_every_wording_of_ours_is_read_back_as_what_was_done():
    dog = Subject("dog", "brown dog", None, "", 0, ())
    changes = [Change("camera", name) for name in MOVES] + [Change("style", name) for name in STYLES]
    on_dog = {"remove": "", "swap": "fox", "move": "left", "act": "sit down", "alter": "black"}
    changes += 8 * [Change(action, value, subject=dog) for action, value in on_dog.items()]
    chance = Random(0)
    for first in changes:
        both = first, chance.choice(changes)
        text = word_chain([word_change(change, chance) for change in both], chance)
        assert [step[:2] for step in read(text)] == [(change.action, change.value) for change in both], text


def test_a_chain_is_ordered_structure_first():
    plan = plan_request("apply oil painting style; zoom in; make the car red; remove the dog; pan left", SMALL)
    assert plan.task == "multi_task"
    assert [(change.action, change.value) for change in plan.changes] == [
        ("remove", ""),
        ("alter", "red"),
        ("camera", "zoom in, then pan left"),
        ("style", "oil painting"),
    ]


@pytest.mark.parametrize(
    ("text", "abilities", "cause"),
    [
        ("remove the dog, then make the dog red", LARGE, "edited twice"),
        ("make the car red, then apply pencil sketch style", SMALL, "would hide the new colour"),
        ("apply watercolour style, then apply oil painting style", SMALL, "would hide"),
        ("make the dog sit down and zoom in", LARGE, "can't be joined"),
        ("replace the dog with a fox", SMALL, "needs an image editor and a video editor"),
        ("make the dog sit down", SMALL, "needs an animator"),
        ("orbit left", SMALL, "needs a reshooter, as the large profile has; the choices without one are pan left"),
        ("make the table wooden", SMALL, "needs a video editor"),
        ("make the man red", SMALL, "only the top"),
    ],
)
def test_what_conflicts_or_is_beyond_the_models_is_named(text, abilities, cause):
    assert cause in plan_request(text, abilities)


def test_a_garment_is_found_through_its_wearer():
    (change,) = plan_request("make the woman's jacket blue", SMALL).changes
    assert (change.target.label, change.target.words, change.part) == ("person", "woman in the jacket", "top")
