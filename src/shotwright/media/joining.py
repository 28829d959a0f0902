"""Joining encoded shots without encoding them again, so that a shot costs the same in any number of sequences."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer

from shotwright.cache.decorator import cached
from shotwright.media.encode import CLIP_FILE, Timed, write_tracks
from shotwright.media.footage import Footage
from shotwright.media.sound import read_sound

REORDERING = 2  # the most frames by which x264 decodes ahead


@cached(id="join-videos", version=1)
def join_videos(folder: Path, parts: Sequence[Path], whole: Footage, audio: bool) -> None:
    """The parts are silent, from `encode_footage`, and of one size and rate. The sound is that of `whole`."""
    seconds = float(whole.frame_count / whole.fps)
    sound = read_sound(whole.path, whole.index, whole.start_frame, seconds) if audio else None
    write_tracks(folder / CLIP_FILE, lambda container: _copied(container, parts, whole.fps), sound)


def _copied(container: OutputContainer, parts: Sequence[Path], fps: Fraction) -> Timed:
    stream, count = None, 0
    for part in parts:
        with av.open(part) as file:
            own, start = file.streams.video[0], count
            if stream is None:
                stream, headers = container.add_stream_from_template(own), own.codec_context.extradata
            if own.codec_context.extradata != headers:
                raise ValueError("its shots were encoded with different settings, and so can't be joined")
            for packet in file.demux(own):
                if packet.pts is None:
                    continue
                shown = start + round(packet.pts * packet.time_base * fps)
                packet.stream, packet.time_base = stream, 1 / fps
                packet.pts, packet.dts, packet.duration = shown, count - REORDERING, 1
                yield float(packet.dts / fps), packet
                count += 1
