"""The pictures that generators are shown, and those that reference pairs carry."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import Annotated

from pydantic import Field

from shotwright.edits.drafts import is_ready, pair_in, reverse, scene_of, seed_of
from shotwright.edits.instructions import definite, word_change, word_reference
from shotwright.edits.judging import judge_picture
from shotwright.edits.painting import draw_close_up, draw_moved, redraw_subject, write_cut_out
from shotwright.edits.plans import Abilities
from shotwright.edits.stretches import best_offset, find_reference, rate_redrawn, write_stretch
from shotwright.engine.run import Run
from shotwright.errors import BadVideo
from shotwright.graph.declare import Gap, Kind, Share, node
from shotwright.media.stills import PICTURE_FILE
from shotwright.metrics.copies import MAX_COPY
from shotwright.metrics.motion import measure_motion
from shotwright.models.roles import Animator, Detector, Embedder, ImageEditor, Judge, TextEmbedder, Tracker
from shotwright.narrative.cast import MIN_LIKENESS
from shotwright.narrative.offers import Offers
from shotwright.narrative.references import Matcher, Rules
from shotwright.perception.subjects import subjects_in
from shotwright.perception.tracks import is_on_first_frame
from shotwright.records import Appearance, Clip, Draft, Drop, Edit, Task

CHECKED = "Check Plans"
WITH_REFERENCE: tuple[Task, ...] = ("reference_add", "reference_swap")
SETTINGS = (
    "outdoors in evening sunlight",
    "in a bright studio with a plain backdrop",
    "on a city street on an overcast day",
    "indoors under warm lamplight",
    "in an open field at noon",
)
Level = Annotated[float, Field(ge=0, le=10_000)]


@node(Kind.SOURCE, "planning", id="ShotwrightOfferReferences", after=CHECKED)
def offer_references(
    clips: list[Clip],
    run: Run,
    detector: Detector,
    tracker: Tracker,
    embedder: Embedder,
    text_embedder: TextEmbedder,
    judge: Judge | None,
    min_likeness: Share = MIN_LIKENESS,
    min_gap_shots: Gap = Rules.min_gap_shots,
    min_gap_frames: Gap = Rules.min_gap_frames,
) -> Iterator[Clip | Drop]:
    """Where another shot shows a reference task's subject from a new view, plan a second pair with that as reference.

    min_likeness: How alike the subject must look in the two shots.
    min_gap_shots: So many whole shots between the reference and the pair are gap enough.
    min_gap_frames: Or else so many of the source's frames are.
    """

    def subjects_of(shot: Clip, tags: tuple[str, ...]) -> tuple[Appearance, ...]:
        return subjects_in(shot.own_footage, tags, run, detector, tracker, embedder, text_embedder)

    matcher = Matcher(Rules(min_gap_shots, min_gap_frames), run, embedder, tracker)
    offers = Offers(clips, subjects_of, matcher, min_likeness, judge)
    yield from clips
    for clip in (clip for clip in clips if clip.planned_task in WITH_REFERENCE):
        second = replace(clip, id=f"{clip.id}_other-shot")
        try:
            found = offers.find(clip)
        except (BadVideo, ValueError) as error:  # which must not cost the film its other plans
            yield Drop(second, str(error), "failed")
            continue
        if found:
            second = second.replanned(reference=found.picture, reference_frame=found.frame, reference_from="other shot")
            yield second.scored(**found.scores)


@node(Kind.ITEM, "planning", id="ShotwrightPickReference", after=CHECKED)
def pick_reference(
    clip: Clip,
    run: Run,
    embedder: Embedder,
    min_seconds: Annotated[float, Field(ge=0.1, le=86400)] = 1.5,
    min_gap: Annotated[int, Field(ge=1, le=10_000)] = 12,
    max_copy: Share = MAX_COPY,
) -> Clip | Drop:
    """Cut out the subject for a reference task. With no image editor to redraw it, its frame is left out of the pair.

    min_seconds: The least that must then remain of the clip.
    min_gap: The least number of frames between the reference and the pair.
    max_copy: How near a copy of the reference the subject may come in any frame of the pair.
    """
    if clip.planned_task not in WITH_REFERENCE or (clip.plan and clip.plan.reference):
        return clip
    footage, masks = clip.footage, clip.changes[0].track
    if ImageEditor in run.cast:
        offset = run.once(best_offset, masks)
    else:
        found = run.once(find_reference, footage, masks, embedder, round(min_seconds * footage.fps), min_gap, max_copy)
        if found.reason:
            return Drop(clip, found.reason)
        offset = found.frame_offset
        clip = clip.replanned(stretch=(found.start, found.end)).scored(**found.scores)
    folder, _ = run.files(write_cut_out, footage, masks, offset)
    frame = footage.numbers[offset]
    return clip.replanned(reference=folder / PICTURE_FILE, reference_frame=frame, reference_from="same shot")


@node(Kind.ITEM, "edits", id="ShotwrightPerturbReference", after="Pick Reference")
def perturb_reference(clip: Clip, run: Run, editor: ImageEditor | None) -> Clip:
    """Redraw the reference in another pose, light and place, so that a model can't learn to copy its pixels."""
    if not (editor and clip.plan and clip.plan.reference) or clip.plan.reference_from == "other shot":
        return clip
    change, setting = clip.changes[0], run.random(clip.id).choice(SETTINGS)
    folder, _ = run.files(
        redraw_subject, clip.plan.reference, change.label, setting, seed_of(clip, change, run), editor
    )
    return clip.replanned(reference=folder / PICTURE_FILE, reference_from="redrawn").crediting(image_editor=editor)


@node(Kind.ITEM, "edits", id="ShotwrightDrawReplacement", after=CHECKED)
def draw_replacement(clip: Clip, run: Run, editor: ImageEditor | None) -> Clip:
    """Draw what a swap or an alter makes of the subject, in its own light and pose, for the video editor to follow."""
    for number, change in enumerate(clip.changes):
        if editor and Abilities.of(run.cast).paints and change.action in ("swap", "alter") and change.subject:
            # In a close-up it has no place.
            order = word_change(replace(change, subject=replace(change.subject, place="")), Random(0))
            folder, _ = run.files(draw_close_up, clip.footage, change.track, order, seed_of(clip, change, run), editor)
            clip = clip.revised(number, picture=folder / PICTURE_FILE).crediting(image_editor=editor)
    return clip


@node(Kind.ITEM, "edits", id="ShotwrightDrawNewPlace", after=CHECKED)
def draw_new_place(clip: Clip, run: Run, editor: ImageEditor | None, max_camera_motion: Level = 1.0) -> Clip:
    """Redraw the first frame with the subject moved, for Animate Position. What it leaves goes to Shift Subject.

    max_camera_motion: In per cent of the diagonal a second. A generated video can't be laid over a moving camera's.
    """
    if not (editor and Animator in run.cast and [change.action for change in clip.changes] == ["move"]):
        return clip
    (change,) = clip.changes
    is_still = run.once(measure_motion, clip.footage)["camera_motion"] <= max_camera_motion
    if not (is_still and change.subject and run.once(is_on_first_frame, change.track)):
        return clip
    name, seed = definite(change.subject), seed_of(clip, change, run)
    folder, _ = run.files(draw_moved, clip.footage, name, change.value, seed, editor)
    return clip.revised(0, picture=folder / PICTURE_FILE).crediting(image_editor=editor)


@node(Kind.ITEM, "planning", id="ShotwrightCheckReferences", after=CHECKED)
def check_references(
    clip: Clip,
    run: Run,
    embedder: Embedder,
    judge: Judge | None,
    min_likeness: Annotated[float, Field(ge=-1, le=1)] = 0.5,
    max_copy: Share = MAX_COPY,
    min_rating: Share = 0.5,
) -> Clip | Drop:
    """Tier 2, for pictures: drop a plan whose reference or replacement came out wrong, before any video is made.

    min_likeness: How much a redrawn reference must look like the subject, by DINOv2.
    max_copy: How near a copy of the subject's pixels it may be.
    min_rating: The least that a judge may give a drawn picture, where there is a judge.
    """
    pictures = [
        (change.picture, f'the result of "{word_change(change, Random(0))}"')
        for change in clip.changes
        if change.picture
    ]
    if (plan := clip.plan) and plan.reference and not plan.stretch and plan.reference_from != "other shot":
        clip = clip.scored(**run.once(rate_redrawn, plan.reference, clip.footage, clip.changes[0].track, embedder))
        if drop := (
            clip.outside("reference_likeness", "the reference looks unlike the subject", low=min_likeness)
            or clip.outside("reference_copy", "the reference is a near copy", high=max_copy)
        ):
            return drop
        pictures.append((plan.reference, f"the same {clip.changes[0].label} in another pose and place"))
    for picture, wanted in pictures:
        if judge:
            opinion = run.once(judge_picture, clip.footage, picture, wanted, judge)
            clip = clip.scored(picture_rating=min(opinion.score, clip.scores.get("picture_rating", 1)))
            if drop := clip.outside("picture_rating", f"the judge says: {opinion.reason}", low=min_rating):
                return drop
    return clip


@node(Kind.ITEM, "edits", id="ShotwrightReferencePairs")
def reference_pairs(item: Draft | Edit, run: Run) -> Draft | Edit | Drop:
    """Reverse a removal or a swap into a reference add or swap, whose target is real footage."""
    if not (isinstance(item, Draft) and is_ready(item, *WITH_REFERENCE) and (plan := item.clip.plan) and plan.task):
        return item
    if not plan.reference:
        return Drop(item, "it has no reference; put Pick Reference before the recipes", "failed")
    (step,) = item.steps
    if plan.stretch:
        folder, _ = run.files(write_stretch, scene_of(item), *plan.stretch)
        clip = replace(item.clip, footage=item.clip.footage.part(*plan.stretch))
        step = replace(
            pair_in(folder, clip, step.task, ""), scores=step.scores, made_by=step.made_by, change=step.change
        )
    instruction = word_reference(plan.changes[0], run.random(item.id))
    return replace(reverse(step, plan.task, instruction), reference_image=plan.reference)
