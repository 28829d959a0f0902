"""Opening a graph by path or by bundled name."""

import json
from pathlib import Path

from pydantic import ValidationError

from shotwright.bundled import bundled_graphs
from shotwright.errors import Refused, first_problem, suggest
from shotwright.graph.declare import format_title
from shotwright.graph.editor import Describe, saved_nodes
from shotwright.graph.editor_file import Graph
from shotwright.graph.limits import MAX_FILE_BYTES, MAX_NODES, check_count, check_nesting, too_deep
from shotwright.graph.registry import all_nodes
from shotwright.graph.widgets import CORE_NODES
from shotwright.graph.workflow import Workflow, api_nodes
from shotwright.local_paths import restore_widget_paths


def open_workflow(graph: str | Path, describe: Describe = dict) -> Workflow:
    path = Path(graph)
    if not path.is_file():
        bundled = bundled_graphs()
        if str(graph) not in bundled:
            raise Refused(f'No graph file or bundled graph is called "{graph}". {suggest(path.stem, bundled)}')
        path = bundled[str(graph)]
    check_count(path.stat().st_size, MAX_FILE_BYTES, path.name, "bytes")
    try:
        workflow = read_workflow(json.loads(path.read_bytes()), path.stem, describe)
    except RecursionError:
        raise too_deep(path.stem) from None
    except (OSError, ValueError) as error:
        raise Refused(f"{path} can't be read as JSON: {error}") from error
    restore_widget_paths({id: node.inputs for id, node in workflow.nodes.items()}, path)
    return workflow


def read_workflow(data: object, name: str, describe: Describe = dict) -> Workflow:
    """From an editor file, an API file, a request to /prompt, or a finished build's run.json."""
    check_nesting(data, name)
    try:
        match data:
            case {"format_version": _, "graph": graph, "workflow": {"name": str(name), "id": id}}:
                workflow = Workflow(name, api_nodes(graph), id)
            case {"nodes": _}:
                file = Graph.model_validate(data)
                check_count(len(file.nodes), MAX_NODES, name, "nodes")
                workflow = Workflow(name, saved_nodes(file, name, describe), file.id)
            case {"prompt": prompt} | prompt:
                workflow = Workflow(name, api_nodes(prompt))
    except ValidationError as error:
        raise Refused(f'"{name}" is not a ComfyUI workflow ({first_problem(error)}).') from error
    check_count(len(workflow.nodes), MAX_NODES, name, "nodes")
    for node in workflow.nodes.values():
        node.title = node.title or _usual_title(node.type)
    return workflow


def _usual_title(type: str) -> str:
    if type in all_nodes():
        return all_nodes()[type].title
    return format_title(type) if type in CORE_NODES else type
