"""Shaping clips: length, size, rate and encoding."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from shotwright.curate.lengths import trim
from shotwright.engine.run import Run
from shotwright.gauges import gauge
from shotwright.graph.declare import Kind, Seconds, check_ranges, node
from shotwright.media.encode import CLIP_CRF, CLIP_FILE, encode_footage
from shotwright.media.rates import named_rate
from shotwright.media.sampling import spread
from shotwright.records import Clip, Drop


@node(Kind.ITEM, "clips", id="ShotwrightTrimClips", check=check_ranges)
def trim_clips(
    clip: Clip,
    min_seconds: Seconds = 3.0,
    max_seconds: Annotated[Seconds, Field(ge=0.1)] = 10.0,
    long_clips: Literal["split", "drop"] = "split",
) -> list[Clip] | Drop:
    """Cut off fades and dissolves, drop short clips, and cut long ones into parts.

    min_seconds: Shorter clips are dropped.
    max_seconds: No clip will be longer than this.
    long_clips: Cut a longer one into equal parts, or drop it so that every clip is a whole shot.
    """
    clear = clip.clear_footage
    parts = [clip.cut(*frames) for frames in trim(clear, min_seconds, max_seconds, split=long_clips == "split")]
    return parts or _wrong_length(clip, min_seconds, max_seconds)


@node(Kind.ITEM, "filters", id="ShotwrightFilterLength", check=check_ranges)
def filter_length(clip: Clip, min_seconds: Seconds = 0.5, max_seconds: Seconds = 20.0) -> Clip | Drop:
    """Drop short and long shots. Unlike Trim Clips it shortens none, so they can still be joined into sequences.

    min_seconds: The least that a shot must last, not counting its fades and dissolves.
    max_seconds: The most that it may.
    """
    clear = clip.clear_footage
    gauge(clip.id, "seconds", clear.seconds, min_seconds, max_seconds)
    is_kept = clear.start_frame < clear.end_frame and clear.lasts(min_seconds, max_seconds)
    return clip if is_kept else _wrong_length(clip, min_seconds, max_seconds)


def _wrong_length(clip: Clip, min_seconds: float, max_seconds: float) -> Drop:
    lasts = f"lasts {clip.clear_footage.seconds:.2f} s" + (" without its fades" if any(clip.transitions) else "")
    return Drop(clip, f"{lasts}; {min_seconds:g} to {max_seconds:g} s is wanted")


@node(Kind.SOURCE, "clips", id="ShotwrightSampleClips")
def sample_clips(clips: list[Clip], max_per_source: Annotated[int, Field(ge=0)] = 0) -> Iterator[Clip | Drop]:
    """Keep a number of clips from each video, spread over its length, so that no film swamps a dataset.

    max_per_source: How many clips one video may give. 0 keeps all.
    """
    count = min(max_per_source or len(clips), len(clips))
    chosen = set(spread(len(clips), count))
    for number, clip in enumerate(sorted(clips, key=lambda clip: clip.footage.start_frame)):
        yield clip if number in chosen else Drop(clip, f"not among the {count} sampled from this video")


@node(Kind.ITEM, "clips", id="ShotwrightLimitSize")
def limit_size(clip: Clip, max_short_side: Annotated[int, Field(ge=64, le=8192)] = 720) -> Clip:
    """Work on, and export, large clips at a smaller size. Nothing is enlarged.

    max_short_side: In pixels. An edit holds a few copies of its clip in memory at this size.
    """
    return clip.reshaped(clip.footage.shrunk(max_short_side))


@node(Kind.ITEM, "clips", id="ShotwrightRetimeClips")
def retime_clips(
    clip: Clip,
    fps: Annotated[float, Field(ge=0, le=240)] = 0.0,
    frames: Annotated[int, Field(ge=0, le=100_000)] = 0,
    frame_step: Annotated[int, Field(ge=1, le=64)] = 1,
) -> Clip | Drop:
    """Give clips a constant rate and the frame count that a trainer wants. Motion keeps its speed.

    fps: The rate, reached by dropping or repeating frames. 0 keeps each clip's own.
    frames: Keep exactly so many frames from the start, and drop clips that have fewer. 0 keeps all.
    frame_step: With frames at 0, end on a multiple of this plus one. Wan wants 4.
    """
    footage = clip.footage.retimed(named_rate(fps) if fps else None)
    if footage.frame_count < frames:
        return Drop(clip, f"has {footage.frame_count} frames at {float(footage.fps):g} fps; {frames} are wanted")
    count = frames or (footage.frame_count - 1) // frame_step * frame_step + 1
    return clip.reshaped(footage if count == footage.frame_count else footage.first(count))


@node(Kind.ITEM, "clips", id="ShotwrightEncodeClips")
def encode_clips(
    clip: Clip,
    run: Run,
    crf: Annotated[int, Field(ge=1, le=51)] = CLIP_CRF,
    audio: bool = True,
    constant_rate: bool = True,
) -> Clip:
    """Give each clip an mp4 of its own. Without this node an export only lists frame ranges.

    crf: x264's quality setting. Lower is better and larger.
    audio: Carry the source's sound, in mono or stereo.
    constant_rate: Where the source's rate varies, repeat frames to make it constant, as trainers expect.
        Off, each frame is written once, at its own time.
    """
    footage = clip.footage.retimed() if constant_rate else clip.footage
    folder, _ = run.files(encode_footage, footage, crf, audio)
    return replace(clip.reshaped(footage), video=folder / CLIP_FILE)
