"""Filters that ask a model. They share one embedding of each clip's frames for each model."""

from collections.abc import Iterator
from dataclasses import replace

from shotwright.curate.duplicates import find_duplicates
from shotwright.engine.run import Run
from shotwright.graph.declare import Cosine, Kind, Share, node
from shotwright.metrics.semantic import (
    clip_vector,
    embed_frames,
    measure_aesthetics,
    measure_alignment,
    measure_consistency,
)
from shotwright.models.roles import Embedder, TextEmbedder
from shotwright.records import Clip, Drop

LOST_EMBEDDING = "it was cut after Embed Clips; put Trim Clips before that node"


@node(Kind.ITEM, "filters", id="ShotwrightFilterConsistency")
def filter_consistency(
    clip: Clip,
    run: Run,
    embedder: Embedder,
    text_embedder: TextEmbedder,
    min_visual_consistency: Cosine = 0.25,
    min_semantic_consistency: Cosine = 0.7,
) -> Clip | Drop:
    """Drop clips that end up showing something else: a missed cut, a whip pan, a covered lens.

    min_visual_consistency: The least similarity between the middle frame and either end, by DINOv2.
    min_semantic_consistency: The same by the text embedder, which minds the subject more than the view.
    """
    clip = clip.scored(visual_consistency=measure_consistency(run.once(embed_frames, clip.own_footage, embedder)))
    if drop := clip.outside("visual_consistency", "the picture changes too much", low=min_visual_consistency):
        return drop
    clip = clip.scored(
        semantic_consistency=measure_consistency(run.once(embed_frames, clip.own_footage, text_embedder))
    )
    return clip.outside("semantic_consistency", "the subject changes", low=min_semantic_consistency) or clip


@node(Kind.ITEM, "filters", id="ShotwrightFilterAesthetics")
def filter_aesthetics(clip: Clip, run: Run, embedder: TextEmbedder, min_aesthetics: Share = 0.04) -> Clip | Drop:
    """Drop clips that look poor.

    min_aesthetics: How much better praise must fit the picture than blame. At 0.5 they fit equally.
    """
    frames = run.once(embed_frames, clip.own_footage, embedder)
    clip = clip.scored(aesthetics=run.once(measure_aesthetics, frames, embedder))
    return clip.outside("aesthetics", "it looks poor", low=min_aesthetics) or clip


@node(Kind.ITEM, "filters", id="ShotwrightFilterAlignment")
def filter_alignment(clip: Clip, run: Run, embedder: TextEmbedder, min_alignment: Cosine = 0.05) -> Clip | Drop:
    """Drop clips whose caption, from a list or from Caption Clips, does not fit. Clips with none pass.

    min_alignment: The least cosine between picture and caption. It suits SigLIP 2; for CLIP try 0.2.
    """
    if not clip.caption:
        return clip
    frames = run.once(embed_frames, clip.own_footage, embedder)
    clip = clip.scored(alignment=run.once(measure_alignment, frames, clip.caption, embedder))
    return clip.outside("alignment", "the caption does not fit", low=min_alignment) or clip


@node(Kind.ITEM, "filters", id="ShotwrightEmbedClips")
def embed_clips(clip: Clip, run: Run, embedder: Embedder) -> Clip:
    """Work out what each clip looks like, for Drop Duplicates."""
    return replace(clip, embedding=clip_vector(run.once(embed_frames, clip.own_footage, embedder)))


@node(Kind.SET, "filters", id="ShotwrightDropDuplicates", after="Embed Clips")
def drop_duplicates(clips: list[Clip], max_similarity: Share = 0.87) -> Iterator[Clip | Drop]:
    """Drop clips that repeat one from another video, keeping the largest. Comes after Embed Clips.

    max_similarity: Clips more alike than this are duplicates.
    """
    yield from (Drop(clip, LOST_EMBEDDING, "failed") for clip in clips if clip.embedding is None)
    clips = sorted((clip for clip in clips if clip.embedding is not None), key=lambda clip: -min(clip.footage.size))
    vectors = [clip.embedding for clip in clips if clip.embedding is not None]
    duplicates = find_duplicates(vectors, [clip.source for clip in clips], max_similarity)
    for number, clip in enumerate(clips):
        if number in duplicates:
            original, similarity = duplicates[number]
            yield Drop(clip, f"duplicate: {similarity:.3f} similar to {clips[original].id}")
        else:
            yield clip
