"""The pack, as ComfyUI loads it."""

from comfy_api.latest import ComfyExtension
from server import PromptServer

from shotwright.comfy.adapter import comfy_class
from shotwright.comfy.bridges import BRIDGES
from shotwright.comfy.routes import add_gallery_routes, add_help_route
from shotwright.graph.reference import help_page, input_table
from shotwright.graph.registry import all_nodes


class Shotwright(ComfyExtension):
    def __init__(self, folder_name: str) -> None:
        self._folder_name = folder_name

    async def on_load(self) -> None:
        add_help_route(PromptServer.instance.app, self._folder_name.partition("@")[0], _help_for)
        add_gallery_routes(PromptServer.instance.routes)

    async def get_node_list(self) -> list[type]:
        return [*map(comfy_class, all_nodes().values()), *BRIDGES]


def _help_for(node_type: str) -> str | None:
    if node := all_nodes().get(node_type):
        return help_page(node)
    for schema in (bridge.define_schema() for bridge in BRIDGES):
        if schema.node_id == node_type:
            rows = [(each.id, getattr(each, "default", None), each.tooltip) for each in schema.inputs]
            return "\n".join([schema.description, *input_table(rows)])
    return None
