"""The sound that goes with a range of frames, exact to the sample."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np

from shotwright.errors import BadVideo
from shotwright.media.arrays import Floats
from shotwright.media.clock import clock_may_leap, is_restart
from shotwright.media.container import open_container
from shotwright.media.index import VideoIndex
from shotwright.media.reading import demux

KEPT_RATES = (32_000, 44_100, 48_000)  # any other becomes the last
WARM_UP_SECONDS = 0.5  # decoders lean on earlier packets
INTERLEAVE_SECONDS = 2.0  # how far from its picture a file may store a sound
MAX_GAP_SECONDS = 3600  # that is filled with silence
JITTER_SECONDS = 0.02  # timestamps that are off by less are rounding, not a gap


@dataclass(frozen=True)
class Sound:
    rate: int
    layout: str
    chunks: Iterator[Floats]  # (channel, sample)


def read_sound(path: Path, index: VideoIndex, start_frame: int, seconds: float) -> Sound | None:
    """The main track in mono or stereo, with silence wherever it has a gap. None if the file has no sound."""
    with open_container(path) as container:
        stream = container.streams.best("audio")
        if not isinstance(stream, av.AudioStream) or not stream.codec_context:
            return None
        rate = stream.codec_context.rate if stream.codec_context.rate in KEPT_RATES else KEPT_RATES[-1]
        channels, track = 1 if stream.codec_context.channels == 1 else 2, stream.index
    layout = "mono" if channels == 1 else "stereo"
    start = index.timestamps[start_frame] * index.tick_seconds
    frames = _resample(_decode(_packets(path, index, track, start, start + seconds)), rate, layout)
    return Sound(rate, layout, _lay_out(frames, start, round(seconds * rate), rate, channels))


def _packets(path: Path, index: VideoIndex, track: int, start: float, end: float) -> Iterator[av.Packet]:
    seek = start - INTERLEAVE_SECONDS
    can_seek = not index.clock_shifts and seek > index.timestamps[0] * index.tick_seconds
    packets = _timed_packets(path, index, track, seek if can_seek else None)
    first = next(packets, None)
    if can_seek and first and first[0] > start:  # the seek went too far
        packets, first = _timed_packets(path, index, track, None), None
    for seconds, packet in chain([first] if first else [], packets):
        if seconds > end + JITTER_SECONDS:
            return
        if seconds + float((packet.duration or 0) * packet.time_base) >= start - WARM_UP_SECONDS:
            yield packet


def _timed_packets(path: Path, index: VideoIndex, track: int, seek: float | None) -> Iterator[tuple[float, av.Packet]]:
    """With their times on the index's clock, which runs on where the file's own starts again."""
    with open_container(path) as container:
        if seek is not None:
            with suppress(av.FFmpegError):
                container.seek(round(seek * av.time_base))
        for stream in container.streams:
            if stream.index != track:
                stream.discard = av.stream.Discard.all
        may_leap = clock_may_leap(container)
        shifts, shift, last = iter(index.clock_shifts), 0, None
        for packet in (packet for packet in demux(container) if packet.stream_index == track):
            if packet.pts is not None:
                own = float(packet.pts * packet.time_base)
                if last is not None and is_restart(own - last, may_leap):
                    shift = next(shifts, shift)
                last = own
                packet.pts += round(shift * index.tick_seconds / packet.time_base)
            if last is not None:
                yield last + shift * index.tick_seconds, packet


def _decode(packets: Iterator[av.Packet]) -> Iterator[av.AudioFrame]:
    for packet in packets:
        with suppress(av.FFmpegError):  # a damaged packet leaves a gap
            yield from (frame for frame in packet.decode() if isinstance(frame, av.AudioFrame))


def _resample(frames: Iterator[av.AudioFrame], rate: int, layout: str) -> Iterator[av.AudioFrame]:
    # Broadcasts change between stereo and surround midway.
    for _, alike in groupby(frames, lambda frame: (frame.format.name, frame.layout.name, frame.rate)):
        resampler = av.AudioResampler("fltp", layout, rate)
        for frame in chain(alike, [None]):
            yield from resampler.resample(frame)


def _lay_out(frames: Iterator[av.AudioFrame], start: float, total: int, rate: int, channels: int) -> Iterator[Floats]:
    """Exactly `total` samples from `start` on."""
    written, expected = 0, None
    for frame in frames:
        position = (expected or 0) if frame.time is None else round((frame.time - start) * rate)
        if expected is not None and abs(position - expected) < JITTER_SECONDS * rate:
            position = expected
        expected = position + frame.samples
        if min(expected, total) > written:
            yield from _silence(min(position, total) - written, rate, channels)
            if position < total:
                yield np.asarray(frame.to_ndarray(), np.float32)[:, max(0, written - position) : total - position]
            written = min(expected, total)
    yield from _silence(total - written, rate, channels)


def _silence(count: int, rate: int, channels: int) -> Iterator[Floats]:
    if count > MAX_GAP_SECONDS * rate:
        raise BadVideo(
            f"its timestamps leap: the audio has a gap of {count / rate:,.0f} s, and the limit is "
            f"{MAX_GAP_SECONDS:,} s. Turn audio off, or give a range without the leap in a list"
        )
    return (np.zeros((channels, min(rate, count - done)), np.float32) for done in range(0, count, rate))
