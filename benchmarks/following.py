"""Whether the measured IF and camera_motion tell a real edit from its fakes, on the pairs of the Goku dataset.

    SHOTWRIGHT_FOOTAGE=path/to/footage python benchmarks/following.py [CACHE]

Each pair is set against its unchanged source, the next case's edit, and itself reversed.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from shotwright.api import prepare

FAKES = ("unchanged", "unrelated", "reversed")


def with_fakes(folder: Path) -> list[dict[str, Any]]:
    cases = [json.loads(line) for line in (folder / "cases.jsonl").read_text().splitlines()]
    for case in cases:
        case |= {name: str(folder / path) for name, path in case.items() if name.endswith(("_video", "_image"))}
    rows = []
    for case, other in zip(cases, [*cases[1:], cases[0]], strict=True):
        source, edited = case["source_video"], case["edited_video"]
        rows += [
            case | {"method": "real"},
            case | {"method": "unchanged", "edited_video": source},
            case | {"method": "unrelated", "edited_video": other["edited_video"]},
            case | {"method": "reversed", "source_video": edited, "edited_video": source},
        ]
    return rows


def score(folder: Path, scratch: Path, cache: Path | None = None) -> dict[str, dict[str, dict[str, float]]]:
    """By case, method and metric."""
    (scratch / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in with_fakes(folder)))
    job = prepare("bench_goku", inputs=[scratch / "cases.jsonl"], output=scratch / "out", profile="small", cache=cache)
    scores: dict[str, dict[str, dict[str, float]]] = {}
    for row in job.run()[0].manifest:
        scores.setdefault(row["id"], {})[row["method"]] = row["scores"]
    return scores


def wins(scores: dict[str, dict[str, dict[str, float]]], key: str) -> dict[str, float]:
    cases = [case for case in scores.values() if case["real"][key] is not None]
    return {fake: sum(case["real"][key] > case[fake][key] for case in cases) / len(cases) for fake in FAKES}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(sys.argv[1]) if sys.argv[1:] else None
        scores = score(Path(os.environ["SHOTWRIGHT_FOOTAGE"], "edits"), Path(scratch), cache)
    keys = "IF", "SR", "EQ", "camera_motion", "subject_motion", "style"
    print(f"{'':<20}{'':<16}", *(f"{method:>10}" for method in ("real", *FAKES)))
    for name, case in scores.items():
        for key in (key for key in keys if case["real"][key] is not None):
            print(f"{name:<20}{key:<16}", *(f"{case[method][key]:>10.3f}" for method in ("real", *FAKES)))
    print(json.dumps({key: wins(scores, key) for key in keys}))


if __name__ == "__main__":
    main()
