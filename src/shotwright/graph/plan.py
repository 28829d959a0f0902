"""From a workflow to checked steps. A step is a lazy dataset: it is what a link carries, here and in ComfyUI."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import ValidationError

from shotwright.errors import Refused, first_problem, suggest
from shotwright.graph.declare import PREFIX, Kind, Node
from shotwright.graph.limits import MAX_CHAIN, MAX_EXPORTS, MAX_ROUTES, check_count
from shotwright.graph.registry import all_nodes
from shotwright.graph.settings import Host, Settings
from shotwright.graph.workflow import Link, SavedNode, Workflow
from shotwright.models.backends import Backend
from shotwright.models.profiles import PROFILES, Ensemble, choose_profile
from shotwright.records.edit_ids import EditIds
from shotwright.records.review import Review

PRIMITIVES = {f"Primitive{kind}" for kind in ("Int", "Float", "Boolean", "String", "StringMultiline")}


@dataclass(eq=False)
class Step:
    id: str
    title: str
    node: Node
    values: dict[str, Any]
    upstream: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        before = [step.passed for step in self.upstream]
        # The kinds of node that every item leaving this step has been through.
        self.passed: set[str] = (set.intersection(*before) if before else set()) | {self.node.title}
        self.chain: int = 1 + max((step.chain for step in self.upstream), default=0)
        self.routes: int = sum(step.routes for step in self.upstream) or 1
        check_count(self.chain, MAX_CHAIN, self.title, "nodes in a row leading to it")
        check_count(self.routes, MAX_ROUTES, self.title, "routes leading to it")

    # By id, because ComfyUI's cache can hand two branches different copies of one step.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Step) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)


def connect(node: Node, saved: SavedNode, inputs: dict[str, Any], host: Host) -> Any:
    """Check a node's inputs. The result is a Step, or a value node's value."""
    sockets = {socket.name: socket for socket in node.sockets}
    for name in inputs:
        if name not in sockets and name not in node.widgets:
            raise Refused(f'{saved} has no widget "{name}". {suggest(name, [*node.widgets, *sockets])}')

    values, upstream = {}, []
    for name, socket in sockets.items():
        given = inputs.get(name)
        if given is None and socket.optional:
            continue
        found = given.node.output if isinstance(given, Step) else getattr(given, "socket", None)
        if found not in socket.types:
            wanted = " or ".join(socket.types)
            raise Refused(f'{saved} needs a link of {wanted} on "{name}", but has {found or "none"}.')
        if not isinstance(given, Step):
            values[name] = given
        elif given not in upstream:
            upstream.append(given)
    for name, widget in node.widgets.items():
        given = inputs.get(name, widget.default)
        try:
            values[name] = widget.adapter.validate_python(given)
        except ValidationError as error:
            shown = "a link" if isinstance(given, Step) else repr(given)
            raise Refused(f"{saved}: {name} can't be {shown}. {first_problem(error)}.") from error
    if node.check and (problem := node.check(values)):
        raise Refused(f"{saved}: {problem}.")
    if node.kind is Kind.VALUE:
        try:
            return node.function(**values, **({"host": host} if node.takes_host else {}))
        except Refused as error:
            raise Refused(f"{saved}: {error}") from error
    step = Step(saved.id, saved.title, node, values, tuple(upstream))
    if missing := _missing_before(node, step.passed):
        raise Refused(f"{saved} must come after {', and that after '.join(missing)}.")
    return step


def _missing_before(node: Node, passed: set[str]) -> list[str]:
    """All at once, so that a graph is not mended one refusal at a time."""
    if not node.after or passed & set(node.after):
        return []
    needed = next(each for each in all_nodes().values() if each.title == node.after[0])
    return [" or ".join(node.after), *_missing_before(needed, passed)]


def unknown_node(saved: SavedNode) -> Refused:
    close = f" {suggest(saved.type, all_nodes())}" if saved.type.startswith(PREFIX) else ""
    return Refused(
        f'{saved} is of type "{saved.type}", which the runner doesn\'t know. '
        f"For nodes of ComfyUI and of other packs, add --comfyui DIR.{close}"
    )


def find_sinks(workflow: Workflow, host: Host | None = None, more_nodes: dict[str, Node] | None = None) -> list[Step]:
    """Check the whole workflow and return the steps that write its results."""
    declared, host = all_nodes() | (more_nodes or {}), host or Host()
    feeds = {}
    for saved in workflow.nodes.values():
        if saved.type not in declared and saved.type not in PRIMITIVES:
            raise unknown_node(saved)
        links = [value for value in saved.inputs.values() if isinstance(value, Link)]
        for link in links:
            if link.node_id not in workflow.nodes or link.slot != 0:
                raise Refused(f"{saved} is linked to output {link.slot} of node {link.node_id}; there is none.")
        feeds[saved.id] = [link.node_id for link in links]
    try:
        order = list(TopologicalSorter(feeds).static_order())
    except CycleError as error:
        raise Refused(
            f"The graph has a cycle: {' -> '.join(str(workflow.nodes[id]) for id in error.args[1])}."
        ) from error

    sink_ids = [id for id in order if (n := declared.get(workflow.nodes[id].type)) and n.kind is Kind.SINK]
    if not sink_ids:
        raise Refused("The graph has no Export node, so it would make nothing.")
    check_count(len(sink_ids), MAX_EXPORTS, workflow.name, "Export nodes")
    # As in ComfyUI, a loose node that feeds no output may be left half wired.
    needed = set(sink_ids)
    for id in reversed(order):
        if id in needed:
            needed.update(feeds[id])

    outputs: dict[str, Any] = {}
    for saved in (workflow.nodes[id] for id in order if id in needed):
        inputs = {name: outputs[v.node_id] if isinstance(v, Link) else v for name, v in saved.inputs.items()}
        primitive = saved.type in PRIMITIVES
        outputs[saved.id] = inputs.get("value") if primitive else connect(declared[saved.type], saved, inputs, host)
    return [outputs[id] for id in sink_ids]


class Plan:
    """Everything that one step depends on, in running order."""

    def __init__(
        self, last: Step, profile: str | None = None, host: Host | None = None, auto: Callable[[], str] = choose_profile
    ) -> None:
        feeds: dict[Step, tuple[Step, ...]] = {}
        pending = [last]
        while pending:
            if (step := pending.pop()) not in feeds:
                feeds[step] = step.upstream
                pending.extend(step.upstream)
        self.steps = list(TopologicalSorter(feeds).static_order())  # first, so that pickling never recurses far
        self.last = last
        self.review = Review()  # a build puts its folder's here
        self.edit_ids: EditIds | None = None  # and this, if its results accumulate
        self.consumers: dict[Step, list[Step]] = {step: [] for step in self.steps}
        for step in self.steps:
            for upstream in step.upstream:
                self.consumers[upstream].append(step)

        settings = {value for step in self.steps for value in step.values.values() if isinstance(value, Settings)}
        if len(settings) > 1:
            raise Refused(f'"{last.title}" is fed by Settings nodes that disagree; link one to every loader.')
        self.settings = next(iter(settings), Settings())
        self.asked_profile = profile or self.settings.profile
        self.profile = auto() if self.asked_profile == "auto" else self.asked_profile
        if self.profile not in PROFILES:
            raise Refused(f'There is no profile "{self.profile}". The choices are: auto, {", ".join(PROFILES)}.')
        host = host or Host()
        self.cast = self.settings.cast(self.profile, host)
        self._backends = {step: dict(self._fill_roles(step, host)) for step in self.steps}

    def _fill_roles(self, step: Step, host: Host) -> Iterator[tuple[str, Backend]]:
        """A role is filled by the node's own widget or link, or else from the cast."""
        node = step.node
        if node.check_cast and (problem := node.check_cast(step.values, self.cast)):
            raise Refused(f'"{step.title}": {problem}.')
        own = node.weights(step.values) if node.weights else {}
        linked = {r: b for value in step.values.values() if isinstance(value, Ensemble) for r, b in value.cast.items()}
        for name, role in node.roles.items():
            if role in linked:
                yield name, linked[role]
            elif name in own:
                if weights := own[name]:
                    yield name, host.find_model(self.cast[role], weights)
            elif role in self.cast:
                yield name, self.cast[role]
            elif name not in node.optional_roles:
                raise Refused(f'The profile "{self.profile}" has no {name} for "{step.title}".')

    def at_once(self, step: Step) -> int:
        """How many items the step can work on at the same time."""
        backends = self.backends_of(step).values() if step.node.kind in (Kind.ITEM, Kind.BATCH) else ()
        return max((backend.at_once for backend in backends), default=1)

    def backends_of(self, step: Step) -> dict[str, Backend]:
        return self._backends[step]

    @cached_property
    def backends(self) -> list[Backend]:
        return list(dict.fromkeys(b for step in self.steps for b in self.backends_of(step).values()))

    def phases(self, budget_gigabytes: float) -> list[list[list[Step]]]:
        """Phases of groups. A step that needs every item opens a phase; a group's models fit in the budget."""
        phases: list[list[list[Step]]] = [[[]]]
        held: set[Backend] = set()
        for step in self.steps:
            if step.node.kind is Kind.LOAD:
                continue
            own = set(self.backends_of(step).values())
            if step.node.kind.takes_all:
                phases.append([[]])
                held = set()
            elif phases[-1][-1] and (
                self.at_once(step) > 1  # it needs a batch of items waiting
                or (held and own - held and sum(b.gigabytes for b in held | own) > budget_gigabytes)
            ):
                phases[-1].append([])
                held = set()
            phases[-1][-1].append(step)
            held |= own
        return [phase for phase in phases if phase[0]]
