"""Turning decoded frames into what a player shows: upright, square pixels, no combing, BT.709."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

import av
import numpy as np

from shotwright.media.arrays import Image
from shotwright.media.container import check_size
from shotwright.media.filters import filter_each, filter_run
from shotwright.media.tones import map_tones, needs_mapping

Size = tuple[int, int]  # width, height
Region = tuple[int, int, int, int]  # left, top, right, bottom
Turn = Literal["transpose", "hflip", "vflip"]

# Without these flags every trip through RGB darkens the picture a little.
EXACT = "flags=bicubic+accurate_rnd+full_chroma_int"
MATRICES = {1: "bt709", 4: "fcc", 5: "smpte170m", 6: "smpte170m", 7: "smpte240m", 9: "bt2020nc", 10: "bt2020nc"}
# Decoders take H.264's colour samples to lie on the left; put anywhere else, colours creep sideways with each save.
CHROMA_LOCATION_LEFT = 1
TO_RANGE = "out_range=tv:out_chroma_loc=left"
TO_VIDEO = f"out_color_matrix=bt709:{TO_RANGE}"


@dataclass(frozen=True)
class Display:
    """How a file's frames are meant to be shown."""

    size: Size  # with even sides, which H.264 needs
    turns: tuple[Turn, ...] = ()


def display_of(stream: av.VideoStream, frame: av.VideoFrame) -> Display:
    turns: list[Turn] = []
    if matrix := frame.side_data.get("DISPLAYMATRIX"):
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            turns, a, d = ["transpose"], c, b
        if a < 0:
            turns.append("hflip")
        if d < 0:
            turns.append("vflip")
    size = even_size(float(frame.width * (stream.sample_aspect_ratio or 1)), frame.height)
    check_size(*size)
    return Display(size[::-1] if "transpose" in turns else size, tuple(turns))


def size_of(picture: np.ndarray) -> Size:
    return picture.shape[1], picture.shape[0]


def even_size(width: float, height: float) -> Size:
    return max(2, round(width) // 2 * 2), max(2, round(height) // 2 * 2)


def deinterlace(frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """A frame for each frame. Those that are not marked as interlaced pass untouched."""
    return filter_run(frames, "bwdif=mode=send_frame:deint=interlaced")


def paint_images(
    frames: Iterable[av.VideoFrame], display: Display, size: Size, crop: Region | None = None
) -> Iterator[Image]:
    """As RGB."""

    def chain(frame: av.VideoFrame) -> list[str]:
        depth = "rgb48le" if needs_mapping(*_tones(frame)) else "rgb24"
        return [*_frame_up(frame, display, crop), _get_scale_filter(frame, size), f"format={depth}"]

    for tones, alike in groupby(frames, _tones):
        for frame in filter_each(alike, chain):
            rgb: Any = frame.to_ndarray()
            yield map_tones(rgb, *tones) if needs_mapping(*tones) else rgb.copy()


def paint_video(
    frames: Iterable[av.VideoFrame], display: Display, size: Size, crop: Region | None
) -> Iterator[av.VideoFrame]:
    """As an encoder takes them. Most files need no conversion, and few need a trip through RGB."""

    def chain(frame: av.VideoFrame) -> list[str]:
        scale, matrix = _get_scale_filter(frame, size), _matrix(frame)
        if matrix in (None, "bt709"):
            return [*_frame_up(frame, display, crop), f"{scale}:{TO_VIDEO}", "format=yuv420p"]
        rematrix = f"colorspace=all=bt709:iall=bt709:ispace={matrix}:range=tv:fast=1:format=yuv420p"
        return [*_frame_up(frame, display, crop), f"{scale}:{TO_RANGE}", rematrix]

    for tones, alike in groupby(frames, _tones):
        if needs_mapping(*tones):
            yield from to_video(paint_images(alike, display, size, crop))
        else:
            yield from filter_each(alike, chain)


def to_video(images: Iterable[Image]) -> Iterator[av.VideoFrame]:
    frames = (av.VideoFrame.from_ndarray(image, format="rgb24") for image in images)
    return filter_each(frames, lambda frame: [f"scale={EXACT}:{TO_VIDEO}", "format=yuv420p"])


def _get_scale_filter(frame: av.VideoFrame, size: Size) -> str:
    # PyAV 17 does not expose the chroma location, and its scaler would assume centred samples.
    chroma_location = int(getattr(frame, "chroma_location", CHROMA_LOCATION_LEFT))
    return f"scale={size[0]}:{size[1]}:{EXACT}:in_chroma_loc={chroma_location}"


def _tones(frame: av.VideoFrame) -> tuple[int, int]:
    return frame.color_trc, frame.color_primaries


def _matrix(frame: av.VideoFrame) -> str | None:
    if frame.format.is_rgb or frame.format.has_palette:
        return None
    # Players take untagged high definition to be BT.709; the scaler would take it to be BT.601.
    return MATRICES.get(frame.colorspace, "bt709" if frame.width >= 1280 or frame.height > 576 else "smpte170m")


def _frame_up(frame: av.VideoFrame, display: Display, crop: Region | None) -> list[str]:
    """Filters that settle the colour tags, set the picture upright and cut out the region."""
    tags = f"setparams=color_primaries=bt709:color_trc=bt709:colorspace={_matrix(frame) or 'gbr'}"
    stored = (frame.height, frame.width) if "transpose" in display.turns else (frame.width, frame.height)
    # An odd row is cut off: scaling by one pixel would blur all the others.
    x, y = ((side - side % 2 or 1) / shown for side, shown in zip(stored, display.size, strict=True))
    left, top, right, bottom = crop or (0, 0, *display.size)
    region = max(1, round((right - left) * x)), max(1, round((bottom - top) * y)), round(left * x), round(top * y)
    return [tags, *display.turns, "crop={}:{}:{}:{}:exact=1".format(*region)]
