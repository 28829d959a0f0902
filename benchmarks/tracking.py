"""Mask tracking: Shotwright's tracker beside stock SAM 2.1 tiny, both from the true first box.

    SHOTWRIGHT_FOOTAGE=path/to/footage python benchmarks/tracking.py [--frames N] [--clips dog parkour]

The footage's objects/ folder holds NAME.mp4 and NAME_masks/*.png. Loading models and decoding are not timed.
"""

import argparse
import json
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import mean

import cv2
import numpy as np
import torch
from transformers import Sam2VideoModel, Sam2VideoProcessor

from shotwright.media.arrays import Box, Frames, Masks
from shotwright.media.decode import read_video
from shotwright.media.masks import mask_box, mask_iou
from shotwright.models.device import best_device
from shotwright.models.roles import Tracker
from shotwright.models.sam2 import Sam2Tracker

CHECKPOINT = "facebook/sam2.1-hiera-tiny"
ROW = "{:<16}{:>8}{:>8}{:>11}{:>10}{:>15}{:>9}"


class StockTracker:
    """SAM 2 as transformers documents it: every whole frame at 1024 pixels, forwards from the prompt."""

    def __init__(self, name: str) -> None:
        self._model = Sam2VideoModel.from_pretrained(name, use_safetensors=True).to(best_device())
        self._processor = Sam2VideoProcessor.from_pretrained(name)

    def track(self, frames: Frames, frame_index: int, boxes: Sequence[Box]) -> Masks:
        session = self._processor.init_video_session(video=frames, inference_device=self._model.device)
        self._processor.add_inputs_to_inference_session(
            session, frame_index, list(range(len(boxes))), input_boxes=[[list(box) for box in boxes]]
        )
        masks = np.zeros(frames.shape[:3], bool)
        for output in self._model.propagate_in_video_iterator(session, frame_index):
            [parts] = self._processor.post_process_masks([output.pred_masks], [frames.shape[1:3]])
            masks[output.frame_idx] = parts.cpu().numpy().any(axis=(0, 1))
        return masks


@dataclass(frozen=True)
class Result:
    frames: int
    iou: float
    seconds: float
    stock_iou: float
    stock_seconds: float

    @property
    def speedup(self) -> float:
        return self.stock_seconds / self.seconds

    def row(self, name: str) -> str:
        figures = self.iou, self.stock_iou, self.seconds / self.frames, self.stock_seconds / self.frames
        return ROW.format(name, self.frames, *(f"{figure:.3f}" for figure in figures), f"{self.speedup:.1f}")


def read_clip(folder: Path, name: str, frame_count: int | None) -> tuple[Frames, Masks]:
    paths = sorted((folder / f"{name}_masks").glob("*.png"))[:frame_count]
    truth = np.stack([cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) > 0 for path in paths])
    return read_video(folder / f"{name}.mp4", end_frame=frame_count), truth


def measure(tracker: Tracker, frames: Frames, truth: Masks) -> tuple[float, float]:
    """The mean IoU, and the seconds taken."""
    box = mask_box(truth[0])
    if box is None:
        raise ValueError("The object must be in the first frame.")
    started = time.perf_counter()
    masks = tracker.track(frames, 0, [box])
    seconds = time.perf_counter() - started
    return mean(mask_iou(mask, true) for mask, true in zip(masks, truth, strict=True)), seconds


def overall(results: Sequence[Result]) -> Result:
    """Times add up; for IoU each clip counts once, whatever its length, as in DAVIS."""
    return Result(
        frames=sum(result.frames for result in results),
        iou=mean(result.iou for result in results),
        seconds=sum(result.seconds for result in results),
        stock_iou=mean(result.stock_iou for result in results),
        stock_seconds=sum(result.stock_seconds for result in results),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--frames", type=int, metavar="N", help="the first N of each clip; default: all")
    parser.add_argument("--clips", nargs="+", metavar="NAME", help="default: all")
    options = parser.parse_args()
    folder = Path(os.environ.get("SHOTWRIGHT_FOOTAGE", "")) / "objects"
    available = sorted(path.stem for path in folder.glob("*.mp4"))
    if not available:
        parser.error("set SHOTWRIGHT_FOOTAGE to a folder that has objects/*.mp4")
    if not set(options.clips or ()) <= set(available):
        parser.error(f"the clips are {', '.join(available)}")
    if options.frames is not None and options.frames < 1:
        parser.error("--frames must be at least 1")

    ours, stock = Sam2Tracker(CHECKPOINT), StockTracker(CHECKPOINT)
    print(ROW.format("clip", "frames", "IoU", "stock IoU", "s/frame", "stock s/frame", "speedup"), flush=True)
    results = {}
    for name in options.clips or available:
        frames, truth = read_clip(folder, name, options.frames)
        results[name] = Result(len(frames), *measure(ours, frames, truth), *measure(stock, frames, truth))
        print(results[name].row(name), flush=True)
    total = overall(list(results.values()))
    print(total.row("all"))
    summary = {
        **asdict(total),
        "iou_gap": total.stock_iou - total.iou,
        "speedup": total.speedup,
        "device": str(best_device()),
        "threads": torch.get_num_threads(),
        "clips": {name: asdict(result) for name, result in results.items()},
    }
    print(json.dumps(summary))


if __name__ == "__main__":
    main()
