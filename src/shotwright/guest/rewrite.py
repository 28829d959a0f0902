"""From a graph that holds ComfyUI's nodes to one that the runner can plan.

Load Video with From Video becomes Load Videos, To Video with Save Video becomes Export, and whatever leads to a
Put Item from its Take Item becomes one Section.
"""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from shotwright.errors import Refused
from shotwright.graph.declare import PREFIX
from shotwright.graph.plan import PRIMITIVES, unknown_node
from shotwright.graph.registry import all_nodes
from shotwright.graph.workflow import Link, SavedNode, Workflow
from shotwright.guest.checkout import Checkout
from shotwright.guest.section import Section, cast_for, section
from shotwright.guest.server import END, START

FROM_VIDEO, TO_VIDEO, TAKE, PUT = (PREFIX + name for name in ("FromVideo", "ToVideo", "TakeItem", "PutItem"))
PUT_MASK, PREVIEW = f"{PREFIX}PutMask", f"{PREFIX}Preview"
LOAD, SAVE, EXPORT = "LoadVideo", "SaveVideo", f"{PREFIX}Export"
OWN_NODES = {section.type: section}
KNOWN = {*PRIMITIVES, FROM_VIDEO, TO_VIDEO, TAKE, PUT, PUT_MASK, PREVIEW, LOAD, SAVE}

Nodes = dict[str, SavedNode]


def for_runner(workflow: Workflow, checkout: Checkout | None) -> Workflow:
    nodes, declared = workflow.nodes, all_nodes()
    for saved in (node for node in nodes.values() if node.type not in declared and node.type not in KNOWN):
        if not checkout or saved.type.startswith(PREFIX):
            raise unknown_node(saved)
    own = {id: node for id, node in nodes.items() if node.type in declared or node.type in PRIMITIVES}
    if not any(node.type == EXPORT for node in nodes.values()):  # beside an Export, Save Video is only a preview
        for node in (node for node in nodes.values() if node.type == SAVE):
            own |= _saving(node, nodes)
    needed = [id for id, node in own.items() if node.type == EXPORT]
    visited = set(needed)
    for id in needed:
        for link in _links(own[id]):
            if link.node_id in nodes and link.node_id not in own:
                own[link.node_id] = _stand_in(nodes[link.node_id], own[id], nodes, checkout)
            if link.node_id in own and link.node_id not in visited:
                visited.add(link.node_id)
                needed.append(link.node_id)
    # Loose nodes of ours stay to be checked, unless they hang on a node that has gone.
    consumers = defaultdict(list)
    for id, node in own.items():
        for link in _links(node):
            consumers[link.node_id].append(id)
    removed_ids = list(nodes.keys() - own.keys())
    for removed_id in removed_ids:
        removed_ids += [id for id in consumers[removed_id] if own.pop(id, None)]
    return replace(workflow, nodes=own)


def _links(node: SavedNode) -> list[Link]:
    return [value for value in node.inputs.values() if isinstance(value, Link)]


def _given(node: SavedNode, optional: str) -> dict[str, Any]:
    return {optional: node.inputs[optional]} if optional in node.inputs else {}


def _feeding(node: SavedNode, socket: str, wanted: str, name: str, nodes: Nodes) -> SavedNode:
    link = node.inputs.get(socket)
    if not isinstance(link, Link) or not (found := nodes.get(link.node_id)) or found.type != wanted:
        raise Refused(f'For the runner, {node} must take its "{socket}" straight from {name}.')
    return found


def _saving(save: SavedNode, nodes: Nodes) -> Nodes:
    items = _feeding(save, "video", TO_VIDEO, "To Video", nodes).inputs.get("items")
    prefix = save.inputs.get("filename_prefix", "video/ComfyUI")
    folder = re.sub("%[^%]*%", "", prefix) if isinstance(prefix, str) else prefix  # a date would defeat resuming
    made = {save.id: SavedNode(save.id, EXPORT, save.title, {"items": items, "folder": folder})}
    maker = all_nodes().get(nodes[items.node_id].type) if isinstance(items, Link) and items.node_id in nodes else None
    if maker and maker.output in ("CLIPS", "SEQUENCES") and not maker.title.startswith("Encode"):
        kind, id = maker.output.title(), f"{save.id}:encode"
        made[id] = SavedNode(id, f"{PREFIX}Encode{kind}", f"Encode {kind}", {kind.lower(): items})
        made[save.id].inputs["items"] = Link(id)
    return made


def _stand_in(node: SavedNode, consumer: SavedNode, nodes: Nodes, checkout: Checkout | None) -> SavedNode:
    if node.type == FROM_VIDEO:
        file = _feeding(node, "video", LOAD, "Load Video", nodes).inputs.get("file")
        path = file.removesuffix(" [input]") if isinstance(file, str) else file
        return SavedNode(node.id, f"{PREFIX}LoadVideos", node.title, {"path": path} | _given(node, "settings"))
    if node.type == PUT_MASK:
        raise Refused(f"{node} marks one video in the editor. For the runner, list each video with its mask_video.")
    if node.type != PUT:
        raise Refused(f"{node} feeds {consumer}. The runner takes other nodes only between Take Item and Put Item.")
    if not checkout:
        raise Refused(f"{node} needs a ComfyUI to run on. Add --comfyui DIR.")
    take = _feeding(node, "item", TAKE, "Take Item", nodes)
    inputs = {"clips": take.inputs.get("clips"), "task": node.inputs.get("task", "style")}
    return SavedNode(node.id, section.type, node.title, inputs | {"nodes": _section(take, node, nodes, checkout)})


def _section(take: SavedNode, put: SavedNode, nodes: Nodes, checkout: Checkout) -> Section:
    ends = {name: put.inputs.get(name, "") for name in ("images", "instruction")} | _given(put, "mask")
    inside, found = [SavedNode(put.id, END, put.title, ends), SavedNode(take.id, START, take.title)], {put.id, take.id}
    for member in inside:
        for link in _links(member):
            if not (node := nodes.get(link.node_id)):
                raise Refused(f"{member} is linked to node {link.node_id}; there is none.")
            if node.id in found:
                continue
            if node.type.startswith(PREFIX):
                raise Refused(f"{node} feeds {member}, but only its own Take Item may lead into {put}.")
            if node.type not in checkout.node_types:
                raise Refused(f'{node} is of type "{node.type}", which "{checkout.folder}" lacks. Install its pack.')
            found.add(node.id)
            inside.append(replace(node, inputs=_typed(node, checkout.node_types[node.type])))
    prompt = {node.id: {"class_type": node.type, "inputs": node.as_prompt()["inputs"]} for node in inside}
    titles = {node.id: node.title for node in inside}
    return Section(cast_for(checkout.folder), titles, prompt, checkout.list_dependencies(prompt))


def _typed(node: SavedNode, description: dict[str, Any]) -> dict[str, Any]:
    """--set gives text, and to ComfyUI the text "false" is true."""
    kinds = {
        name: spec[0] for part in ("required", "optional") for name, spec in description["input"].get(part, {}).items()
    }
    inputs = dict(node.inputs)
    for name, value in inputs.items():
        kind = {"INT": int, "FLOAT": float, "BOOLEAN": bool}.get(str(kinds.get(name)))
        try:
            inputs[name] = TypeAdapter(kind).validate_python(value) if kind and isinstance(value, str) else value
        except ValidationError as error:
            raise Refused(f"{node}: {name} can't be {value!r}.") from error
    return inputs
