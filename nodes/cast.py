"""Who is in a film."""

from dataclasses import replace

from shotwright.engine.run import Run
from shotwright.graph.declare import Kind, Share, node
from shotwright.models.roles import Detector, Embedder, Judge, TextEmbedder, Tracker
from shotwright.narrative import cast
from shotwright.perception.descriptions import ask_for_tags, tags_in
from shotwright.perception.subjects import subjects_in
from shotwright.records import Clip


@node(Kind.ITEM, "narrative", id="ShotwrightTagSubjects")
def tag_subjects(clip: Clip, run: Run, judge: Judge | None) -> Clip:
    """Name what Find Subjects should look for, besides people and animals. With no judge, the caption says."""
    caption = clip.caption or ""
    return replace(clip, tags=run.once(ask_for_tags, clip.own_footage, caption, judge) if judge else tags_in(caption))


@node(Kind.ITEM, "narrative", id="ShotwrightFindSubjects")
def find_subjects(
    clip: Clip, run: Run, detector: Detector, tracker: Tracker, embedder: Embedder, text_embedder: TextEmbedder
) -> Clip:
    """Find and outline each shot's people, animals and tagged things on three frames. A shot with none goes on too."""
    found = subjects_in(clip.own_footage, clip.tags, run, detector, tracker, embedder, text_embedder)
    return replace(clip, appearances=found).crediting(detector=detector, tracker=tracker)


@node(Kind.SOURCE, "narrative", id="ShotwrightMatchCast", after="Find Subjects")
def match_cast(
    clips: list[Clip], run: Run, embedder: TextEmbedder, min_likeness: Share = cast.MIN_LIKENESS
) -> list[Clip]:
    """Work out who is who across each film. Two subjects in one shot are never one character.

    min_likeness: How alike two appearances must be. Higher splits a character in two; lower joins lookalikes.
    """
    return [clip.crediting(naming=embedder) for clip in cast.match_cast(clips, min_likeness, run.once, embedder)]


@node(Kind.ITEM, "narrative", id="ShotwrightCheckCast", after="Match Cast")
def check_cast(clip: Clip, run: Run, embedder: TextEmbedder, judge: Judge | None) -> Clip:
    """Have a judge confirm each appearance against its character's portrait. In a profile with none, all stand."""
    return cast.check_cast(clip, run.once, embedder, judge).crediting(identity_check=judge) if judge else clip
