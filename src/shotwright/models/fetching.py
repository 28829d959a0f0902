"""Downloading a model's files without loading it, for machines that will have no network."""

from fnmatch import fnmatch
from pathlib import PurePosixPath

from shotwright.errors import Stopped
from shotwright.models.backends import Backend, LazyModel
from shotwright.models.downloads import bound_hub_timeout, fetch

SMALL_FILES = ("*.json", "*.txt", "*.model", "*.jinja")
QUERY_TIMEOUT = 20


def download(backend: Backend) -> None:
    """At the revision that a run on this machine would use. Weights come as safetensors, unless a file is named."""
    from huggingface_hub import snapshot_download

    bound_hub_timeout()
    if backend.url:
        fetch(backend.url)
    elif backend.files and not backend.path:
        revision = LazyModel(backend).revision  # which fetches the first of its `files`
        repositories = [(backend.name, backend.files[0], revision), *((*part, None) for part in backend.parts)]
        for name, file, commit in [] if backend.is_one_file else repositories:
            commit = commit or LazyModel(Backend(name, "", "", files=(file,))).revision
            try:
                snapshot_download(name, revision=commit, allow_patterns=[*SMALL_FILES, *_weights(file)])
            except Exception as error:
                raise Stopped(f"{name} could not be downloaded: {error}") from error


def query_download_gigabytes(backend: Backend) -> float | None:
    """Return the size of the weights that `download` would fetch, or None if the hub does not say."""
    from huggingface_hub import HfApi

    try:
        info = HfApi().model_info(backend.name, revision=backend.pinned, files_metadata=True, timeout=QUERY_TIMEOUT)
    except Exception:  # the download itself reports what is wrong
        return None
    patterns = backend.files if backend.is_one_file else _weights(backend.files[0])
    files = (file for file in info.siblings or () if any(fnmatch(file.rfilename, pattern) for pattern in patterns))
    return sum(file.size or 0 for file in files) / 1e9


def _weights(file: str) -> list[str]:
    """Those that the file describes. Repositories often hold the same ones again in other layouts."""
    path = PurePosixPath(file)
    if path.name == "model_index.json":
        return ["*/*.safetensors"]
    if path.name == "open_clip_config.json":
        return ["open_clip_model.safetensors"]
    if path.suffix != ".json":
        return []
    return [f"{path.parent}/*.safetensors" if path.parent.name else "model*.safetensors"]
