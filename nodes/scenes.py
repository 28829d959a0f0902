"""Goku's recipes for the whole picture, and the end of a chain."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from shotwright.edits.camera import move_virtual_camera, reshoot
from shotwright.edits.chain import share_in_view, write_resting_source, write_union
from shotwright.edits.drafts import Made, carry_out, is_ready, prepare_step, scene_of, seed_of, with_next
from shotwright.edits.instructions import word_chain
from shotwright.edits.pairs import MASK_FILE, SOURCE_FILE, Scene
from shotwright.edits.plans import Abilities
from shotwright.edits.styling import DEPTH_FILE, apply_look, describe_style, follow_depth, measure_depth, restyle_first
from shotwright.engine.run import Run
from shotwright.graph.declare import Kind, Share, node
from shotwright.media.stills import PICTURE_FILE
from shotwright.models.roles import DepthEstimator, ImageEditor, Reshooter, VideoEditor
from shotwright.perception.styles import STYLES
from shotwright.records import Change, Clip, Draft, Drop, Edit

CHECKED = "Check Plans"


def _caption(item: Clip | Draft | Edit) -> str:
    clip = item if isinstance(item, Clip) else item.clip
    return (clip and clip.caption) or "A video."


@node(Kind.ITEM, "edits", id="ShotwrightMoveCamera", after=CHECKED)
def move_camera(
    item: Clip | Draft | Edit,
    run: Run,
    reshooter: Reshooter | None,
    strength: Annotated[float, Field(ge=0.25, le=2)] = 1.0,
) -> Draft | Edit | Drop:
    """Film the scene again with a moving camera. Without a reshooter, a virtual camera moves within the picture.

    strength: How far it moves. The further a virtual camera goes, the more of the picture it must crop.
    """

    def move(scene: Scene, change: Change, seed: int) -> Made:
        if reshooter:
            folder, _ = run.files(reshoot, scene, change.value, strength, _caption(item), seed, reshooter)
        else:
            folder, _ = run.files(move_virtual_camera, scene, change.value, strength)
        return Made(folder, {"camera": reshooter or "shotwright/virtual-camera"})

    return carry_out(item, "camera", run, move)


@node(Kind.ITEM, "edits", id="ShotwrightRestyleFirstFrame", after=CHECKED)
def restyle_first_frame(item: Clip | Draft | Edit, run: Run, editor: ImageEditor | None) -> Draft | Edit | Drop:
    """Redraw the first frame in the planned style, for Propagate Style. Without generators, this does nothing."""

    def draw(draft: Draft, change: Change) -> Draft:
        if not (editor and Abilities.of(run.cast).paints):
            return draft
        folder, _ = run.files(restyle_first, scene_of(draft), change.value, seed_of(draft.clip, change, run), editor)
        return with_next(draft, picture=folder / PICTURE_FILE).crediting(image_editor=editor)

    return prepare_step(item, "style", draw)


@node(Kind.ITEM, "edits", id="ShotwrightEstimateDepth", after=CHECKED)
def estimate_depth(item: Clip | Draft | Edit, run: Run, estimator: DepthEstimator | None) -> Draft | Edit | Drop:
    """Take the depth of every frame, for Propagate Style. Without generators, this does nothing."""

    def estimate(draft: Draft, change: Change) -> Draft:
        if not (estimator and Abilities.of(run.cast).paints):
            return draft
        folder, _ = run.files(measure_depth, scene_of(draft), estimator)
        return with_next(draft, depth=folder / DEPTH_FILE).crediting(depth=estimator)

    return prepare_step(item, "style", estimate)


@node(Kind.ITEM, "edits", id="ShotwrightPropagateStyle", after=CHECKED)
def propagate_style(item: Clip | Draft | Edit, run: Run, editor: VideoEditor | None) -> Draft | Edit | Drop:
    """Carry the first frame's style along the depth. Lacking either, paint a classical look that follows the flow."""

    def propagate(scene: Scene, change: Change, seed: int) -> Made | None:
        if editor and change.picture and change.depth:
            prompt = f"{_caption(item)} In {describe_style(change.value)}."
            folder, _ = run.files(follow_depth, scene, change.picture, change.depth, prompt, seed, editor)
            return Made(folder, {"video_editor": editor})
        if look := change.value in STYLES and STYLES[change.value].look:
            return Made(run.files(apply_look, scene, look)[0], {"style": "shotwright/looks"})
        return None

    return carry_out(item, "style", run, propagate)


@node(Kind.ITEM, "edits", id="ShotwrightChainEdits")
def chain_edits(item: Draft | Edit, run: Run, min_in_view: Share = 0.7) -> Draft | Edit | Drop:
    """Join the steps of a multi-task edit into one pair. The last of the recipes.

    min_in_view: How much of an edited object a virtual camera must still see after its crop.
    """
    if not (isinstance(item, Draft) and is_ready(item, "multi_task") and (plan := item.clip.plan)):
        return item
    scene, first, last = scene_of(item), item.steps[0], item.steps[-1]
    source = first.source_video
    if (camera := next((step.camera_path for step in item.steps if step.camera_path), None)) and not first.camera_path:
        masks = [step.mask_video for step in item.steps if step.mask_video and step.change and step.change.target]
        item = item.scored(in_view=min(run.once(share_in_view, mask, camera) for mask in masks))
        # A user who asked for both is better served by the video than by a refusal.
        if not plan.instruction and (drop := item.outside("in_view", "the edit is cropped", low=min_in_view)):
            return drop
        source = run.files(write_resting_source, replace(scene, edited=None, masks=()), camera)[0] / SOURCE_FILE
    instructions = [step.instruction for step in item.steps]
    return replace(
        last,
        task="multi_task",
        instruction=plan.instruction or word_chain(instructions, run.random(item.id)),
        scores=item.scores,
        made_by=item.made_by,
        source_video=source,
        mask_video=run.files(write_union, scene)[0] / MASK_FILE,
        camera_path=camera,
        change=None,
        steps=item.steps,
    )
