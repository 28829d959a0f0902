"""Short videos, held whole in memory, so that any number of measurements share one decode."""

from collections.abc import Callable
from pathlib import Path

import av

from shotwright.cache.digests import get_content_digest
from shotwright.media.decode import decode_frames
from shotwright.media.index import VideoIndex, index_video

MAX_PIXELS = 2**29  # in all frames of one video: 24 s of 720p, or 10 s of 1080p, in about 800 MB
MAX_VIDEOS = 3  # a source, an edit of it and a mask

_videos: dict[str, list[av.VideoFrame]] = {}


def index_and_hold(path: Path, watch: Callable[[av.VideoFrame], None]) -> VideoIndex:
    frames: list[av.VideoFrame] = []
    pixels = 0

    def keep(frame: av.VideoFrame) -> None:
        nonlocal pixels
        watch(frame)
        frames.append(frame)
        if (pixels := pixels + frame.width * frame.height) > MAX_PIXELS:
            frames.clear()

    index = index_video(path, keep)
    if frames:
        _remember(get_content_digest(path), frames)
    return index


def held_frames(path: Path, index: VideoIndex) -> list[av.VideoFrame] | None:
    """All of them, decoded now if they are not held yet. None for a video that is too large."""
    key = get_content_digest(path)
    if key not in _videos and index.frame_count * index.display.size[0] * index.display.size[1] > MAX_PIXELS:
        return None
    return _remember(key, _videos.get(key) or list(decode_frames(path, index, range(index.frame_count))))


def _remember(key: str, frames: list[av.VideoFrame]) -> list[av.VideoFrame]:
    _videos.pop(key, None)
    _videos[key] = frames
    if len(_videos) > MAX_VIDEOS:
        del _videos[next(iter(_videos))]
    return frames


def release_videos() -> None:
    _videos.clear()
