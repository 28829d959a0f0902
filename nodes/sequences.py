"""MuSS's two tracks, and their videos."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from shotwright.engine.run import Run
from shotwright.graph.declare import Gap, Kind, Seconds, Share, check_ranges, node
from shotwright.media.encode import CLIP_CRF
from shotwright.media.rates import named_rate
from shotwright.models.roles import Embedder, Tracker
from shotwright.narrative import pairs, sequences
from shotwright.narrative.references import Matcher, Rules
from shotwright.narrative.windows import Limits
from shotwright.records import Clip, Drop, Sequence

Shots = Annotated[int, Field(ge=1, le=64)]


@node(Kind.SOURCE, "narrative", id="ShotwrightGroupSequences", check=check_ranges)
def group_sequences(
    clips: list[Clip],
    min_shots: Shots = 2,
    max_shots: Shots = 6,
    min_seconds: Seconds = 3.0,
    max_seconds: Seconds = 20.0,
    stride: Annotated[int, Field(ge=0, le=64)] = 0,
) -> Iterator[Sequence | Drop]:
    """The narrative track: windows of consecutive shots. A dropped or shortened shot ends one, so every cut is real.

    min_shots: The fewest shots in a sequence.
    max_shots: The most.
    min_seconds: The least that a sequence must last.
    max_seconds: The most that it may.
    stride: Start a window at every so many shots, so that they overlap. 0 puts no shot in two.
    """
    return sequences.group_shots(clips, Limits(min_shots, max_shots, min_seconds, max_seconds), stride)


@node(Kind.SOURCE, "narrative", id="ShotwrightPairSubjects", after="Match Cast", check=check_ranges)
def pair_subjects(
    clips: list[Clip],
    run: Run,
    embedder: Embedder,
    tracker: Tracker,
    min_shots: Shots = 1,
    max_shots: Shots = 3,
    min_seconds: Seconds = 1.0,
    max_seconds: Seconds = 20.0,
    min_gap_shots: Gap = Rules.min_gap_shots,
    min_gap_frames: Gap = Rules.min_gap_frames,
    max_same_view: Annotated[float, Field(ge=0, le=1.2)] = Rules.max_same_view,
    max_copy: Share = Rules.max_copy,
) -> Iterator[Sequence | Drop]:
    """The subject track: each shot or run of shots of a character, with a cut-out of it from another shot and view.

    min_shots: The fewest shots in a target. 2 leaves out the single shots.
    max_shots: The most. A target starts and ends on the character, and may cut away between.
    min_seconds: The least that a target must last.
    max_seconds: The most that it may.
    min_gap_shots: So many whole shots between the reference and the target are gap enough.
    min_gap_frames: Or else so many of the source's frames are.
    max_same_view: How alike the reference's shot and any of the target's may be. A set-up that comes back is above 0.8.
    max_copy: How near a copy of the reference's pixels the subject may come in the target.
    """
    matcher = Matcher(Rules(min_gap_shots, min_gap_frames, max_same_view, max_copy), run, embedder, tracker)
    return pairs.pair_subjects(clips, Limits(min_shots, max_shots, min_seconds, max_seconds), matcher)


@node(Kind.ITEM, "narrative", id="ShotwrightRetimeSequences")
def retime_sequences(
    sequence: Sequence,
    fps: Annotated[float, Field(ge=0, le=240)] = 0.0,
    frame_step: Annotated[int, Field(ge=1, le=64)] = 1,
) -> Sequence | Drop:
    """Give sequences the rate and frame count that a trainer wants. Their cuts stay exact.

    fps: The rate, reached by dropping or repeating frames. 0 keeps each film's own.
    frame_step: Shorten the last shot to end on a multiple of this plus one. Wan wants 4.
    """
    return sequences.retime(sequence, named_rate(fps) if fps else None, frame_step)


@node(Kind.ITEM, "narrative", id="ShotwrightEncodeSequences")
def encode_sequences(
    sequence: Sequence, run: Run, crf: Annotated[int, Field(ge=1, le=51)] = CLIP_CRF, audio: bool = True
) -> Sequence:
    """Give each sequence an mp4, and each of its shots a still. A shot is encoded once, however many hold it.

    crf: x264's quality setting. Lower is better and larger.
    audio: Carry the source's sound, in mono or stereo.
    """
    return sequences.encode(sequence, run, crf, audio)
