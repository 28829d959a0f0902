"""Small videos that any browser plays. They may be made on one thread while a build runs on another."""

from dataclasses import replace
from pathlib import Path

from shotwright.files import replacing
from shotwright.media.decode import close_decoders, decode_frames
from shotwright.media.encode import write_video
from shotwright.media.footage import Footage
from shotwright.media.picture import paint_images

SHORT_SIDE, MAX_FRAMES, CRF = 360, 600, 24


def write_preview(path: Path, video: Footage | Path) -> None:
    footage = (video if isinstance(video, Footage) else Footage.open(video)).shrunk(SHORT_SIDE)
    footage = replace(footage, rate=None, length=None)
    numbers = range(footage.start_frame, footage.end_frame)[:MAX_FRAMES]
    decoders: list = []  # of its own
    frames = decode_frames(footage.path, footage.index, numbers, decoders)
    try:
        with replacing(path) as partial:
            write_video(
                partial, paint_images(frames, footage.index.display, footage.size, footage.crop), footage.fps, CRF
            )
    finally:
        close_decoders(decoders)
