"""Object removal: Shotwright's remover beside cv2.inpaint on each frame, where the background is known.

    SHOTWRIGHT_FOOTAGE=path/to/footage python benchmarks/removal.py

A real object is cut out of one clip and pasted, moving, over another. PSNR is taken under the pasted object,
against the clip as it was. Times are CPU seconds. Exits with 1 if the mean gain is under 5 dB.
"""

import json
import os
import sys
import time
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from statistics import mean

import cv2
import numpy as np

from shotwright.media.arrays import Frames, Masks
from shotwright.media.decode import read_video
from shotwright.models.inpaint import FlowRemover
from shotwright.models.roles import Removal, Remover

FRAMES = 48
HEIGHT = 480
OBJECT_SIZE = 0.4  # its longer side, in frame heights
REQUIRED_GAIN_DB = 5
ROW = "{:<20}{:<8}{:>8}{:>12}{:>8}{:>8}{:>10}{:>12}"


@dataclass(frozen=True)
class Case:
    name: str
    camera: str
    background: str
    start_frame: int
    pasted: str


CASES = (
    Case("bridge", "still", "films/tears_of_steel_100s.mp4", 600, "dog"),
    Case("laboratory", "still", "films/tears_of_steel_100s.mp4", 1288, "parkour"),
    Case("sniper", "still", "films/tears_of_steel_100s.mp4", 1971, "car-roundabout"),
    Case("meadow", "still", "films/bbb_720p_60s.mp4", 740, "parkour"),
    Case("skyline", "moving", "films/tears_of_steel_100s.mp4", 1690, "dog"),
    Case("tower", "moving", "films/tears_of_steel_100s.mp4", 1790, "parkour"),
    # In the rest, the object also crosses the clip's own moving subject.
    Case("rooftops", "moving", "films/sintel_rooftops_26s.mp4", 330, "car-roundabout"),
    Case("roundabout", "moving", "objects/car-roundabout.mp4", 0, "dog"),
    Case("lawn", "moving", "objects/dog.mp4", 0, "parkour"),
    Case("parkour", "moving", "objects/parkour.mp4", 0, "car-roundabout"),
    Case("trees", "moving", "objects/bmx-trees.mp4", 0, "dog"),
)


@dataclass(frozen=True)
class Result:
    psnr: float
    unseen_share: float
    seconds_per_frame: float


class PerFrameRemover:
    """OpenCV's inpainting (Telea's method), which knows nothing of other frames."""

    def remove(self, frames: Frames, masks: Masks) -> Removal:
        filled = [
            cv2.inpaint(frame, mask.astype(np.uint8), 3, cv2.INPAINT_TELEA)
            for frame, mask in zip(frames, masks, strict=True)
        ]
        return Removal(np.stack(filled), masks, unseen_share=1.0)


def read_background(footage: Path, case: Case) -> Frames:
    frames = read_video(footage / case.background, case.start_frame, case.start_frame + FRAMES)
    size = round(frames.shape[2] * HEIGHT / frames.shape[1]), HEIGHT
    return np.stack([cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in frames])


def paste_object(footage: Path, name: str, background: Frames) -> tuple[Frames, Masks]:
    """The background with the object crossing it from right to left, and the object's masks."""
    donor = read_video(footage / "objects" / f"{name}.mp4", 0, FRAMES)
    mask_files = sorted((footage / "objects" / f"{name}_masks").glob("*.png"))
    height, width = background.shape[1:3]
    frames, masks = background.copy(), np.zeros(background.shape[:3], bool)
    for index, progress in enumerate(np.linspace(0, 1, FRAMES)):
        outline = cv2.imread(str(mask_files[index]), cv2.IMREAD_GRAYSCALE)
        left, top, box_width, box_height = cv2.boundingRect(outline)
        scale = OBJECT_SIZE * height / max(box_width, box_height)
        x, y = width * (0.8 - 0.6 * progress), height * (0.6 + 0.08 * np.sin(2 * np.pi * progress))
        placing = np.array(
            [[scale, 0, x - scale * (left + box_width / 2)], [0, scale, y - scale * (top + box_height / 2)]]
        )
        masks[index] = cv2.warpAffine(outline, placing, (width, height), flags=cv2.INTER_NEAREST) > 0
        frames[index][masks[index]] = cv2.warpAffine(donor[index], placing, (width, height))[masks[index]]
    return frames, masks


def measure(remover: Remover, frames: Frames, masks: Masks, background: Frames) -> Result:
    started = time.process_time()
    removal = remover.remove(frames, masks)
    seconds = time.process_time() - started
    error = np.mean((removal.frames[masks].astype(np.float64) - background[masks]) ** 2)
    return Result(float(10 * np.log10(255**2 / error)), removal.unseen_share, seconds / len(frames))


def print_row(name: str, camera: str, ours: Result, baseline: Result) -> None:
    decibels = (f"{value:.1f}" for value in (ours.psnr, baseline.psnr, ours.psnr - baseline.psnr))
    rest = (f"{value:.3f}" for value in (ours.unseen_share, ours.seconds_per_frame, baseline.seconds_per_frame))
    print(ROW.format(name, camera, *decibels, *rest), flush=True)


def average(results: list[Result]) -> Result:
    return Result(*(mean(column) for column in zip(*map(astuple, results), strict=True)))


def main() -> int:
    if "SHOTWRIGHT_FOOTAGE" not in os.environ:
        sys.exit("Set SHOTWRIGHT_FOOTAGE to the folder that holds films/ and objects/.")
    footage = Path(os.environ["SHOTWRIGHT_FOOTAGE"])
    cv2.setNumThreads(1)

    print(ROW.format("clip", "camera", "PSNR", "cv2 PSNR", "gain", "unseen", "s/frame", "cv2 s/frame"))
    ours, baseline = [], []
    for case in CASES:
        background = read_background(footage, case)
        frames, masks = paste_object(footage, case.pasted, background)
        ours.append(measure(FlowRemover(), frames, masks, background))
        baseline.append(measure(PerFrameRemover(), frames, masks, background))
        print_row(case.name, case.camera, ours[-1], baseline[-1])
    print_row("mean", "", average(ours), average(baseline))

    gains = {case.name: a.psnr - b.psnr for case, a, b in zip(CASES, ours, baseline, strict=True)}
    gain = mean(gains.values())
    figures = {"shotwright": asdict(average(ours)), "cv2_inpaint": asdict(average(baseline))}
    print(json.dumps({"psnr_gain_db": gain, "psnr_gain_db_by_clip": gains, **figures}))
    return int(gain < REQUIRED_GAIN_DB)


if __name__ == "__main__":
    sys.exit(main())
