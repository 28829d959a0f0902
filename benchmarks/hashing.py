"""What hashing whole files adds to a first run, on compressed and on intra-coded footage.

    python benchmarks/hashing.py [--rounds N]

`detect_shots`, the cheapest graph, runs from an empty cache, alternately
 with and without the sources' digests already in memory.
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

import av

from shotwright.api import run
from shotwright.cache import digests

INTRA_CODECS = {"DNxHR HQ": ("dnxhd", "yuv422p", "dnxhr_hq"), "ProRes 422": ("prores_ks", "yuv422p10le", "standard")}


def transcode(source: Path, target: Path, codec: str, pixel_format: str, profile: str) -> Path:
    with av.open(source) as reader, av.open(target, "w") as writer:
        stream = writer.add_stream(
            codec, 24, width=1920, height=800, pix_fmt=pixel_format, options={"profile": profile}
        )
        for index, frame in zip(range(120), reader.decode(video=0), strict=False):
            frame = frame.reformat(1920, 800, pixel_format)
            frame.pts, frame.time_base = index, 1 / stream.codec_context.framerate
            writer.mux(stream.encode(frame))
        writer.mux(stream.encode())
    return target


def time_first_run(graph: str, source: Path, is_digest_known: bool) -> float:
    digests._recent_digests.clear()
    if is_digest_known:
        digests.get_content_digest(source)
    with tempfile.TemporaryDirectory() as output:
        started = time.perf_counter()
        run(graph, source, output)
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    round_count, results = parser.parse_args().rounds, {}
    film = Path(os.environ["SHOTWRIGHT_FOOTAGE"], "films/tears_of_steel_1080p_hevc_14s.mp4")
    with tempfile.TemporaryDirectory() as directory:
        sources = {
            name: transcode(film, Path(directory, f"{name}.mov"), *codec) for name, codec in INTRA_CODECS.items()
        }
        for name, source in ({"HEVC": film} | sources).items():
            rounds = [
                [time_first_run("detect_shots", source, known) for known in (False, True)] for _ in range(round_count)
            ]
            hashed, known = map(min, zip(*rounds, strict=True))
            results[name] = {"megabytes": source.stat().st_size / 1e6, "seconds": hashed, "ratio": hashed / known}
            print(f"{name:12}", *(f"{key} {value:.3f} " for key, value in results[name].items()), flush=True)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
