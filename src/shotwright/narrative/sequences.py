"""From windows of shots to sequences, and their videos."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from shotwright.cache.decorator import cached
from shotwright.keeper import Keeper
from shotwright.media.encode import CLIP_FILE, encode_footage
from shotwright.media.footage import Footage
from shotwright.media.joining import join_videos
from shotwright.media.stills import write_image
from shotwright.narrative.windows import Limits, runs_of, shared_region, slide, tile
from shotwright.records import Clip, Drop, Sequence, clip_id

KEYFRAME_FILE = "keyframe.jpg"


def group_shots(clips: list[Clip], limits: Limits, stride: int = 0) -> Iterator[Sequence | Drop]:
    """Every shot ends in a sequence or a drop. With no stride, none is in two."""
    for run in runs_of(clips):

        def fits(start: int, end: int, run: list[Clip] = run) -> bool:
            return limits.admit(run[start:end])

        count, longest = len(run), limits.max_shots
        windows = slide(count, longest, fits, stride) if stride else tile(count, longest, fits)
        yield from (sequence_of(run[start:end]) for start, end in windows)
        used = {place for start, end in windows for place in range(start, end)}
        reason = "neither neighbour of this shot was kept whole" if count == 1 < limits.min_shots else None
        for place in sorted(set(range(count)) - used):
            yield Drop(run[place], reason or f"it is in no window of {limits}")


def sequence_of(shots: list[Clip]) -> Sequence:
    """A dissolve between two of the shots stays. One at either end shows a shot from outside, and is cut off."""
    start, end = shots[0].clear_footage.start_frame, shots[-1].clear_footage.end_frame
    framed = _framed(shots).cut(start, end)
    rate = shots[0].footage.rate or framed.retimed().fps
    joined = []
    for shot in shots:
        own = framed.cut(max(start, shot.footage.start_frame), min(end, shot.footage.end_frame))
        joined.append(_with_footage(shot, _at_rate(own, rate)))
    names = dict.fromkeys(name for shot in shots for name in shot.scores)
    return Sequence(
        id=clip_id(shots[0].source_id, start, end),
        source=shots[0].source,
        scores={name: float(np.mean([s.scores[name] for s in shots if name in s.scores])) for name in names},
        made_by={role: model for shot in shots for role, model in shot.made_by.items()},
        shots=tuple(joined),
    )


def _framed(shots: list[Clip]) -> Footage:
    first, region = shots[0].footage, shared_region(shots)
    left, top, right, bottom = own = shared_region(shots[:1])
    if region == own:
        return first
    within = np.subtract(region, (left, top) * 2) * np.tile(np.divide(first.size, (right - left, bottom - top)), 2)
    return first.cropped(tuple(within))


def _at_rate(footage: Footage, rate: Fraction) -> Footage:
    return replace(footage, rate=None, length=None).retimed(rate)


def _with_footage(shot: Clip, footage: Footage) -> Clip:
    """It keeps its id, which names the whole shot."""
    return replace(shot.reshaped(footage), id=shot.id)


def retime(sequence: Sequence, rate: Fraction | None, frame_step: int) -> Sequence | Drop:
    """Each shot is retimed on its own, so that it keeps a frame at least and no cut drifts from its place."""
    shots = [_with_footage(shot, _at_rate(shot.footage, rate)) if rate else shot for shot in sequence.shots]
    spare = (sum(shot.footage.frame_count for shot in shots) - 1) % frame_step
    last = shots[-1].footage
    if spare >= last.frame_count:
        return Drop(sequence, f"its last shot would be lost in ending on a multiple of {frame_step} frames plus one")
    if spare:
        shots[-1] = _with_footage(shots[-1], last.first(last.frame_count - spare))
    return sequence if tuple(shots) == sequence.shots else replace(sequence, shots=tuple(shots), video=None)


def encode(sequence: Sequence, keeper: Keeper, crf: int, audio: bool) -> Sequence:
    """Every shot starts on a keyframe, so the video can be split at its cuts without loss."""
    parts = [keeper.files(encode_footage, shot.footage, crf, False)[0] / CLIP_FILE for shot in sequence.shots]
    folder, _ = keeper.files(join_videos, parts, sequence.footage, audio)
    stills = (keeper.files(write_keyframe, shot.footage)[0] / KEYFRAME_FILE for shot in sequence.shots)
    return replace(sequence, video=folder / CLIP_FILE, keyframes=tuple(stills))


@cached(id="write-keyframe", version=1)
def write_keyframe(folder: Path, footage: Footage) -> None:
    write_image(folder / KEYFRAME_FILE, footage.shrunk(360).pick([footage.frame_count // 2])[0])
