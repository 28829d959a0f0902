"""ComfyUI's node classes, made from our declarations."""

from typing import Any

import folder_paths
from comfy_api.latest import io

from shotwright.comfy.host import HIDDEN, host
from shotwright.comfy.pulling import export
from shotwright.errors import Refused
from shotwright.graph.declare import PREFIX, Kind, Node, Socket, Widget
from shotwright.graph.plan import connect
from shotwright.graph.workflow import SavedNode

MAX_INTEGER = 2**31 - 1


def comfy_class(node: Node) -> type:
    def define_schema(cls: Any) -> Any:
        outputs = [io.Custom(node.output).Output(node.output.rpartition("_")[2].lower())] if node.output else []
        return io.Schema(
            node_id=node.type,
            display_name=node.title,
            category=f"{PREFIX}/{node.category}",
            description=node.description,
            inputs=[*map(socket_input, node.sockets), *map(_widget_input, node.widgets.values())],
            outputs=outputs,
            hidden=list(HIDDEN),
            is_output_node=node.kind is Kind.SINK,
        )

    def execute(cls: Any, **inputs: Any) -> Any:
        output = connect(node, SavedNode(cls.hidden.unique_id, node.type, node.title), inputs, host())
        return export(output, cls.hidden) if node.kind is Kind.SINK else io.NodeOutput(output)

    def fingerprint_inputs(cls: Any, **inputs: Any) -> Any:
        # An export always runs, since its folder may have been deleted; the store makes that cheap.
        return _listing(node, inputs) if node.takes_host else float("nan")

    methods = [define_schema, execute, *([fingerprint_inputs] if node.takes_host or node.kind is Kind.SINK else [])]
    return type(node.type, (io.ComfyNode,), {method.__name__: classmethod(method) for method in methods})


def socket_input(socket: Socket) -> Any:
    tooltip = f"A link of {' or '.join(socket.types)}."
    if len(socket.types) > 1:
        return io.MultiType.Input(socket.name, [io.Custom(name) for name in socket.types], tooltip=tooltip)
    return io.Custom(socket.types[0]).Input(socket.name, optional=socket.optional, tooltip=tooltip)


def _widget_input(widget: Widget) -> Any:
    # Optional, or ComfyUI would refuse an API graph that was saved before the widget was added.
    schema, shared = widget.schema, {"default": widget.default, "tooltip": widget.tooltip, "optional": True}
    low, high = schema.get("minimum"), schema.get("maximum")
    if kind := schema.get("folder"):
        files = [name for name in folder_paths.get_filename_list(kind) if name.endswith((".safetensors", ".sft"))]
        return io.Combo.Input(widget.name, options=["", *files], **shared)
    if "enum" in schema:
        return io.Combo.Input(widget.name, options=schema["enum"], **shared)
    if schema["type"] == "integer":
        # A seed that changed at every queue would defeat resuming.
        return io.Int.Input(widget.name, min=low, max=high or MAX_INTEGER, control_after_generate=False, **shared)
    if schema["type"] == "number":
        step = schema.get("step", 0.001 if high == 1 else 0.01)  # the editor rounds to it
        return io.Float.Input(widget.name, min=low, max=high, step=step, **shared)
    return {"boolean": io.Boolean, "string": io.String}[schema["type"]].Input(widget.name, **shared)


def _listing(node: Node, inputs: dict[str, Any]) -> Any:
    """Changes when a loader's files do, so that ComfyUI keeps no preview of files that have gone."""
    try:
        found = node.function(host=host(), **{name: inputs[name] for name in node.widgets if name in inputs})
        if node.kind is Kind.VALUE:
            return repr(found)
        return str(hash(tuple((repr(source), source.path.stat().st_mtime_ns) for source in found)))
    except (Refused, OSError, AttributeError):  # AttributeError: a linked widget is None at this point
        return float("nan")
