"""MuSS's two stages of captions."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from shotwright.engine.run import Run
from shotwright.graph.declare import Cosine, Kind, node
from shotwright.metrics.semantic import embed_frames
from shotwright.models.roles import Judge, TextEmbedder, VisionLanguageModel
from shotwright.narrative.composing import compose
from shotwright.narrative.directing import briefs_of, direct
from shotwright.narrative.script import captioned
from shotwright.perception.cinematography import measure_camera, name_moves, size_by_scene, size_by_subject
from shotwright.perception.descriptions import (
    describe_shots,
    doubt_sentences,
    rate_sentences,
    sentences_of,
    whole_sentences,
)
from shotwright.records import Clip, Drop, Sequence

COMPOSED = "composed from the cast and the shots' own captions, with no model"


@node(Kind.BATCH, "narrative", id="ShotwrightCaptionShots")
def caption_shots(clips: list[Clip], run: Run, model: VisionLanguageModel, prompt: str = "") -> list[Clip]:
    """Stage 1: describe each shot alone, in detail. This replaces a list's caption, which was of the whole video.

    prompt: What the vision-language model is asked. Empty is a brief that suits the profile's model.
    """
    replies = run.each(describe_shots, [clip.own_footage for clip in clips], model, Judge in run.cast, prompt.strip())
    return [
        replace(clip, caption=" ".join(whole_sentences(reply))).crediting(caption=model)
        for clip, reply in zip(clips, replies, strict=True)
    ]


@node(Kind.ITEM, "narrative", id="ShotwrightCheckCaptions")
def check_captions(
    clip: Clip, run: Run, embedder: TextEmbedder, judge: Judge | None, min_alignment: Cosine = 0.09
) -> Clip | Drop:
    """Strike the sentences that the picture does not bear out, and drop a shot that has none left.

    min_alignment: Where there is no judge to read them, the least cosine between a sentence and the picture.
    """
    if not (sentences := sentences_of(clip.caption or "")):
        return clip
    fits = run.once(rate_sentences, run.once(embed_frames, clip.own_footage, embedder), sentences, embedder)
    if judge:
        wrong = run.once(doubt_sentences, clip.own_footage, sentences, judge)
    else:
        wrong = [number for number, fit in enumerate(fits) if fit < min_alignment]
    kept = [sentence for number, sentence in enumerate(sentences) if number not in wrong]
    clip = clip.scored(alignment=max(fits)).crediting(caption_check=judge or embedder)
    return replace(clip, caption=" ".join(kept)) if kept else Drop(clip, "no sentence of its caption fits the picture")


@node(Kind.ITEM, "narrative", id="ShotwrightMeasureFraming")
def measure_framing(clip: Clip, run: Run, embedder: TextEmbedder) -> Clip:
    """Measure each shot's size and camera move, for its caption. Best after Match Cast."""
    footage = clip.own_footage
    if main := next((seen for seen in clip.appearances if seen.character or seen.is_sure), None):
        size: str | None = size_by_subject([glimpse.box for glimpse in main.glimpses], footage.size)
    else:
        size = run.once(size_by_scene, run.once(embed_frames, clip.own_footage, embedder), embedder)
    speeds = run.once(measure_camera, footage, [glimpse.box for seen in clip.appearances for glimpse in seen.glimpses])
    return replace(clip, shot_size=size, camera_moves=name_moves(speeds, footage.seconds))


@node(Kind.ITEM, "narrative", id="ShotwrightDirectCaptions", inlets=2)
def direct_captions(
    sequence: Sequence, run: Run, judge: Judge | None, window: Annotated[int, Field(ge=1, le=12)] = 4
) -> Sequence:
    """Stage 2: rewrite a sequence's captions as one story, in which everyone is introduced once and keeps their name.

    A judge writes them, as the director's assistant. With none, they are composed from the cast.

    window: How many shots the judge writes at a time. It also sees the two before them.
    """
    script = run.once(direct, *briefs_of(sequence), window, judge) if judge else compose(sequence)
    return captioned(sequence, script).crediting(director=judge or COMPOSED)
