"""An editor file, reduced to what the editor would queue: subgraphs unpacked, and links followed to their start."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from shotwright.errors import Refused
from shotwright.graph.editor_file import BYPASSED, INLET, MUTED, EditorNode, Graph, Slot
from shotwright.graph.limits import MAX_NESTING, MAX_NODES, SlotBudget, check_count
from shotwright.graph.registry import all_nodes
from shotwright.graph.widgets import CORE_NODES, SEED_CONTROLS, editors_own, name_values
from shotwright.graph.workflow import Link, SavedNode

EDITOR_ONLY = {"Note", "MarkdownNote", "Reroute", "PrimitiveNode"}

Describe = Callable[[], dict[str, Any]]  # every type of node that a ComfyUI has


@dataclass(frozen=True)
class _Scope:
    """A graph at one of its places in the file."""

    graph: Graph
    subgraphs: dict[str | None, Graph]
    describe: Describe
    budget: SlotBudget
    outer: _Scope | None = None
    host: EditorNode | None = None  # that stands for it in the outer one
    prefix: str = ""

    def enter(self, host: EditorNode) -> _Scope:
        prefix = f"{self.prefix}{host.id}:"
        self.budget.charge(host.slot_count + len(self.subgraphs[host.type].inputs))
        check_count(
            prefix.count(":"), MAX_NESTING, self.subgraphs[host.type].name or "A subgraph", "subgraphs round it"
        )
        return _Scope(self.subgraphs[host.type], self.subgraphs, self.describe, self.budget, self, host, prefix)

    def walk(self) -> Iterator[tuple[_Scope, EditorNode]]:
        for node in self.graph.node.values():
            yield self, node
            # The editor queues the nodes of an inner subgraph that is off, though no link leads out of it.
            if node.type in self.subgraphs and (self.outer or node.mode not in (MUTED, BYPASSED)):
                yield from self.enter(node).walk()

    @cached_property
    def shown_values(self) -> dict[tuple[str, str], Any]:
        """Those of the widgets on its node: by inner node and widget, or by "-1" and an input's name."""
        if not (self.host and isinstance(values := self.host.widgets_values, list)):
            return {}
        listed = self.host.properties.proxyWidgets if self.host.properties else []
        places = [tuple(entry[:2]) for entry in listed] or [("-1", name) for name in self.graph.widget_inputs]
        return {(p[0], p[1]): value for p, value in zip(places, values, strict=False) if p[1:] and value is not None}

    def values_of(self, node: EditorNode) -> dict[str, Any]:
        self.budget.charge(node.slot_count + len(self.shown_values))
        own = _widget_values(node, self.describe)
        return own | {name: value for (id, name), value in self.shown_values.items() if id == node.id and name in own}

    def shown_for(self, name: str) -> Any:
        """What its node's widget for an input holds. Until that is changed, it is the first inner widget's value."""
        if (value := self.shown_values.get(("-1", name))) is not None or name not in self.graph.widget_inputs:
            return value
        node, widget = self.graph.widget_inputs[name]
        return self.enter(node).shown_for(widget) if node.type in self.subgraphs else self.values_of(node).get(widget)


def saved_nodes(file: Graph, name: str, describe: Describe = dict) -> dict[str, SavedNode]:
    saved = {}
    for count, (scope, node) in enumerate(_Scope(file, file.all_subgraphs(), describe, SlotBudget(name)).walk(), 1):
        check_count(count, MAX_NODES, name, "nodes")
        if node.mode in (MUTED, BYPASSED) or node.type in EDITOR_ONLY or node.type in scope.subgraphs:
            continue
        inputs = scope.values_of(node)
        for slot in node.inputs:
            if (origin := _follow(scope, slot.link, slot.type)) is not None:
                inputs[slot.name] = origin
        id = scope.prefix + node.id
        # A bare list would be taken for a link.
        inputs = {name: {"__value__": value} if isinstance(value, list) else value for name, value in inputs.items()}
        saved[id] = SavedNode(id, node.type, node.title or "", inputs)
    return saved


def _widget_values(node: EditorNode, describe: Describe) -> dict[str, Any]:
    values = node.widgets_values_named or node.widgets_values or []
    if isinstance(values, dict):
        return {name: value for name, value in values.items() if name != "control_after_generate"}
    if node.type not in all_nodes():
        description = describe().get(node.type) or CORE_NODES.get(node.type)
        return name_values(description["input"], values) | editors_own(node.type, values) if description else {}
    declared = all_nodes()[node.type]
    named, rest = {}, list(values)
    for name in declared.widgets:
        if rest:
            named[name] = rest.pop(0)
        if name == "seed" and rest and rest[0] in SEED_CONTROLS:
            rest.pop(0)
    if rest:
        raise Refused(
            f'"{node.title or declared.title}" (node {node.id}) holds {len(values)} values but has '
            f"{len(declared.widgets)} widgets. Was the graph saved with a newer Shotwright?"
        )
    return named


def _follow(scope: _Scope, link_id: int | None, wanted: Any) -> Any:
    """What really feeds a socket, through reroutes, bypassed nodes and subgraphs' sides: a Link, a value or None."""
    seen, value = set(), None
    while link := scope.graph.link.get(link_id):
        if (scope.prefix, link.id) in seen:
            raise Refused(f"The graph has a cycle through node {scope.prefix}{link.origin_id}.")
        seen.add((scope.prefix, link.id))
        origin = scope.graph.node.get(link.origin_id)
        scope.budget.charge(origin.slot_count if origin else 1)
        if link.origin_id == INLET and scope.outer and (host := scope.host):
            scope.budget.charge(host.slot_count + len(scope.graph.inputs))
            name = next((slot.name for slot in scope.graph.inputs[link.origin_slot :][:1]), "")
            value = value if (shown := scope.shown_for(name)) is None else shown  # the outermost widget counts
            scope, link_id = scope.outer, next((slot.link for slot in host.inputs if slot.name == name), None)
        elif not origin or origin.mode == MUTED:
            return None
        elif origin.type == "PrimitiveNode":
            return _widget_values(origin, dict).get("value")
        elif origin.type == "Reroute" or origin.mode == BYPASSED:
            link_id = _passed_through(origin, link.origin_slot, wanted)
        elif origin.type in scope.subgraphs:
            scope = scope.enter(origin)
            link_id = scope.graph.outlets.get(link.origin_slot)
        else:
            return Link(scope.prefix + origin.id, link.origin_slot)
    return value


def _passed_through(node: EditorNode, output: int, wanted: Any) -> int | None:
    """The editor tries the input opposite the output, then the first of the very type, then any that fits."""
    opposite, own = node.inputs[output:][:1], next((slot.type for slot in node.outputs[output:]), "*")

    def fitting(slots: list[Slot]) -> list[Slot]:
        return [slot for slot in slots if _fits(slot.type, wanted) and _fits(slot.type, own)]

    choices = [*fitting(opposite), *(slot for slot in node.inputs if slot.type == wanted), *fitting(node.inputs)]
    if wanted in ("*", "") or node.type == "Reroute":
        choices = opposite or node.inputs
    return choices[0].link if choices else None


def _fits(a: Any, b: Any) -> bool:
    return "*" in (a, b) or "" in (a, b) or bool(set(str(a).split(",")) & set(str(b).split(",")))
