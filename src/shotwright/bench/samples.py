"""The frames of a video that models see. All metrics choose among the same ones, and so share one embedding."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shotwright.cache.decorator import cached
from shotwright.keeper import Once
from shotwright.media.arrays import Floats
from shotwright.media.footage import Footage
from shotwright.media.sampling import spread
from shotwright.media.stills import read_image
from shotwright.media.vectors import Vectors
from shotwright.metrics.overlap import frames_at
from shotwright.models.roles import Embedder
from shotwright.records import Videos
from shotwright.tally import tally

FRAMES = 8
MAX_SHOTS = 16  # that get a frame of their own; a video with more cuts than that is flickering


@dataclass(frozen=True)
class Sample:
    footage: Footage
    offsets: list[int]
    shots: list[int]  # that each is in

    @classmethod
    def of(cls, videos: Videos) -> Sample:
        """Evenly spread, and from the middle of each shot that those miss."""
        offsets = videos.whole.spread(FRAMES)
        shots = [videos.shots[place] for place in spread(len(videos.shots), min(len(videos.shots), MAX_SHOTS))]
        offsets += [_middle(s) for s in shots if not any(s.start_frame <= at < s.end_frame for at in offsets)]
        starts = [shot.start_frame for shot in videos.shots]
        offsets.sort()
        return cls(videos.whole, offsets, (np.searchsorted(starts, offsets, side="right") - 1).tolist())

    @classmethod
    def of_source(cls, videos: Videos) -> Sample:
        assert videos.whole_source
        offsets = videos.whole_source.spread(FRAMES)
        return cls(videos.whole_source, offsets, [0] * len(offsets))

    def embedded(self, embedder: Embedder, once: Once) -> Floats:
        return once(embed_sample, self.footage, self.offsets, embedder)

    def middles(self) -> dict[int, int]:
        """For each shot, the place of its middle frame in the sample."""
        places = {shot: np.flatnonzero(np.equal(self.shots, shot)) for shot in self.shots}
        return {shot: int(own[len(own) // 2]) for shot, own in places.items()}


def _middle(shot: Footage) -> int:
    return (shot.start_frame + shot.end_frame) // 2


@cached(id="embed-sample", version=1)
def embed_sample(footage: Footage, offsets: list[int], embedder: Embedder) -> Vectors:
    tally["videos_embedded"] += 1
    return embedder.embed_images(list(frames_at(footage.shrunk(256), offsets)))


@cached(id="embed-images", version=1)
def embed_pictures(paths: list[Path], embedder: Embedder) -> Vectors:
    batches = (paths[start : start + FRAMES] for start in range(0, len(paths), FRAMES))
    return np.concatenate([embedder.embed_images([read_image(path, 512) for path in batch]) for batch in batches])
