"""Every declared node, found in the `nodes` folder."""

import pkgutil
from functools import cache
from importlib import import_module

from shotwright.graph.declare import Node


@cache
def all_nodes() -> dict[str, Node]:
    package = import_module("shotwright.nodes")
    modules = [import_module(f"{package.__name__}.{m.name}") for m in pkgutil.iter_modules(package.__path__)]
    return {item.type: item for module in modules for item in vars(module).values() if isinstance(item, Node)}
