"""Goku-Bench's metrics for style, camera and subject movement."""

from statistics import fmean

import numpy as np

from shotwright.bench.catalogue import measured, metric, orders_of
from shotwright.bench.edits import Evidence, judged, way_in
from shotwright.bench.samples import Sample, embed_pictures
from shotwright.cache.decorator import cached
from shotwright.edits.verify.claims import claim_of_order
from shotwright.keeper import UNKEPT, Keeper
from shotwright.media.arrays import Floats
from shotwright.media.levels import rise
from shotwright.metrics.camera import camera_agreement, measure_camera_path
from shotwright.metrics.placement import measure_own_motion, measure_shift
from shotwright.models.roles import Embedder, FlowEstimator, Judge, TextEmbedder
from shotwright.perception.camera_moves import find_moves
from shotwright.perception.naming import chances_of
from shotwright.records import Case, Score

FULL_SHIFT = 0.15  # of the picture


@metric("style")
def style(case: Case, embedder: Embedder, text_embedder: TextEmbedder, keeper: Keeper = UNKEPT) -> Score:
    entry, sample = case.entry, Sample.of(case.videos)
    if picture := entry.style_image or (entry.reference_image if entry.task == "style" else None):
        cosines = sample.embedded(embedder, keeper.once) @ keeper.once(embed_pictures, [picture], embedder)[0]
        return measured("likeness to the style's picture", embedder)(lambda: max(0, cosines.mean()))
    if not (claim := claim_of_order(*orders_of(entry, "style")[0])):
        return Score(None, None, "the instruction names no style")
    frames = sample.embedded(text_embedder, keeper.once)
    return measured("the style's name against a photograph", text_embedder)(
        lambda: keeper.once(rate_style, frames, claim.after, text_embedder)
    )


@cached(id="rate-style", version=1)
def rate_style(frames: Floats, words: str, embedder: TextEmbedder) -> float:
    return fmean(chances_of(embedder, frame, (f"a scene in {words}", "a real scene"))[0] for frame in frames)


@metric("camera_motion")
def camera_motion(case: Case, estimator: FlowEstimator, keeper: Keeper = UNKEPT) -> Score:
    if not (moves := find_moves(", ".join(words for _, words in orders_of(case.entry, "camera")))):
        return Score(None, None, "the instruction names no camera move that is known")
    return measured("flow against the asked move", estimator)(
        lambda: camera_agreement(keeper.once(measure_camera_path, *case.videos.pair, estimator), moves)
    )


@metric("subject_motion")
def subject_motion(case: Case, evidence: Evidence, judge: Judge | None = None) -> Score:
    """A change of place can be measured. For a new action, a judge knows better."""
    (task, order), once, pair = orders_of(case.entry, "subject_movement")[0], evidence.keeper.once, case.videos.pair
    if way := way_in(order):
        return measured("the subject's shift", evidence.estimator)(
            lambda: np.clip(once(measure_shift, *pair, evidence.camera_path(), way) / FULL_SHIFT, 0, 1)
        )
    if judge:
        return judged(case, "subject_motion", judge, evidence.keeper)

    def acts() -> float:
        moved = once(measure_own_motion, *pair, evidence.camera_path(), evidence.estimator)
        return rise(moved, 0.005, 0.03) * evidence.related() * evidence.done(task, order)

    return measured("a new pose, and gain towards the action", *evidence.models)(acts)
