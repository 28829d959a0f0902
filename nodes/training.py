"""Training Goku-Edit."""

import logging
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from shotwright.edits.verify.videos import open_videos
from shotwright.engine.run import Run
from shotwright.export.training import write_progress
from shotwright.goku_edit.card import Encoder, GokuModel, Shape, check_shape, new_model
from shotwright.goku_edit.encoding import Encoding
from shotwright.goku_edit.options import (
    SHIFT,
    Attention,
    Design,
    Objective,
    Recipe,
    Sampling,
    Shift,
    missing_library,
    uneven_batch,
)
from shotwright.goku_edit.workspace import Workspace
from shotwright.graph.declare import Kind, Share, node
from shotwright.graph.settings import Host
from shotwright.models.roles import EditNetwork, InstructionEncoder, VideoCoder
from shotwright.records import Draft, Drop, Edit, Example, Trained
from shotwright.team import from_first, place_in_team

log = logging.getLogger(__name__)

Side = Annotated[int, Field(ge=32, le=4096)]
Count = Annotated[int, Field(ge=1, le=10_000_000)]
LORA_RATE, FULL_RATE = 1e-4, 2e-5


@node(Kind.VALUE, "training", id="ShotwrightNewGokuEdit", title="New Goku-Edit", check=check_shape)
def new_goku_edit(
    host: Host,
    wan: str = "",
    text_encoder: Encoder = "qwen3-vl",
    qwen: str = "",
    width: Side = Shape.width,
    height: Side = Shape.height,
    frames: Annotated[int, Field(ge=5, le=1001)] = Shape.frames,
    mask_scale: Annotated[int, Field(ge=1, le=16)] = Design.mask_scale,
    mask_branch: bool = True,
    aligned_rope: bool = True,
    isolated_conditions: bool = False,
) -> GokuModel:
    """An untrained Goku-Edit, with both branches started from Wan.

    wan: A hub id or a folder in diffusers' layout. Empty is Wan-AI/Wan2.2-TI2V-5B-Diffusers.
    text_encoder: The paper's, with a projection that is learnt, or Wan's own, which Wan understands from the start.
    qwen: A hub id or a folder. Empty is Qwen/Qwen3-VL-8B-Instruct.
    width: With height, the area to train at. Each pair keeps its proportions.
    height: See width.
    frames: The most to train on, from the start of each pair, as 4n+1.
    mask_scale: The paper's n: the mask branch works at 1/n of the size.
    mask_branch: Off, there is one branch, and no mask or SpatialCFG.
    aligned_rope: In the coupling, give a mask token the position of the video token at its place.
    isolated_conditions: The source and the reference see only each other, so sampling works them out once: about
        half the work, for more memory. This can't be changed after training.
    """
    design = Design(mask_scale, mask_branch, aligned_rope, isolated_conditions)
    return new_model(design, Shape(width, height, frames), text_encoder, wan, qwen, host.find_model)


@node(Kind.ITEM, "training", id="ShotwrightEncodePairs")
def encode_pairs(
    edit: Edit | Draft, model: GokuModel, run: Run, coder: VideoCoder, encoder: InstructionEncoder
) -> Example | Drop:
    """Store each pair's latents and text features. A pair with no mask gets one from where its videos differ."""
    if isinstance(edit, Draft):
        return edit.unfinished()
    videos = open_videos(edit, run.once)
    return Encoding(model, coder, encoder, run).of_pair(edit, videos.source, videos.edited, videos.mask)


def _check_training(widgets: dict[str, Any]) -> str | None:
    return uneven_batch(widgets["batch_size"], widgets["pass_size"], place_in_team()[1]) or missing_library(widgets)


@node(Kind.TEAM, "training", id="ShotwrightTrainGokuEdit", title="Train Goku-Edit", check=_check_training)
def train_goku_edit(
    examples: list[Example],
    model: GokuModel,
    run: Run,
    network: EditNetwork,
    coder: VideoCoder,
    encoder: InstructionEncoder,
    steps: Count = 10_000,
    batch_size: Count = 8,
    learning_rate: Annotated[float, Field(ge=0, le=1, json_schema_extra={"step": 1e-7})] = 0.0,
    lora_rank: Annotated[int, Field(ge=0, le=1024)] = 128,
    precision: Literal["bfloat16", "float32"] = "bfloat16",
    mask_weight: Annotated[float, Field(ge=0, le=100)] = Objective.mask_weight,
    text_dropout: Share = Objective.text_dropout,
    coupling_dropout: Share = Objective.coupling_dropout,
    shift: Shift = SHIFT,
    pass_size: Count = 1,
    gradient_checkpointing: bool = True,
    fsdp: bool = True,
    attention: Attention = "native",
    save_every: Count = 500,
    keep_checkpoints: Count = 2,
    samples: Annotated[int, Field(ge=0, le=64)] = 2,
    sample_steps: Annotated[int, Field(ge=1, le=1000)] = 20,
) -> list[Trained]:
    """Train on all pairs. Run it again to resume; other pairs, or a change above gradient_checkpointing, start anew.

    steps: Of the optimiser. The rate warms up over the first 5%, and then falls along a cosine.
    batch_size: Pairs in a step, over all processes.
    learning_rate: At its peak. 0 is 0.0001 with LoRA, and 0.00002 without.
    lora_rank: 0 trains every weight, which takes several GPUs. Either way a checkpoint holds the whole model.
    precision: Of the arithmetic and the checkpoints. Weights that are trained are held in float32.
    mask_weight: The paper's λ: how much the mask branch's error counts.
    text_dropout: The share of pairs that are shown without their instruction, for s_text.
    coupling_dropout: The share in which the branches don't see each other, for SpatialCFG.
    shift: Above 1, more of the training is at high noise.
    pass_size: Pairs that go through the network together. More is quicker for small videos.
    gradient_checkpointing: Work each layer out twice, so as to hold only one layer's activations.
    fsdp: Under accelerate launch, share the weights out among the processes. Off, each holds them all.
    attention: native is torch's own. The others need their packages and a GPU.
    save_every: Steps between checkpoints, with their samples and the state to resume from.
    keep_checkpoints: How many of the latest stay on disk.
    samples: How many of the pairs to sample at each checkpoint.
    sample_steps: Of denoising, for those.
    """
    if not (examples := from_first(examples)):
        return []
    for made_for in {example.made_for for example in examples}:
        model.check_encoding(made_for)
    recipe = Recipe(
        steps,
        batch_size,
        learning_rate or (LORA_RATE if lora_rank else FULL_RATE),
        pass_size,
        lora_rank,
        in_bfloat16=precision == "bfloat16",
        seed=run.random("training").getrandbits(31),
        objective=Objective(mask_weight, text_dropout, coupling_dropout, shift),
        save_every=save_every,
        checkpoints_gradients=gradient_checkpointing,
        shards=fsdp,
        attention=attention,
    )
    folder = run.workspace(sorted(example.key for example in examples), model.design, recipe, network, coder, encoder)
    workspace = Workspace(folder, examples, steps, samples, keep_checkpoints)
    if not workspace.has_saved(steps):
        from shotwright.goku_edit.job import Job  # which loads torch

        if not workspace.history and (others := workspace.others_unfinished()):
            log.warning("Training starts anew: the unfinished one in %s has other pairs or settings.", others[-1])
        sampling, show = Sampling(steps=sample_steps, shift=shift, attention=attention), partial(write_progress, folder)
        Job(workspace, model, recipe, sampling, network, coder, encoder, show).run()
    return [workspace.as_record().crediting(start=network, vae=coder, text_encoder=encoder)]
