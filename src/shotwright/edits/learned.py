"""Edits by a model that reads the instruction itself."""

from dataclasses import replace
from pathlib import Path

from shotwright.cache.decorator import cached
from shotwright.edits.drafts import pair_in
from shotwright.edits.pairs import EDITED_FILE, MASK_FILE, SOURCE_FILE, Scene, write_source
from shotwright.edits.requests import NO_INSTRUCTION, too_long
from shotwright.edits.verify.claims import task_of
from shotwright.goku_edit.editing import edit_windows
from shotwright.goku_edit.options import Sampling
from shotwright.keeper import Keeper
from shotwright.media.encode import write_mask_video
from shotwright.models.roles import EditNetwork, InstructionEditor, VideoCoder
from shotwright.records import Clip, Drop, Edit, Inputs, Layout, Request


def settle(request: Request, clip: Clip) -> Request | Drop:
    """With what it leaves open taken from the clip's list or case."""
    if not (text := request.text or clip.instruction):
        return Drop(clip, NO_INSTRUCTION, "failed")
    if drop := too_long(clip, request.max_frames):
        return drop
    entry = clip.case.entry if clip.case else None
    reference = request.reference or (entry.reference_image if entry else None)
    task = request.task or (entry.task if entry else None) or task_of(text, bool(reference))
    return replace(request, text=text, reference=reference, task=task)


@cached(id="sample-edit", version=1)
def sample_edit(
    folder: Path,
    scene: Scene,
    layout: Layout,
    inputs: tuple[Inputs, ...],
    mask_scale: int,
    sampling: Sampling,
    seed: int,
    network: EditNetwork,
    coder: VideoCoder,
) -> None:
    frames, masks = edit_windows(layout, inputs, scene.footage.size, mask_scale, sampling, seed, network, coder)
    scene.write(folder / EDITED_FILE, frames)
    if masks:
        write_mask_video(folder / MASK_FILE, masks, scene.footage.fps)


@cached(id="follow-instruction", version=1)
def follow_instruction(folder: Path, scene: Scene, text: str, seed: int, editor: InstructionEditor) -> None:
    scene.write(folder / EDITED_FILE, editor.follow(scene.frames(), text, scene.fps, seed))


def as_pair(folder: Path, clip: Clip, request: Request, keeper: Keeper) -> Edit:
    """It has no `mask_video`: any pixel may have changed, and a benchmark must not take a model's word for where."""
    return replace(
        pair_in(folder, replace(clip, plan=None), request.task or "alter", request.text),
        source_video=keeper.files(write_source, Scene(clip.footage, audio=request.audio))[0] / SOURCE_FILE,
        mask_video=None,
        predicted_mask_video=folder / MASK_FILE if (folder / MASK_FILE).exists() else None,
        reference_image=request.reference,
    )
