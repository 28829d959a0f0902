"""Captions in which entities are tags, such as [A]. Putting in the words here is what keeps every name the same."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count, product
from string import ascii_uppercase

from shotwright.media.boxes import centre
from shotwright.perception.vocabulary import capitalised, with_article
from shotwright.records import Character, Clip, Sequence

# An article that a model puts before a tag would be doubled.
TAG = re.compile(r"(?:\b(?i:the|an?) )?\[([A-Z]{1,3})\]")
SENTENCE_START = re.compile(r"(?:^|[.!?] )$")


@dataclass(frozen=True)
class Entity:
    name: str  # without an article: "woman with red hair"
    detail: str = ""  # said once, after its name: "wearing a leather vest"


@dataclass(frozen=True)
class Script:
    entities: dict[str, Entity]  # by tag
    captions: list[str]

    def told(self) -> tuple[str, ...]:
        """Each entity is "a ..." with its detail at its first mention, and "the ..." ever after."""
        introduced = set()

        def words(found: re.Match[str]) -> str:
            entity, rest = self.entities[found[1]], found.string[found.end() :]
            phrase = f"the {entity.name}"
            if found[1] not in introduced:
                introduced.add(found[1])
                phrase = with_article(entity.name)
                if entity.detail and not rest.startswith(("'", "\N{RIGHT SINGLE QUOTATION MARK}")):
                    phrase += f", {entity.detail}{',' * rest.startswith(' ')}"
            return capitalised(phrase) if SENTENCE_START.search(found.string[: found.start()]) else phrase

        return tuple(TAG.sub(words, caption) for caption in self.captions)


def tags_of(sequence: Sequence) -> dict[Character, str]:
    letters = ("".join(tag) for length in count(1) for tag in product(ascii_uppercase, repeat=length))
    return dict(zip(sequence.cast, letters, strict=False))


def places_in(shot: Clip, tags: Mapping[Character, str]) -> dict[str, float]:
    """The tags of those in a shot, from left to right, with how far across the picture each is."""
    across = {tags[seen.character]: centre(seen.best.box)[0] for seen in shot.appearances if seen.character}
    return dict(sorted(across.items(), key=lambda entry: entry[1]))


def tags_used(captions: Iterable[str]) -> set[str]:
    return {tag for caption in captions for tag in TAG.findall(caption)}


def as_text(words: str) -> str:
    """So that nothing in a user's or a model's words is taken for a tag."""
    return " ".join(words.replace("[", "(").replace("]", ")").split())


def camera_line(shot: Clip) -> str:
    """What was measured: "Close-up; the camera pans left." """
    moves = shot.camera_moves
    does = " and ".join(re.sub(r"^\w+", r"\g<0>s", move) for move in moves or ()) or "is fixed"
    line = "; ".join(filter(None, (shot.shot_size, None if moves is None else f"the camera {does}")))
    return line and f"{capitalised(line)}."


def captioned(sequence: Sequence, script: Script) -> Sequence:
    lines = zip(map(camera_line, sequence.shots), script.told(), strict=True)
    names = {character.id: script.entities[tag].name for character, tag in tags_of(sequence).items()}
    return replace(sequence, captions=tuple(" ".join(filter(None, parts)) for parts in lines), names=names)
