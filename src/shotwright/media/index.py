"""The one full decode of a source: when each frame shows, where to seek, and what is damaged."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import av
from pydantic import AfterValidator, PlainSerializer

from shotwright.cache.decorator import cached
from shotwright.errors import BadVideo
from shotwright.media.clock import clock_may_leap, repair
from shotwright.media.container import SIZE_LIMIT, open_video
from shotwright.media.damage import Damage, find_damage
from shotwright.media.picture import Display, display_of
from shotwright.media.rates import named_rate
from shotwright.media.reading import Reading


def _compact(ticks: Sequence[int]) -> Sequence[int]:
    """A run holds the index of every source, and a list takes 40 bytes for each frame."""
    even = range(ticks[0], ticks[-1] + 1, ticks[1] - ticks[0]) if ticks[1:] and ticks[1] > ticks[0] else range(0)
    return even if len(even) == len(ticks) and list(even) == ticks else array("q", ticks)


Ticks = Annotated[Sequence[int], AfterValidator(_compact), PlainSerializer(list)]  # as the store gives them back


@dataclass(frozen=True, eq=False)
class VideoIndex:
    display: Display
    timestamps: Ticks  # in ticks: one for each frame, then the end of the last
    tick_seconds: float
    stated_rate: Fraction = Fraction(25)
    exact: bool = True  # the timestamps are the file's own, so that a decoded frame says which it is
    keyframes: list[int] = field(default_factory=list)  # those that can be sought
    seek_ticks: list[int] = field(default_factory=list)  # the file's own timestamp for each of them
    clock_shifts: list[int] = field(default_factory=list)
    interlaced: bool = False
    damage: list[Damage] = field(default_factory=list)

    @property
    def frame_count(self) -> int:
        return len(self.timestamps) - 1

    def seconds_at(self, frame_index: int) -> float:
        return (self.timestamps[frame_index] - self.timestamps[0]) * self.tick_seconds

    def frame_at(self, seconds: float) -> int:
        """The first frame that starts at this time or later, forgiving a millisecond of rounding."""
        tick = self.timestamps[0] + (seconds - 1e-3) / self.tick_seconds
        return min(bisect_left(self.timestamps, tick), self.frame_count)


@cached(id="index-video", version=1)
def index_video(path: Path, watch: Callable[[av.VideoFrame], None] | None = None, draft: bool = False) -> VideoIndex:
    """Decode the whole file in flat memory, showing each frame to `watch`. A draft is quicker and a little blocky."""
    keyframes: list[int] = []
    display, interlaced = None, False
    with open_video(path) as (container, stream):
        if draft:
            stream.codec_context.options["skip_loop_filter"] = "all"
        reading = Reading(container, stream)
        for number, frame in enumerate(reading):
            display = display or display_of(stream, frame)
            interlaced |= frame.interlaced_frame
            if frame.key_frame:
                keyframes.append(number)
            if watch:
                watch(frame)
        if not display:
            cause = "the file is truncated or damaged" + (
                "" if stream.codec_context.width else f", or too large ({SIZE_LIMIT})"
            )
            raise BadVideo(f"no frame could be decoded: {cause}")
        promised_seconds = (container.duration or 0) / av.time_base
        tick_seconds = float(stream.time_base or 1)
        rate = named_rate(float(stream.guessed_rate or 25))
        may_leap = clock_may_leap(container)

    step = max(1, round(1 / rate / tick_seconds))
    timestamps, shifts = repair(reading.shown, step, tick_seconds, may_leap)
    exact = timestamps == reading.shown
    damage = find_damage(reading, keyframes, exact, promised_seconds, may_leap)
    seek_ticks = [tick for number in keyframes if (tick := reading.shown[number]) is not None]
    # Without exact timestamps, frames are counted from a keyframe, which must then be known for sure.
    if not exact and (shifts or len(seek_ticks) < len(keyframes) or any(a >= b for a, b in pairwise(seek_ticks))):
        keyframes, seek_ticks = [], []
    # An interlaced frame may give the duration of one field.
    timestamps.append(timestamps[-1] + (frame.duration if exact and frame.duration and not interlaced else step))
    return VideoIndex(display, timestamps, tick_seconds, rate, exact, keyframes, seek_ticks, shifts, interlaced, damage)
