"""The files of each layout, for one split. `home` is the layout's folder."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

from shotwright.curate.fitting import latent_count
from shotwright.curate.pair_lists import NOTE_ENDING, NOTES, VIDEOS
from shotwright.export.layouts.samples import Sample
from shotwright.export.layouts.writing import Archive, Content, Jpeg
from shotwright.export.rows import MEDIA_FIELDS

Layout = Literal["none", "musubi-tuner", "diffsynth", "diffusion-pipe", "videofolder", "webdataset", "goku-2m"]
Files = Iterator[tuple[str, Content]]

SHARD_BYTES = 10**9
GOKU_FOLDERS = {"style": "style_transfer"}


def musubi_tuner(samples: list[Sample], split: str, home: Path) -> Files:
    """It keys its caches by a video's bare name, wants absolute paths, and wants a control on all rows or none."""
    rows = []
    for sample in samples:
        videos = _flat(sample, split)
        yield from videos.values()
        names = {"video": "video_path", "control": "control_path"}
        rows.append({names[role]: str(home / name) for role, (name, _) in videos.items()} | {"caption": sample.text})
    yield f"{split}.jsonl", _jsonl(rows)
    shapes = [sample.shape for sample in samples]
    dataset = {
        "video_jsonl_file": str(home / f"{split}.jsonl"),
        "cache_directory": str(home / split / "cache"),
        "resolution": _usual_size(shapes),
        "frame_extraction": "full",
        "max_frames": latent_count(max(frames for _, _, frames, _ in shapes)),
    }
    general = {"batch_size": 1, "enable_bucket": True, "bucket_no_upscale": True}
    yield f"{split}.toml", f"[general]\n{_toml(general)}\n[[datasets]]\n{_toml(dataset)}"


def diffsynth(samples: list[Sample], split: str, home: Path) -> Files:
    """A list has the same fields on every row, so pairs with a reference get one of their own."""
    lists: dict[str, list[dict[str, str]]] = {}
    for sample in samples:
        files = _flat(sample, split) | _flat(sample, split, "reference")
        yield from files.values()
        names = {"video": "video", "control": "vace_video", "reference": "vace_reference_image"}
        row = {names[role]: name for role, (name, _) in files.items()} | {"prompt": sample.text}
        lists.setdefault(f"{split}_with_reference" if sample.reference else split, []).append(row)
    yield from ((f"{name}.jsonl", _jsonl(rows)) for name, rows in lists.items())


def diffusion_pipe(samples: list[Sample], split: str, home: Path) -> Files:
    """It resamples to the model's rate, and passes over a clip that is then under every bucket without a word."""
    for sample in samples:
        yield from _flat(sample, split).values()
        yield f"{split}/video/{sample.id}.txt", sample.text
    shapes = [sample.shape for sample in samples]
    shortest = min(int(frames * min(1, 16 / (fps or 16))) for _, _, frames, fps in shapes)  # at Wan 14B's rate
    buckets = {latent_count(frames) for frames in (shortest, *(frames for _, _, frames, _ in shapes))}
    ratios = [width / height for width, height, _, _ in shapes]
    settings = {
        "resolutions": [_usual_size(shapes)],
        "enable_ar_bucket": True,
        "ar_buckets": _few(round(ratio, 3) for ratio in ratios),
        "frame_buckets": _few(buckets),
    }
    directory: dict[str, Any] = {"path": str(home / split / "video"), "num_repeats": 1}
    if samples[0].control:
        directory["control_path"] = str(home / split / "control")
    yield f"{split}.toml", f"{_toml(settings)}\n[[directory]]\n{_toml(directory)}"


def videofolder(samples: list[Sample], split: str, home: Path) -> Files:
    """Every `*_file_name` column is opened as a video, so a reference is only named."""
    rows = []
    for sample in samples:
        files = _flat(sample, split) | _flat(sample, split, "mask", "reference")
        yield from files.values()
        names = {role: name.partition("/")[2] for role, (name, _) in files.items()}
        row = {"file_name": names["video"], "id": sample.id, "source": sample.row["source"], "text": sample.text}
        if sample.control:
            row |= {"source_video_file_name": names["control"], "task": sample.row["task"]}
            row["mask_video"] = names.get("mask", "")
        rows.append(row | {"reference_image": names.get("reference", "")})
    yield f"{split}/metadata.jsonl", _jsonl(rows)


def webdataset(samples: list[Sample], split: str, home: Path) -> Files:
    """All samples of a shard have the same fields, and its name says which are there besides the usual ones."""
    kinds: dict[str, list[list[tuple[str, Path | str]]]] = {}
    for sample in samples:
        main = {"source": sample.control, "edited": sample.video} if sample.control else {"video": sample.video}
        files = {
            name: path for name, path in (main | {"mask": sample.mask, "reference": sample.reference}).items() if path
        }
        row = {name: value for name, value in sample.row.items() if name not in MEDIA_FIELDS}
        members: list[tuple[str, Path | str]] = [(f"{sample.id}.json", json.dumps(row))]
        members += [(f"{sample.id}.{name}{path.suffix.lower()}", path) for name, path in files.items()]
        extra = "".join(f"-{name}" for name in ("mask", "reference") if name in files)
        kinds.setdefault(split + extra, []).append(members)
    for kind, own in kinds.items():
        shards, size = list[list[tuple[str, Path | str]]](), SHARD_BYTES
        for members in own:
            if size >= SHARD_BYTES:
                shards, size = [*shards, []], 0
            shards[-1] += members
            size += sum(content.stat().st_size for _, content in members if isinstance(content, Path))
        yield from ((f"{kind}-{number:05}.tar", Archive(tuple(shard))) for number, shard in enumerate(shards))


def goku_2m(samples: list[Sample], split: str, home: Path) -> Files:
    for sample in samples:
        folder = f"{split}/{GOKU_FOLDERS.get(sample.row['task'], sample.row['task'])}"
        assert sample.control
        videos = {"source_video": sample.control, "edited_video": sample.video}
        names = {
            field: f"{VIDEOS}/{sample.id}/{field.partition('_')[0]}{path.suffix}" for field, path in videos.items()
        }
        yield from ((f"{folder}/{names[field]}", path) for field, path in videos.items())
        if sample.reference:
            yield f"{folder}/{VIDEOS}/{sample.id}/reference.jpg", Jpeg(sample.reference)
        width, height, _, fps = sample.shape
        note = names | {"instruction_en": sample.text, "resolution": f"{width}x{height}", "fps": fps}
        yield f"{folder}/{NOTES}/{sample.id}{NOTE_ENDING}", json.dumps(note, indent=1)


LAYOUTS: dict[str, Callable[[list[Sample], str, Path], Files]] = {
    "musubi-tuner": musubi_tuner,
    "diffsynth": diffsynth,
    "diffusion-pipe": diffusion_pipe,
    "videofolder": videofolder,
    "webdataset": webdataset,
    "goku-2m": goku_2m,
}


def _flat(sample: Sample, split: str, *roles: str) -> dict[str, tuple[str, Path]]:
    """By role, a folder for each, in which a sample's files have the same bare name."""
    found = ((role, getattr(sample, role)) for role in roles or ("video", "control"))
    return {role: (f"{split}/{role}/{sample.id}{path.suffix.lower()}", path) for role, path in found if path}


def _usual_size(shapes: list[tuple[int, int, int, float]]) -> list[int]:
    return list(sorted(shapes, key=lambda shape: shape[0] * shape[1])[len(shapes) // 2][:2])


def _few(values: Iterable[Any], most: int = 8) -> list[Any]:
    """With the least and the greatest."""
    ordered = sorted(set(values))
    return sorted({ordered[(len(ordered) - 1) * part // (most - 1)] for part in range(most)})


def _jsonl(rows: Iterable[dict[str, Any]]) -> str:
    # In ASCII, since some loaders read with the system's encoding.
    return "".join(json.dumps(row) + "\n" for row in rows)


def _toml(values: dict[str, Any]) -> str:
    """These values are written alike in JSON."""
    return "".join(f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items())
