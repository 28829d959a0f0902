"""Run in a ComfyUI checkout: saves small networks of its own classes into a models folder, with what they compute."""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

sys.path.insert(0, ".")
from comfy.cli_args import args

args.cpu = True
from comfy import ops  # noqa: E402
from comfy.ldm.flux.model import Flux  # noqa: E402
from comfy.ldm.models.autoencoder import AutoencoderKL  # noqa: E402
from comfy.ldm.wan import model, vae, vae2_2  # noqa: E402

MODELS, CASES = Path(sys.argv[1]), {}
torch.manual_seed(0)
torch.set_grad_enabled(False)


def saved(network, name):
    for key, weights in network.named_parameters():
        is_gain = "norm" in key or "gamma" in key
        weights.normal_(float(is_gain), 0.1 if is_gain or weights.ndim == 1 else weights[0].numel() ** -0.5)
    (MODELS / name).parent.mkdir(parents=True, exist_ok=True)
    save_file(network.state_dict(), MODELS / name)
    return network.eval()


sizes = {"dim": 128, "num_heads": 1, "ffn_dim": 32, "num_layers": 2, "vace_layers": 2, "vace_in_dim": 96}
vace = saved(model.VaceWanModel(**sizes, operations=ops.disable_weight_init), "diffusion_models/vace.safetensors")
latents, text, control = torch.randn(1, 16, 2, 4, 6), torch.randn(1, 5, 4096), torch.randn(1, 96, 2, 4, 6)
made = vace(latents, torch.tensor([700.0]), text, vace_context=control[:, None], vace_strength=[1.0])
CASES["vace"] = latents, text, control, made

video, shape = torch.rand(1, 3, 5, 32, 32) * 2 - 1, {"dim": 8, "temperal_downsample": [False, True, True]}
for name, coder in {
    "wan2.1": vae.WanVAE(z_dim=16, **shape),
    "wan2.2": vae2_2.WanVAE(z_dim=48, dec_dim=8, **shape),
}.items():
    coded = saved(coder, f"vae/{name}.safetensors").encode(video)
    CASES[name] = video, coded, coder.decode(coded).clamp(-1, 1)

picture = {"double_z": True, "z_channels": 4, "resolution": 32, "in_channels": 3, "out_ch": 3, "ch": 32}
picture |= {"ch_mult": [1, 1], "num_res_blocks": 1, "attn_resolutions": [], "dropout": 0.0}
coder = saved(AutoencoderKL(ddconfig=picture, embed_dim=4), "vae/flux.safetensors")
CASES["flux"] = (coded := torch.randn(1, 4, 8, 8)), coder.decode(coded)
torch.save(CASES, MODELS / "cases.pt")

# diffusers' converter knows only FLUX.1's real width, so these have shapes and no values.
both = {"hidden_size": 3072, "num_heads": 24, "depth": 1, "depth_single_blocks": 1, "theta": 1, "txt_ids_dims": []}
kontext = {"in_channels": 16, "out_channels": 16, "patch_size": 2, "vec_in_dim": 768, "context_in_dim": 4096}
kontext |= {"mlp_ratio": 4.0, "axes_dim": [16, 56, 56], "qkv_bias": True, "guidance_embed": True}
klein = {"in_channels": 128, "out_channels": 128, "patch_size": 1, "vec_in_dim": None, "context_in_dim": 7680}
klein |= {"mlp_ratio": 3.0, "axes_dim": [32] * 4, "qkv_bias": False, "guidance_embed": False}
klein |= {"global_modulation": True, "mlp_silu_act": True, "ops_bias": False}
for name, own in {"kontext": kontext, "klein": klein}.items():
    tensors = Flux(**both, **own, device="meta", operations=ops.disable_weight_init).state_dict()
    (MODELS / f"{name}.json").write_text(json.dumps({key: tensor.shape for key, tensor in tensors.items()}))
