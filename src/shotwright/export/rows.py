"""The rows of the manifest and of the list of drops."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from shotwright.bench.catalogue import METRICS
from shotwright.cache.digests import get_content_digest
from shotwright.local_paths import strip_directories
from shotwright.media.footage import Footage
from shotwright.records import Case, Change, Clip, Draft, Drop, Edit, Encoded, Record, Sequence

Row = dict[str, Any]
MEDIA_FOLDER = "videos"
PREDICTED = "predicted_mask_video"  # only in the rows that have one
MEDIA_FIELDS: tuple[str, ...] = ("video", "source_video", "edited_video", "mask_video", PREDICTED)
MEDIA_FIELDS += ("reference_image", "camera_path", "style_image")
NESTED_MEDIA = {"shots": "keyframe", "cast": "portrait", "samples": "video", "files": "path"}


@dataclass(frozen=True)
class Listing:
    row: Row
    files: dict[str, Path]  # the place in the output folder, and the stored file that goes there
    item: Record


def list_item(item: Case | Clip | Edit | Sequence) -> Listing:
    row, files = describe(item), {}
    for field, stored in media_of(item).items():
        row[field] = None
        if stored:
            name = item.id if field == "video" else f"{item.id}/{field.partition('_')[0]}"
            if isinstance(item, Case):  # by content, so that the methods of a case share one copy of its source
                name = item.id if stored == item.entry.video else f"inputs/{get_content_digest(stored)[:16]}"
            row[field] = f"{MEDIA_FOLDER}/{name}{stored.suffix}"
            files[row[field]] = stored
    if isinstance(item, Sequence):
        for number, (shot, stored) in enumerate(zip(row["shots"], item.keyframes, strict=False), 1):
            shot["keyframe"] = f"{MEDIA_FOLDER}/{item.id}/shot-{number}{stored.suffix}"
            files[shot["keyframe"]] = stored
        for entry, character in zip(row["cast"], item.cast, strict=True):
            entry["portrait"] = f"{MEDIA_FOLDER}/cast/{character.id}{character.portrait.suffix}"
            files[entry["portrait"]] = character.portrait
    return Listing(row, files, item)


def media_named_in(row: Row) -> set[str]:
    names = [row.get(field) for field in MEDIA_FIELDS]
    names += [entry.get(field) for name, field in NESTED_MEDIA.items() for entry in row.get(name) or ()]
    return {name for name in names if isinstance(name, str)}


def media_of(item: Record) -> dict[str, Path | None]:
    if isinstance(item, Case):
        own = "edited_video" if item.entry.source_video else "video"
        return {own if name == "video" else name: path for name, path in item.entry.files.items()}
    if isinstance(item, Clip):
        return {"video": item.video} if item.video else {}
    media = {field: getattr(item, field) for field in MEDIA_FIELDS if hasattr(item, field)}
    return {field: path for field, path in media.items() if path or field != PREDICTED}


def clip_of(item: Record) -> Clip | None:
    return item.clip if isinstance(item, Draft | Edit | Encoded) else item if isinstance(item, Clip) else None


def footage_of(item: Record) -> Footage | None:
    owner = item if isinstance(item, Sequence) else clip_of(item)
    return owner.footage if owner else None


def describe(item: Record) -> Row:
    if isinstance(item, Case):
        return _case(item)
    row: Row = {"id": item.id, "source": item.source}
    if case := getattr(clip_of(item) or item, "case", None):
        row["method"] = case.entry.method
    if item.planned_task:
        row["task"] = item.planned_task
    if isinstance(item, Edit):
        row |= {"instruction": item.instruction, "faults": list(item.faults)}
        if item.request_digest:
            row["request_digest"] = item.request_digest
    if footage := footage_of(item):
        row |= {
            "start_frame": footage.start_frame,
            "end_frame": footage.end_frame,
            "start_seconds": round(footage.start_seconds, 6),
            "end_seconds": round(footage.end_seconds, 6),
            "width": footage.size[0],
            "height": footage.size[1],
            "fps": round(float(footage.fps), 6),
            "frame_count": footage.frame_count,
            "crop": footage.crop and list(footage.crop),
        }
    if isinstance(item, Sequence):
        row |= _sequence(item)
    if clip := clip_of(item):
        row |= {"transition_in": clip.transitions[0], "transition_out": clip.transitions[1], "caption": clip.caption}
        if clip.subject:
            row["label"] = clip.subject.label
        if clip.plan:
            row["steps"] = [_step(change) for change in clip.changes]
        if clip.plan and clip.plan.reference:
            row |= {"reference_frame": clip.plan.reference_frame, "reference_from": clip.plan.reference_from}
    return row | {"scores": _scores(item), "made_by": item.made_by}


def _scores(item: Record) -> Row:
    return {name: round(score, 4) for name, score in item.scores.items()}


def _case(case: Case) -> Row:
    """Its list's own columns, so that a manifest is a list of cases too."""
    entry, results = case.entry, {key: case.results[key] for key in METRICS if key in case.results}
    asked = {name: list(value) if isinstance(value, tuple) else value for name, value in vars(entry).items()}
    asked = {name: value for name, value in asked.items() if value or (name == "cuts" and value is not None)}
    row = {name: value for name, value in asked.items() if name not in (*entry.files, "other")} | entry.other
    if case.opened and not entry.source_video:
        row["found_cuts"] = [shot.start_frame for shot in case.opened.shots[1:]]
    return row | {
        **({"made_by": case.made_by} if case.made_by else {}),
        "scores": dict.fromkeys(results) | _scores(case),
        "scored_by": {key: score.by for key, score in results.items() if score.by},
        "why_null": {key: score.reason for key, score in results.items() if score.value is None},
    }


def _sequence(sequence: Sequence) -> Row:
    captions = sequence.captions or [shot.caption for shot in sequence.shots]
    shots = [
        {
            "start_frame": shot.footage.start_frame,
            "end_frame": shot.footage.end_frame,
            "video_start": start,
            "video_end": end,
            "transition_in": shot.transitions[0],
            "transition_out": shot.transitions[1],
            "caption": caption,
            "own_caption": shot.caption,
            "shot_size": shot.shot_size,
            "camera": None if shot.camera_moves is None else list(shot.camera_moves),
            "cast": [character.id for character in shot.cast],
            "scores": _scores(shot),
        }
        for shot, caption, (start, end) in zip(sequence.shots, captions, pairwise(sequence.edges), strict=True)
    ]
    lines = [f"Shot {number}: {caption}" for number, caption in enumerate(captions, 1) if caption]
    return {
        "track": sequence.track,
        "caption": "\n".join(lines) or None,
        "cuts": sequence.edges[1:-1],
        "shots": shots,
        "cast": [{"id": each.id, "name": sequence.names.get(each.id, each.name)} for each in sequence.cast],
        "subject": sequence.subject and sequence.subject.id,
        "reference_frame": sequence.reference_frame,
    }


def _step(change: Change) -> Row:
    label = change.label or (change.target and change.target.label)
    step = {
        "action": change.action,
        "label": label,
        "part": change.part,
        "before": change.before,
        "value": change.value,
    }
    return {name: value for name, value in step.items() if value}


def get_row_order(row: Row) -> tuple[str, str]:
    return row["source"], row["id"]


def get_shareable_reason(drop: Drop) -> str:
    return strip_directories(drop.reason) if drop.status == "failed" else drop.reason


def dropped_row(drop: Drop, node_title: str) -> Row:
    row = describe(drop.item)
    own = {
        "id": row["id"],
        "source": drop.item.source,
        "node": node_title,
        "status": drop.status,
        "reason": get_shareable_reason(drop),
    }
    # A case may bring columns of the same names.
    return own | {name: value for name, value in row.items() if name not in own}
