"""Keeping this machine's paths out of the files that users share.

A shared file holds only base names. The full paths are in the output directory's `.runs/`, for runs on this machine.
"""

import re
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import BaseModel

from shotwright.files import write_text

RUNS_FOLDER = ".runs"
PATHS_FILE = f"{RUNS_FOLDER}/paths.json"

Prompt = dict[str, dict[str, Any]]  # a graph in ComfyUI's API format

_ROOT = r"(?:[A-Za-z]:[\\/]|\\\\|/)"
# The directories of an absolute path. Only between quotes can they contain spaces.
_DIRECTORIES = re.compile(rf"""(?<=["']){_ROOT}[^"'\n]*[\\/]|(?<![^\s(\[=]){_ROOT}[^\s"']*[\\/]""")


class LocalPaths(BaseModel):
    widgets: dict[str, dict[str, dict[str, str]]] = {}  # by graph file name, node id and widget name
    models: dict[str, str] = {}  # weight directories, by revision

    @classmethod
    def read(cls, output_directory: Path) -> "LocalPaths":
        with suppress(OSError, ValueError):
            return cls.model_validate_json((output_directory / PATHS_FILE).read_bytes())
        return cls()

    def write(self, output_directory: Path) -> None:
        write_text(output_directory / PATHS_FILE, self.model_dump_json())


def extract_widget_paths(graph: Prompt, graph_file: Path) -> Prompt:
    """Return `graph` with base names for absolute paths, which are saved for `restore_widget_paths`."""
    extracted = {
        node_id: {name: value for name, value in node["inputs"].items() if _is_absolute_path(value)}
        for node_id, node in graph.items()
    }
    paths = LocalPaths.read(graph_file.parent)
    paths.widgets[graph_file.name] = {node_id: values for node_id, values in extracted.items() if values}
    paths.write(graph_file.parent)
    return {
        node_id: node | {"inputs": node["inputs"] | {n: _get_base_name(v) for n, v in extracted[node_id].items()}}
        for node_id, node in graph.items()
    }


def restore_widget_paths(inputs_by_node: dict[str, dict[str, Any]], graph_file: Path) -> None:
    """Undo `extract_widget_paths` in place, for each widget that the user has not edited since."""
    for node_id, values in LocalPaths.read(graph_file.parent).widgets.get(graph_file.name, {}).items():
        inputs = inputs_by_node.get(node_id, {})
        inputs |= {name: path for name, path in values.items() if inputs.get(name) == _get_base_name(path)}


def save_model_paths(output_directory: Path, paths_by_revision: dict[str, str]) -> None:
    paths = LocalPaths.read(output_directory)
    paths.models |= paths_by_revision
    paths.write(output_directory)


def find_model_path(checkpoint: Path, revision: str) -> str | None:
    """Return the directory of the weights with this `revision`, if `checkpoint` is in the build that trained it."""
    candidates = (LocalPaths.read(directory).models.get(revision) for directory in checkpoint.parents[:4])
    return next((path for path in candidates if path and Path(path).exists()), None)


def strip_directories(message: str) -> str:
    """Reduce each absolute path in an error `message` to its base name."""
    return _DIRECTORIES.sub("", message)


def _is_absolute_path(value: object) -> bool:
    if not isinstance(value, str) or not re.match(f"~?{_ROOT}", text := value.strip().strip('"')) or "\n" in text:
        return False
    with suppress(OSError):
        return len(PureWindowsPath(text).parts) > 2 or Path(text).exists()  # "/imagine a dog" is an instruction
    return False


def _get_base_name(path: str) -> str:
    return PureWindowsPath(path.strip().strip('"')).name  # which splits at either kind of slash
