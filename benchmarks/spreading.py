"""One job on one worker, on two, and on Ray. It needs Linux, two cores, and root for Ray's network namespace.

    SHOTWRIGHT_FOOTAGE=path/to/footage python benchmarks/spreading.py [--copies 7] [--short-copies 2]

The job is curate_clips over copies of the films, each with another ending so that no result is shared, and with
no clip dropped as a duplicate. Every run starts from an empty store, and its time includes starting and loading models.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

from runs import Measured, run_graph

from shotwright.export.space import size_of

SETTINGS = ["Drop Duplicates.max_similarity=1"]
NO_ROUTE = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
ROW = "{:<26}{:>9}{:>9}{:>7}"


def copy_films(folder: Path, copies: int) -> Path:
    folder.mkdir()
    for film in Path(os.environ["SHOTWRIGHT_FOOTAGE"], "films").glob("*.mp4"):
        for number in range(copies):
            padding = (12).to_bytes(4) + b"free" + number.to_bytes(4)  # a box that players pass over
            (folder / f"{number}-{film.name}").write_bytes(film.read_bytes() + padding)
    return folder


def timed(name: str, films: Path, cores: int, *options: str) -> Measured:
    pinned = ["taskset", "--cpu-list", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))]
    prefix = [*pinned, *NO_ROUTE, "env", "HF_HUB_OFFLINE=1"]
    found = run_graph("curate_clips", films, films.with_name(name), SETTINGS, options, prefix)
    print(ROW.format(name, len(list(films.iterdir())), f"{found.seconds:.1f}", len(found.manifest)), flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--copies", type=int, default=7, help="for Ray: enough for five minutes")
    parser.add_argument("--short-copies", type=int, default=2, help="for one worker against two")
    options = parser.parse_args()
    print(ROW.format("Way", "Files", "Seconds", "Clips"))
    with tempfile.TemporaryDirectory() as scratch:
        few, many = (
            copy_films(Path(scratch, "few"), options.short_copies),
            copy_films(Path(scratch, "many"), options.copies),
        )
        one, two = timed("one worker, one core", few, 1), timed("two workers, two cores", few, 2, "--workers=2")
        local, ray = timed("two workers", many, 2, "--workers=2"), timed("Ray", many, 2, "--ray")
        assert [row["id"] for row in ray.manifest] == [row["id"] for row in local.manifest]
        built, clips = Path(scratch, "two workers"), len(local.manifest)
        figures = {
            "two_workers_speedup": one.seconds / two.seconds,
            "ray_time_ratio": ray.seconds / local.seconds,
            "core_seconds_per_clip": 2 * local.seconds / clips,
            "output_megabytes_per_clip": size_of(built / "videos") / clips / 1e6,
            "store_megabytes_per_clip": size_of(built / ".store") / clips / 1e6,
        }
    print(json.dumps({name: round(figure, 2) for name, figure in figures.items()}))


if __name__ == "__main__":
    main()
