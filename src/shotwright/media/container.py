"""Opening a file and choosing its main picture."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from shotwright.errors import BadVideo
from shotwright.playlists import check_playlist_finished, is_playlist

# Above 12K cinema cameras. A few bytes can claim a picture that would fill the memory.
MAX_SIDE = 16_384
MAX_PIXELS = 100_000_000
SIZE_LIMIT = f"the limit is {MAX_SIDE} pixels a side and {MAX_PIXELS // 10**6} million in all"
# These read other files, whose contents would be missing from the source's cache key.
INDIRECT_FORMATS = {"concat", "dash", "imf"}
NOT_THE_FILM = Disposition.attached_pic | Disposition.timed_thumbnails


def open_container(path: Path) -> InputContainer:
    if path.stat().st_size == 0:
        raise BadVideo("the file is empty")
    check_playlist_finished(path)
    # A playlist named .mp4 must not send us to the network.
    options = {"protocol_whitelist": "file", "max_pixels": str(2 * MAX_PIXELS)}
    options["format_whitelist"] = _list_allowed_formats(is_playlist(path))
    try:
        return av.open(path.absolute(), options=options)
    except av.FFmpegError as error:
        raise BadVideo(_why_unreadable(path, error)) from error


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    with open_container(path) as container:
        pictures = [s for s in container.streams.video if s.codec_context and not s.disposition & NOT_THE_FILM]
        if not pictures:
            raise BadVideo("the file has no video stream, or is truncated before its first frame")
        stream = max(
            pictures, key=lambda stream: (_moves(stream), stream.codec_context.width * stream.codec_context.height)
        )
        check_size(stream.codec_context.width, stream.codec_context.height)
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.options["max_pixels"] = str(2 * MAX_PIXELS)
        yield container, stream


@cache
def _list_allowed_formats(allows_hls: bool) -> str:
    return ",".join(sorted(av.formats_available - INDIRECT_FORMATS - (set() if allows_hls else {"hls"})))


def check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise BadVideo(f"the picture is too large: {width}x{height}; {SIZE_LIMIT}")


def _moves(stream: av.VideoStream) -> tuple[bool, bool]:
    """Some tools store a poster as an ordinary stream, which may be larger than the film."""
    return stream.frames != 1, stream.codec_context.name not in ("mjpeg", "png")


def _why_unreadable(path: Path, error: av.FFmpegError) -> str:
    with path.open("rb") as file:
        header = file.read(8)
    if header[4:] == b"ftyp":
        return "the file is truncated or damaged: it starts as an MP4 but its index is missing or broken"
    if header == b"ffconcat":
        return "the file is an ffconcat script; list its videos in a .txt file instead"
    return f"not a video file ({error.strerror})"
