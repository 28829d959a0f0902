"""What was laid over or around the picture: black bars, watermarks and text."""

from typing import Annotated

from pydantic import Field

from shotwright.curate.framing import clear_of, find_clip_picture, find_film_marks, find_film_picture, settle_picture
from shotwright.engine.run import Run
from shotwright.graph.declare import Kind, Share, node
from shotwright.metrics.quality import measure_overlaid_text
from shotwright.records import Clip, Drop


@node(Kind.ITEM, "clips", id="ShotwrightCropBars")
def crop_bars(clip: Clip, run: Run) -> Clip:
    """Cut off black bars. Dark scenes and title cards are left whole."""
    footage = clip.own_footage
    if not (own := run.once(find_clip_picture, footage)):
        return clip
    film = run.once(find_film_picture, footage.whole())
    return clip.reshaped(clip.footage.cropped(run.once(settle_picture, footage, own, film)))


@node(Kind.ITEM, "filters", id="ShotwrightCropWatermarks")
def crop_watermarks(clip: Clip, run: Run, max_loss: Annotated[float, Field(ge=0, le=0.9)] = 0.25) -> Clip | Drop:
    """Cut off logos that stay put through a whole video, or drop its clips. Goes after Crop Bars.

    max_loss: The most of the picture that may be cut off. 0 drops every marked clip.
    """
    region, loss = clear_of(run.once(find_film_marks, clip.footage.whole()), clip.footage.size)
    clip = clip.scored(watermark_loss=loss)
    drop = clip.outside("watermark_loss", "a watermark lies too far into the picture", high=max_loss)
    return drop or clip.reshaped(clip.footage.cropped(region))


@node(Kind.ITEM, "filters", id="ShotwrightFilterText")
def filter_text(clip: Clip, run: Run, max_text_area: Share = 0.005, max_title_card: Share = 0.3) -> Clip | Drop:
    """Drop title cards, and clips with burnt-in subtitles, captions or credits. Goes after the crops.

    max_text_area: The most of the picture that overlaid text may cover on any frame.
    max_title_card: The greatest share of the clip's detail that may be text on a plain ground.
    """
    clip = clip.scored(**run.once(measure_overlaid_text, clip.own_footage))
    return (
        clip.outside("title_card", "a title card", high=max_title_card)
        or clip.outside("text_area", "burnt-in text", high=max_text_area)
        or clip
    )
