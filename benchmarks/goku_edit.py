"""Training a small Goku-Edit from scratch on procedural clips, and how well and how fast it then edits unseen ones.

    python benchmarks/goku_edit.py [--ablations] [--steps N] [--folder DIR]

It trains the paper's model and one with isolated conditions; with --ablations, two more. Each gets the same steps,
and a folder is resumed. The fast preset is the isolated model with SpatialCFG on the first 30% of the steps, and all
guidance on every other step.
"""

import argparse
import json
import math
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median

import torch
from four_passes import sample_plainly
from shapes import CHANNELS, TEXT_WIDTH, Pairs, decode, draw_pairs
from torch.nn.functional import interpolate

from shotwright.goku_edit.learner import Learner
from shotwright.goku_edit.loss import Batch
from shotwright.goku_edit.model import GokuEdit
from shotwright.goku_edit.options import MASK, VIDEO, Guidance, Objective, Recipe, Sampling
from shotwright.goku_edit.sampling import sample
from shotwright.goku_edit.training import train
from shotwright.progress import Headway, listening
from shotwright.team import join_team

FRAMES, SIDE, BATCH, UNSEEN, SAMPLING_STEPS, SHIFT = 2, 24, 16, 48, 20, 3
SIZES = {"channels": CHANNELS, "text_width": TEXT_WIDTH, "heads": 2, "head_width": 48, "ffn_width": 192, "depth": 3}
SIZES |= {"time_width": 64, "mask_scale": 2}
VARIANTS: dict[str, dict[str, bool]] = {
    "paper": {},
    "isolated": {"isolates_conditions": True},
    "one_branch": {"has_mask_branch": False},
    "unaligned": {"aligns_rope": False},
}
GUIDANCE = Guidance(s_text=1.5)
SAMPLERS = {  # each with its model
    "no SpatialCFG": ("paper", replace(GUIDANCE, s_e=1, s_m=1)),
    "first 30%": ("paper", replace(GUIDANCE, end=0.3)),
    "every other": ("paper", replace(GUIDANCE, every=2)),
    "isolated, 30%": ("isolated", replace(GUIDANCE, end=0.3)),
    "fast": ("isolated", GUIDANCE.fast()),
}
SEEDS = 3


def trained(variant: str, steps: int, folder: Path) -> GokuEdit:
    torch.manual_seed(0)
    model = GokuEdit(**SIZES | VARIANTS[variant])

    def batches(step: int, number: int) -> Batch:
        pairs = draw_pairs([(0, step, place) for place in range(BATCH)], FRAMES, SIDE)
        return pairs.as_batch(model.config.mask_scale, model.config.has_mask_branch)

    def show(headway: Headway) -> None:
        if headway.done % max(1, steps // 10) == 0:
            print(f"{variant}, step {headway.done}: {headway.note}")

    started, recipe = time.perf_counter(), Recipe(steps, BATCH, 3e-3, BATCH, objective=Objective(shift=SHIFT))
    with listening(show):
        train(Learner(model, recipe, join_team()), batches, folder)
    print(f"{variant} took {time.perf_counter() - started:.0f} s")
    return model.eval()


def edit(model: GokuEdit, pairs: Pairs, guidance: Guidance, seed: int) -> dict[str, torch.Tensor]:
    batch = pairs.as_batch(model.config.mask_scale).to(model.device)
    latents = sample(
        model, batch.conditions, batch.text, batch.no_text, Sampling(guidance, SAMPLING_STEPS, SHIFT), seed
    )
    return {branch: decode(own).clamp(-1, 1).cpu() for branch, own in latents.items()}


def evaluate(model: GokuEdit, guidance: Guidance, seed: int) -> dict[str, float]:
    """Errors are mean absolute differences; a ratio is to that of copying the source."""
    pairs, others = (draw_pairs([(1, number) for number in range(UNSEEN)], FRAMES, SIDE, which) for which in (0, 1))
    made, inside = edit(model, pairs, guidance, seed), pairs.mask > 0

    def error(video: torch.Tensor, where: torch.Tensor) -> float:
        return (video - pairs.edited)[where].abs().mean().item()

    iou = math.nan
    if MASK in made:
        found = interpolate(made[MASK].mean(1), size=(SIDE, SIDE), mode="bilinear") > 0
        iou = ((found & inside[:, 0]).sum((1, 2, 3)) / (found | inside[:, 0]).sum((1, 2, 3))).mean().item()
    copying = error(pairs.source, inside)
    return {
        "edit_error_ratio": error(made[VIDEO], inside) / copying,
        "told_otherwise": error(edit(model, others, guidance, seed)[VIDEO], inside) / copying,
        "error_outside": error(made[VIDEO], ~inside),
        "mask_iou": iou,
    }


def time_sampling(models: dict[str, GokuEdit], rows: dict[str, tuple[str, Guidance]]) -> dict[str, float]:
    """On a clip of 2,048 tokens, and as many again for its source. Medians, with the ways taking turns."""
    batch = draw_pairs([(1, 0)], 8, 64).as_batch(SIZES["mask_scale"]).to(models["paper"].device)
    ways = {"plain": (sample_plainly, "paper", GUIDANCE)} | {name: (sample, *row) for name, row in rows.items()}
    seconds, results = {name: [] for name in ways}, {}
    for _ in range(SEEDS):
        for name, (way, variant, guidance) in ways.items():
            started, sampling = time.perf_counter(), Sampling(guidance, SAMPLING_STEPS, SHIFT)
            results[name] = way(models[variant], batch.conditions, batch.text, batch.no_text, sampling)[VIDEO].cpu()
            seconds[name].append(time.perf_counter() - started)
    difference = (results["plain"] - results["paper"]).abs().max().item()
    return {name: median(own) for name, own in seconds.items()} | {"exact_difference": difference}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ablations", action="store_true")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        variants = list(VARIANTS)[: None if options.ablations else 2]
        models = {name: trained(name, options.steps, (options.folder or Path(scratch)) / name) for name in variants}
    rows = {name: (name, GUIDANCE) for name in models} | SAMPLERS
    rows = rows if options.ablations else {name: rows[name] for name in ("paper", "fast")}
    seconds, results = time_sampling(models, rows), {}
    for name, (variant, guidance) in rows.items():
        runs = [evaluate(models[variant], guidance, seed) for seed in range(SEEDS)]
        results[name] = {key: round(fmean(run[key] for run in runs), 4) for key in runs[0]}
        results[name]["speedup"] = round(seconds["plain"] / seconds[name], 2)
        print(f"{name:<16}", *(f"{key} {value:.3f} " for key, value in results[name].items()))
    figures = {"plain_seconds": seconds["plain"], "exact_difference": seconds["exact_difference"]}
    figures |= {"exact_speedup": results["paper"].pop("speedup"), "fast_speedup": results["fast"]["speedup"]}
    print(json.dumps(results["paper"] | figures | {"fast_edit_error_ratio": results["fast"]["edit_error_ratio"]}))


if __name__ == "__main__":
    main()
