"""Declaring a node: one typed function, from which its sockets, widgets, checks and help are all read.

The first parameter is what the node works on (for a loader, or a value that names files, the `host`). After it
come, in any order, `run`, models by role, values from other nodes, and widgets, which are the parameters with
defaults. The docstring ends with a `name: tooltip` line for each widget. A role typed `Role | None` may be unfilled.
"""

import inspect
import pkgutil
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from math import inf
from typing import Annotated, Any, get_args, get_type_hints

from pydantic import Field, TypeAdapter

from shotwright.models.profiles import ROLES, Cast

PREFIX = "Shotwright"

Share = Annotated[float, Field(ge=0, le=1)]
Cosine = Annotated[float, Field(ge=-1, le=1)]
Gap = Annotated[int, Field(ge=0, le=1_000_000)]
Seconds = Annotated[float, Field(ge=0, le=86400)]
Check = Callable[[dict[str, Any]], str | None]
CastCheck = Callable[[dict[str, Any], Cast], str | None]
Weights = Callable[[dict[str, Any]], dict[str, str | None]]


class Kind(StrEnum):
    LOAD = "load"  # lists the items that a plan starts from
    ITEM = "per item"
    BATCH = "per batch"  # as per item, but given a few at once, for a model that is quicker so
    SOURCE = "per source"
    SET = "whole set"
    TEAM = "whole set, by a team"  # every process of `accelerate launch` calls it, and the first has the items
    VALUE = "value"
    SINK = "sink"

    @property
    def takes_all(self) -> bool:
        return self in (Kind.SET, Kind.TEAM, Kind.SINK)


@dataclass(frozen=True)
class Widget:
    name: str
    annotation: Any
    default: Any
    tooltip: str

    @property
    def adapter(self) -> TypeAdapter[Any]:
        return _adapter(self.annotation)

    @property
    def schema(self) -> dict[str, Any]:
        return _schema(self.adapter)


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config={"allow_inf_nan": False})


_schema = cache(TypeAdapter.json_schema)


@dataclass(frozen=True)
class Socket:
    name: str
    types: tuple[str, ...]
    optional: bool = False


@dataclass(frozen=True, eq=False)
class Node:
    function: Callable[..., Any]
    title: str
    kind: Kind
    category: str
    description: str
    sockets: tuple[Socket, ...]
    widgets: dict[str, Widget]
    roles: dict[str, type]
    optional_roles: frozenset[str]
    output: str | None
    takes_run: bool
    takes_host: bool
    accumulates: bool
    after: tuple[str, ...]
    check: Check | None
    check_cast: CastCheck | None
    weights: Weights | None
    type: str  # its id in saved graphs

    @property
    def is_filter(self) -> bool:
        """What it drops is whole, so a person may overrule it."""
        return self.category in ("filters", "verification")

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker finds it by name, as it would a function."""
        return pkgutil.resolve_name, (f"{self.function.__module__}:{self.function.__qualname__}",)


def node(
    kind: Kind,
    category: str,
    *,
    id: str,
    title: str = "",
    accumulates: bool = False,
    inlets: int = 1,
    after: str | tuple[str, ...] = (),
    check: Check | None = None,
    check_cast: CastCheck | None = None,
    weights: Weights | None = None,
) -> Callable[[Callable[..., Any]], Node]:
    """Turn a function into a node.

    id: Its type in saved graphs, such as "ShotwrightFilterSharpness". Never change it.
    title: If not the words of `id` after the prefix.
    accumulates: It makes one-off edits, so Export adds its results to those of earlier runs.
    inlets: How many links may bring items.
    after: The title of a node that every item must have passed through, or several titles of which one will do.
    check: Given the widgets' values, says what is wrong with them as a whole.
    check_cast: Given them and the plan's models, says what those can't do.
    weights: Given them, names the weights of the node's models, or None for a model that it won't use.
    """

    def declare(function: Callable[..., Any]) -> Node:
        hints = get_type_hints(function, include_extras=True)
        parameters = list(inspect.signature(function).parameters.values())
        description, *tips = re.split(r"^([a-z0-9_]+): ", inspect.getdoc(function) or "", flags=re.MULTILINE)
        tooltips = {name: " ".join(text.split()) for name, text in zip(tips[::2], tips[1::2], strict=True)}

        sockets, widgets, roles = [], {}, {}
        if kind not in (Kind.LOAD, Kind.VALUE):
            types = tuple(dict.fromkeys(_socket_types(hints[parameters.pop(0).name])))
            name = types[0].lower() if len(types) == 1 else "items"
            sockets = [Socket(f"{name}_{n + 1}" if n else name, types, n > 0) for n in range(inlets)]
        for parameter in parameters:
            name, hint = parameter.name, hints[parameter.name]
            if role := next((each for each in (hint, *get_args(hint)[:1]) if each in ROLES), None):
                roles[name] = role
            elif types := tuple(_socket_types(hint)):
                sockets.append(Socket(name, types, parameter.default is None))
            elif name not in ("run", "host"):
                widgets[name] = Widget(name, hint, parameter.default, tooltips[name])
        return Node(
            function=function,
            type=id,
            title=title or format_title(id),
            kind=kind,
            category=category,
            description=description.strip(),
            sockets=tuple(sockets),
            widgets=widgets,
            roles=roles,
            optional_roles=frozenset(name for name, role in roles.items() if hints[name] is not role),
            output=None if kind is Kind.SINK else next(_socket_types(hints["return"])),
            takes_run="run" in hints,
            takes_host="host" in hints,
            accumulates=accumulates,
            after=(after,) if isinstance(after, str) else after,
            check=check,
            check_cast=check_cast,
            weights=weights,
        )

    return declare


def format_title(node_id: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", node_id.removeprefix(PREFIX))


def check_ranges(widgets: dict[str, Any]) -> str | None:
    """A `check` that no `min_` widget is above its `max_`."""
    ranges = [(name, f"max_{name[4:]}") for name in widgets if name.startswith("min_")]
    return next((f"{low} is above {high}" for low, high in ranges if widgets[low] > widgets.get(high, inf)), None)


def _socket_types(hint: Any) -> Iterator[str]:
    if isinstance(hint, type) and hasattr(hint, "socket"):
        yield hint.socket
    for argument in get_args(hint):
        yield from _socket_types(argument)
