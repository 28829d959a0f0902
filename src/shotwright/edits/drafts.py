"""An edit on its way: each recipe makes the steps that are its own, and passes the rest on."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from shotwright.edits.camera import PATH_FILE
from shotwright.edits.instructions import word_change
from shotwright.edits.pairs import EDITED_FILE, MASK_FILE, SOURCE_FILE, Scene, write_source
from shotwright.edits.plans import TASK_OF
from shotwright.keeper import Keeper
from shotwright.records import LOST_PLAN, Action, Change, Clip, Draft, Drop, Edit, Task


@dataclass(frozen=True)
class Made:
    folder: Path  # with a source video only if that is not the scene itself
    by: dict[str, object]
    scores: dict[str, float] = field(default_factory=dict)


Recipe = Callable[[Scene, Change, int], Made | None]  # given a seed too; None leaves the step to another node


def begin(item: Clip | Draft | Edit) -> Draft | Edit | Drop:
    if not isinstance(item, Clip):
        return item
    if not item.plan:
        return Drop(item, LOST_PLAN, "failed")
    return Draft(id=item.id, source=item.source, scores=item.scores, made_by=item.made_by, clip=item)


def scene_of(draft: Draft) -> Scene:
    assert draft.clip.plan
    masks = tuple(step.mask_video for step in draft.steps if step.mask_video)
    return Scene(draft.clip.footage, draft.steps[-1].edited_video if masks else None, masks, draft.clip.plan.audio)


def seed_of(clip: Clip, change: Change, keeper: Keeper) -> int:
    """The same for every task that needs this change, so that an add costs nothing after its remove."""
    variant = clip.plan.variant if clip.plan else 0
    return keeper.random(f"{clip.origin} {change.action} {variant}").getrandbits(31)


def carry_out(item: Clip | Draft | Edit, action: Action, keeper: Keeper, recipe: Recipe) -> Draft | Edit | Drop:
    """Make an item's next steps for as long as they are of this action. A single step is a finished pair."""
    draft = begin(item)
    if not isinstance(draft, Draft):
        return draft
    clip = draft.clip
    assert clip.plan
    while (change := draft.next_change) and change.action == action:
        scene = scene_of(draft)
        if not (made := recipe(scene, change, seed_of(clip, change, keeper))):
            break
        home = made.folder if (made.folder / SOURCE_FILE).exists() else keeper.files(write_source, scene)[0]
        instruction = word_change(change, keeper.random(f"{clip.id} {len(draft.steps)}"))
        step = replace(pair_in(made.folder, clip, TASK_OF[action], instruction), source_video=home / SOURCE_FILE)
        draft = draft.crediting(**made.by)
        step = replace(step, change=change, made_by=draft.made_by).scored(**made.scores)
        draft = replace(draft, steps=(*draft.steps, step))
        if len(clip.changes) == 1 and clip.plan.task in (None, step.task):
            return replace(step, instruction=clip.plan.instruction or instruction)
    return draft


def prepare_step(
    item: Clip | Draft | Edit, action: Action, find: Callable[[Draft, Change], Draft]
) -> Draft | Edit | Drop:
    """Let `find` add to an item's next change, if that is of this action."""
    draft = begin(item)
    if isinstance(draft, Draft) and (change := draft.next_change) and change.action == action:
        return find(draft, change)
    return draft


def with_next(draft: Draft, **fields: Any) -> Draft:
    return replace(draft, clip=draft.clip.revised(len(draft.steps), **fields))


def is_ready(item: Draft | Edit, *tasks: Task) -> bool:
    """Whether it has all its steps, and waits only to be finished as one of these tasks."""
    return isinstance(item, Draft) and not item.next_change and item.planned_task in tasks


def pair_in(folder: Path, clip: Clip, task: Task, instruction: str) -> Edit:
    return Edit(
        id=clip.id if clip.planned_task else f"{clip.id}_{task}",
        source=clip.source,
        scores=clip.scores,
        made_by=clip.made_by,
        clip=clip,
        task=task,
        instruction=instruction,
        source_video=folder / SOURCE_FILE,
        edited_video=folder / EDITED_FILE,
        mask_video=folder / MASK_FILE,
        camera_path=folder / PATH_FILE if (folder / PATH_FILE).exists() else None,
    )


def reverse(edit: Edit, task: Task, instruction: str) -> Edit:
    """The target is then real footage, so the object has its true light, shadow and motion."""
    assert edit.clip
    return replace(
        edit,
        id=edit.id if edit.clip.planned_task else f"{edit.clip.id}_{task}",
        task=task,
        instruction=instruction,
        source_video=edit.edited_video,
        edited_video=edit.source_video,
    )
