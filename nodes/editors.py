"""Editing with a model that reads the instruction itself: Goku-Edit, or Lucy Edit."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from shotwright.edits.learned import as_pair, follow_instruction, sample_edit, settle
from shotwright.edits.pairs import Scene
from shotwright.engine.run import Run
from shotwright.errors import Refused
from shotwright.goku_edit.card import HOW_TO_TRAIN, GokuModel, check_shape, open_checkpoint
from shotwright.goku_edit.encoding import Encoding
from shotwright.goku_edit.options import SHIFT, STEPS, Attention, Guidance, Sampling, Shift, missing_library
from shotwright.graph.declare import Kind, Share, node
from shotwright.graph.settings import Host
from shotwright.kernels import Form
from shotwright.models.generators.rules import Offload
from shotwright.models.profiles import LUCY, Ensemble
from shotwright.models.roles import EditNetwork, InstructionEditor, InstructionEncoder, VideoCoder
from shotwright.records import Clip, Drop, Edit, Encoded, Request, Task

Scale = Annotated[float, Field(ge=0, le=30)]
Side = Annotated[int, Field(ge=0, le=4096)]


@node(Kind.VALUE, "editors", id="ShotwrightFreeInstruction")
def free_instruction(
    host: Host,
    text: str = "",
    reference: str = "",
    task: Literal["auto", Task] = "auto",
    audio: bool = True,
    max_frames: Annotated[int, Field(ge=1, le=100_000)] = 900,
) -> Request:
    """Say what an editing model is to do, in any words.

    text: What to do. Empty takes each video's instruction from its list or its case.
    reference: A picture in the input folder, of what to add or swap in. Empty takes a case's own, if it has one.
    task: What the manifest calls the edit; the model is not told. auto reads it from the words, or else says alter.
    audio: Carry the source's sound.
    max_frames: A longer video is refused, since all its frames are held in memory.
    """
    picture = host.find_input(reference) if reference.strip() else None
    return Request(text.strip(), picture, None if task == "auto" else task, audio, max_frames)


@node(Kind.VALUE, "editors", id="ShotwrightLoadGokuEdit", title="Load Goku-Edit", check=check_shape)
def load_goku_edit(
    host: Host,
    checkpoint: str = "",
    wan: str = "",
    qwen: str = "",
    width: Side = 0,
    height: Side = 0,
    frames: Annotated[int, Field(ge=0, le=1001)] = 0,
) -> GokuModel:
    """A trained checkpoint, to sample or to train further. It names its own VAE and text encoder.

    checkpoint: Its folder, or the output folder of train_goku_edit.
    wan: A hub id or a folder, if the Wan that it was trained with has moved.
    qwen: The same for its Qwen3-VL.
    width: With height, the area to work at. 0 is as it was trained.
    height: See width.
    frames: How many to make at once, as 4n+1. 0 is as it was trained.
    """
    if not checkpoint.strip():
        raise Refused(f"checkpoint is empty. {HOW_TO_TRAIN}")
    model = open_checkpoint(host.find_folder(checkpoint), wan, qwen, host.find_model)
    asked = {name: value for name, value in {"width": width, "height": height, "frames": frames}.items() if value}
    return replace(model, shape=replace(model.shape, **asked))


def _check_range(widgets: dict[str, Any]) -> str | None:
    return "start is after end" if widgets["start"] > widgets["end"] else None


@node(Kind.VALUE, "editors", id="ShotwrightSpatialCFG", title="SpatialCFG", check=_check_range)
def spatial_cfg(
    s_e: Scale = Guidance.s_e,
    s_m: Scale = Guidance.s_m,
    s_text: Scale = Guidance.s_text,
    start: Share = 0.0,
    end: Share = 1.0,
    every: Annotated[int, Field(ge=1, le=10)] = 1,
    preset: Literal["as set", "fast"] = "as set",
) -> Guidance:
    """Guide Goku-Edit: push each branch from what it predicts alone towards what it predicts with the other.

    s_e: For the video branch. 1 is no guidance, and 0 is the branch alone.
    s_m: The same for the mask branch.
    s_text: How far to push towards the instruction. 1 is no guidance, and halves the work.
    start: The share of the steps at which s_e and s_m begin to apply.
    end: The share at which they stop. A step outside the range takes half the work.
    every: Work out guidance on every so-manyth step, and use it again on those between, which then take one pass.
    preset: fast sets start to 0, end to 0.3 and every to 2.
    """
    guidance = Guidance(s_e, s_m, s_text, start, end, every)
    return guidance.fast() if preset == "fast" else guidance


@node(Kind.ITEM, "editors", id="ShotwrightEncodeInputs")
def encode_inputs(
    clip: Clip, model: GokuModel, request: Request, run: Run, coder: VideoCoder, encoder: InstructionEncoder
) -> Encoded | Drop:
    """Put a clip, its instruction and its reference through Goku-Edit's VAE and text encoder."""
    asked = settle(request, clip)
    return asked if isinstance(asked, Drop) else Encoding(model, coder, encoder, run).of_clip(clip, asked)


def _check_sampler(widgets: dict[str, Any]) -> str | None:
    if not widgets["model"].steps:
        return f"its model is untrained. {HOW_TO_TRAIN.rstrip('.')}"
    return missing_library(widgets)


@node(
    Kind.ITEM,
    "editors",
    id="ShotwrightSampleGokuEdit",
    accumulates=True,
    title="Sample Goku-Edit",
    check=_check_sampler,
)
def sample_goku_edit(
    item: Encoded,
    model: GokuModel,
    run: Run,
    network: EditNetwork,
    coder: VideoCoder,
    guidance: Guidance | None = None,
    steps: Annotated[int, Field(ge=1, le=1000)] = STEPS,
    shift: Shift = SHIFT,
    attention: Attention = "native",
    kernels: Form = "plain",
    offload: Offload = "auto",
) -> Edit:
    """Make the edited video and its predicted mask. With no SpatialCFG linked, that node's defaults hold.

    steps: Of denoising.
    shift: Above 1, more of the steps are spent at high noise.
    attention: native is torch's own. The others need their packages and a GPU.
    kernels: fused are Triton kernels. They have never run on a GPU; benchmarks/gpu.py checks them on yours.
    offload: none keeps the network on the GPU; model and group bring it a layer at a time. auto does if it must.
    """
    model.check_encoding(item.made_for)
    clip, sampling = item.clip, Sampling(guidance or Guidance(), steps, shift, attention, kernels, offload)
    scene, seed = Scene(clip.footage, audio=item.request.audio), run.random(clip.id).getrandbits(31)
    scale = model.design.mask_scale
    folder, _ = run.files(sample_edit, scene, item.layout, item.inputs, scale, sampling, seed, network, coder)
    return as_pair(folder, clip, item.request, run).crediting(editor=network)


@dataclass(frozen=True)
class LucyModel(Ensemble):
    socket: ClassVar[str] = "SHOTWRIGHT_LUCY"


@node(Kind.VALUE, "editors", id="ShotwrightLoadLucyEdit")
def load_lucy_edit(host: Host, weights: str = "") -> LucyModel:
    """Decart's released editor. Its licence is non-commercial.

    weights: A hub id or a folder. Empty is decart-ai/Lucy-Edit-Dev.
    """
    return LucyModel({InstructionEditor: host.find_model(LUCY, weights)})


@node(Kind.ITEM, "editors", id="ShotwrightLucyEdit", accumulates=True)
def lucy_edit(clip: Clip, model: LucyModel, request: Request, run: Run, editor: InstructionEditor) -> Edit | Drop:
    """Edit a clip with Lucy Edit. It takes no reference, and predicts no mask."""
    asked = settle(request, clip)
    if isinstance(asked, Drop):
        return asked
    if asked.reference:
        return Drop(clip, "Lucy Edit can't be shown a reference image", "skipped")
    scene, seed = Scene(clip.footage, audio=asked.audio), run.random(clip.id).getrandbits(31)
    folder, _ = run.files(follow_instruction, scene, asked.text, seed, editor)
    return as_pair(folder, clip, asked, run).crediting(editor=editor)
