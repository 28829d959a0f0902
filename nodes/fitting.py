"""Presets for a trainer's size, rate and frame count."""

from dataclasses import replace
from fractions import Fraction
from typing import Annotated

from pydantic import Field

from shotwright.curate.fitting import (
    SHAPES,
    Misfit,
    Preset,
    Shape,
    centre_of_edit,
    fit_in_time,
    fit_picture,
    write_fitted,
)
from shotwright.edits.verify.videos import undamaged
from shotwright.engine.run import Run
from shotwright.graph.declare import Kind, node
from shotwright.media.footage import Footage
from shotwright.media.index import index_video
from shotwright.records import Clip, Draft, Drop, Edit

Frames = Annotated[int, Field(ge=1, le=1000)]
Enlargement = Annotated[float, Field(ge=1, le=16)]


@node(Kind.ITEM, "output", id="ShotwrightFitClips")
def fit_clips(
    clip: Clip, preset: Preset = "none", min_frames: Frames = 33, max_enlargement: Enlargement = 1.25
) -> Clip | Drop:
    """Crop, scale, retime and shorten clips for Wan. Goes before Encode Clips.

    preset: wan 5B is 1280x704 at 24 fps, up to 121 frames. wan 14B is 832x480 at 16 fps, up to 81.
        Upright clips stay so.
    min_frames: Drop clips with fewer. At the preset's most or above, all clips have that one length.
    max_enlargement: Drop clips that would be enlarged more.
    """
    if preset == "none":
        return clip
    shape = replace(SHAPES[preset], min_frames=min_frames, max_enlargement=max_enlargement)
    try:
        return clip.reshaped(fit_picture(fit_in_time(clip.footage, shape), shape))
    except Misfit as misfit:
        return Drop(clip, str(misfit))


@node(Kind.ITEM, "output", id="ShotwrightFitPairs")
def fit_pairs(
    edit: Edit | Draft, run: Run, preset: Preset = "none", min_frames: Frames = 33, max_enlargement: Enlargement = 1.25
) -> Edit | Draft | Drop:
    """Crop, scale, retime and shorten both videos of a pair and its mask alike, for Wan. The crop follows the edit.

    preset: wan 5B is 1280x704 at 24 fps, up to 121 frames. wan 14B is 832x480 at 16 fps, up to 81.
        Upright pairs stay so.
    min_frames: Drop pairs with fewer. At the preset's most or above, all pairs have that one length.
    max_enlargement: Drop pairs that would be enlarged more.
    """
    if preset == "none" or isinstance(edit, Draft):
        return edit
    shape = replace(SHAPES[preset], min_frames=min_frames, max_enlargement=max_enlargement)
    paths = {"source": edit.source_video, "edited": edit.edited_video, "mask": edit.mask_video}
    videos = {name: undamaged(path, run.once(index_video, path)) for name, path in paths.items() if path}
    if len({(video.frame_count, video.size) for video in videos.values()}) > 1:
        return Drop(edit, "its videos differ in size or length, so they can't be fitted alike")
    deciding = replace(shape, min_frames=1, max_enlargement=16)  # which adds nothing to a key
    try:
        timed = fit_in_time(videos["source"], shape)
        fit_picture(timed, shape)
        centre = run.once(centre_of_edit, videos["mask"], deciding) if edit.mask_video else (0.5, 0.5)
    except Misfit as misfit:
        return Drop(edit, str(misfit))
    folder, _ = run.files(write_fitted, videos, deciding, centre)
    return replace(
        edit,
        clip=edit.clip and replace(edit.clip, footage=_as_fitted(edit.clip.footage, timed, deciding, centre)),
        **{f"{name}_video": folder / f"{name}.mp4" for name in videos},  # type: ignore[arg-type]
        unfitted_video=edit.unfitted_video or edit.edited_video,
        predicted_mask_video=None,
        camera_path=None,  # these two are of the frames as they were
    )


def _as_fitted(footage: Footage, timed: Footage, shape: Shape, centre: tuple[float, float]) -> Footage:
    """The part of the source that the fitted pair shows."""
    shown = footage.part(0, min(timed.end_frame, footage.frame_count))
    return replace(fit_picture(shown, shape, centre), rate=Fraction(shape.fps), length=timed.frame_count)
