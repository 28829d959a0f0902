"""Loading diffusers pipelines: safetensors only, no remote code, no progress bars."""

import json
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from huggingface_hub import hf_hub_download

from shotwright.models.device import best_device
from shotwright.models.generators.from_files import load_parts
from shotwright.models.generators.offload import place
from shotwright.models.generators.rules import Rules

DTYPES = {"cuda": torch.bfloat16, "cpu": torch.float32}
INDEX = "model_index.json"

Files = dict[str, Path]  # by the part of a pipeline that each holds


def working_dtype() -> torch.dtype:
    return DTYPES[best_device().type]


def seeded(seed: int) -> torch.Generator:
    """On the CPU, so that a seed means the same noise on every card."""
    return torch.Generator().manual_seed(seed)


def model_file(name: str, revision: str | None, file: str) -> Path:
    """One file of a folder or of a hub repository."""
    return Path(name, file) if Path(name).is_dir() else Path(hf_hub_download(name, file, revision=revision))


def read_index(name: str, revision: str | None, *kinds: str) -> dict[str, Any]:
    """A pipeline's `model_index.json`. Another kind of pipeline is refused before its weights are fetched."""
    index: dict[str, Any] = json.loads(model_file(name, revision, INDEX).read_bytes())
    if (kind := index.get("_class_name")) not in kinds:
        raise ValueError(f"it is a {kind}, not a {' or '.join(kinds)}")
    return index


def load_pipeline(
    kind: Any,
    name: str,
    revision: str | None,
    rules: Rules,
    vae_dtype: torch.dtype | None = None,
    files: Files | None = None,
    **parts: Any,
) -> Any:
    """`files` and `parts` are used in place of the pipeline's own, which are then not fetched."""
    dtypes = {"default": working_dtype(), "vae": vae_dtype or working_dtype()}
    if files:
        parts |= load_parts(files, json.loads(model_file(name, revision, INDEX).read_bytes()), name, dtypes)
    return made_ready(load_weights(kind, name, revision, dtypes, trust_remote_code=False, **parts), rules)


def load_weights(kind: Any, name: str, revision: str | None, dtype: Any, **options: Any) -> Any:
    for library in (diffusers, transformers):
        library.utils.logging.disable_progress_bar()  # their bars would tear through ours
    return kind.from_pretrained(name, revision=revision, dtype=dtype, use_safetensors=True, **options)


def made_ready(pipeline: Any, rules: Rules) -> Any:
    pipeline.set_progress_bar_config(disable=True)
    if rules.shift:
        config = pipeline.scheduler.config
        key = "flow_shift" if "flow_shift" in config else "shift"  # UniPC's name for it, or Euler's
        pipeline.scheduler = pipeline.scheduler.from_config(config, **{key: rules.shift})
    place(pipeline, rules)
    return pipeline
