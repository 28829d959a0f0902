"""A saved graph, whichever way it was saved: nodes with named values and links."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, Field, TypeAdapter

from shotwright.errors import Refused, suggest


@dataclass(frozen=True)
class Link:
    node_id: str
    slot: int = 0


@dataclass
class SavedNode:
    id: str
    type: str
    title: str
    inputs: dict[str, Any] = field(default_factory=dict)  # a widget's value, or a Link

    def __str__(self) -> str:
        return f'"{self.title}" (node {self.id})'

    def as_prompt(self) -> dict[str, Any]:
        inputs = {name: [v.node_id, v.slot] if isinstance(v, Link) else v for name, v in self.inputs.items()}
        return {"class_type": self.type, "_meta": {"title": self.title}, "inputs": inputs}


@dataclass
class Workflow:
    name: str
    nodes: dict[str, SavedNode]
    id: str | None = None  # the editor's, which lasts through edits; API files have none

    def set(self, assignment: str) -> tuple[str, str]:
        """Apply `Node Title.widget=value`, and return the last two. The planner checks the widget and the value."""
        target, equals, value = assignment.partition("=")
        name, dot, widget = (part.strip() for part in target.rpartition("."))
        if not (equals and dot):
            raise Refused(f'"{assignment}" is not of the form "Node Title.widget=value".')
        found = [node for node in self.nodes.values() if node.title == name]
        if name in self.nodes:
            found = [self.nodes[name]]
        if not found:
            titles = (node.title for node in self.nodes.values())
            raise Refused(f'No node is called "{name}". {suggest(name, titles)}')
        if len(found) > 1:
            ids = ", ".join(node.id for node in found)
            raise Refused(f'Several nodes are called "{name}"; use one of their ids: {ids}.')
        found[0].inputs[widget] = value
        return widget, value

    def as_prompt(self) -> dict[str, Any]:
        """ComfyUI's API format, which runs again as it is."""
        return {node.id: node.as_prompt() for node in self.nodes.values()}


class _Meta(BaseModel):
    title: str | None = None


class _ApiNode(BaseModel):
    class_type: str
    inputs: dict[str, Any] = {}
    meta: _Meta = Field(_Meta(), alias="_meta")


def api_nodes(prompt: object) -> dict[str, SavedNode]:
    return {
        id: SavedNode(
            id,
            node.class_type,
            node.meta.title or "",
            {name: _link_or_value(value) for name, value in node.inputs.items()},
        )
        for id, node in TypeAdapter(dict[str, _ApiNode]).validate_python(prompt).items()
    }


def _link_or_value(value: Any) -> Any:
    match value:
        case [str() | int() as node_id, int() as slot]:
            return Link(str(node_id), slot)
    return value
