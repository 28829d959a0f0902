"""From videos to shots."""

from collections.abc import Iterator
from typing import Any, Literal

from shotwright.curate.framing import crop_stored_region
from shotwright.curate.shots import shots_in
from shotwright.engine.run import Run
from shotwright.errors import BadVideo
from shotwright.graph.declare import Kind, node
from shotwright.media.footage import Footage
from shotwright.models.roles import ShotNetwork
from shotwright.perception.network_shots import scan_with_network
from shotwright.perception.shots import scan_video
from shotwright.perception.transitions import Scan
from shotwright.records import Clip, Drop, Source, clip_id


def _check_weights(widgets: dict[str, Any]) -> str | None:
    if widgets["detector"] == "transnetv2" and not widgets["weights"].strip():
        return "transnetv2 has no official hub id, so set weights to a hub id or a .pth or .safetensors file"
    return None


def _weights(widgets: dict[str, Any]) -> dict[str, str | None]:
    return {"network": widgets["weights"] if widgets["detector"] == "transnetv2" else None}


@node(Kind.ITEM, "clips", id="ShotwrightSplitShots", check=_check_weights, weights=_weights)
def split_shots(
    source: Source,
    run: Run,
    network: ShotNetwork,
    detector: Literal["fast", "none", "transnetv2"] = "fast",
    weights: str = "",
) -> Iterator[Clip | Drop]:
    """Split each video at its cuts, fades and dissolves. A shot that holds damage is reported; the whole ones go on.

    detector: fast needs no model. transnetv2 is the papers' network. none takes each video as one shot.
    weights: For transnetv2: a .pth or .safetensors file, a hub id, or a hub id and a file as owner/model/file.
    """
    if detector == "transnetv2":
        scan = run.once(scan_with_network, source.path, network, run.profile == "paper")
    else:
        scan = run.once(scan_video, source.path)
    index = scan.index
    start = index.frame_at(source.start_seconds or 0)
    end = index.frame_count if source.end_seconds is None else index.frame_at(source.end_seconds)
    if start >= end:
        seconds = index.seconds_at(index.frame_count)
        raise BadVideo(f"the asked range holds no frame; the video lasts {seconds:.2f} s")
    yield from (Drop(source, damage.cause, "failed") for damage in index.damage if damage.end_frame == start == 0)
    whole = Footage.open(source.path, index)
    if source.crop:
        whole = crop_stored_region(whole, source.crop)
    for number, shot in enumerate(shots_in(Scan(index, []) if detector == "none" else scan, start, end)):
        first, last = shot.start_frame, shot.end_frame
        clip = Clip(
            id=clip_id(source.id, first, last),
            source=source.source,
            footage=whole.cut(first, last),
            transitions=(shot.transition_in, shot.transition_out),
            caption=source.caption,
            instruction=source.instruction,
            mask_video=source.mask_video,
            case=source.case,
            shot_number=number,
        )
        damage = next((d for d in index.damage if d.start_frame < last and first < d.end_frame), None)
        yield Drop(clip, damage.cause, "failed") if damage else clip
