"""MuSS's second track: a subject against its reference, which it should resemble without being a copy of it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from statistics import fmean

import numpy as np

from shotwright.bench.catalogue import measured, metric
from shotwright.bench.samples import Sample
from shotwright.keeper import UNKEPT, Keeper
from shotwright.media.vectors import unit
from shotwright.metrics.finding import Found, find_subject, isolate_reference
from shotwright.metrics.motion import measure_motion
from shotwright.metrics.pairs import Unmeasurable
from shotwright.metrics.poses import compare_keypoints, compare_patches, has_clear_pose
from shotwright.models.roles import Detector, Embedder, Matcher, PoseEstimator, Tracker
from shotwright.perception.vocabulary import CLASS_NAMES
from shotwright.perception.word_lists import mentions
from shotwright.records import Case, Score

MAX_COPY_ENTROPY = 0.7  # in nats; pasted copies reach 0.4, and a redrawn subject in the same pose starts at 0.9


@dataclass(frozen=True)
class Search:
    """Where a case's subject is, on the frames of its sample."""

    case: Case
    detector: Detector
    tracker: Tracker
    embedder: Embedder
    keeper: Keeper = UNKEPT

    @property
    def models(self) -> tuple[object, ...]:
        return self.embedder, self.detector, self.tracker

    @property
    def label(self) -> str:
        words = self.case.entry.subject
        return next((label for _, label in mentions(words, CLASS_NAMES)), words.lower())

    @cached_property
    def reference(self) -> Path:
        picture = self.case.entry.reference_image
        assert picture
        folder, name = self.keeper.files(isolate_reference, picture, self.label, self.detector, self.tracker)
        return folder / name

    @cached_property
    def result(self) -> tuple[Path, list[Found | None]]:
        sample, models = Sample.of(self.case.videos), (self.detector, self.tracker, self.embedder)
        return self.keeper.files(find_subject, sample.footage, sample.offsets, self.reference, self.label, *models)

    @property
    def frames(self) -> list[Found | None]:
        return self.result[1]

    def shown(self) -> list[Found]:
        if not (found := [each for each in self.frames if each]):
            raise Unmeasurable("the subject is found on no frame")
        return found

    def compared(self, matcher: Matcher) -> list[tuple[float, float]]:
        """The likeness of pose and the entropy, on each frame that shows the subject."""
        views = [[self.result[0] / name for name in each.aligned] for each in self.shown()]
        return self.keeper.once(compare_patches, self.reference, views, matcher)


@metric("Subj.Recall")
def subject_recall(case: Case, search: Search) -> Score:
    return measured("share of frames", *search.models)(lambda: fmean(map(bool, search.frames)))


@metric("Ref-Sub.Con")
def reference_consistency(case: Case, search: Search) -> Score:
    return measured("likeness of cut-outs", *search.models)(lambda: fmean(max(0, f.likeness) for f in search.shown()))


@metric("Inter-Sub.Con")
def inter_shot_consistency(case: Case, search: Search) -> Score:
    def measure() -> float:
        by_shot: dict[int, list[np.ndarray]] = {}
        for shot, found in zip(Sample.of(case.videos).shots, search.frames, strict=True):
            if found:
                by_shot.setdefault(shot, []).append(found.vector[0])
        if len(by_shot) < 2:
            raise Unmeasurable("the subject is found in fewer than two shots")
        looks = [unit(np.sum(vectors, axis=0)) for vectors in by_shot.values()]
        return fmean(max(0, float(a @ b)) for a, b in combinations(looks, 2))

    return measured("likeness of cut-outs", *search.models)(measure)


@metric("Act.Str")
def action_strength(case: Case, keeper: Keeper = UNKEPT) -> Score:
    """Within shots, so that a cut is no motion."""
    shots = case.videos.shots
    speeds = [keeper.once(measure_motion, shot)["subject_motion"] for shot in shots]
    return measured("flow against the camera")(lambda: fmean(speeds, [shot.frame_count for shot in shots]))


@metric("ACP-Var")
def pose_variation(case: Case, search: Search, matcher: Matcher, poser: PoseEstimator | None = None) -> Score:
    """The reference decides how all methods of a case are measured."""
    once = search.keeper.once
    if poser and search.label == "person" and once(has_clear_pose, search.reference, poser):
        return measured("keypoints", poser, *search.models)(
            lambda: (
                1
                - once(
                    compare_keypoints, search.reference, [search.result[0] / f.cut_out for f in search.shown()], poser
                )
            )
        )
    return measured("dense matches", matcher, *search.models)(
        lambda: 1 - fmean(likeness for likeness, _ in search.compared(matcher))
    )


@metric("CP-Rate")
def copy_rate(case: Case, search: Search, matcher: Matcher) -> Score:
    """Of the frames that show the subject, so that leaving it out earns nothing."""
    return measured("entropy of dense matches", matcher, *search.models)(
        lambda: fmean(entropy <= MAX_COPY_ENTROPY for _, entropy in search.compared(matcher))
    )
