"""The usual metrics of generated video."""

import numpy as np

from shotwright.bench.catalogue import by_measure, measured, metric
from shotwright.bench.samples import Sample
from shotwright.cache.decorator import cached
from shotwright.keeper import UNKEPT, Keeper
from shotwright.media.arrays import Floats
from shotwright.media.footage import Footage
from shotwright.media.vectors import Vectors
from shotwright.metrics.overlap import frames_at
from shotwright.metrics.semantic import measure_aesthetics, measure_alignment, measure_persistence
from shotwright.metrics.smoothness import measure_smoothness
from shotwright.models.roles import AestheticHead, Embedder, FlowEstimator, TextEmbedder, VideoEmbedder
from shotwright.records import Case, Score

NETWORK_FRAMES = 32  # of which a video network takes as many as it was trained on


def _persistence(case: Case, embedder: Embedder, keeper: Keeper) -> Score:
    frames = Sample.of(case.videos).embedded(embedder, keeper.once)
    return measured("likeness of frames", embedder)(lambda: measure_persistence(frames))


@metric("SC")
def subject_consistency(case: Case, embedder: Embedder, keeper: Keeper = UNKEPT) -> Score:
    return _persistence(case, embedder, keeper)


@metric("BC")
def background_consistency(case: Case, embedder: TextEmbedder, keeper: Keeper = UNKEPT) -> Score:
    return _persistence(case, embedder, keeper)


@metric("CLIP")
def text_alignment(case: Case, embedder: TextEmbedder, keeper: Keeper = UNKEPT) -> Score:
    frames, caption = Sample.of(case.videos).embedded(embedder, keeper.once), case.entry.target_caption
    return measured(f"cosine with the {'target caption' if caption else 'instruction'}", embedder)(
        lambda: max(0, keeper.once(measure_alignment, frames, caption or case.entry.instruction, embedder))
    )


@metric("TC")
def temporal_consistency(case: Case, estimator: FlowEstimator, keeper: Keeper = UNKEPT) -> Score:
    return measured("warping error", estimator)(
        lambda: 1 - keeper.once(measure_smoothness, case.videos.whole, estimator)["warping_error"]
    )


@metric("MS")
def motion_smoothness(case: Case, estimator: FlowEstimator, keeper: Keeper = UNKEPT) -> Score:
    return measured("interpolation error", estimator)(
        lambda: 1 - keeper.once(measure_smoothness, case.videos.whole, estimator)["interpolation_error"]
    )


@metric("AES")
def aesthetics(case: Case, embedder: TextEmbedder, head: AestheticHead | None = None, keeper: Keeper = UNKEPT) -> Score:
    frames = Sample.of(case.videos).embedded(embedder, keeper.once)
    if head:
        return measured("a trained head", embedder, head)(lambda: keeper.once(rate_by_head, frames, head))
    return measured("praise against blame", embedder)(lambda: keeper.once(measure_aesthetics, frames, embedder))


@cached(id="rate-aesthetics-with-head", version=1)
def rate_by_head(frames: Floats, head: AestheticHead) -> float:
    return float(np.clip(head.rate(frames).mean() / 10, 0, 1))


@metric("FVD")
def video_features(
    case: Case, embedder: Embedder, network: VideoEmbedder | None = None, keeper: Keeper = UNKEPT
) -> Score:
    """The case's share of FVD: its video's features and its source's. `frechet_distance` takes a set of each."""
    samples = Sample.of(case.videos), Sample.of_source(case.videos)
    if network:
        own, real = (keeper.once(embed_video, sample.footage, network) for sample in samples)
    else:
        own, real = (_mean_and_change(sample.embedded(embedder, keeper.once)) for sample in samples)
    by = by_measure("a video network", network) if network else by_measure("means and changes of frames", embedder)
    return Score(None, by, "it is taken over the whole set", (own, real))


def _mean_and_change(frames: Floats) -> Floats:
    changes = np.abs(np.diff(frames, axis=0)).sum(axis=0) / max(1, len(frames) - 1)
    return np.concatenate([frames.mean(axis=0), changes])[None]


@cached(id="embed-video", version=1)
def embed_video(footage: Footage, network: VideoEmbedder) -> Vectors:
    offsets = np.linspace(0, footage.frame_count - 1, NETWORK_FRAMES).round().astype(int).tolist()
    return network.embed_video(frames_at(footage.shrunk(256), offsets))[None]
