"""ComfyUI as a host: its folders, its store, and the plan that a queued prompt gives."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import folder_paths
from comfy_api.latest import io

from shotwright.cache.digests import persist_digests
from shotwright.cache.directory import find_cache_root
from shotwright.comfy.downloads import check_downloads
from shotwright.engine.store import Store
from shotwright.graph.plan import Plan, Step
from shotwright.graph.reader import read_workflow
from shotwright.graph.settings import Host
from shotwright.graph.workflow import Workflow
from shotwright.media.footage import release_frames

# One store for the whole server, so that previews, exports and other graphs share their work.
STORE_FOLDER = ".shotwright-store"
LISTED = "shotwright"  # the key in extra_model_paths.yaml under which an owner lists more folders of footage
NO_MODELS = LISTED, "custom_nodes", "datasets"
HIDDEN = [io.Hidden.unique_id, io.Hidden.prompt, io.Hidden.extra_pnginfo]


def host() -> Host:
    output = Path(folder_paths.get_output_directory())
    folders = {kind: tuple(map(Path, paths)) for kind, (paths, _) in folder_paths.folder_names_and_paths.items()}
    return Host(
        Path(folder_paths.get_input_directory()),
        output,
        confined=True,
        cache=output / STORE_FOLDER,
        model_root=Path(folder_paths.models_dir),
        listed_roots=folders.get(LISTED, ()),
        model_folders={kind: paths for kind, paths in folders.items() if kind not in NO_MODELS},
    )


@contextmanager
def open_store() -> Iterator[Store]:
    with Store(find_cache_root(host().output_root / STORE_FOLDER)) as store, persist_digests(store):
        store.callback(release_frames)
        yield store


def queued_workflow(hidden: Any, name: str) -> Workflow:
    workflow = read_workflow({"prompt": hidden.prompt}, name)
    workflow.id = ((hidden.extra_pnginfo or {}).get("workflow") or {}).get("id")
    return workflow


def plan_for(last: Step, workflow: Workflow) -> Plan:
    plan = Plan(last, host=host())
    for step in plan.steps:
        if step.id in workflow.nodes:  # a step from ComfyUI's cache may have been renamed since
            step.title = workflow.nodes[step.id].title
    check_downloads(plan)
    return plan
