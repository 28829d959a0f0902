"""Shots that exist only as records, for properties that hold whatever the pictures show."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from shotwright.media.footage import Footage
from shotwright.media.index import VideoIndex
from shotwright.media.picture import Display
from shotwright.records import Appearance, Character, Clip, Glimpse, clip_id

PEOPLE = [Character(f"film_{n:06}-1", name, Path(f"{n}.png")) for n, name in enumerate(["man", "owl", "man"])]


def film(frames):
    index = VideoIndex(Display((64, 48)), list(range(frames + 1)), 1 / 24, Fraction(24))
    return Footage.open("film.mp4", index)


def shot_of(whole, number, start, end, cast=(), **fields):
    clip = Clip(id=clip_id("film", start, end), source="film.mp4", footage=whole.cut(start, end), shot_number=number)
    return showing(replace(clip, **fields), cast)


def showing(clip, cast):
    own, look = clip.own_footage, np.ones(1, np.float32)
    glimpses = tuple(Glimpse(at, (0.1, 0.1, 0.5, 0.9), Path(f"{clip.id} {at}"), 0.9) for at in own.spread(3))
    return replace(clip, appearances=tuple(Appearance(own, "person", glimpses, look, True, who) for who in cast))


def shots_with(casts, **fields):
    whole = film(48 * len(casts))
    return [shot_of(whole, n, 48 * n, 48 * n + 48, cast, **fields) for n, cast in enumerate(casts)]


@st.composite
def shot_lists(draw):
    """A film's true shots, and in any order what filters and trimming left of them."""
    lengths = draw(st.lists(st.sampled_from([1, 2, 10, 31, 33, 60, 200]), min_size=1, max_size=14))
    whole, shots, kept = film(sum(lengths)), [], []
    for number, length in enumerate(lengths):
        start = sum(lengths[:number])
        head = draw(st.sampled_from([0, 0, length // 3, length]))
        tail = draw(st.sampled_from([0, 0, (length - head) // 2]))
        shots.append(shot := shot_of(whole, number, start, start + length, transitions=(head, tail)))
        middle, end = start + length // 2, start + length
        fates = [[(start, end)]] * 5 + [[], [(start, middle)], [(middle, end)], [(start, middle), (middle, end)]]
        for first, last in draw(st.sampled_from(fates)):
            if first < last:
                kept.append(showing(shot.cut(first, last), draw(st.lists(st.sampled_from(PEOPLE), unique=True))))
    return shots, draw(st.permutations(kept))
