"""The node reference, from the declarations: python -m shotwright.graph.reference > docs/nodes.md"""

from collections.abc import Iterable
from typing import Any

from shotwright.graph.declare import Node
from shotwright.graph.registry import all_nodes
from shotwright.models.profiles import PROFILES

CATEGORIES = (
    "input",
    "clips",
    "filters",
    "planning",
    "perception",
    "edits",
    "verification",
    "editors",
    "training",
    "narrative",
    "benchmarks",
    "metrics",
    "output",
)


def node_reference() -> str:
    lines = ["# Nodes", "", "Written by `python -m shotwright.graph.reference` from the declarations in `nodes/`."]
    for category in sorted({node.category for node in all_nodes().values()}, key=CATEGORIES.index):
        lines += ["", f"## {category.capitalize()}"]
        for node in all_nodes().values():
            if node.category == category:
                lines += _entry(node)
    return "\n".join(lines) + "\n"


def _entry(node: Node) -> list[str]:
    return ["", f"### {node.title}", "", *_described(node)]


def help_page(node: Node) -> str:
    """For ComfyUI's help panel, with the models that the node asks for."""
    lines = _described(node)
    if node.after:
        lines += ["", f"It must come after {' or '.join(node.after)}."]
    cast = [
        (name, profile, own[role])
        for name, role in node.roles.items()
        for profile, own in PROFILES.items()
        if role in own
    ]
    if cast and not node.weights:
        lines += ["", "| Role | Profile | Model | Licence |", "|---|---|---|---|"]
        lines += [f"| {name.replace('_', ' ')} | {profile} | {b.name} | {b.licence} |" for name, profile, b in cast]
    return "\n".join(lines) + "\n"


def input_table(rows: Iterable[tuple[str, Any, str]]) -> list[str]:
    """A default of None is a link's."""
    lines = [f"| `{name}` | {'' if default is None else f'`{default!r}`'} | {tip} |" for name, default, tip in rows]
    return lines and ["", "| Input | Default | Meaning |", "|---|---|---|", *lines]


def _described(node: Node) -> list[str]:
    takes = " or ".join(f"`{name}`" for name in node.sockets[0].types) if node.sockets else None
    facts = [f"Kind: {node.kind}.", takes and f"Takes {takes}.", node.output and f"Gives `{node.output}`."]
    widgets = input_table((widget.name, widget.default, widget.tooltip) for widget in node.widgets.values())
    return [node.description, "", " ".join(filter(None, facts)), *widgets]


if __name__ == "__main__":
    print(node_reference(), end="")
