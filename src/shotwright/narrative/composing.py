"""MuSS's second stage without a capable model: the cast says who is there, and the first stage what goes on."""

import re
from collections import Counter

from shotwright.narrative.script import Entity, Script, as_text, places_in, tags_of
from shotwright.perception.descriptions import sentences_of
from shotwright.perception.vocabulary import CLASS_NAMES, is_alive
from shotwright.records import Clip, Sequence

_ONE = [name for name, label in CLASS_NAMES.items() if is_alive(label)]
_ONE += ["creature", "character", "figure", "individual", "animal", "soldier", "warrior", "subject"]
_ONE += ["player", "performer", "actor", "user", "hero", "protagonist", "someone", "statue"]
_MANY = [*(f"{name}s" for name in _ONE), "people", "men", "women", "children", "couple"]
ONE, MANY = (re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\b", re.IGNORECASE) for names in (_ONE, _MANY))
PRONOUN = re.compile(r"\b(?:he|she|they|him|them|his|her|their)\b|^its?\b", re.IGNORECASE)
DEEDS = "stand|sitt|ly|walk|runn|hold|look|lean|kneel|crouch|climb|fly|jump|rid|driv|talk|speak|read|eat|drink|aim"
DEEDS += "|point|work|play|danc|swimm|sleep|rest|reach|carry|smil|laugh|cry|shout|gaz|star|fac|mov|interact|perch"
DEED = re.compile(rf"\b(?:{DEEDS})ing\b", re.IGNORECASE)
CLAUSE = re.compile(r"(?=, | (?:and|while|with|as|which|that) )")
MIN_WORDS = 8  # fewer are what is left of "A scene from a film, likely ..."
# Where a small model stops describing and starts to muse.
MUSING = re.compile(r",? (?:possibly|likely|suggesting|indicating|adding|giving|creating|as indicated|which)\b.*")


def compose(sequence: Sequence) -> Script:
    from num2words import num2words  # which loads sixty languages

    tags, counts = tags_of(sequence), Counter[str]()
    entities = {}
    for character, tag in tags.items():
        counts[character.name] += 1
        rank = f"{num2words(counts[character.name], to='ordinal')} " if counts[character.name] > 1 else ""
        entities[tag] = Entity(rank + as_text(character.name))
    return Script(entities, [_caption(shot, [f"[{tag}]" for tag in places_in(shot, tags)]) for shot in sequence.shots])


def _caption(shot: Clip, present: list[str]) -> str:
    """The first stage guesses anew in each shot who is there, so none of its words for anyone are kept."""
    sentences = [MUSING.sub("", text).rstrip(".!?") for text in sentences_of(as_text(shot.caption or ""))]
    setting = [text for text in sentences if len(text.split()) >= MIN_WORDS and not _is_about_someone(text)]
    if len(present) > 1:
        places = [f"{present[0]} is on the left", *(f"{tag} in the middle" for tag in present[1:-1])]
        opening = [f"{', '.join(places)} and {present[-1]} on the right"]
        opening += [f"They are {deed}"] if (deed := _deed(sentences, MANY)) else []
    elif present:
        opening = [f"{present[0]} is {_deed(sentences, ONE) or 'in view'}"]
    elif deed := _deed(sentences, ONE):
        opening = [f"A figure is {deed}"]
    else:
        opening = (
            []
            if setting
            else [re.sub(r"(?i)\b(a)n(?= figure)", r"\1", ONE.sub("figure", text)) for text in sentences[:1]]
        )
    return " ".join(f"{text}." for text in [*opening, *setting])


def _is_about_someone(text: str) -> bool:
    return _names_someone(text) or bool(PRONOUN.search(text))


def _names_someone(text: str) -> bool:
    return bool(ONE.search(text) or MANY.search(text))


def _deed(sentences: list[str], doer: re.Pattern[str]) -> str | None:
    """Such as "standing in a field": up to where the sentence brings in someone else."""
    for text in sentences:
        if (who := doer.search(text)) and (does := DEED.search(text, who.end())):
            deed = ""
            for clause in CLAUSE.split(text[does.start() :]):
                if _names_someone(clause):
                    break
                deed += clause
            if deed and not _names_someone(text[who.end() : does.start()]):
                return deed.rstrip(",")
    return None
