"""A film's cast: which appearances are one individual, and what to call each."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from shotwright.cache.decorator import cached
from shotwright.keeper import Once
from shotwright.media.stills import read_image
from shotwright.models.roles import Judge, TextEmbedder
from shotwright.narrative.names import name_character
from shotwright.narrative.windows import in_order
from shotwright.perception.grouping import group_looks
from shotwright.records import Appearance, Character, Clip

MIN_LIKENESS = 0.81
NAMING_VIEWS = 4
SAME_PROMPT = """These are two subjects, cut out of different shots of one film. Are they the very same individual? \
View, pose and light may differ. Two of one kind, or in one uniform, are not the same: go by face, hair, build, \
markings and clothes. Give a short reason first. If you can't tell, they are not."""


class Sameness(BaseModel):
    reason: str
    same_individual: bool


def match_cast(clips: list[Clip], min_likeness: float, once: Once, embedder: TextEmbedder) -> list[Clip]:
    """The clips in order, with a character for all but doubtful strangers. Two in one clip are never one."""
    clips = in_order(clips)
    seen = [(place, number) for place, clip in enumerate(clips) for number in range(len(clip.appearances))]
    appearances = [clips[place].appearances[number] for place, number in seen]
    characters: dict[tuple[int, int], Character] = {}
    for group in group_looks([each.look for each in appearances], [place for place, _ in seen], min_likeness):
        if sure := [appearances[member] for member in group if appearances[member].is_sure]:
            place, number = seen[group[0]]
            character = new_character(clips[place], number, sure, once, embedder)
            characters |= dict.fromkeys((seen[member] for member in group), character)
    return [
        with_characters(clip, [characters.get((place, number)) for number in range(len(clip.appearances))])
        for place, clip in enumerate(clips)
    ]


def with_characters(clip: Clip, characters: Sequence[Character | None]) -> Clip:
    pairs = zip(clip.appearances, characters, strict=True)
    return replace(clip, appearances=tuple(replace(seen, character=character) for seen, character in pairs))


def new_character(
    clip: Clip, number: int, appearances: Sequence[Appearance], once: Once, embedder: TextEmbedder
) -> Character:
    """Its id is from its first appearance: this one of the clip's."""
    best = sorted((seen.best for seen in appearances), key=lambda glimpse: -glimpse.promise)[:NAMING_VIEWS]
    name = once(name_character, [glimpse.cut_out for glimpse in best], appearances[0].label, embedder)
    return Character(f"{clip.source_id}_{clip.footage.start_frame:06}-{number + 1}", name, best[0].cut_out)


@cached(id="judge-same-identity", version=1)
def is_same(first: Path, second: Path, judge: Judge) -> bool:
    return judge.answer([read_image(first, 512), read_image(second, 512)], SAME_PROMPT, Sameness).same_individual


def check_cast(clip: Clip, once: Once, embedder: TextEmbedder, judge: Judge) -> Clip:
    """Each appearance is held against its character's portrait. One that the judge denies becomes a stranger."""
    characters: list[Character | None] = []
    for number, seen in enumerate(clip.appearances):
        known, view = seen.character, seen.best.cut_out
        if not known or view == known.portrait or once(is_same, known.portrait, view, judge):
            characters.append(known)
        elif seen.is_sure:
            stranger = new_character(clip, number, [seen], once, embedder)
            characters.append(replace(stranger, id=f"{stranger.id}b"))  # the first to appear gave the others its id
        else:
            characters.append(None)
    return with_characters(clip, characters)
