"""Time and memory of the large profile's video generators on a GPU, at their real sizes and with random weights.

    python benchmarks/generators.py [--tiny]

It needs a card of about 48 GB. Memory is what a part takes beyond the weights. --tiny tries the script itself.
"""

import argparse
import json
from functools import partial
from typing import Any

import torch
from diffusers import AutoencoderKLWan, WanTransformer3DModel, WanVACETransformer3DModel
from stopwatch import device_name, measure, show

from shotwright.models.device import best_device
from shotwright.models.generators.loading import working_dtype
from shotwright.models.generators.offload import UNTILED_PIXELS
from shotwright.models.generators.wan import VAE_DTYPE

# The defaults of diffusers' classes are Wan2.1's at 14B.
NETWORK_5B = {"num_attention_heads": 24, "ffn_dim": 14336, "num_layers": 30, "in_channels": 48, "out_channels": 48}
VAE_5B = {"base_dim": 160, "decoder_base_dim": 256, "z_dim": 48, "is_residual": True, "patch_size": 2}
VAE_5B |= {"in_channels": 12, "out_channels": 12, "scale_factor_spatial": 16}
GENERATORS = {
    "VACE 14B": (WanVACETransformer3DModel, {}, {}, (81, 480, 832)),
    "TI2V 5B": (WanTransformer3DModel, NETWORK_5B, VAE_5B, (121, 704, 1280)),
}


def beyond_weights(work: Any, repeats: int) -> tuple[torch.Tensor, dict[str, float]]:
    held = torch.cuda.memory_allocated() / 1e9
    result, row = measure(work, repeats)
    return result, {"seconds": row["seconds"], "working_gigabytes": row.get("peak_gigabytes", 0) - held}


def time_parts(kind: Any, sizes: dict[str, Any], vae_sizes: dict[str, Any], shape: tuple[int, ...]) -> dict[str, Any]:
    vae, video, rows = AutoencoderKLWan(**vae_sizes).to(VAE_DTYPE), torch.rand(1, 3, *shape) * 2 - 1, {}
    vae.use_tiling = shape[1] * shape[2] > UNTILED_PIXELS
    latents, rows["encode"] = beyond_weights(lambda: vae.encode(video).latent_dist.mode(), 0)
    rows["decode"] = beyond_weights(lambda: vae.decode(latents).sample, 0)[1]
    torch.set_default_dtype(working_dtype())
    network, latents = kind(**sizes), latents.to(working_dtype())
    run_pass = partial(network, latents, torch.tensor([900.0]), torch.randn(1, 512, network.config.text_dim))
    if kind is WanVACETransformer3DModel:
        run_pass = partial(run_pass, control_hidden_states=torch.randn(1, 96, *latents.shape[2:]))
    torch.set_default_dtype(torch.float32)
    rows["one pass"] = beyond_weights(lambda: run_pass().sample, 1)[1]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true")
    is_tiny, rows = parser.parse_args().tiny, {}
    for name, (kind, sizes, vae_sizes, shape) in GENERATORS.items():
        if is_tiny:
            sizes, shape = sizes | {"num_attention_heads": 1, "ffn_dim": 8}, (5, 32, 32)
            vae_sizes = vae_sizes | {"base_dim": 8, "decoder_base_dim": 8}
        with torch.no_grad(), best_device():
            own = {f"{name}, {part}": row for part, row in time_parts(kind, sizes, vae_sizes, shape).items()}
        show(own)
        rows |= own
    print(json.dumps({"device": device_name()} | rows))


if __name__ == "__main__":
    main()
