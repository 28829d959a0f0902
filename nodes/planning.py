"""Deciding what to do to each clip, and the checks that come before anything is generated."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from shotwright.edits.handiwork import find_room, loses_subject, study_colours
from shotwright.edits.instructions import word_change
from shotwright.edits.judging import judge_clip, judge_plan
from shotwright.edits.planner import Planner, propose_edits
from shotwright.edits.plans import Abilities, choose_colour, choose_direction, find_conflict
from shotwright.edits.requests import NO_INSTRUCTION, plan_request, reword, too_long
from shotwright.edits.sentences import NotUnderstood
from shotwright.engine.run import Run
from shotwright.graph.declare import Kind, Share, node
from shotwright.models.profiles import Cast
from shotwright.models.roles import Judge
from shotwright.perception.tracks import overlap
from shotwright.records import LOST_PLAN, Change, Clip, Drop, Task

Several = Annotated[float, Field(ge=0, le=16)]
SAME_OBJECT = 0.5  # of the smaller track, that the other covers too


@node(Kind.ITEM, "filters", id="ShotwrightJudgeClips")
def judge_clips(clip: Clip, run: Run, judge: Judge | None, min_rating: Share = 0.5) -> Clip | Drop:
    """Tier 1, after the measuring filters: have a judge rate each clip. In a profile with no judge, clips pass.

    min_rating: From 0, plainly no use for training, to 1.
    """
    if not judge:
        return clip
    opinion = run.once(judge_clip, clip.footage, judge)
    clip = clip.scored(clip_rating=opinion.score).crediting(judge=judge)
    return clip.outside("clip_rating", f"the judge says: {opinion.reason}", low=min_rating) or clip


@node(Kind.ITEM, "planning", id="ShotwrightPlanEdits")
def plan_edits(
    clip: Clip,
    run: Run,
    judge: Judge | None,
    remove: Share = 1.0,
    add: Share = 1.0,
    swap: Several = 1.0,
    alter: Several = 2.0,
    style: Several = 0.5,
    camera: Several = 0.5,
    subject_movement: Several = 2.0,
    reference_add: Share = 1.0,
    reference_swap: Several = 1.0,
    multi_task: Several = 0.5,
) -> Iterator[Clip | Drop]:
    """Plan each clip's edits. A judge proposes the objects and changes; without one, Find Objects chooses.

    remove: Plans for each clip, on average: 0.5 tries every other clip, and 0 none.
    add: The same for adds, which cost nothing more than the remove.
    swap: The same for swaps. 2 tries two objects of each clip.
    alter: The same for changes of colour or material. 2 tries two colours, or with a judge two objects.
    style: The same for styles. Nearly every clip can take one, so fewer are planned.
    camera: The same for camera moves.
    subject_movement: The same for changes of place or action. 2 tries one of each, or two directions.
    reference_add: The same for adds from a reference image.
    reference_swap: The same for swaps from one.
    multi_task: The same for chains of two or three edits.
    """
    mix: dict[Task, float] = {
        **{"remove": remove, "add": add, "reference_add": reference_add, "subject_movement": subject_movement},
        **{"swap": swap, "reference_swap": reference_swap, "alter": alter},
        **{"style": style, "camera": camera, "multi_task": multi_task},
    }
    abilities, ideas = Abilities.of(run.cast), None
    if judge and any(share for task, share in mix.items() if task not in ("style", "camera")):
        ideas, clip = run.once(propose_edits, clip.footage, judge).objects, clip.crediting(planner=judge)
    plans = list(Planner(abilities, ideas, str(run.random(clip.id).random())).plans(mix))
    if not plans:
        yield Drop(clip, "the task mix gives this clip no edit")
    for plan in plans:
        planned = replace(clip, id=f"{clip.id}_{plan.task}{plan.variant + 1 if plan.variant else ''}", plan=plan)
        if reason := next(filter(None, map(abilities.why_not, plan.changes)), None):
            yield Drop(planned, reason, "skipped")
        elif ideas == [] and any(change.target for change in plan.changes):
            yield Drop(planned, "the planner saw no object that is good to edit")
        else:
            yield planned


def _check_text(widgets: dict[str, Any], cast: Cast) -> str | None:
    try:
        found = plan_request(widgets["text"], Abilities.of(cast)) if widgets["text"].strip() else None
    except NotUnderstood as error:
        return None if Judge in cast else str(error)
    return found if isinstance(found, str) else None


@node(Kind.ITEM, "planning", id="ShotwrightInstruction", accumulates=True, check_cast=_check_text)
def instruction(
    clip: Clip,
    run: Run,
    judge: Judge | None,
    text: str = "",
    audio: bool = True,
    max_frames: Annotated[int, Field(ge=1, le=100_000)] = 900,
) -> Clip | Drop:
    """Plan an edit from a sentence, such as "remove the dog, then zoom in". What can't be done is refused, and named.

    text: What to do. Empty takes each video's instruction from its list.
    audio: Carry the source's sound.
    max_frames: A longer video is refused, since an object's edit holds all frames in memory: 15 GB for 900 at 720p.
    """
    if not (text := text.strip() or clip.instruction or ""):
        return Drop(clip, NO_INSTRUCTION, "failed")
    abilities = Abilities.of(run.cast)
    try:
        try:
            plan = plan_request(text, abilities)
        except NotUnderstood:
            if not judge:
                raise
            plan = plan_request(run.once(reword, text, judge), abilities)
    except NotUnderstood as error:
        plan = str(error)
    if isinstance(plan, str):
        return Drop(clip, plan, "skipped")
    if any(change.target for change in plan.changes) and (drop := too_long(clip, max_frames)):
        return drop
    return replace(clip, id=f"{clip.id}_{plan.task}", plan=replace(plan, instruction=text, audio=audio))


@node(Kind.ITEM, "planning", id="ShotwrightCheckPlans", after=("Plan Edits", "Instruction"))
def check_plans(clip: Clip, run: Run, judge: Judge | None, min_rating: Share = 0.5) -> Clip | Drop:
    """Tier 2: drop a plan that could not come out well, before anything is generated, and settle what it left open.

    min_rating: The least that a judge may give an object's mask and planned change, where there is a judge.
    """
    if not clip.plan:
        return Drop(clip, LOST_PLAN, "failed")
    tracks = [change.track for change in clip.changes if change.target]
    if conflict := find_conflict(clip.changes):
        return Drop(clip, conflict)
    if any(run.once(overlap, a, b) > SAME_OBJECT for n, a in enumerate(tracks) for b in tracks[:n]):
        return Drop(clip, "two of its steps name one object; each object can take one edit")
    # A user who names the object can see for themselves whether it really is gone.
    if not clip.plan.instruction and any(run.once(loses_subject, track) for track in tracks):
        return Drop(clip, "the subject's track breaks off in mid-picture, so it may show again unedited")
    abilities, variant = Abilities.of(run.cast), clip.plan.variant
    for number, change in enumerate(clip.changes):
        chance = run.random(f"{clip.origin} {change.action}")
        chosen: Change | str = change
        if change.action == "move":
            room = run.once(find_room, clip.footage, change.track, change.label)
            chosen = choose_direction(change, list(room), variant, chance)
        elif change.action == "alter" and not abilities.paints:
            recolouring = run.once(study_colours, clip.footage, change.track, change.label, change.part)
            chosen = choose_colour(change, recolouring, variant, chance)
        if isinstance(chosen, str):
            return Drop(clip, chosen)
        clip = clip.revised(number, value=chosen.value, part=chosen.part)
        if judge and chosen.target:
            wording = word_change(chosen, chance)
            opinion = run.once(judge_plan, clip.footage, change.track, wording, judge)
            clip = clip.scored(plan_rating=min(opinion.score, clip.scores.get("plan_rating", 1)))
            if drop := clip.outside("plan_rating", f"the judge says: {opinion.reason}", low=min_rating):
                return drop
    return clip
