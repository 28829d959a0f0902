"""What is already on this machine. Nothing here but `fetch` uses the network or loads a model library."""

import json
import os
import re
from collections import Counter
from pathlib import Path

from shotwright.errors import Stopped

SHARD = re.compile(r"(?P<stem>.*?)(?:-\d+-of-(?P<count>\d+))?\.safetensors")
WEIGHTLESS = re.compile("Tokenizer|Scheduler|Processor|FeatureExtractor")
DAY_SECONDS = 86_400


def bound_hub_timeout() -> None:
    """Mirrors of the hub advise an HF_HUB_ETAG_TIMEOUT of decades, on which httpcore2 2.19 fails to connect."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, DAY_SECONDS)


def in_hub_cache(name: str, files: tuple[str, ...], revision: str | None = None) -> Path | None:
    """The first of these files of a repository that has been downloaded."""
    from huggingface_hub import try_to_load_from_cache

    found = (try_to_load_from_cache(name, file, revision=revision) for file in files)
    return next((Path(path) for path in found if isinstance(path, str)), None)


def has_all_weights(config: Path) -> bool:
    """Whether the model or pipeline that a file describes is whole. A file gets its name only once it is complete."""
    if config.name != "model_index.json":
        return _has_all_shards(config.parent)
    parts = {part: kind for part, kind in json.loads(config.read_bytes()).items() if isinstance(kind, list)}
    return all(
        _has_all_shards(config.parent / part)
        for part, kind in parts.items()
        if isinstance(kind[-1], str) and not WEIGHTLESS.search(kind[-1])
    )


def _has_all_shards(folder: Path) -> bool:
    shards = (SHARD.fullmatch(file.name) for file in folder.glob("*.safetensors") if file.is_file())
    sets = Counter((shard["stem"], int(shard["count"] or 1)) for shard in shards if shard)
    return any(found == count for (_, count), found in sets.items())


def torch_hub_file(url: str) -> Path:
    """Where torchvision keeps a checkpoint, so that one copy serves both."""
    home = os.environ.get("TORCH_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "torch")
    return Path(home, "hub", "checkpoints", url.rpartition("/")[2]).expanduser()


def fetch(url: str) -> Path:
    """A checkpoint whose name ends in the start of its SHA-256, as torchvision's do."""
    from torch.hub import download_url_to_file

    if not (file := torch_hub_file(url)).is_file():
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            download_url_to_file(url, str(file), hash_prefix=file.stem.rpartition("-")[2], progress=False)
        except Exception as error:
            raise Stopped(f"{url} could not be downloaded to {file}: {error}") from error
    return file
