"""Both stages of captions: whatever a model says, there is one caption for each shot and one name for each entity."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from endpoint_examples import each_caption, good_reply
from shot_lists import PEOPLE, shots_with
from shotwright.models.chat import Chat, Completion
from shotwright.narrative import directing
from shotwright.narrative.composing import compose
from shotwright.narrative.script import Entity, Script, captioned
from shotwright.narrative.sequences import sequence_of
from shotwright.perception.descriptions import tags_in, whole_sentences

MAN, OWL, OTHER_MAN = PEOPLE
CASTS = st.lists(st.lists(st.sampled_from(PEOPLE), unique=True), min_size=1, max_size=7)


def each_entity(change):
    return lambda reply: reply | {"entities": [entity | change(entity) for entity in reply["entities"]]}


WRONG = {
    "one short": lambda reply: reply | {"captions": reply["captions"][:-1]},
    "one too many": lambda reply: reply | {"captions": [*reply["captions"], {"shot": 99, "caption": "More."}]},
    "one twice": lambda reply: reply | {"captions": reply["captions"] + reply["captions"][:1]},
    "counted from 0": each_caption(lambda line: {"shot": line["shot"] - 1}),
    "too long": each_caption(lambda line: {"caption": line["caption"] + " And on." * 200}),
    "cut off within": each_caption(lambda line: {"caption": line["caption"][:-3]}),
    "blank": each_caption(lambda line: {"caption": " "}),
    "two in one": each_caption(lambda line: {"caption": line["caption"] + "\nShot 9: More."}),
    "an unknown tag": each_caption(lambda line: {"caption": line["caption"] + " [Z] waves."}),
    "a name in brackets": each_caption(lambda line: {"caption": line["caption"] + " [Bob] waves."}),
}
WRONG_OF_CAST = {
    "leaves someone out": each_caption(lambda line: {"caption": line["caption"].replace("[A]", "He")}),
    "names nobody": lambda reply: reply | {"entities": []},
    "one name for all": each_entity(lambda entity: {"name": "man"}),
}
HARMLESS = {
    "right": lambda reply: reply,
    "labelled": each_caption(lambda line: {"caption": f"Shot {line['shot']}:\n{line['caption']}"}),
    "with articles": each_caption(lambda line: {"caption": line["caption"].replace("[", "the [")}),
    "dressed up": each_entity(lambda e: {"tag": f"[{e['tag']}]", "name": f"The {e['name']}."}),
    "backwards": lambda reply: reply | {"captions": reply["captions"][::-1]},
}
SPOILERS = WRONG | WRONG_OF_CAST | HARMLESS
WAYS = st.sampled_from(list(SPOILERS)) | st.integers(0, 400) | st.text()


class Assistant(Chat):
    """Each reply is spoilt in the next of its ways: by a spoiler's name, by a length, or by other text altogether."""

    def __init__(self, ways):
        self.ways, self.turns = list(ways), []

    def complete(self, images, turns, max_tokens, form=None):
        self.turns.append(turns)
        way, reply = self.ways.pop(0) if self.ways else "right", good_reply(turns[0])
        if isinstance(way, int):
            return Completion(json.dumps(reply)[:way], True)
        return Completion(json.dumps(SPOILERS[way](reply)) if way in SPOILERS else way, False)


@pytest.fixture(autouse=True, scope="module")
def blank_keyframes():
    with pytest.MonkeyPatch.context() as patch:
        real = directing.keyframes_of
        blank = [np.zeros((8, 8, 3), np.uint8)]
        patch.setattr(directing, "keyframes_of", lambda shot, n: real(shot, n) if shot.path.exists() else blank)
        yield


def directed(casts, assistant, window=3):
    sequence = sequence_of(shots_with(casts, caption="A draft [of] it."))
    return captioned(sequence, directing.direct(*directing.briefs_of(sequence), window, assistant))


def assert_names_hold(sequence):
    assert len(sequence.captions) == len(sequence.shots)
    assert len(set(sequence.names.values())) == len(sequence.cast)
    for character in sequence.cast:
        mention = re.compile(rf"\b(an?|the) {sequence.names[character.id]}\b", re.IGNORECASE)
        articles = [article.lower() for caption in sequence.captions for article in mention.findall(caption)]
        assert articles[0] in ("a", "an") and set(articles[1:]) <= {"the"}
        for shot, caption in zip(sequence.shots, sequence.captions, strict=True):
            assert mention.search(caption) or character not in shot.cast
    assert not any(re.search(r"[\[\]\n]|Shot \d+:", caption) for caption in sequence.captions)


@settings(max_examples=250)
@given(
    CASTS, st.lists(st.sampled_from(list(SPOILERS)) | st.integers(0, 400) | st.text(), max_size=6), st.integers(1, 4)
)
def test_any_reply_gives_one_caption_for_each_shot_or_an_error(casts, ways, window):
    try:
        sequence = directed(casts, Assistant(ways), window)
    except ValueError as error:
        assert len(ways) >= 3 and "no usable ShotList" in str(error)
    else:
        assert_names_hold(sequence)
        assert [re.findall(r"take (\d+)\.$", c) for c in sequence.captions] == [[str(n + 1)] for n in range(len(casts))]


@pytest.mark.parametrize("way", [*WRONG, *WRONG_OF_CAST, "backwards", 150])
def test_a_wrong_reply_is_sent_back_with_its_fault(way):
    assistant = Assistant([way])
    assert directed([[MAN], [OWL]], assistant) == directed([[MAN], [OWL]], Assistant([]))
    assert [len(turns) for turns in assistant.turns] == [1, 3]
    with pytest.raises(ValueError, match="no usable ShotList in 3 tries"):
        directed([[MAN], [OWL]], Assistant([way] * 3))


def test_a_later_window_sees_the_story_so_far_and_cannot_rename_anyone():
    assistant = Assistant(["right", "one name for all"])
    sequence = directed([[MAN], [], [MAN]], assistant, window=2)
    assert sequence.captions == ("A tall ranger, in boots, in take 1.", "Rain in take 2.", "The tall ranger in take 3.")
    later = assistant.turns[1][0]
    assert "Shot 1, finished: [A] in take 1." in later and "[A] is the tall ranger." in later
    assert "Shot 3, with [A] on the left. Draft: A draft (of) it." in later


def test_an_introduction_fits_its_place_in_the_sentence():
    entities = {"A": Entity("old man", "with a cane"), "B": Entity("dog", "on a lead")}
    told = Script(entities, ["[B]'s tail wags. It sees the [A].", "[A] pats [B]."]).told()
    assert told == ("A dog's tail wags. It sees an old man, with a cane.", "The old man pats the dog.")


@given(CASTS, st.text() | st.sampled_from(["A man is holding [A] cup.", "Shot 2: a pig is sitting, as an owl looks."]))
def test_composed_captions_hold_the_same_rules(casts, draft):
    sequence = sequence_of(shots_with(casts, caption=draft))
    assert_names_hold(captioned(sequence, compose(sequence)))


def test_composing_takes_who_from_the_cast_and_what_from_the_first_stage():
    drafts = [
        "A gray bear is standing in a field, while a boy looks on. It is calm. The sky is a clear and cloudless blue.",
        "Two people are sitting on a wall, possibly resting.",
        "A pig in a hat.",
    ]
    shots = shots_with([[OWL], [MAN, OTHER_MAN], [OWL]], shot_size="close-up", camera_moves=("pan left", "zoom in"))
    sequence = sequence_of([replace(shot, caption=d) for shot, d in zip(shots, drafts, strict=True)])
    camera = "Close-up; the camera pans left and zooms in. "
    assert captioned(sequence, compose(sequence)).captions == (
        f"{camera}An owl is standing in a field. The sky is a clear and cloudless blue.",
        f"{camera}A man is on the left and a second man on the right. They are sitting on a wall.",
        f"{camera}The owl is in view.",
    )


@pytest.mark.parametrize(
    ("reply", "sentences"),
    [
        ("The image depicts a hill. It is green. It is green. A tree is", ["A hill.", "It is green."]),
        ('A sign reads "STOP."\n\nIt is 2.5 m tall.', ['A sign reads "STOP."', "It is 2.5 m tall."]),
        ("a dog on a lawn, next to a", ["A dog on a lawn."]),
        (" ... ", []),
    ],
)
def test_a_description_keeps_its_whole_sentences(reply, sentences):
    assert whole_sentences(reply) == sentences


def test_tags_are_what_a_caption_names_that_can_move():
    assert tags_in("A woman on a chair looks at a puppy, a car and a man.") == ("person", "dog", "car")
