"""Filters that need no model. Their thresholds only decide, so changing one measures nothing again."""

from typing import Annotated

from pydantic import Field

from shotwright.engine.run import Run
from shotwright.gauges import gauge
from shotwright.graph.declare import Kind, Share, node
from shotwright.metrics.motion import measure_motion
from shotwright.metrics.quality import measure_exposure, measure_sharpness
from shotwright.records import Clip, Drop

Speed = Annotated[float, Field(ge=0, le=10000)]


@node(Kind.ITEM, "filters", id="ShotwrightFilterSize")
def filter_size(clip: Clip, min_short_side: Annotated[int, Field(ge=0, le=8192)] = 320) -> Clip | Drop:
    """Drop small pictures.

    min_short_side: The least height of a wide picture, or width of a tall one, in pixels.
    """
    width, height = clip.footage.size
    gauge(clip.id, "short_side", min(width, height), min_short_side)
    if min(width, height) < min_short_side:
        return Drop(clip, f"too small: {width}x{height} is under {min_short_side} pixels on its short side")
    return clip


@node(Kind.ITEM, "filters", id="ShotwrightFilterExposure")
def filter_exposure(
    clip: Clip, run: Run, min_highlights: Share = 0.15, max_blown: Share = 0.5, min_contrast: Share = 0.1
) -> Clip | Drop:
    """Drop dark, overexposed and washed-out clips.

    min_highlights: The least brightness that the brightest fiftieth of the picture must reach.
    max_blown: The most of the picture that may be pure white.
    min_contrast: The least difference between the brightest and the darkest fiftieth.
    """
    clip = clip.scored(**run.once(measure_exposure, clip.own_footage))
    return (
        clip.outside("highlights", "too dark", low=min_highlights)
        or clip.outside("blown", "overexposed", high=max_blown)
        or clip.outside("contrast", "washed out", low=min_contrast)
        or clip
    )


@node(Kind.ITEM, "filters", id="ShotwrightFilterSharpness")
def filter_sharpness(clip: Clip, run: Run, min_sharpness: Share = 0.3) -> Clip | Drop:
    """Drop blurred and blank clips.

    min_sharpness: The least share of edge energy in fine detail.
    """
    clip = clip.scored(sharpness=run.once(measure_sharpness, clip.own_footage))
    return clip.outside("sharpness", "blurred", low=min_sharpness) or clip


@node(Kind.ITEM, "filters", id="ShotwrightFilterMotion")
def filter_motion(
    clip: Clip,
    run: Run,
    min_motion: Speed = 1.0,
    max_motion: Speed = 150.0,
    min_subject_motion: Speed = 0.0,
    min_camera_motion: Speed = 0.0,
    max_camera_motion: Speed = 10000.0,
    max_shake: Speed = 3.5,
) -> Clip | Drop:
    """Drop still and chaotic clips. Speeds are in per cent of the picture's diagonal a second.

    min_motion: The least speed of the picture's moving parts, whatever moves them.
    max_motion: The greatest such speed.
    min_subject_motion: The least speed of things against the background. About 2 drops a pan over a still scene.
    min_camera_motion: The least speed of the camera. About 1 keeps only moving cameras.
    max_camera_motion: The greatest speed of the camera. About 1 keeps only fixed cameras.
    max_shake: The most that the camera may move back and forth.
    """
    clip = clip.scored(**run.once(measure_motion, clip.own_footage))
    return (
        clip.outside("motion", "still", low=min_motion)
        or clip.outside("motion", "chaotic", high=max_motion)
        or clip.outside("shake", "shaky", high=max_shake)
        or clip.outside("subject_motion", "nothing moves but the camera", low=min_subject_motion)
        or clip.outside("camera_motion", "the camera is too still", low=min_camera_motion)
        or clip.outside("camera_motion", "the camera moves too fast", high=max_camera_motion)
        or clip
    )
