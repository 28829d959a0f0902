"""Decoding a stream from start to end, whatever is wrong with it."""

import math
from collections.abc import Callable, Iterator
from itertools import islice

import av
from av.container import InputContainer

from shotwright.cancel import heed
from shotwright.tally import tally

# A demuxer may get past a bad spot if asked again; one that fails this often in a row never will.
MAX_READ_ERRORS = 64
REORDER = 16  # the furthest that a frame is shown from its turn in decoding
# These pass over what they can't parse without a word. It shows as more bytes between two packets than
# their headers need.
HEADER_BYTES = {"matroska,webm": 48, "flv": 48, "avi": 48, "mpegts": 1000}


class Reading:
    """A stream's frames in display order. Faults are noted for `find_damage`, and decoding goes on."""

    def __init__(
        self,
        container: InputContainer,
        stream: av.VideoStream,
        before_packet: Callable[[av.Packet], None] = lambda packet: None,
    ) -> None:
        self._container, self._stream, self._before_packet = container, stream, before_packet
        self.sent: list[int | None] = []  # each packet's timestamp, in decoding order
        self.shown: list[int | None] = []  # each frame's
        self.errors: list[tuple[int, int]] = []  # how many had been sent and shown when each was raised
        self.key_packets: set[int] = set()
        self.corrupt_packets: list[int] = []
        self.corrupt_frames: list[int] = []
        self.after_stray_bytes: list[int] = []  # packets
        self.last_packet_seconds = 0.0

    def __iter__(self) -> Iterator[av.VideoFrame]:
        frames, errors, in_order = self._decoded(), 0, True
        for frame in frames:
            batch = [frame]
            if len(self.errors) > errors and in_order and self.shown:
                # A decoder that has lost a keyframe shows the spoilt frames after it among the good ones before.
                batch = sorted([frame, *islice(frames, REORDER)], key=lambda frame: frame.pts or 0)
            errors = len(self.errors)
            for frame in batch:
                in_order &= frame.pts is not None and (not self.shown or frame.pts > (self.shown[-1] or 0))
                if frame.is_corrupt:
                    self.corrupt_frames.append(len(self.shown))
                self.shown.append(frame.pts)
                yield frame

    def _decoded(self) -> Iterator[av.VideoFrame]:
        for packet in self._packets():
            heed()
            try:
                frames = self._stream.decode(packet)
            except av.FFmpegError:
                self.errors.append((len(self.sent), len(self.shown)))
                continue
            tally["frames_decoded"] += len(frames)
            yield from frames

    def _packets(self) -> Iterator[av.Packet | None]:
        kind = self._container.format.name
        header_bytes = HEADER_BYTES.get(kind, math.inf)
        expected_at = math.inf
        for packet in demux(self._container, lambda: self.errors.append((len(self.sent), len(self.shown)))):
            # Every stream counts towards the file's length: sound may outlast the picture.
            tick = packet.pts if packet.pts is not None else packet.dts
            if tick is not None and (base := packet.time_base):
                end = (tick + (packet.duration or 0)) * base.numerator / base.denominator
                self.last_packet_seconds = max(self.last_packet_seconds, end)
            if packet.stream_index == self._stream.index:
                if packet.is_keyframe:
                    self.key_packets.add(len(self.sent))
                if packet.is_keyframe and kind == "mpegts":
                    # Where segments were joined, the packet counter jumps and the last packets are flagged.
                    self.corrupt_packets = [n for n in self.corrupt_packets if n < len(self.sent) - 2]
                if packet.is_corrupt:
                    self.corrupt_packets.append(len(self.sent))
                if (packet.pos or 0) > expected_at:
                    self.after_stray_bytes.append(len(self.sent))
                # Matroska keeps transparency and HDR data beside a packet.
                expected_at = math.inf if packet.has_sidedata("matroska_block_additional") else packet.pos or math.inf
                self.sent.append(packet.pts)
                self._before_packet(packet)
                yield packet
            expected_at += packet.size * 1.03 + header_bytes  # a transport stream adds 4 bytes to every 184
        yield None  # flushes the decoder


def demux(container: InputContainer, on_error: Callable[[], None] = lambda: None) -> Iterator[av.Packet]:
    """The packets of every stream."""
    failures = 0
    while failures < MAX_READ_ERRORS:
        try:
            for packet in container.demux():
                if packet.size:
                    failures = 0
                    yield packet
            return
        except av.FFmpegError:
            failures += 1
            on_error()
