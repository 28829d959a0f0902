"""Running frames through a chain of FFmpeg's filters."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, groupby
from threading import get_ident

import av
import cv2
from av.filter import Graph

Chain = Callable[[av.VideoFrame], list[str]]  # given a frame, filters as "name=options"

KEPT_GRAPHS = 16
MAX_THREADS = 4


def filter_each(frames: Iterable[av.VideoFrame], filters: Chain) -> Iterator[av.VideoFrame]:
    """For filters that turn one frame into one and remember nothing, so that clips can share them."""
    for frame in frames:
        graph = _shared_graph(get_ident(), _source(frame), *filters(frame))
        graph.vpush(frame)
        yield graph.vpull()


def filter_run(frames: Iterable[av.VideoFrame], *filters: str) -> Iterator[av.VideoFrame]:
    """For filters that look at neighbouring frames. They start afresh if the size or format changes."""
    for source, alike in groupby(frames, _source):
        graph = _graph(source, *filters)
        for frame in chain(alike, [None]):
            graph.vpush(frame)
            with suppress(av.BlockingIOError, av.EOFError):
                while True:
                    yield graph.vpull()


def _source(frame: av.VideoFrame) -> str:
    shape = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}"
    return f"buffer={shape}:colorspace={frame.colorspace}:range={frame.color_range}:time_base=1/1000"


def _graph(*filters: str) -> Graph:
    graph = Graph()
    graph.threads = min(MAX_THREADS, cv2.getNumThreads())  # which is a worker's share of the cores
    graph.link_nodes(*(graph.add(*text.split("=", 1)) for text in (*filters, "buffersink"))).configure()
    return graph


@lru_cache(KEPT_GRAPHS)
def _shared_graph(thread: int, *filters: str) -> Graph:
    return _graph(*filters)
