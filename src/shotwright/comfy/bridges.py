"""Nodes that cross between lazy datasets and ComfyUI's own types. The runner has `guest` in their place."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch
from comfy_api.latest import InputImpl, io, ui

from shotwright.cache.decorator import cached
from shotwright.comfy import pulling
from shotwright.comfy.adapter import socket_input
from shotwright.comfy.host import HIDDEN
from shotwright.comfy.pulling import pull, stored
from shotwright.edits import handover
from shotwright.edits.drafts import pair_in
from shotwright.engine.run import Run
from shotwright.errors import Refused
from shotwright.graph.declare import PREFIX, Kind, Socket, node
from shotwright.graph.plan import Step
from shotwright.graph.settings import Host, Settings
from shotwright.media.encode import CLIP_CRF, CLIP_FILE, encode_footage
from shotwright.media.masks import mask_box
from shotwright.media.picture import Region
from shotwright.models.roles import Tracker
from shotwright.narrative.sequences import encode
from shotwright.perception.tracks import MASKS_FILE, keep_track, track_subject
from shotwright.records import Clip, Draft, Edit, Record, Sequence, Source, Task, source_id
from shotwright.records.review import text_of

ITEM = io.Custom("SHOTWRIGHT_ITEM")
VIDEOS = Socket("items", (Clip.socket, Edit.socket, Sequence.socket))


@dataclass(frozen=True)
class Taken:
    clip: Clip
    settings: Settings  # which hold for the nodes after it is put back, too


def _schema(title: str, description: str, inputs: list[Any], outputs: list[Any]) -> Any:
    return io.Schema(
        node_id=PREFIX + title.replace(" ", ""),
        display_name=title,
        category=f"{PREFIX}/{'bridges' if outputs else 'output'}",
        description=description,
        inputs=inputs,
        outputs=outputs,
        hidden=list(HIDDEN),
        is_output_node=not outputs,
    )


def _index_input() -> Any:
    return io.Int.Input("index", default=0, min=0, max=1_000_000, tooltip="Which item, counted from 0.")


def _as_bytes(pictures: torch.Tensor) -> np.ndarray:
    return np.stack([(picture * 255).round().clamp(0, 255).byte().cpu().numpy() for picture in pictures])


def _as_greys(mask: torch.Tensor) -> np.ndarray:
    return _as_bytes(mask.reshape(-1, *mask.shape[-2:]))


@node(Kind.LOAD, "bridges", id="ShotwrightFromVideo")
def from_video(host: Host, item: Source, settings: Settings | None) -> list[Source]:
    return [item]


@node(Kind.LOAD, "bridges", id="ShotwrightPutItem", accumulates=True)
def put_item(host: Host, item: Edit, settings: Settings) -> list[Edit]:
    return [item]


@node(Kind.LOAD, "bridges", id="ShotwrightMarkedClip")
def marked_clip(host: Host, item: Clip, settings: Settings) -> list[Clip]:
    return [item]


@node(Kind.ITEM, "bridges", id="ShotwrightPutMask")
def put_mask(clip: Clip, run: Run, tracker: Tracker, frame: int = 0) -> Clip:
    """frame: The one that was painted."""
    box = mask_box(handover.masks_in(clip.drawn_masks, clip.footage)[frame])
    assert box
    folder, _ = run.files(track_subject, clip.footage, frame, (box,), tracker)
    return replace(clip, drawn_masks=folder / MASKS_FILE).crediting(tracker=tracker)


def _starting(loader: Any, id: str, item: Record, settings: Settings | None) -> Step:
    return Step(id, loader.title, loader, {"item": item, "settings": settings})


def _get_crop_region(video: Any) -> Region | None:
    """Crop Video is lazy: the stream source is the uncropped file. ComfyUI 0.30 has neither the node nor the method."""
    if not hasattr(video, "get_active_crop_rect") or not (rectangle := video.get_active_crop_rect()):
        return None
    left, top, width, height = rectangle
    return left, top, left + width, top + height


class FromVideo(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        inputs = [
            io.Video.Input("video", tooltip="From Load Video or any other node, with its trim and crop."),
            socket_input(Socket("settings", (Settings.socket,), optional=True)),
        ]
        outputs = [io.Custom(Source.socket).Output("sources")]
        return _schema("From Video", "Start from one of ComfyUI's videos.", inputs, outputs)

    @classmethod
    def execute(cls, video: Any, settings: Settings | None = None) -> Any:
        stream = video.get_stream_source()
        if isinstance(stream, str):
            path = Path(stream)
        else:
            path = stored(lambda run: run.files(keep_video, np.frombuffer(stream.getbuffer(), np.uint8)))[0] / CLIP_FILE
        start, duration = video.get_active_trim_window()
        start, end = start or None, start + duration if duration else None
        name = path.name if isinstance(stream, str) else f"video-{path.parent.name[:8]}.mp4"
        crop = _get_crop_region(video)
        id = source_id(name, start, end, *crop or ())
        source = Source(id=id, source=name, path=path, start_seconds=start, end_seconds=end, crop=crop)
        return io.NodeOutput(_starting(from_video, cls.hidden.unique_id, source, settings))


@cached(id="write-video-bytes", version=1)
def keep_video(folder: Path, content: np.ndarray) -> None:
    content.tofile(folder / CLIP_FILE)


class TakeItem(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        inputs = [socket_input(Socket("clips", (Clip.socket,))), _index_input()]
        outputs = [
            ITEM.Output("item", tooltip="For Put Item or Put Mask."),
            io.Image.Output("images"),
            io.Float.Output("fps"),
            io.Mask.Output("mask", tooltip="Its subject on each frame, after Track Masks or Put Mask. Else all of it."),
            io.String.Output("text", tooltip="Its instruction, or else its caption."),
        ]
        return _schema("Take Item", "Hand one clip's frames, mask and words to any other nodes.", inputs, outputs)

    @classmethod
    def execute(cls, clips: Step, index: int) -> Any:
        clip, settings = pull(clips, index, cls.hidden)
        frames = torch.from_numpy(stored(lambda run: clip.footage.frames())) / 255
        masks = torch.from_numpy(handover.masks_in(handover.mask_file(clip), clip.footage)).float()
        outputs = Taken(clip, settings), frames, float(clip.footage.fps), masks, handover.words_for(clip)
        return io.NodeOutput(*outputs, ui=ui.PreviewImage(frames[:1]))  # which is what Painter shows under its brush


class PutMask(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        follows = "With one mask, the tracker follows the object under it. Off, the mask stays where it is."
        inputs = [
            ITEM.Input("item", tooltip="From Take Item."),
            io.Mask.Input("mask", tooltip="One mask, as from Painter, or one for each frame."),
            io.Boolean.Input("follow", default=True, tooltip=follows),
            io.Int.Input("frame", default=0, min=0, max=1_000_000, tooltip="The frame that was painted, from 0."),
        ]
        description = "Mark a taken clip's subject, for Find Objects or for another Take Item."
        return _schema("Put Mask", description, inputs, [io.Custom(Clip.socket).Output("clips")])

    @classmethod
    def execute(cls, item: Taken, mask: torch.Tensor, follow: bool, frame: int) -> Any:
        id, footage = cls.hidden.unique_id, item.clip.footage
        if frame >= footage.frame_count:
            raise Refused(f"There is no frame {frame}: the clip has {footage.frame_count}, counted from 0.")
        greys = handover.fitted_masks(_as_greys(mask), footage)
        masks = np.broadcast_to(greys > greys.max() // 2, (footage.frame_count, *greys.shape[1:]))
        clip = replace(item.clip, drawn_masks=stored(lambda run: run.files(keep_track, footage, masks))[0] / MASKS_FILE)
        if not follow or len(greys) > 1:
            return io.NodeOutput(_starting(marked_clip, id, clip, item.settings))
        marked = _starting(marked_clip, f"{id}:painted", clip, item.settings)
        return io.NodeOutput(Step(id, put_mask.title, put_mask, {"frame": frame}, (marked,)))


class PutItem(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        inputs = [
            ITEM.Input("item", tooltip="From Take Item."),
            io.Image.Input("images", tooltip="The edited frames: as many, and as large, as were taken."),
            io.Combo.Input("task", options=list(get_args(Task)), default="style", tooltip="The kind of edit."),
            io.String.Input("instruction", tooltip="What was done, as an order to an editor."),
            io.Mask.Input("mask", optional=True, tooltip="Where the edit is. Elsewhere the source is put back."),
        ]
        outputs = [io.Custom(Edit.socket).Output("edits")]
        return _schema("Put Item", "Make an edit pair of a taken clip and its edited frames.", inputs, outputs)

    @classmethod
    def execute(cls, item: Taken, images: torch.Tensor, task: Task, instruction: str, mask: Any = None) -> Any:
        frames, masks = _as_bytes(images[..., :3]), None if mask is None else _as_greys(mask)
        folder, _ = stored(lambda run: run.files(handover.write_returned, item.clip.footage, frames, masks))
        edit = pair_in(folder, replace(item.clip, plan=None), task, instruction)
        return io.NodeOutput(_starting(put_item, cls.hidden.unique_id, edit, item.settings))


class ToVideo(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        tooltip = "Of an edit, its mask in place of its result: the predicted one, if a model made it."
        inputs = [
            socket_input(VIDEOS),
            _index_input(),
            io.Boolean.Input("mask", default=False, optional=True, tooltip=tooltip),
        ]
        outputs = [io.Video.Output("video"), io.String.Output("text", tooltip="Its instruction or its captions.")]
        return _schema("To Video", "A clip, a sequence or an edit, as a video.", inputs, outputs)

    @classmethod
    def execute(cls, items: Step, index: int, mask: bool = False) -> Any:
        item, _ = pull(items, index, cls.hidden)
        if isinstance(item, Draft):
            raise Refused(f"Item {index} is not finished: {item.unfinished().reason}.")
        if not mask:
            path = stored(lambda run: _video_of(item, run))
        elif not isinstance(item, Edit) or not (path := item.predicted_mask_video or item.mask_video):
            raise Refused(f"Item {index} has no mask.")
        return io.NodeOutput(InputImpl.VideoFromFile(str(path)), text_of(item))


def _video_of(item: Clip | Edit | Sequence, run: Run) -> Path | None:
    if isinstance(item, Edit):
        return item.edited_video
    if isinstance(item, Sequence):
        return item.video or encode(item, run, CLIP_CRF, audio=True).video
    return item.video or run.files(encode_footage, item.footage, CLIP_CRF)[0] / CLIP_FILE


class Preview(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        count = io.Int.Input("count", default=4, min=1, max=1000, tooltip="Work stops once so many items are here.")
        description = "Show the first items of any link, and those dropped on the way. It writes no dataset."
        return _schema("Preview", description, [socket_input(VIDEOS), count], [])

    @classmethod
    def execute(cls, items: Step, count: int) -> Any:
        return pulling.preview(items, count, cls.hidden)

    @classmethod
    def fingerprint_inputs(cls, **inputs: Any) -> Any:
        return float("nan")  # its gallery may have been forgotten; the store makes another cheap


BRIDGES: list[Any] = [FromVideo, TakeItem, PutMask, PutItem, ToVideo, Preview]
