"""MuSS's subject track: targets that show one character, each with a reference from another shot."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from shotwright.narrative.references import Matcher, Sighting
from shotwright.narrative.sequences import sequence_of
from shotwright.narrative.windows import Limits, in_order, runs_of, slide
from shotwright.records import Character, Clip, Drop, Sequence

REACH = 12  # appearances on either side that may give the reference; further off, the costume may have changed


def pair_subjects(clips: list[Clip], limits: Limits, matcher: Matcher) -> Iterator[Sequence | Drop]:
    """Every shot ends in a target or a drop."""
    sightings: dict[Character, list[Sighting]] = defaultdict(list)
    for clip in in_order(clips):
        for seen in clip.appearances:
            if seen.character:
                sightings[seen.character].append((clip, seen))
    targeted = set()
    for character, target in (found for run in runs_of(clips) for found in _targets(run, limits)):
        if len(sightings[character]) > 1:
            targeted |= {shot.id for shot in target}
            yield _pair(target, character, sightings[character], matcher)
    for clip in clips:
        if clip.id not in targeted:
            recurs = any(len(sightings[character]) > 1 for character in clip.cast)
            alone = "none of its subjects is seen in another shot" if clip.cast else "no subject was found in it"
            yield Drop(clip, f"it is in no target of {limits}" if recurs else alone)


def _pair(target: list[Clip], character: Character, sightings: list[Sighting], matcher: Matcher) -> Sequence | Drop:
    place = bisect_left(sightings, _order(target[0]), key=lambda sighting: _order(sighting[0]))
    near, ids = sightings[max(0, place - REACH) : place + len(target) + REACH], {shot.id for shot in target}
    found = matcher.find(target, [(shot, seen) for shot, seen in near if shot.id in ids], near)
    pair = sequence_of(target)
    pair = replace(pair, id=f"{pair.id}_{character.id.partition('_')[2]}", subject=character)
    if isinstance(found, str):
        return Drop(pair, f"the {character.name} has no reference: {found}")
    return replace(pair, reference_image=found.picture, reference_frame=found.frame).scored(**found.scores)


def _order(clip: Clip) -> tuple[str, int]:
    return clip.source_id, clip.footage.start_frame


def _targets(run: list[Clip], limits: Limits) -> Iterator[tuple[Character, list[Clip]]]:
    """Each shot of a character alone, and the longest windows that start and end on one, cutaways and all."""
    places = defaultdict(list)
    for place, shot in enumerate(run):
        for character in shot.cast:
            places[character].append(place)
    for character, own in places.items():

        def fits(start: int, end: int, own: list[int] = own) -> bool:
            span = own[end - 1] + 1 - own[start]
            return span <= limits.max_shots and limits.admit(run[own[start] : own[end - 1] + 1])

        singles = {(start, start + 1) for start in range(len(own)) if fits(start, start + 1)}
        for start, end in sorted(singles.union(slide(len(own), limits.max_shots, fits, 1))):
            yield character, run[own[start] : own[end - 1] + 1]
