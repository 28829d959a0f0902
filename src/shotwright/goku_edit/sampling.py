"""From noise to the latents of an edited video and its mask."""

import torch
from diffusers import UniPCMultistepScheduler
from diffusers.models.attention_dispatch import attention_backend
from torch import Tensor

from shotwright.goku_edit.guidance import Guide
from shotwright.goku_edit.model import Conditions, GokuEdit, Latents
from shotwright.goku_edit.options import VIDEO, Sampling
from shotwright.kernels import using_kernels
from shotwright.progress import report


@torch.no_grad()  # FSDP can't gather weights in inference mode
def sample(
    model: GokuEdit,
    conditions: Conditions,
    text: Tensor,
    no_text: Tensor,
    sampling: Sampling,
    seed: int = 0,
    opening: Tensor | None = None,
) -> Latents:
    """no_text: The encoder's features for an empty instruction.

    opening: The video's first latent frames, where an earlier window has made them.
    """
    branches, chance = tuple(model.ends), torch.Generator().manual_seed(seed)
    # Drawn on the CPU, so that a seed means the same on any device.
    latents = noise = {b: torch.randn(conditions.source[b].shape, generator=chance).to(text.device) for b in branches}
    solvers = {branch: solver(sampling) for branch in branches}
    guide = Guide(model, conditions, text, no_text, sampling.guidance, sampling.steps)
    with attention_backend(sampling.attention), using_kernels(sampling.kernels):
        for step, timestep in enumerate(solvers[VIDEO].timesteps):
            velocities = guide.velocities(latents, timestep, step)
            if opening is not None:  # the model has no input for those, so they are led straight from their noise
                velocities[VIDEO][:, :, : opening.shape[2]] = noise[VIDEO][:, :, : opening.shape[2]] - opening
            latents = {b: solvers[b].step(velocities[b], timestep, latents[b]).prev_sample for b in branches}
            report(step + 1, sampling.steps)
    if not all(made.isfinite().all() for made in latents.values()):
        raise ValueError("sampling gave values that are not numbers")
    return latents


def solver(sampling: Sampling) -> UniPCMultistepScheduler:
    """It remembers earlier steps, so each branch needs its own."""
    flow = {"prediction_type": "flow_prediction", "use_flow_sigmas": True}
    scheduler = UniPCMultistepScheduler(**flow, flow_shift=sampling.shift)
    scheduler.set_timesteps(sampling.steps)
    return scheduler
