"""Time and peak memory for one file, and for one that is ten times as long, at 1080p and 4K.

    SHOTWRIGHT_FOOTAGE=path/to/footage python benchmarks/scaling.py [--graphs cut_shots curate_clips]

The footage is the start of the widest film in films/, scaled to each size and then repeated.
"""

import argparse
import json
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import av
from runs import run_graph

from shotwright.media.container import open_video
from shotwright.media.encode import CLIP_FILE, encode_footage
from shotwright.media.footage import Footage, release_frames

SIZES = {"1080p": (1920, 1080), "4K": (3840, 2160)}
FRAMES = 195
TIMES = 10
SETTINGS = {"curate_clips": ["Trim Clips.min_seconds=1.5"]}
ROW = "{:<14}{:<7}{:>9}{:>12}{:>7}{:>9}{:>12}{:>7}"


def width_of(path: Path) -> int:
    with open_video(path) as (_, stream):
        return stream.codec_context.width


def repeat(source: Path, target: Path) -> Path:
    with av.open(target, "w") as output:
        stream = None
        for turn in range(TIMES):
            with open_video(source) as (container, picture):
                stream = stream or output.add_stream_from_template(picture)
                for packet in (packet for packet in container.demux(picture) if packet.size):
                    packet.pts += turn * picture.duration
                    packet.dts += turn * picture.duration
                    packet.stream = stream
                    output.mux(packet)
    return target


def write_pair(film: Path, size: tuple[int, int], folder: Path) -> None:
    encode_footage(folder, replace(Footage.open(film).cut(0, FRAMES), size=size), crf=23, audio=False)
    release_frames()
    repeat(folder / CLIP_FILE, folder / "long.mp4")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--graphs", nargs="+", default=["cut_shots", "curate_clips"])
    graphs = parser.parse_args().graphs
    film = max(Path(os.environ["SHOTWRIGHT_FOOTAGE"], "films").glob("*.mp4"), key=width_of)
    figures = {}
    print(ROW.format("Graph", "Size", "Seconds", "Ten times", "Ratio", "Peak MB", "Ten times", "Ratio"))
    for name, size in SIZES.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            # In a process of its own, since a child starts with its parent's peak memory.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_pair, film, size, folder).result()
            for graph in graphs:
                short, long = (
                    run_graph(graph, folder / file, folder / f"{graph} {file}", SETTINGS.get(graph, []))
                    for file in (CLIP_FILE, "long.mp4")
                )
                time, memory = long.seconds / short.seconds, long.peak_megabytes / short.peak_megabytes
                times = f"{short.seconds:.1f}", f"{long.seconds:.1f}", f"{time:.1f}"
                peaks = f"{short.peak_megabytes:.0f}", f"{long.peak_megabytes:.0f}", f"{memory:.2f}"
                print(ROW.format(graph, name, *times, *peaks), flush=True)
                figures[f"{graph} {name}"] = {"time_ratio": round(time, 2), "memory_ratio": round(memory, 3)}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
