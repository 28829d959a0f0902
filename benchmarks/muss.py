"""The time of one cold run of build_muss on the small profile, against its footage's running time.

    SHOTWRIGHT_FOOTAGE=path/to/footage python benchmarks/muss.py [OUTPUT]

Give OUTPUT, a new folder, to look at the result afterwards. Start-up and loading the models are included.
"""

import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from runs import run_graph

from shotwright.media.footage import Footage


def main() -> None:
    films = Path(os.environ["SHOTWRIGHT_FOOTAGE"], "films")
    running_time = sum(Footage.open(path).seconds for path in films.glob("*.mp4"))
    with tempfile.TemporaryDirectory() as folder:
        output = Path(sys.argv[1] if sys.argv[1:] else folder)
        run = run_graph("build_muss", films, output, ["Settings.profile=small"])
        nodes = json.loads((output / "run.json").read_bytes())["nodes"]
    for node in sorted(nodes, key=lambda node: -node["seconds"])[:8]:
        print(f"{node['title']:<22}{node['seconds']:>7.1f} s")
    figures = {
        "seconds": round(run.seconds, 1),
        "footage_seconds": round(running_time, 1),
        "times_running_time": round(run.seconds / running_time, 2),
        "peak_megabytes": round(run.peak_megabytes),
        **Counter(row["track"] for row in run.manifest),
        "characters_in_pairs": len({row["subject"] for row in run.manifest} - {None}),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
