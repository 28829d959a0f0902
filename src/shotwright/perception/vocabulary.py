"""The classes that may be edited, from data/objects.csv, and the words used to check and describe them."""

import re

from shotwright.perception.word_lists import other_names, read_rows

_ROWS = read_rows("objects")
FAMILY = {row["name"]: row["family"] for row in _ROWS}
SYNONYMS = {row["name"]: other_names(row) for row in _ROWS}
CLASS_NAMES = {name: label for label in reversed(FAMILY) for name in (label, *SYNONYMS[label])}
# Clothes are edited when words ask for them, and otherwise go with their wearer.
EDITABLE = tuple(label for label, family in FAMILY.items() if family != "clothing")
MOVERS = frozenset(label for label, family in FAMILY.items() if family in ("person", "animal", "vehicle"))
ANIMALS = tuple(label for label, family in FAMILY.items() if family == "animal")

# A detector knows only its own classes, so it calls a camel a horse. A label must beat its family, and these.
LOOKALIKES = {
    "person": ("statue", "mannequin", "robot", "graffiti", "hologram", "cartoon animal", "monkey", "machine"),
    "animal": ("statue", "rock", "person"),
    "vehicle": ("machine", "building", "fence"),
}
OTHER_LOOKALIKES = ("bollard", "lamp", "box", "rock", "tree", "machine", "sign", "person", "animal")

# What goes with a person, so that no empty bicycle rides on.
MOUNTS = ("bicycle", "horse", "motorcycle", "skateboard", "snowboard", "surfboard")
BAGS = ("backpack", "handbag")

KINDS_OF_PERSON = ("man", "woman", "child")
TOPS = ("shirt", "jacket", "coat", "suit", "dress", "sweater")


def is_alive(label: str) -> bool:
    """A teddy bear is what a detector often makes of a cartoon animal."""
    return label in ("animal", "teddy bear") or FAMILY.get(label) in ("person", "animal")


def rivals_of(label: str) -> list[str]:
    """What a thing with this label may really be."""
    family = FAMILY.get(label, "")
    others = [*(name for name in FAMILY if FAMILY[name] == family), *LOOKALIKES.get(family, OTHER_LOOKALIKES)]
    return [name for name in dict.fromkeys(others) if name != label]


def with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def without_article(phrase: str) -> str:
    return re.sub(r"(?i)^(?:the|an?) ", "", phrase.strip(" ."))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
