"""What the engine itself costs: many sources through ten stages that each store one trivial result.

    python benchmarks/engine.py [--sources N ...]

Each run is a fresh process, and includes its start, listing the files, and writing the manifest and the report.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np

from shotwright.cli import app
from shotwright.engine.run import Run
from shotwright.graph.declare import PREFIX, Kind, node
from shotwright.graph.registry import all_nodes
from shotwright.media.encode import write_video
from shotwright.media.footage import Footage
from shotwright.media.index import VideoIndex, index_video
from shotwright.records import Clip, Drop, Source, clip_id
from shotwright.cache.decorator import cached

STAGES, PER_FOLDER = 10, 1000


index_once = cache(index_video)


@cached(id="benchmark-index", version=1)
def known_index(path: Path) -> VideoIndex:
    return index_once(path.parents[2] / "like.mp4")


@node(Kind.ITEM, "clips", id="ShotwrightOpenClip")
def open_clip(source: Source, run: Run) -> Clip:
    """As Split Shots does, it stores and reads an index for each file. It only spares the decoding."""
    footage = Footage.open(source.path, run.once(known_index, source.path))
    return Clip(id=clip_id(source.id, 0, footage.frame_count), source=source.source, footage=footage)


@cached(id="benchmark-score", version=1)
def measure(footage: Footage, stage: int) -> float:
    return (int(footage.path.stem) * (stage + 7) % 997) / 997


@node(Kind.ITEM, "filters", id="ShotwrightTrivial")
def trivial(clip: Clip, run: Run, stage: int = 0) -> Clip | Drop:
    """Drops one in a hundred.

    stage: Its number.
    """
    clip = clip.scored(**{f"score_{stage}": run.once(measure, clip.footage, stage)})
    return clip.outside(f"score_{stage}", "too low", low=0.01) or clip


def build(folder: Path) -> None:
    """Through the command line, with its default of one worker."""
    import engine  # by the name under which the worker finds these nodes

    all_nodes().update({each.type: each for each in (engine.open_clip, engine.trivial)})
    chain = [("LoadVideos", "", {}), ("OpenClip", "sources", {})]
    chain += [*(("Trivial", "clips", {"stage": stage}) for stage in range(1, STAGES)), ("Export", "items", {})]
    graph = {
        str(number): {"class_type": PREFIX + name, "inputs": values | ({link: [str(number - 1), 0]} if link else {})}
        for number, (name, link, values) in enumerate(chain)
    }
    (folder / "graph.json").write_text(json.dumps(graph))
    app(["run", f"{folder}/graph.json", f"--input={folder}/input", f"--output={folder}/output/built"])


def timed_build(folder: Path) -> tuple[float, float]:
    """Seconds, and the peak megabytes of the larger process, which is the driver."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, __file__, "--build", folder], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The build failed.")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def measure_at(count: int, folder: Path) -> dict[str, float]:
    write_video(folder / "like.mp4", np.zeros((120, 16, 16, 3), np.uint8), Fraction(24))
    for number in range(count):
        path = folder / f"input/{number // PER_FOLDER}/{number}.mp4"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"%d" % number)
    (seconds, megabytes), (again, megabytes_again) = timed_build(folder), timed_build(folder)
    calls = sum(row["in"] for row in json.loads((folder / "output/built/run.json").read_bytes())["nodes"][1:-1])
    return {
        "seconds": seconds,
        "ms_per_item_and_stage": 1000 * seconds / calls,
        "peak_megabytes": max(megabytes, megabytes_again),
        "seconds_again": again,
        "report_kilobytes": (folder / "output/built/report.html").stat().st_size / 1000,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--build", type=Path, help=argparse.SUPPRESS)
    options, results = parser.parse_args(), {}
    if options.build:
        build(options.build)
        return
    for count in options.sources:
        with tempfile.TemporaryDirectory() as scratch:
            results[count] = measure_at(count, Path(scratch))
        print(f"{count:>8}", *(f"{key} {value:.3f} " for key, value in results[count].items()), flush=True)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
