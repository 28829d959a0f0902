"""MuSS's second stage: a model, as the director's assistant, rewrites a window of captions at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from shotwright.cache.decorator import cached
from shotwright.media.footage import Footage
from shotwright.models.roles import Judge
from shotwright.narrative.script import TAG, Entity, Script, as_text, places_in, tags_of, tags_used
from shotwright.perception.descriptions import keyframes_of
from shotwright.perception.vocabulary import without_article
from shotwright.records import Sequence

CONTEXT = 2  # finished shots that are shown before each window
MAX_CHARACTERS = 900
PROMPT = """You are a director's assistant, writing the shot list of a film sequence. The pictures are the keyframes \
of shots {first} to {last}, in order.

{shots}

Entities:
{entities}

Write one caption for each of shots {wanted}, so that they read as one story. Keep what the drafts say and the \
pictures bear out, and take out whatever contradicts a picture or another shot. Leave out shot size and camera.
Who is in each shot was found by matching pictures; trust that over the drafts. Refer to an entity only by its tag in \
square brackets, as in "[A] hands [B] a cup", and mention everyone who is in a shot. You may give new tags to other \
things that recur. Under "entities", list every tag that has no name yet, with a short name that fits no other ("woman \
with red hair") and a detail that goes on from it ("wearing a leather vest")."""
LABEL = re.compile(r"\bshot\s*\d+\s*:", re.IGNORECASE)


@dataclass(frozen=True)
class Brief:
    """What the assistant is told of a shot."""

    footage: Footage
    draft: str
    present: dict[str, str]  # each character's tag, and where in the picture it is


def _phrase(text: str) -> str:
    return as_text(text).strip(" .,")


class Named(BaseModel):
    tag: Annotated[str, AfterValidator(lambda tag: tag.strip("[] ")), Field(max_length=8)]
    name: Annotated[str, AfterValidator(lambda name: without_article(_phrase(name))), Field(max_length=60)]
    detail: Annotated[str, AfterValidator(_phrase), Field(max_length=160)] = ""


class Captioned(BaseModel):
    shot: int
    caption: Annotated[str, Field(max_length=MAX_CHARACTERS), AfterValidator(lambda text: " ".join(text.split()))]


class Lines(BaseModel):
    entities: list[Named] = []
    captions: list[Captioned]


def briefs_of(sequence: Sequence) -> tuple[list[Brief], dict[str, str]]:
    """For each shot; and what matching calls each tag."""
    tags, places = tags_of(sequence), ("on the left", "in the middle", "on the right")
    briefs = []
    for shot in sequence.shots:
        present = {tag: places[(x > 0.4) + (x > 0.6)] for tag, x in places_in(shot, tags).items()}
        briefs.append(Brief(shot.own_footage, as_text(shot.caption or ""), present))
    return briefs, {tag: as_text(character.name) for character, tag in tags.items()}


@cached(id="rewrite-captions", version=1)
def direct(briefs: list[Brief], guesses: dict[str, str], window: int, judge: Judge) -> Script:
    """Raises `ValueError` if the model, told what is wrong, still gives no valid captions."""
    entities: dict[str, Entity] = {}
    captions: list[str] = []
    for start in range(0, len(briefs), window):
        shown = range(max(0, start - CONTEXT), min(start + window, len(briefs)))
        wanted = {place + 1: briefs[place] for place in shown if place >= start}
        named = [f"[{tag}] is the {entity.name}." for tag, entity in entities.items()]
        unnamed = [f"[{tag}] has no name yet (a {name}?)" for tag, name in guesses.items() if tag not in entities]
        prompt = PROMPT.format(
            first=shown[0] + 1,
            last=shown[-1] + 1,
            shots="\n".join(_entry(place, briefs[place], captions) for place in shown),
            entities="\n".join([*named, *unnamed]) or "None so far.",
            wanted=", ".join(map(str, wanted)),
        )
        images = [keyframes_of(briefs[place].footage, 1)[0] for place in shown]
        lines = judge.answer(images, prompt, _form(wanted, entities))
        captions += [_unlabelled(line) for line in lines.captions]
        entities = _with_new(entities, lines)
    return Script(entities, captions)


def _entry(place: int, brief: Brief, captions: list[str]) -> str:
    if place < len(captions):
        return f"Shot {place + 1}, finished: {captions[place]}"
    present = ", ".join(f"[{tag}] {where}" for tag, where in brief.present.items()) or "none of the cast"
    return f"Shot {place + 1}, with {present}. Draft: {brief.draft}"


def _unlabelled(line: Captioned) -> str:
    return re.sub(rf"(?i)^shot\s*{line.shot}\s*:\s*", "", line.caption)


def _with_new(entities: dict[str, Entity], lines: Lines) -> dict[str, Entity]:
    """A name, once given, stands."""
    used = tags_used(line.caption for line in lines.captions)
    return {new.tag: Entity(new.name, new.detail) for new in lines.entities if new.tag in used} | entities


def _form(wanted: dict[int, Brief], entities: dict[str, Entity]) -> type[Lines]:
    """The judge shows a model what the form finds wrong, and asks again."""

    class ShotList(Lines):
        @model_validator(mode="after")
        def check(self) -> Self:
            if faults := list(_faults(self, wanted, _with_new(entities, self))):
                raise ValueError("; ".join(faults[:4]))
            return self

    return ShotList


def _faults(lines: Lines, wanted: dict[int, Brief], entities: dict[str, Entity]) -> Iterator[str]:
    if [line.shot for line in lines.captions] != list(wanted):
        yield f"there must be exactly one caption for each of shots {', '.join(map(str, wanted))}, in that order"
        return
    for line in lines.captions:
        text, used = _unlabelled(line), tags_used([line.caption])
        if LABEL.search(text):
            yield f"the caption of shot {line.shot} holds another shot's"
        if not re.search(r"\w", TAG.sub("", text)) or not re.search(r"""[.!?]["”']?$""", text):
            yield f"the caption of shot {line.shot} must be whole sentences"
        if re.search(r"[\[\]]", TAG.sub("", text)):
            yield f"shot {line.shot} has square brackets round something that is not a tag of capital letters"
        yield from (f"shot {line.shot} must mention [{tag}]" for tag in wanted[line.shot].present if tag not in used)
        yield from (f"[{tag}] is not among the entities" for tag in sorted(used - entities.keys()))
    names = [entity.name.casefold() for entity in entities.values()]
    if not all(names) or len(set(names)) < len(names):
        yield "every entity needs a name of its own"
    if any(LABEL.search(f"{entity.name} {entity.detail}") for entity in entities.values()):
        yield "an entity's words can't hold a shot's number"
