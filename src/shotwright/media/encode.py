"""Writing video that every trainer reads: H.264, yuv420p, tagged BT.709, with AAC sound."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from heapq import merge
from itertools import chain, pairwise
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc

from shotwright.cache.decorator import cached
from shotwright.cancel import heed
from shotwright.media.arrays import Image, Mask, Masks
from shotwright.media.footage import Footage
from shotwright.media.picture import to_video
from shotwright.media.sound import Sound, read_sound

# Low enough that the two videos of a pair agree to about 40 dB where nothing was edited.
PAIR_CRF = 14
CLIP_CRF = 18
CLIP_FILE = "clip.mp4"
# x264's output depends on its thread count; a fixed one gives the same file on every machine.
ENCODER_THREADS = 4
# Without this, at most widths, the same frames give another file at each try on a CPU with AVX-512.
REPEATABLE = {"x264-params": "cpu-independent=1"}
VARIABLE_TICK = Fraction(1, 90_000)
MAX_FRAME_SECONDS = 3600  # MP4 has 31 bits for a duration in those ticks, which is under 7 hours
BITS_A_CHANNEL = 96_000

Timed = Iterator[tuple[float, av.Packet]]


def write_video(
    path: Path, images: Iterable[Image], fps: Fraction, crf: int = PAIR_CRF, sound: Sound | None = None
) -> None:
    _write(path, to_video(images), fps, crf, sound=sound)


@cached(id="encode-footage", version=1)
def encode_footage(folder: Path, footage: Footage, crf: int, audio: bool = True) -> None:
    """At a constant rate if the footage has one, and otherwise with each frame at its own time."""
    steady = footage.is_steady
    if not steady and np.diff(footage.times).max() > MAX_FRAME_SECONDS:
        raise footage.make_leap_error(f"a frame may last up to {MAX_FRAME_SECONDS:,} s")
    seconds = float(footage.frame_count / footage.fps) if steady else footage.seconds
    sound = read_sound(footage.path, footage.index, footage.start_frame, seconds) if audio else None
    ticks = None if steady else _rising([round(time / VARIABLE_TICK) for time in footage.times])
    _write(folder / CLIP_FILE, footage.stream_for_encoder(), footage.fps, crf, ticks, sound)


def _rising(ticks: list[int]) -> list[int]:
    steps = np.arange(len(ticks))
    return (np.maximum.accumulate(ticks - steps) + steps).tolist()


def _write(
    path: Path,
    frames: Iterator[av.VideoFrame],
    fps: Fraction,
    crf: int,
    ticks: Sequence[int] | None = None,
    sound: Sound | None = None,
) -> None:
    write_tracks(path, lambda container: _picture_track(container, frames, fps, crf, ticks), sound)


def write_tracks(path: Path, picture: Callable[[OutputContainer], Timed], sound: Sound | None) -> None:
    with av.open(path, "w", format="mp4", options={"movflags": "+faststart"}) as container:
        tracks = [picture(container)]
        if sound:
            tracks.append(_sound_track(container, sound))
        for _, packet in merge(*tracks, key=lambda timed: timed[0]):
            heed()
            container.mux(packet)


def _picture_track(
    container: OutputContainer, frames: Iterator[av.VideoFrame], fps: Fraction, crf: int, ticks: Sequence[int] | None
) -> Timed:
    # MP4 stores durations in decoding order, so frames of uneven length must not be reordered.
    options = {"crf": str(crf), "preset": "veryfast"} | REPEATABLE | ({"bf": "0"} if ticks else {})
    stream = container.add_stream("libx264", fps, options=options)
    assert isinstance(stream, av.VideoStream)
    codec = stream.codec_context
    codec.pix_fmt, codec.thread_type, codec.thread_count = "yuv420p", "FRAME", ENCODER_THREADS
    codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
    codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
    codec.time_base = tick = VARIABLE_TICK if ticks else 1 / fps
    durations = {start: end - start for start, end in pairwise(ticks or ())}
    for number, frame in enumerate(chain(frames, [None])):
        if frame:
            if number == 0:
                codec.width, codec.height = frame.width, frame.height
            # The source's frame types would be forced on the encoder.
            frame.pts, frame.time_base, frame.pict_type = ticks[number] if ticks else number, tick, PictureType.NONE
        for packet in stream.encode(frame):
            packet.duration = durations.get(packet.pts or 0, 1)
            yield float((packet.dts or 0) * tick), packet


def _sound_track(container: OutputContainer, sound: Sound) -> Timed:
    stream = container.add_stream("aac", sound.rate, layout=sound.layout, options={"aac_coder": "fast"})
    assert isinstance(stream, av.AudioStream)
    stream.codec_context.bit_rate = BITS_A_CHANNEL * stream.codec_context.channels
    written = 0
    for samples in chain(sound.chunks, [None]):
        frame = None
        if samples is not None:
            frame = av.AudioFrame.from_ndarray(np.nan_to_num(np.ascontiguousarray(samples)), "fltp", sound.layout)
            frame.sample_rate, frame.pts, frame.time_base = sound.rate, written, Fraction(1, sound.rate)
            written += frame.samples
        yield from (((packet.dts or 0) / sound.rate, packet) for packet in stream.encode(frame))


def write_mask_video(path: Path, masks: Iterable[Mask], fps: Fraction) -> None:
    _write(path, map(_mask_frame, masks), fps, PAIR_CRF)


def _mask_frame(mask: Mask) -> av.VideoFrame:
    """Straight to video levels, which costs a fraction of a trip through RGB."""
    planes = np.full((len(mask) * 3 // 2, mask.shape[1]), 128, np.uint8)
    planes[: len(mask)] = mask * np.uint8(219) + np.uint8(16)
    return av.VideoFrame.from_ndarray(planes, format="yuv420p")


def stream_mask_video(path: Path) -> Iterator[Mask]:
    """Of a file that `write_mask_video` made, whose luma is all there is to read."""
    with av.open(path) as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray()[: frame.height] > 125


def read_mask_video(path: Path) -> Masks:
    return np.stack(list(stream_mask_video(path)))
