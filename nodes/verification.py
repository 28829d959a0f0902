"""Tier 3: checks on finished pairs, and loading pairs that were made elsewhere."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated

from pydantic import Field

from shotwright.curate.pairs import find_pairs
from shotwright.edits.verify.checks import Tools
from shotwright.edits.verify.claims import task_of
from shotwright.edits.verify.judging import rate_pair
from shotwright.edits.verify.rounds import rounds_of
from shotwright.edits.verify.verdict import Limits, decide
from shotwright.edits.verify.videos import open_videos, with_clip
from shotwright.engine.run import Run
from shotwright.files import absolute
from shotwright.graph.declare import Kind, Share, node
from shotwright.graph.settings import Host, Settings
from shotwright.models.roles import Detector, Embedder, FlowEstimator, Judge, TextEmbedder
from shotwright.records import Draft, Drop, Edit

Level = Annotated[float, Field(ge=0, le=100)]
Signed = Annotated[float, Field(ge=-1, le=1)]


@node(Kind.LOAD, "input", id="ShotwrightLoadEdits")
def load_edits(
    host: Host, settings: Settings | None = None, path: str = "", limit: Annotated[int, Field(ge=0)] = 0
) -> list[Edit | Drop]:
    """List pairs that were made elsewhere. Nothing is decoded until an export or a preview asks for it.

    path: A list (.jsonl, .csv, .tsv), a build or a GOKU-2M folder, in the input or output folder. Empty is all inputs.
    limit: Take only the first so many, as they are listed. 0 takes all.
    """
    # Of two pairs that claim one id the first keeps it, so inputs of earlier runs go first.
    inputs = host.source_registry.sort_inputs([absolute(Path(name).expanduser()) for name in host.inputs_or(path)])
    return find_pairs(inputs, host.limit or limit or None, host.admit, task_of)


@node(Kind.ITEM, "verification", id="ShotwrightVerifyEdits")
def verify_edits(
    edit: Edit | Draft,
    run: Run,
    detector: Detector,
    embedder: Embedder,
    text_embedder: TextEmbedder,
    estimator: FlowEstimator,
    min_outside_psnr: Level = 35.0,
    max_fill_ghost: Share = 0.5,
    max_leftover: Share = 0.7,
    max_unseen_share: Share = 0.25,
    min_fill_texture: Level = 0.75,
    max_fill_flicker: Level = 2.0,
    max_fill_seam: Level = 1.2,
    min_change: Level = 20.0,
    max_changed_area: Share = 0.7,
    max_changed_outside: Share = 0.05,
    min_layout: Signed = 0.1,
    min_likeness: Signed = 0.5,
    min_motion_kept: Share = 0.25,
    max_flicker: Level = 2.5,
    min_travel: Signed = 0.03,
    min_colour_gain: Signed = 0.1,
    min_gain: Signed = 0.0,
    drop: bool = True,
) -> Edit | Drop:
    """Drop pairs that are unchanged, reversed, unrelated, frozen or flickering, or that change more than they should.

    min_outside_psnr: How well the videos of a pair made here must agree away from the mask on every frame, in dB.
    max_fill_ghost: How far the detail in a removal's fill may still match the object that it replaced.
    max_leftover: The highest confidence with which the detector may still find the object.
    max_unseen_share: The most of the fill that may be made up, where no frame showed the background.
    min_fill_texture: The least fine detail in the fill, against its surroundings. A smear has little.
    max_fill_flicker: The most change from frame to frame in the fill, against its surroundings.
    max_fill_seam: The greatest edge strength on the fill's outline, against its surroundings.
    min_change: How far the videos must differ where they differ most, in levels of 255.
    max_changed_area: The most of the picture that a loaded edit of an object may change, if it has no mask.
    max_changed_outside: The most of the picture outside its mask that a loaded edit may change.
    min_layout: How well the edges of the two videos must match. Unrelated ones score about 0.
    min_likeness: How alike they must be by DINOv2 where the edges move: after a new camera move or action.
    min_motion_kept: The least change over time in the edit, against its source or a calm scene. A frozen one has none.
    max_flicker: How much more than its source the edited part may jump from frame to frame, in levels of 255.
    min_travel: How far the camera or a moved subject must go the asked way, as a share of the picture.
    min_colour_gain: How much more of a recoloured object must have the asked colour than before.
    min_gain: How well the change in the picture must match the instruction or reference. Reversed, it is negative.
    drop: Off, every score and fault is recorded, and no pair is dropped.
    """
    if isinstance(edit, Draft):
        return edit.unfinished()
    widgets = locals()
    limits = Limits(**{field.name: widgets[field.name] for field in fields(Limits)})
    tools = Tools(run.once, detector, embedder, text_embedder, estimator)
    return decide(with_clip(edit, run.once), rounds_of(edit, tools, limits), drop)


@node(Kind.ITEM, "verification", id="ShotwrightJudgeEdits")
def judge_edits(
    edit: Edit | Draft,
    run: Run,
    judge: Judge | None = None,
    min_instruction_followed: Share = 0.75,
    min_rest_preserved: Share = 0.75,
    min_artefact_free: Share = 0.5,
    drop: bool = True,
) -> Edit | Drop:
    """Have a vision-language model rate each pair. Goes after Verify Edits. In a profile with no judge, pairs pass.

    min_instruction_followed: 1 is all of it in every frame, and 0.5 is in part.
    min_rest_preserved: 1 is all else as it was, and 0.5 is with details changed.
    min_artefact_free: 1 could be real footage, and 0.5 has flaws that show on a close look.
    drop: Off, every score and fault is recorded, and no pair is dropped.
    """
    if isinstance(edit, Draft):
        return edit.unfinished()
    if judge is None:
        return edit
    videos = open_videos(edit, run.once)
    rating = run.once(rate_pair, videos.source, videos.edited, edit.reference_image, edit.task, edit.instruction, judge)
    checks = rating.checks(min_instruction_followed, min_rest_preserved, min_artefact_free)
    return decide(with_clip(edit, run.once).crediting(judge=judge), [lambda: checks], drop)
