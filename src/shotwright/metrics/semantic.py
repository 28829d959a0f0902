"""What models make of a clip. A filter's scores all come from one embedding of three of its frames."""

import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Floats
from shotwright.media.boxes import crop
from shotwright.media.footage import Footage
from shotwright.media.sampling import MOMENTS
from shotwright.media.vectors import Vectors, unit
from shotwright.metrics.overlap import frames_at
from shotwright.metrics.pairs import Unmeasurable
from shotwright.models.roles import Detector, Embedder, TextEmbedder
from shotwright.perception.subjects import ALWAYS, MIN_CONFIDENCE
from shotwright.perception.vocabulary import is_alive

# Each pair differs in quality alone, so that what the picture is of cancels out.
CONTRASTS = (
    ("a beautiful, high quality picture", "an ugly, low quality picture"),
    ("a sharp and detailed film still", "a blurry, noisy and pixelated video frame"),
    ("a well composed shot with good lighting", "a badly framed shot with poor lighting"),
)


@cached(id="embed-frames", version=1)
def embed_frames(footage: Footage, embedder: Embedder) -> Vectors:
    """Near its start, at its middle and near its end."""
    moments = footage.spread(MOMENTS)
    return embedder.embed_images(footage.shrunk(256).pick([moments[0], moments[len(moments) // 2], moments[-1]]))


def clip_vector(frames: Floats) -> Floats:
    """The frames in order as one unit vector, so that two clips are close only if they run alike."""
    return unit(frames).ravel()


def measure_consistency(frames: Floats) -> float:
    """The cosine between the least alike neighbours. A pan may end far from its start, but gets there by degrees."""
    return float((frames[:-1] * frames[1:]).sum(axis=1).min())


def measure_persistence(frames: Floats) -> float:
    """From 0 to 1: the mean of each frame's cosine with the first and with the one before."""
    if len(frames) < 2:
        raise Unmeasurable("it takes two frames")
    return float(np.mean([frames[1:] @ frames[0], (frames[1:] * frames[:-1]).sum(axis=1)]).clip(0, 1))


@cached(id="embed-backgrounds", version=1)
def embed_backgrounds(footage: Footage, offsets: list[int], detector: Detector, embedder: Embedder) -> Vectors:
    """Of frames whose people and animals are painted over, in the mean colour of the rest."""
    images = []
    for image in frames_at(footage.shrunk(480), offsets):
        taken = np.zeros(image.shape[:2], bool)
        for thing in detector.detect(image, ALWAYS):
            crop(taken, thing.box)[:] |= is_alive(thing.label) and thing.confidence >= MIN_CONFIDENCE
        image[taken] = 128 if taken.all() else image[~taken].mean(axis=0)
        images.append(image)
    return embedder.embed_images(images)


@cached(id="measure-aesthetics", version=1)
def measure_aesthetics(frames: Floats, embedder: TextEmbedder) -> float:
    """From 0 to 1: how much better praise fits the frames than blame."""
    logits = embedder.match(frames, [prompt for pair in CONTRASTS for prompt in pair])
    return float(1 / (1 + np.exp(logits[:, 1::2].mean() - logits[:, ::2].mean())))


@cached(id="measure-alignment", version=1)
def measure_alignment(frames: Floats, caption: str, embedder: TextEmbedder) -> float:
    """The mean cosine between the frames and the caption."""
    return float((frames @ embedder.embed_texts([caption])[0]).mean())
