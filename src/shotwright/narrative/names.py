"""What to call a character, in words that its pictures bear out."""

from collections.abc import Sequence
from pathlib import Path

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Floats
from shotwright.models.roles import TextEmbedder
from shotwright.perception.cutouts import read_masked
from shotwright.perception.naming import chances_of, describe_views
from shotwright.perception.vocabulary import ANIMALS, KINDS_OF_PERSON, is_alive, with_article

# Unlike the colour of clothes, these hold under any light.
MARKS: tuple[str, ...] = (
    "with red hair",
    "with blond hair",
    "with dark hair",
    "with grey hair",
    "with long hair",
    "with glasses",
)
MARKS += ("with a beard", "in a hat", "in a helmet", "in a hood")
UNMARKED = ("standing", "looking away")  # so that a mark is not chosen for want of a rival
SURE_OF_ANIMAL, SURE_OF_KIND, SURE_OF_MARK = 0.5, 0.7, 0.35


@cached(id="name-character", version=1)
def name_character(cut_outs: list[Path], label: str, embedder: TextEmbedder) -> str:
    """Such as "woman with red hair" or "white rabbit". The label is the detector's."""
    views = [read_masked(path) for path in cut_outs]
    if not is_alive(label):
        return describe_views(views, label, embedder)
    vector = embedder.embed_images([picture for picture, _ in views]).sum(axis=0)
    chances = chances_of(embedder, vector, [with_article(kind) for kind in (*KINDS_OF_PERSON, *ANIMALS)])
    people, animals = chances[: len(KINDS_OF_PERSON)], chances[len(KINDS_OF_PERSON) :]
    if people.sum() < (0.1 if label == "person" else 0.5):
        return describe_views(views, _surest(ANIMALS, animals, SURE_OF_ANIMAL) or "creature", embedder)
    kind = _surest(KINDS_OF_PERSON, people, SURE_OF_KIND)
    marks = chances_of(embedder, vector, [f"a person {mark}" for mark in (*MARKS, *UNMARKED)])
    if (mark := _surest((*MARKS, *UNMARKED), marks, SURE_OF_MARK)) in MARKS:
        return f"{kind or 'person'} {mark}"
    noun, _, clothes = describe_views(views, "person", embedder).partition(" ")
    return f"{kind or noun} {clothes}".strip()


def _surest(words: Sequence[str], chances: Floats, sure: float) -> str | None:
    return words[int(chances.argmax())] if chances.max() >= sure * chances.sum() else None
