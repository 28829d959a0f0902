"""Whether ACP-Var, CP-Rate and Slideshow tell pasted references and still pictures from real footage.

    SHOTWRIGHT_FOOTAGE=path/to/footage python benchmarks/copying.py BUILD [CACHE]

BUILD is build_muss's output for the films, as benchmarks/muss.py leaves it. For two single-shot pairs of each
character, the real target is set against its reference pasted over a DAVIS clip's first frame, and against a slideshow.
"""

import json
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from shotwright.api import prepare
from shotwright.media.arrays import Image
from shotwright.media.decode import read_video
from shotwright.media.encode import write_video
from shotwright.media.stills import read_image

FRAMES, CRF = 24, 23
# From the first frame to the last: the height as a share of the picture's, the turn, and the place across.
PASTES = {
    "sliding": {"heights": (0.8, 0.8), "across": (0.15, 0.85)},
    "scaled": {"heights": (0.4, 1.1)},
    "mirrored": {"heights": (0.7, 0.7), "across": (0.6, 0.4), "is_mirrored": True},
    "turning": {"heights": (0.7, 0.7), "turns": (-50, 120)},
}


def pasted(
    reference: Image,
    background: Image,
    heights: tuple[float, float],
    across: tuple[float, float] = (0.5, 0.5),
    turns: tuple[float, float] = (0, 0),
    is_mirrored: bool = False,
) -> Iterator[Image]:
    sticker = np.dstack([reference, (reference.min(axis=2) < 253) * np.uint8(255)])[:, :: -1 if is_mirrored else 1]
    height, width = background.shape[:2]
    for size, x, turn in np.linspace(*np.transpose([heights, across, turns]), FRAMES):
        scale = size * height / len(sticker)
        scaled = cv2.resize(sticker, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        middle = np.array(scaled.shape[1::-1]) / 2
        placing = cv2.getRotationMatrix2D(tuple(middle), turn, 1)
        placing[:, 2] += (x * width, height / 2) - middle
        layer = cv2.warpAffine(scaled, placing, (width, height))
        yield (background + layer[..., 3:] / 255 * (layer[..., :3] - background.astype(float))).astype(np.uint8)


def slides(stills: list[Image]) -> Iterator[Image]:
    """One is held, and the others are zoomed into and panned over."""
    for number, still in enumerate(stills):
        still = cv2.resize(still, (640, 360), interpolation=cv2.INTER_AREA)
        for share in np.linspace(0, min(number, 1), FRAMES):
            yield cv2.warpAffine(still, cv2.getRotationMatrix2D((200 * number, 150), 0, 1 + 0.15 * share), (640, 360))


def write_cases(build: Path, footage: Path, scratch: Path) -> Path:
    by_subject = defaultdict(list)
    for row in map(json.loads, (build / "manifest.jsonl").read_text().splitlines()):
        if row["subject"] and not row["cuts"]:
            by_subject[row["subject"]].append(row)
    pairs = [row for rows in by_subject.values() for row in rows[:: max(1, len(rows) - 1)]]
    grounds = [read_video(path, 0, 1)[0] for path in sorted(footage.glob("objects/*.mp4"))]
    rows: list[dict[str, Any]] = [json.loads((footage / "subjects/cases.jsonl").read_text()) | {"method": "real"}]
    rows[0] |= {name: str(footage / "subjects" / rows[0][name]) for name in ("video", "reference_image")}
    for number, pair in enumerate(pairs):
        name = next(entry["name"] for entry in pair["cast"] if entry["id"] == pair["subject"])
        case = {"id": f"{number} {name}", "subject": name, "reference_image": str(build / pair["reference_image"])}
        reference, ground = read_image(build / pair["reference_image"]), grounds[number % len(grounds)]
        fakes = {method: pasted(reference, ground, **how) for method, how in PASTES.items()}
        fakes["slideshow"] = slides([read_image(build / pair["shots"][0]["keyframe"]), ground, grounds[0]])
        rows.append(case | {"method": "real", "video": str(build / pair["video"])})
        for method, frames in fakes.items():
            write_video(scratch / f"{number}-{method}.mp4", frames, Fraction(24), CRF)
            rows.append(case | {"method": method, "video": f"{number}-{method}.mp4"})
    (scratch / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return scratch / "cases.jsonl"


def main() -> None:
    build, *cache = (Path(argument).absolute() for argument in sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        cases = write_cases(build, Path(os.environ["SHOTWRIGHT_FOOTAGE"]), Path(scratch))
        job = prepare(
            "bench_muss", inputs=[cases], output=f"{scratch}/out", profile="small", cache=next(iter(cache), None)
        )
        (outcome,) = job.run()
    keys, by_method = ("ACP-Var", "CP-Rate", "Subj.Recall", "Ref-Sub.Con", "Slideshow"), defaultdict(list)
    print(f"{'':<36}", *(f"{key:>12}" for key in keys))
    for row in outcome.manifest:
        values = [np.nan if row["scores"][key] is None else row["scores"][key] for key in keys]
        by_method[row["method"]].append(values)
        print(f"{row['id']:<26}{row['method']:<10}", *(f"{value:>12.2f}" for value in values))
    ranges = {m: np.transpose([np.nanmin(v, axis=0), np.nanmax(v, axis=0)]).tolist() for m, v in by_method.items()}
    print(json.dumps({method: dict(zip(keys, own, strict=True)) for method, own in ranges.items()}))


if __name__ == "__main__":
    main()
