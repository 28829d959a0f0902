"""Checking the Triton kernels on a GPU, and timing 5B-size steps of Goku-Edit there, beside diffusers' blocks.

    python benchmarks/gpu.py [--attention native|xformers|flash] [--tiny]

The weights are random, so nothing is downloaded. It needs a card of about 48 GB. It exits with 1 if a kernel or a
way of sampling differs from its reference. --tiny tries the script itself, on a CPU under TRITON_INTERPRET=1.
"""

import argparse
import json
import sys
from functools import partial
from typing import Any

import torch
from accelerate import Accelerator
from diffusers.models.attention_dispatch import attention_backend
from four_passes import FourPasses
from full_size import TINY, Sizes
from stopwatch import device_name, measure, show

from shotwright.goku_edit.guidance import Guide
from shotwright.goku_edit.learner import Learner
from shotwright.goku_edit.loss import losses_of
from shotwright.goku_edit.options import PATCH, VIDEO, Guidance, Recipe, Sampling
from shotwright.goku_edit.sampling import sample
from shotwright.kernels import kernels, using_kernels
from shotwright.models.device import best_device

# Mean difference over mean size. Guidance multiplies the rounding of thirty layers in bfloat16.
KERNEL_TOLERANCE, STEP_TOLERANCE = 0.01, 0.2
FAST_STEPS = 10


def difference(found: torch.Tensor, expected: torch.Tensor) -> float:
    return ((found - expected).abs().mean() / expected.abs().mean()).item()


def check_kernels(sizes: Sizes, config: Any) -> dict[str, dict[str, float]]:
    count, width = torch.Size(sizes.video).numel() // PATCH**2, config.heads * config.head_width
    (tokens, change), (shift, scale) = torch.randn(2, 1, count, width, dtype=sizes.dtype), torch.randn(2, 1, 1, width)
    calls = {
        "modulate": (tokens, shift, scale),
        "add_gated": (tokens, change, scale),
        "norm_and_rotate": (tokens, torch.randn(width, dtype=sizes.dtype), torch.randn(count, config.head_width // 2)),
    }
    rows = {}
    for name, inputs in calls.items():
        expected, plain = measure(partial(getattr(kernels(), name), *inputs), 20)
        with using_kernels("fused"):
            found, fused = measure(partial(getattr(kernels(), name), *inputs), 20)
        rows[name] = fused | {"speedup": plain["seconds"] / fused["seconds"], "difference": difference(found, expected)}
    return rows


def time_steps(sizes: Sizes, is_isolated: bool) -> tuple[Any, dict[str, dict[str, float]]]:
    model, timestep = sizes.model(isolates_conditions=is_isolated), torch.tensor(900.0)
    batch, rows, expected = sizes.batch(model), {}, None
    inputs = model, batch.conditions, batch.text, batch.no_text
    if not is_isolated:
        passes = FourPasses(*inputs)
        expected, rows["diffusers"] = measure(lambda: passes.velocities(batch.targets, timestep, Guidance())[VIDEO], 1)
    for form in ("plain", "fused"):
        step = partial(Guide(*inputs, Guidance(), 1).velocities, batch.targets, timestep, 0)
        with using_kernels(form):
            found, row = measure(lambda step=step: step()[VIDEO], 1)
        expected = found if expected is None else expected
        name = ("isolated" if is_isolated else "exact") + (", fused" if form == "fused" else "")
        rows[name] = row | {"difference": difference(found, expected)}
    return model.config, rows


def time_fast_preset(sizes: Sizes, attention: Any) -> dict[str, float]:
    """Its steps differ, so this is their mean over a short run."""
    model = sizes.model(isolates_conditions=True)
    batch, sampling = sizes.batch(model), Sampling(Guidance().fast(), FAST_STEPS, attention=attention, kernels="fused")
    with torch.device("cpu"):  # where it draws its noise
        _, row = measure(lambda: sample(model, batch.conditions, batch.text, batch.no_text, sampling)[VIDEO], 0)
    return row | {"seconds": row["seconds"] / FAST_STEPS}


def time_training(sizes: Sizes) -> dict[str, float]:
    """One pair, with LoRA of rank 128 and gradient checkpointing."""
    with best_device():
        batch = sizes.batch(model := sizes.model())
    recipe = Recipe(2, 1, 1e-4, lora_rank=128, in_bfloat16=sizes.dtype == torch.bfloat16, checkpoints_gradients=True)
    learner = Learner(model, recipe, Accelerator())

    def step() -> torch.Tensor:
        with learner.precision():
            loss = sum(losses_of(learner.network, batch, recipe.objective, [torch.Generator()]).values())
        loss.backward()
        assert learner.update(0)
        return loss.detach()

    return measure(step, 1)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attention", default="native", choices=["native", "xformers", "flash"])
    parser.add_argument("--tiny", action="store_true")
    options = parser.parse_args()
    if not (options.tiny or torch.cuda.is_available()):
        sys.exit("There is no GPU here.")
    sizes, steps = TINY if options.tiny else Sizes(), {}
    torch.manual_seed(0)
    with torch.no_grad(), best_device(), attention_backend(options.attention):
        for is_isolated in (False, True):
            config, rows = time_steps(sizes, is_isolated)
            steps |= rows
        steps["fast, fused"] = time_fast_preset(sizes, options.attention)
        checked = check_kernels(sizes, config)
    for row in steps.values():
        row["speedup"] = steps["diffusers"]["seconds"] / row["seconds"]
    show(checked | steps)
    with attention_backend(options.attention):
        show({"training": (training := time_training(sizes))})
    print(json.dumps({"device": device_name(), "kernels": checked, "steps": steps, "training": training}))
    limits = (checked, KERNEL_TOLERANCE), (steps, STEP_TOLERANCE)
    sys.exit(not all(row.get("difference", 0) <= limit for rows, limit in limits for row in rows.values()))


if __name__ == "__main__":
    main()
