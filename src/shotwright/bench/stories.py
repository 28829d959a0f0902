"""MuSS's first track: a video of several shots against what was asked, and against real film."""

from itertools import combinations
from statistics import fmean

import numpy as np

from shotwright.bench.catalogue import JUDGED_LOGIC, METRICS, NO_JUDGE, by_judge, by_measure, measured, metric
from shotwright.bench.rubrics import mark_of_story
from shotwright.bench.samples import Sample, embed_pictures
from shotwright.keeper import UNKEPT, Keeper
from shotwright.metrics.cuts import cut_deviation
from shotwright.metrics.pairs import Unmeasurable
from shotwright.metrics.semantic import embed_backgrounds, measure_alignment
from shotwright.metrics.sets import SLIDESHOW
from shotwright.metrics.slideshows import MIN_LIFE, measure_life
from shotwright.models.roles import Detector, Embedder, FlowEstimator, Judge, TextEmbedder
from shotwright.records import Case, Score

ONE_SHOT = "the video has only one shot"


def asked_shots(case: Case, offsets: list[int]) -> list[int]:
    """Which of the asked shots each frame stands for: by the video's cuts if it has as many, or else by the plan."""
    entry, videos, count = case.entry, case.videos, case.entry.shot_count or 1
    if len(videos.shots) == count:
        cuts = [float(shot.start_frame) for shot in videos.shots[1:]]
    elif entry.cuts is not None:
        cuts = [cut * float(videos.whole.fps) / (entry.fps or float(videos.whole.fps)) for cut in entry.cuts]
    else:
        cuts = [videos.whole.frame_count * part / count for part in range(1, count)]
    return np.searchsorted(cuts, offsets, side="right").tolist()


@metric("Txt.Align")
def shot_alignment(case: Case, embedder: TextEmbedder, keeper: Keeper = UNKEPT) -> Score:
    sample = Sample.of(case.videos)
    frames, shots = sample.embedded(embedder, keeper.once), np.array(asked_shots(case, sample.offsets))
    cosines = []
    for number, prompt in enumerate(case.entry.shot_prompts):
        away = np.abs(shots - number)  # a shot that is too short to have a frame takes its neighbours'
        cosines.append(max(0, keeper.once(measure_alignment, frames[away == away.min()], prompt, embedder)))
    return measured("cosine of each shot with its prompt", embedder)(lambda: fmean(cosines))


@metric("Trans.Dev")
def transition_deviation(case: Case) -> Score:
    entry, (_, *later) = case.entry, case.videos.shots
    found = [shot.start_seconds * entry.fps if entry.fps else shot.start_frame for shot in later]
    if entry.cuts is not None or entry.shot_count == 1:
        return measured("distance between asked and found cuts")(lambda: cut_deviation(entry.cuts or (), found))
    asked = [0] * (len(entry.shot_prompts) - 1)
    return measured("missing and extra cuts only")(lambda: cut_deviation(asked, [0] * len(found)))


@metric("Scene.Con")
def scene_consistency(case: Case, embedder: Embedder, detector: Detector, keeper: Keeper = UNKEPT) -> Score:
    def measure() -> float:
        sample, scenes = Sample.of(case.videos), case.entry.scenes
        offsets = [sample.offsets[place] for place in sample.middles().values()]
        names = [scenes[shot] if scenes else "" for shot in asked_shots(case, offsets)]
        if not (pairs := [(a, b) for a, b in combinations(range(len(names)), 2) if names[a] == names[b]]):
            raise Unmeasurable("the video has no two shots of one scene")
        backgrounds = keeper.once(embed_backgrounds, sample.footage, offsets, detector, embedder)
        return fmean(max(0, float(backgrounds[a] @ backgrounds[b])) for a, b in pairs)

    return measured("likeness of backgrounds", embedder, detector)(measure)


@metric("Slideshow")
def slideshow(case: Case, estimator: FlowEstimator, keeper: Keeper = UNKEPT) -> Score:
    """1 if nothing moves in any shot but the whole picture, and otherwise 0."""
    shots = case.videos.shots
    return measured("flow that the camera does not explain", estimator)(
        lambda: not any(keeper.once(measure_life, shot, estimator) >= MIN_LIFE for shot in shots)
    )


@metric("Con.Gap")
def cut_likenesses(case: Case, embedder: Embedder, estimator: FlowEstimator, keeper: Keeper = UNKEPT) -> Score:
    """The case's share of Con.Gap: how alike its neighbouring shots are, and real film's. See `consistency_gap`."""
    if not (real_cuts := case.roster.real_cuts):
        return Score(None, None, "it takes real film; name a build of build_muss in Load Cases")
    stills = keeper.once(embed_pictures, [still for cut in real_cuts for still in cut], embedder)
    sample = Sample.of(case.videos)
    shots = sample.embedded(embedder, keeper.once)[list(sample.middles().values())]
    # Where no cut was made, the picture goes on as it was.
    own = (shots[:-1] * shots[1:]).sum(axis=1) if len(shots) > 1 else np.ones(1, np.float32)
    if slideshow(case, estimator, keeper).value:
        own = np.full_like(own, SLIDESHOW)
    real, by = (stills[::2] * stills[1::2]).sum(axis=1), by_measure("likeness across cuts", embedder, estimator)
    return Score(None, by, "it is taken over the whole set", (own, real))


def logic(case: Case, judge: Judge | None, keeper: Keeper = UNKEPT) -> dict[str, Score]:
    """Scene.Logic, Casting.Logic, Act.Logic and Spat.Logic, from one answer."""
    if reason := METRICS[JUDGED_LOGIC[0]].why_not(case.entry):
        return dict.fromkeys(JUDGED_LOGIC, Score(None, None, reason))
    if not judge or len(case.videos.shots) < 2:
        return dict.fromkeys(JUDGED_LOGIC, Score(None, by_judge(judge), ONE_SHOT) if judge else NO_JUDGE)
    marks = (mark_of_story(case, name, judge, keeper) for name in ("scene", "casting", "action", "space"))
    return {key: Score(mark, by_judge(judge)) for key, mark in zip(JUDGED_LOGIC, marks, strict=True)}
