"""Naming the values that the editor saves by position, for nodes that only a ComfyUI can describe."""

from collections.abc import Iterator
from typing import Any

SEED_CONTROLS = ("fixed", "increment", "decrement", "randomize", "increment-wrap")
DYNAMIC = "COMFY_DYNAMICCOMBO_V3"
WIDGET_TYPES = {"INT", "FLOAT", "BOOLEAN", "STRING", "COMBO", "COLOR", DYNAMIC}
# As ComfyUI describes them, so that the runner needs none to read these.
CORE_NODES: dict[str, Any] = {
    name: {"input": {"required": {widget: ["STRING"] for widget in widgets}}}
    for name, widgets in {
        **{f"Primitive{kind}": ["value"] for kind in ("Node", "Int", "Float", "Boolean", "String", "StringMultiline")},
        "LoadVideo": ["file"],
        "SaveVideo": ["filename_prefix"],
        "ShotwrightPutItem": ["task", "instruction"],
        "ShotwrightPutMask": ["follow", "frame"],
        "ShotwrightPreview": ["count"],
        "ShotwrightTakeItem": ["index"],
        "ShotwrightToVideo": ["index", "mask"],
        "ShotwrightFromVideo": [],
    }.items()
}


def name_values(inputs: dict[str, Any], values: list[Any]) -> dict[str, Any]:
    """`inputs` is a node's `input` in /object_info. Values past the last widget are those of buttons and previews."""
    return dict(_named(inputs, list(values), ""))


def editors_own(type: str, values: list[Any]) -> dict[str, Any]:
    """Widgets that the editor's code gives one of ComfyUI's nodes, and that no description lists or fills."""
    match type:
        case "CustomCombo":
            return dict(zip(["choice", "index", *(f"option{n}" for n in range(1, len(values)))], values, strict=False))
        case "ImageCompare":
            return {"compare_view": ["", ""]}
        case "SaveGLB":
            return {"image": ""}
    return {}


def _named(inputs: dict[str, Any], rest: list[Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, (kind, *details) in (item for part in ("required", "optional") for item in inputs.get(part, {}).items()):
        options = details[0] if details and isinstance(details[0], dict) else {}
        choices = kind if isinstance(kind, list) else options.get("options", [])
        kind = "COMBO" if isinstance(kind, list) else kind
        is_widget = kind in WIDGET_TYPES or "widgetType" in options or options.get("socketless")
        if not is_widget or options.get("forceInput"):
            continue
        first = [choice["key"] if kind == DYNAMIC else choice for choice in choices[:1]]
        # A widget that was added since the graph was saved has its default.
        if (value := rest.pop(0) if rest else options.get("default", *first)) is not None:
            yield prefix + name, value
        has_control = options.get("control_after_generate", kind == "INT" and name in ("seed", "noise_seed"))
        if has_control and rest and rest[0] in SEED_CONTROLS:
            rest.pop(0)
        for option in choices if kind == DYNAMIC else ():
            if option["key"] == value:
                yield from _named(option["inputs"], rest, f"{prefix}{name}.")
