"""What the editor writes, in versions 0.4 and 1, as far as it bears on what runs."""

from __future__ import annotations

from functools import cached_property
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, field_validator

from shotwright.errors import Refused

MUTED, BYPASSED = 2, 4
INLET, OUTLET = "-10", "-20"  # the ids that stand for a subgraph's two sides

# Tools that pass JSON through floats write the id 5 as 5.0.
NodeId = Annotated[str, BeforeValidator(lambda id: int(id) if isinstance(id, float) and id.is_integer() else id)]


class Slot(BaseModel):
    name: str = ""
    type: Any = "*"
    link: int | None = None
    widget: dict[str, Any] | None = None  # if it takes a widget's place


class _Properties(BaseModel, coerce_numbers_to_str=True):
    proxyWidgets: list[list[str]] = []  # on a subgraph's node, in older files: each widget's inner node and name


class EditorNode(BaseModel, coerce_numbers_to_str=True):
    id: NodeId
    type: str
    title: str | None = None
    mode: int = 0
    inputs: list[Slot] = []
    outputs: list[Slot] = []
    widgets_values: list[Any] | dict[str, Any] | None = None
    widgets_values_named: dict[str, Any] | None = None
    properties: _Properties | None = None

    @cached_property
    def slot_count(self) -> int:
        """The cost of visiting it. A long id or type counts too, since those are copied and split."""
        proxies = self.properties.proxyWidgets if self.properties else ()
        parts = self.inputs, self.outputs, self.widgets_values or (), self.widgets_values_named or (), proxies
        text_length = len(self.id) + sum(len(str(slot.type)) for slot in (*self.inputs, *self.outputs))
        return 1 + sum(map(len, parts)) + text_length // 64


class EditorLink(BaseModel, coerce_numbers_to_str=True):
    id: int
    origin_id: NodeId
    origin_slot: int
    target_id: NodeId | None = None
    target_slot: Any = None


class Definitions(BaseModel):
    subgraphs: list[Graph] = []


class Graph(BaseModel):
    """A whole file, or a subgraph in it."""

    id: str | None = None
    name: str = ""
    nodes: list[EditorNode]
    links: list[EditorLink] = []
    inputs: list[Slot] = []
    definitions: Definitions | None = None

    @field_validator("links", mode="before")
    @classmethod
    def _name_link_fields(cls, links: Any) -> Any:
        if not isinstance(links, list):
            return links
        names = EditorLink.model_fields
        return [dict(zip(names, link, strict=False)) if isinstance(link, list) else link for link in links if link]

    @cached_property
    def node(self) -> dict[str, EditorNode]:
        if len(nodes := {node.id: node for node in self.nodes}) < len(self.nodes):
            raise Refused("Two nodes of the graph have the same id.")
        return nodes

    @cached_property
    def link(self) -> dict[int | None, EditorLink]:
        return {link.id: link for link in self.links}

    @cached_property
    def outlets(self) -> dict[int, int]:
        """The link that leads to each output."""
        return {
            link.target_slot: link.id
            for link in self.links
            if link.target_id == OUTLET and isinstance(link.target_slot, int)
        }

    @cached_property
    def widget_inputs(self) -> dict[str, tuple[EditorNode, str]]:
        """The inputs that lead to a widget, and so show as one on the subgraph's node; and the first that each sets."""
        found: dict[int, tuple[EditorNode, str]] = {}
        widgets = {slot.link: (node, slot.name) for node in self.nodes for slot in node.inputs if slot.widget}
        for link in (link for link in self.links if link.origin_id == INLET and link.id in widgets):
            found.setdefault(link.origin_slot, widgets[link.id])
        return {slot.name: found[place] for place, slot in enumerate(self.inputs) if place in found}

    def all_subgraphs(self) -> dict[str | None, Graph]:
        own = self.definitions.subgraphs if self.definitions else []
        return {id: graph for each in own for id, graph in (each.all_subgraphs() | {each.id: each}).items()}
