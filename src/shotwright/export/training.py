"""A training in an output folder: its row, its files, and its loss curves and samples on a page."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from shotwright.export.pages import MediaLinks, render
from shotwright.export.rows import MEDIA_FOLDER, Listing, describe
from shotwright.files import write_text
from shotwright.goku_edit.card import CHECKPOINT_FOLDER
from shotwright.media.sampling import spread
from shotwright.records import Sample, Trained

PROGRESS_FILE = "progress.html"
POINTS, SHOWN_STEPS = 200, 6


@dataclass(frozen=True)
class Curve:
    branch: str
    low: float
    high: float
    points: list[tuple[float, float]]  # in a square of side 1, from its top left, on a logarithmic scale
    last: float


def list_training(trained: Trained) -> Listing:
    own = {f"{CHECKPOINT_FOLDER}/{file.name}": file for file in sorted(trained.checkpoint.iterdir())}
    samples = [
        {"step": each.step, "instruction": each.instruction, "video": _exported(each)} for each in trained.samples
    ]
    row = describe(trained) | {
        "checkpoint": CHECKPOINT_FOLDER,
        "files": [{"path": name} for name in own],
        "steps": trained.steps,
        "pairs": sum(trained.buckets.values()),
        "buckets": [bucket._asdict() | {"pairs": count} for bucket, count in trained.buckets.items()],
        "losses": {branch: [round(step[branch], 6) for step in trained.losses] for branch in trained.losses[0]},
        "samples": samples,
    }
    return Listing(row, own | {_exported(sample): sample.video for sample in trained.samples}, trained)


def _exported(sample: Sample) -> str:
    return f"{MEDIA_FOLDER}/step-{sample.step}/{sample.video.name}"


def write_progress(workspace: Path, trained: Trained) -> None:
    """Beside the workspaces, so that there is one page to keep open."""
    root = workspace.parent
    links = MediaLinks(root)
    shown = training_section(trained, trained.checkpoint.relative_to(root.parent), lambda s: links.get_url(s.video))
    write_text(root / PROGRESS_FILE, render("progress.html.jinja", name=root.parent.name, training=shown))


def exported_section(trained: Trained) -> dict[str, Any]:
    return training_section(trained, Path(CHECKPOINT_FOLDER), _exported)


def training_section(trained: Trained, checkpoint: Path, locate: Callable[[Sample], str]) -> dict[str, Any]:
    by_step = defaultdict(list)
    for sample in trained.samples:
        by_step[sample.step].append({"instruction": sample.instruction, "address": locate(sample)})
    steps = sorted(by_step, reverse=True)
    shown = steps[:1] + [steps[1 + number] for number in spread(len(steps[1:]), min(len(steps[1:]), SHOWN_STEPS - 1))]
    return {
        "done": len(trained.losses),
        "steps": trained.steps,
        "checkpoint": checkpoint.as_posix(),
        "buckets": trained.buckets,
        "curves": [_curve(branch, [step[branch] for step in trained.losses]) for branch in trained.losses[0]],
        "samples": {step: by_step[step] for step in shown},
    }


def _curve(branch: str, losses: list[float]) -> Curve:
    """Means over runs of steps, since one step's loss is mostly the luck of its noise level."""
    means = np.array([part.mean() for part in np.array_split(losses, min(POINTS, len(losses)))]).clip(1e-9)
    heights = np.log(means.max() / means) / (np.log(means.max() / means.min()) or 1)
    points = list(zip(np.linspace(0, 1, len(means)).round(4).tolist(), heights.round(4).tolist(), strict=True))
    return Curve(branch, means.min(), means.max(), points, means[-1])
