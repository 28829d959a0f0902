"""Generators from the single files in ComfyUI's model folders."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from shotwright.errors import Refused
from shotwright.graph.declare import Kind, node
from shotwright.graph.settings import Choice, Host, Settings
from shotwright.models.single_files import Family, flux_family, wan_family

NETWORKS, ENCODERS, VAES = "diffusion_models", "text_encoders", "vae"
Network = Annotated[str, Field(json_schema_extra={"folder": NETWORKS})]
Encoder = Annotated[str, Field(json_schema_extra={"folder": ENCODERS})]
Vae = Annotated[str, Field(json_schema_extra={"folder": VAES})]

Named = dict[str, tuple[str, str, str]]  # for each part of a pipeline: the widget, its folder and its value


@node(Kind.VALUE, "input", id="ShotwrightUseWanFiles")
def use_wan_files(
    host: Host,
    settings: Settings | None = None,
    diffusion_model: Network = "",
    text_encoder: Encoder = "",
    vae: Vae = "",
    low_noise_model: Network = "",
    configs: str = "",
) -> Settings:
    """Use the Wan files that you have: VACE as video editor and remover, or Wan2.2 as animator. Goes after Settings.

    diffusion_model: Wan2.1 VACE, Wan2.2 TI2V-5B, or the high-noise half of Wan2.2 I2V-A14B. bf16, fp16 or fp8.
    text_encoder: UMT5-XXL, as ComfyUI's own loader takes it.
    vae: Wan2.2's for TI2V-5B, and otherwise Wan2.1's.
    low_noise_model: The other half of I2V-A14B.
    configs: A hub id or a diffusers folder for the configs and the tokenizer. Empty takes the publisher's, a few MB.
    """
    named = {
        "transformer": ("diffusion_model", NETWORKS, diffusion_model),
        "text_encoder": ("text_encoder", ENCODERS, text_encoder),
        "vae": ("vae", VAES, vae),
        "transformer_2": ("low_noise_model", NETWORKS, low_noise_model),
    }
    return _using(host, settings, wan_family, named, configs)


@node(Kind.VALUE, "input", id="ShotwrightUseFluxFiles")
def use_flux_files(
    host: Host,
    settings: Settings | None = None,
    diffusion_model: Network = "",
    text_encoder: Encoder = "",
    vae: Vae = "",
    t5xxl: Encoder = "",
    configs: str = "",
) -> Settings:
    """Use the FLUX files that you have as the image editor. Goes after Settings.

    diffusion_model: FLUX.2 klein or FLUX.1 Kontext. bf16, fp16 or fp8.
    text_encoder: Qwen3 for klein, and CLIP-L for Kontext.
    vae: The VAE of that FLUX.
    t5xxl: Kontext's second text encoder.
    configs: A hub id or a diffusers folder for the configs and the tokenizers. Empty takes the publisher's, a few MB.
    """
    named = {
        "transformer": ("diffusion_model", NETWORKS, diffusion_model),
        "text_encoder": ("text_encoder", ENCODERS, text_encoder),
        "vae": ("vae", VAES, vae),
        "text_encoder_2": ("t5xxl", ENCODERS, t5xxl),
    }
    return _using(host, settings, flux_family, named, configs)


def _using(
    host: Host, settings: Settings | None, identify: Callable[[Path], Family], named: Named, configs: str
) -> Settings:
    files = {part: host.find_weights(folder, name) for part, (_, folder, name) in named.items() if name.strip()}
    if "transformer" not in files:
        raise Refused("choose a diffusion_model.")
    family = identify(files["transformer"])
    for part, (widget, _, _) in named.items():
        if (part in files) != (part in family.parts):
            raise Refused(f"{family.title} {'takes no' if part in files else 'also needs a'} {widget}.")
    home = host.find_model(family.like, configs)
    backend, settings = family.of(files, str(home.path or home.name)), settings or Settings()
    return replace(settings, choices=(*settings.choices, *(Choice(role, None, backend) for role in family.roles)))
