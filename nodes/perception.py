"""Finding out what is in a clip."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from shotwright.edits.plans import Abilities
from shotwright.engine.run import Run
from shotwright.graph.declare import Kind, Share, node
from shotwright.models.roles import Detector, TextEmbedder, Tracker, VisionLanguageModel
from shotwright.perception.captions import describe_clip, first_sentence
from shotwright.perception.naming import check_label, classify_subject, describe_subject
from shotwright.perception.objects import Candidate, rank_candidates, sight_objects
from shotwright.perception.targets import find_target, without_parts
from shotwright.perception.tracks import MASKS_FILE, adopt_track, import_track, track_subject
from shotwright.perception.vocabulary import MOUNTS, with_article
from shotwright.records import LOST_PLAN, Change, Clip, Drop, EditPlan, Subject, Target

Count = Annotated[int, Field(ge=1, le=16)]
Widths = Annotated[float, Field(ge=0, le=100)]


@node(Kind.ITEM, "perception", id="ShotwrightCaptionClips")
def caption_clips(
    clip: Clip, run: Run, model: VisionLanguageModel, prompt: str = "Describe this image in one sentence."
) -> Clip:
    """Describe each clip in a sentence, from its middle frame. A caption that a list brought is kept.

    prompt: What the vision-language model is asked.
    """
    if clip.caption:
        return clip
    caption = first_sentence(run.once(describe_clip, clip.footage, model, prompt))
    return replace(clip, caption=caption).crediting(caption=model)


@node(Kind.ITEM, "perception", id="ShotwrightFindObjects")
def find_objects(
    clip: Clip,
    run: Run,
    detector: Detector,
    embedder: TextEmbedder,
    max_objects: Count = 1,
    frames: Count = 3,
    min_confidence: Share = 0.9,
    min_label_match: Share = 0.5,
    min_area: Share = 0.01,
    max_area: Share = 0.4,
    min_speed: Widths = 0.3,
) -> Iterator[Clip | Drop]:
    """Find the objects that a plan names. Where it names none, choose them and check their labels.

    A clip goes on once for each chosen object. With no planner before this node, the plan is to remove it.
    The limits on label, area and speed apply to chosen objects only.

    max_objects: How many objects one clip may give. Large, whole, moving ones come first.
    frames: How many frames of the clip are searched.
    min_confidence: The least confidence of the detector.
    min_label_match: How far a second model must agree with the label, against lookalikes.
    min_area: The smallest box, as a share of the picture.
    max_area: The largest box, as a share of the picture.
    min_speed: The least speed against the background, in the object's own widths a second. Spares
        tracking what Track Masks would drop for its min_travel, and applies where that does.
    """
    clip = clip if clip.plan else replace(clip, plan=EditPlan(None, (Change("remove", target=Target()),)))
    wanted = {number: change.target for number, change in enumerate(clip.changes) if change.target}
    is_marked = clip.mask_video or clip.drawn_masks
    if is_marked and len(wanted) > 1:
        yield Drop(clip, "a mask video marks one object, but the edit names several", "failed")
        return
    if is_marked or not wanted:
        for number, target in wanted.items():
            clip = clip.revised(number, subject=Subject(target.label, target.words, None, "", 0, ()))
        yield clip
        return
    labels = tuple(sorted({target.label for target in wanted.values()} - {""}))
    sightings = run.once(sight_objects, clip.footage, detector, frames, labels)
    clip = clip.crediting(detector=detector)
    if labels:
        for number, target in wanted.items():
            named = run.once(find_target, clip.footage, without_parts(sightings), target, min_confidence, embedder)
            if isinstance(named, str):
                yield Drop(clip, named)
                return
            clip = clip.revised(number, subject=_subject(named, target.words))
        yield clip
        return

    (number,) = wanted
    speed = min_speed * Abilities.of(run.cast).needs_motion(clip.changes[number])
    reason = f"no {'moving ' if speed else ''}object of a known class and a workable size that words could single out"
    found = 0
    for candidate in rank_candidates(sightings, clip.footage.size, min_confidence, (min_area, max_area), speed):
        thing = candidate.parts[0]
        check = run.once(check_label, clip.footage, candidate.frame_offset, thing, embedder)
        if check.match < min_label_match:
            reason = (
                f'the picture does not bear out the label "{thing.label}" ({check.match:.2f}); '
                f"it may be {with_article(check.lookalike)}"
            )
            continue
        found += 1
        chosen = clip if clip.planned_task and found == 1 else replace(clip, id=f"{clip.id}_{found}")
        chosen = chosen.revised(number, subject=_subject(candidate, thing.label), masks=None)
        yield chosen.scored(label_match=check.match).crediting(naming=embedder)
        if found == max_objects:
            break
    if not found:
        yield Drop(clip, reason)


def _subject(candidate: Candidate, description: str) -> Subject:
    thing, *company = candidate.parts
    return Subject(
        label=thing.label,
        description=description,
        mount=next((part.label for part in company if part.label in MOUNTS and part.label not in description), None),
        place=candidate.place,
        frame_offset=candidate.frame_offset,
        boxes=tuple(part.box for part in candidate.parts),
    )


@node(Kind.ITEM, "perception", id="ShotwrightTrackMasks", after="Find Objects")
def track_masks(
    clip: Clip,
    run: Run,
    tracker: Tracker,
    min_presence: Share = 0.3,
    max_mask_area: Share = 0.35,
    min_travel: Widths = 1.0,
) -> Clip | Drop:
    """Follow each clip's subject with a mask on every frame, or take its list's mask video. After Find Objects.

    min_presence: The least share of frames that show the subject.
    max_mask_area: The most of the picture that the mask may cover on any frame.
    min_travel: How far the subject must move against the background, in its own widths. Only for
        removing or moving it on the small profile, whose remover can only show what the subject uncovers.
    """
    if not clip.plan:
        return Drop(clip, LOST_PLAN, "failed")
    for number, change in enumerate(clip.changes):
        if not (subject := change.subject):
            continue
        if clip.drawn_masks:
            folder, track = run.files(adopt_track, clip.footage, clip.drawn_masks)
        elif clip.mask_video:
            folder, track = run.files(import_track, clip.footage, clip.mask_video)
        else:
            folder, track = run.files(track_subject, clip.footage, subject.frame_offset, subject.boxes, tracker)
            clip = clip.crediting(tracker=tracker)
        if not (change.target and change.target.words):
            subject = replace(subject, place=subject.place or track.whereabouts)
        clip = clip.revised(number, subject=subject, masks=folder / MASKS_FILE)
        clip = clip.scored(presence=track.presence, mask_area=track.largest_area, travel=track.travel)
        travel = min_travel * Abilities.of(run.cast).needs_motion(change)
        if drop := (
            clip.outside("presence", "the subject is seldom seen", low=max(min_presence, 1e-9))
            or clip.outside("mask_area", "the subject fills too much of the picture", high=max_mask_area)
            or clip.outside("travel", "the subject hardly moves, so no frame shows what is behind it", low=travel)
        ):
            return drop
    return clip


@node(Kind.ITEM, "perception", id="ShotwrightNameObjects", after="Track Masks")
def name_objects(clip: Clip, run: Run, embedder: TextEmbedder) -> Clip | Drop:
    """Describe each subject that the plan has no words for: "man in a black suit". Comes after Track Masks."""
    if not clip.plan:
        return Drop(clip, LOST_PLAN, "failed")
    for number, change in enumerate(clip.changes):
        if change.subject and change.target and not change.target.words:
            label = change.label or run.once(classify_subject, clip.footage, change.track, embedder)
            description = run.once(describe_subject, clip.footage, change.track, label, embedder)
            clip = clip.revised(number, subject=replace(change.subject, label=label, description=description))
    return clip
